"""Checks whether the recommender is working, for the overview, `recsim_status` and monitors."""

from collections.abc import Iterable

from django_recsim import clock
from django_recsim.reports.health import campaigns, jobs, rules, sources, tracking
from django_recsim.reports.health.base import LEVELS, Finding


def findings() -> list[Finding]:
    """Run every health check, and return the findings with the worst first."""
    found = [finding for of_check in findings_by_check().values() for finding in of_check]
    return sorted(found, key=lambda finding: LEVELS.index(finding.level))


def findings_by_check(*, quick: bool = False) -> dict[str, list[Finding]]:
    """Return each check's findings. With `quick`, the work does not grow with the archive."""
    now = clock.now()
    checks: dict[str, Iterable[Finding]] = {
        "tracking": tracking.check(now),
        "jobs": jobs.check(now),
        "campaigns": campaigns.check(now),
        "rules": rules.check(now),
        "sources": sources.check(quick=quick),
    }
    return {name: list(found) for name, found in checks.items()}

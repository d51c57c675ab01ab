"""The command that prints the health checks, for people and monitors."""

import json
from typing import Any

from django.core.management.base import CommandError, CommandParser

from django_recsim.management.base import RecsimCommand
from django_recsim.reports.health import findings
from django_recsim.reports.health.status import get_status


class Command(RecsimCommand):
    help = "Say whether the recommender is healthy. Exits 1 when something is stale or failing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--json", action="store_true", help="Print the findings and the figures as JSON."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        is_failing = self._print_json() if options["json"] else self._print_text()
        if is_failing:
            raise CommandError("The recommender needs attention.")

    def _print_json(self) -> bool:
        """Print what the health address answers, and return whether a check fails."""
        status = get_status()
        self.stdout.write(json.dumps(status.as_json(), indent=2))
        return status.level == "fail"

    def _print_text(self) -> bool:
        """Print a line for each finding, and return whether a check fails."""
        found = findings()
        for text, level, fix, detail in found:
            parts = (text, fix, detail and f"({detail})")
            label = level if level == "ok" else level.upper()
            self.stdout.write(f"{label:<5}{' '.join(map(str, filter(None, parts)))}")
        return any(finding.level == "fail" for finding in found)

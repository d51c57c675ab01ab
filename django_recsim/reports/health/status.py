"""The one report behind the health address, the Prometheus metrics and `recsim_status --json`.

Every figure comes from the database, so all web processes give the same answer.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from django.db.models import Max, Sum

from django_recsim import clock, error_log
from django_recsim.jobs import JOBS
from django_recsim.models import DroppedReads, Job, Read, Total, TotalName
from django_recsim.models.builds import job_key
from django_recsim.reports.health import findings_by_check
from django_recsim.reports.health.base import LEVELS, Finding, Level
from django_recsim.storage import statements, timeouts
from django_recsim.storage.artifacts import STORED_MODELS

#: "unreadable" means that the server answers, but our tables are locked, slow or missing.
type DatabaseState = Literal["ok", "unreadable", "unreachable"]


@dataclass(frozen=True)
class ModelFigures:
    #: Seconds since its job last succeeded, or None if no usable model is stored.
    age_seconds: int | None


@dataclass(frozen=True)
class JobFigures:
    #: Seconds since it last succeeded, or None if it never has.
    age_seconds: int | None
    period_seconds: int
    failed: bool
    running: bool


@dataclass(frozen=True)
class ReadFigures:
    logged: int
    dropped: int
    latest_age_seconds: int | None


@dataclass(frozen=True)
class BoxFigures:
    ranked: int
    empty: int


@dataclass(frozen=True)
class Status:
    """How the recommender is doing. It has no figures if they could not be read."""

    database: DatabaseState
    #: The findings of each check, by the check's name.
    findings: dict[str, list[Finding]]
    models: dict[str, ModelFigures] = field(default_factory=dict)
    jobs: dict[str, JobFigures] = field(default_factory=dict)
    reads: ReadFigures | None = None
    boxes: BoxFigures | None = None

    @property
    def level(self) -> Level:
        """Return the level of the worst finding."""
        levels = {finding.level for found in self.findings.values() for finding in found}
        return next((level for level in LEVELS if level in levels), "ok")

    def as_json(self) -> dict[str, Any]:
        findings = [
            {"check": check, **finding._asdict(), "fix": str(finding.fix)}
            for check, found in self.findings.items()
            for finding in found
        ]
        return {
            "status": self.level,
            "database": self.database,
            "models": {name: asdict(model) for name, model in self.models.items()},
            "jobs": {name: asdict(job) for name, job in self.jobs.items()},
            "reads": asdict(self.reads) if self.reads else None,
            "boxes": asdict(self.boxes) if self.boxes else None,
            "findings": sorted(findings, key=lambda finding: LEVELS.index(finding["level"])),
        }


def get_status() -> Status:
    """Return the present status. A failure becomes a finding, so this never raises."""
    has_answered = False
    try:
        with timeouts.probing():
            statements.ping()
            has_answered = True
            return _read_status()
    except error_log.UNAVAILABLE as error:
        if has_answered:
            text = "The recommender's tables are locked, slow or missing."
            fix = "Look for a long transaction, and check that `manage.py migrate` has run."
            return _failure("unreadable", Finding(text, "fail", fix), error)
        text = "The recommender's database can't be reached."
        fix = "Check the database server, and this machine's connection to it."
        return _failure("unreachable", Finding(text, "fail", fix), error)
    except Exception as error:
        finding = Finding("The health checks raised an error.", "fail", "The site's log says why.")
        return _failure("unreadable", finding, error)


def _failure(database: DatabaseState, finding: Finding, error: Exception) -> Status:
    error_log.report("The health checks failed", error)
    detail = f"{type(error).__name__}: {error}"
    return Status(database, {"database": [finding._replace(detail=detail)]})


def _read_status() -> Status:
    now = clock.now()
    stored = Job.objects.defer("notes").in_bulk(list(map(job_key, JOBS)))
    records = {name: stored.get(job_key(name), Job()) for name in JOBS}
    totals = Total.by_name()
    return Status(
        "ok",
        {"database": [], **findings_by_check(quick=True)},
        models={name: _model_figures(name, records[name], now) for name in STORED_MODELS},
        jobs={name: _job_figures(name, record, now) for name, record in records.items()},
        reads=ReadFigures(
            logged=totals.get(TotalName.READS, 0),
            dropped=int(DroppedReads.objects.aggregate(total=Sum("count", default=0))["total"]),
            latest_age_seconds=_age(Read.objects.aggregate(at=Max("last_at"))["at"], now),
        ),
        boxes=BoxFigures(totals.get(TotalName.BOXES, 0), totals.get(TotalName.EMPTY_BOXES, 0)),
    )


def _model_figures(name: str, record: Job, now: int) -> ModelFigures:
    is_usable = statements.readable_generation(name)
    return ModelFigures(_age(record.succeeded, now) if is_usable else None)


def _job_figures(name: str, record: Job, now: int) -> JobFigures:
    return JobFigures(
        age_seconds=_age(record.succeeded, now),
        period_seconds=JOBS[name].period,
        failed=bool(record.error),
        running=record.lease_until > now,
    )


def _age(moment: int | None, now: int) -> int | None:
    """Return the seconds since a time, if there is one. Another machine's clock may be ahead."""
    return max(0, now - moment) if moment else None

"""Runs the jobs. Celery, `recsim_build --watch` and cron all call these functions."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from django.conf import settings
from django.db import connections, reset_queries
from django.urls import set_script_prefix

from django_recsim import clock, conf
from django_recsim.building.catalogue import Reach
from django_recsim.building.leases import BusyError, Lease, LeaseLostError, Report
from django_recsim.campaigns import maintenance
from django_recsim.campaigns.mail import sending
from django_recsim.error_log import logger
from django_recsim.jobs import JOBS
from django_recsim.jobs.base import ScheduledJob
from django_recsim.jobs.update import UpdateJob
from django_recsim.models import Job

# A tick that comes this soon after an update has ended was queued behind it, and is dropped.
SAME_TICK_SECONDS = 10

_SLOW_JOBS = [job for job in JOBS.values() if job.is_slow]


def update(report: Report = logger.info) -> None:
    """Run the every-minute jobs."""
    run_due([job for job in JOBS.values() if not job.is_slow], report)


def has_just_updated() -> bool:
    """Return whether an update has ended within the last few seconds."""
    recently = (clock.now() - SAME_TICK_SECONDS, clock.now())
    return Job.objects.filter(name=UpdateJob.name, succeeded__range=recently).exists()


def rebuild(report: Report = logger.info) -> None:
    """Run whichever slow jobs are due."""
    ensure_catalogue(report)
    run_due(_SLOW_JOBS, report)


def ensure_catalogue(report: Report = logger.info) -> None:
    """Run a site's first update, so that the jobs that need it don't wait for another tick."""
    if not UpdateJob().get_record().succeeded:
        with suppress(BusyError):
            refresh_catalogue(report)


def next_due(after: str = "") -> ScheduledJob | None:
    """Return the first slow job that is due, of those that come after the named one."""
    start = _SLOW_JOBS.index(JOBS[after]) + 1 if after else 0
    return next((job for job in _SLOW_JOBS[start:] if job.is_due()), None)


def run_due(jobs: Iterable[ScheduledJob], report: Report = logger.info) -> None:
    """Run those of the jobs that are due. One that fails does not stop the others."""
    failures = []
    for job in jobs:
        try:
            if job.is_due():
                _run(Lease(job.name, report), job.run, report)
        except (BusyError, LeaseLostError) as error:
            report(f"{job.name}: {error}")
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]


def campaigns(report: Report = logger.info) -> None:
    """Generate the campaigns that are due.

    Each has a lease of its own, so that a marketer never waits for a rebuild.
    """
    maintenance.generate_due(report)


def mail(report: Report = logger.info, stop: threading.Event | None = None) -> None:
    """Send the campaigns' mail that is due, for up to a minute or until `stop` is set."""
    set_script_prefix(settings.FORCE_SCRIPT_NAME or "/")  # A worker's other threads have none.
    sending.send_due(report, stop or threading.Event())


#: The seconds between calls of each function. `tasks` has a task of the same name for each.
TICKS: dict[Callable[[Report], None], int] = {
    update: conf.TICK_SECONDS,
    rebuild: conf.TICK_SECONDS,
    campaigns: conf.CAMPAIGN_SECONDS,
    mail: conf.CAMPAIGN_SECONDS,
}


def build_everything(report: Report) -> None:
    """Run every job from scratch, and then the campaigns that are due."""
    build_now(JOBS, report)
    campaigns(report)


def in_build_order(names: Iterable[str]) -> list[str]:
    """Return these jobs, with any that they depend on and that has no result yet."""
    wanted = set(names)
    for job in reversed(JOBS.values()):
        if job.name in wanted:
            wanted.update(other.name for other in job.depends_on if not other.has_result())
    return [name for name in JOBS if name in wanted]


def build_now(names: Iterable[str], report: Report) -> None:
    """Run these jobs from scratch, in this order. Raises BusyError if another keeps a lease."""
    for name in names:
        _run(Lease.wait_for(name, report), JOBS[name].run_from_scratch, report)


def refresh_catalogue(report: Report) -> None:
    """Wait for the update's lease, and take in every article that is visible now."""
    lease = Lease.wait_for(UpdateJob.name, report)
    _run(lease, lambda lease: UpdateJob().run(lease, Reach.EVERY_KEY), report)


def watch(report: Report, stop: threading.Event) -> list[threading.Thread]:
    """Keep the schedule until `stop`, with a thread for each kind of work, so none waits."""
    threads = [
        threading.Thread(target=_repeat, args=(function, report, stop), daemon=True)
        for function in TICKS
    ]
    for thread in threads:
        thread.start()
    return threads


def _repeat(function: Callable[[Report], None], report: Report, stop: threading.Event) -> None:
    """Call `function` at every tick until `stop` is set."""
    set_script_prefix(settings.FORCE_SCRIPT_NAME or "/")
    while not stop.is_set():
        started = time.monotonic()
        try:
            if function is mail:
                mail(report, stop)  # It would otherwise keep a stopping process for a minute.
            else:
                function(report)
        except Exception:
            logger.exception("A scheduled job failed")
        reset_queries()
        connections.close_all()
        stop.wait(max(1, TICKS[function] - (time.monotonic() - started)))


def _run(lease: Lease, work: Callable[[Lease], str], report: Report) -> None:
    """Do `work` under the lease, and report its summary and its duration."""
    started = time.monotonic()
    summary = lease.run(work)
    report(f"{lease.name}: {summary} ({time.monotonic() - started:.1f} s)")

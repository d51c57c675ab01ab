"""Checks that each job runs on time and succeeds."""

from collections.abc import Iterator

from django.db.models import Max
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from django_recsim.building.leases import LEASE_SECONDS
from django_recsim.conf import HOUR, TICK_SECONDS
from django_recsim.jobs import JOBS
from django_recsim.jobs.base import ScheduledJob
from django_recsim.jobs.results import ResultsJob
from django_recsim.models import Job
from django_recsim.models.builds import job_key
from django_recsim.reports.health.base import GRACE_SECONDS, SCHEDULE_HINT, Finding, format_time
from django_recsim.storage.statements import is_unreadable

# A job is stale once it has missed this many runs, and GRACE_SECONDS more.
MISSED_RUNS = 2
# The schedule has stopped once no job has shown life for this long. After a crash, a restarted
# schedule waits for the old lease to end, and then for its next tick.
MAX_SILENCE_SECONDS = LEASE_SECONDS + TICK_SECONDS
# A job that has run for longer than this is taken to be stuck, and excuses no delay.
MAX_RUN_SECONDS = 6 * HOUR


def check(now: int) -> Iterator[Finding]:
    jobs = Job.objects.defer("notes").in_bulk(list(map(job_key, JOBS)))
    records = {each: jobs.get(job_key(name), Job()) for name, each in JOBS.items()}
    has_stopped = now - _last_activity() > MAX_SILENCE_SECONDS
    busy = [each for each, job in records.items() if _is_long_run(each, job, now)]
    late = []
    for name, scheduled in JOBS.items():
        job = records[scheduled]
        facts = {
            "job": scheduled.label,
            "when": format_time(job.started if job.error else job.succeeded),
        }
        if job.error:
            fix = _("It is tried again by itself. If it keeps failing, the site’s log says why.")
            text = gettext("%(job)s: failed at %(when)s.") % facts
            yield Finding(text, "fail", fix, f"{name}: {job.error}")
        elif is_unreadable(name):
            text = gettext("%(job)s: what is stored can’t be read, and is left out.") % facts
            fix = _("The schedule builds it again at its next run.")
            yield Finding(text, "fail", fix, f"{name}: stored in another format")
        elif has_stopped and not scheduled.is_slow:
            late.append(name)
        elif _is_on_time(scheduled, job, now):
            text = gettext("%(job)s: done at %(when)s.") % facts
            yield Finding(text, detail=f"{name}: {job.summary}")
        elif scheduled in busy:
            facts["when"] = format_time(job.started)
            text = gettext("%(job)s: running since %(when)s.") % facts
            yield Finding(text, "warn", detail=f"{name}: running")
        elif other := _held_up_by(scheduled) or next(iter(busy), None):
            text = gettext("%(job)s: waiting for “%(other)s”.") % (facts | {"other": other.label})
            yield Finding(text, "warn", detail=f"{name}: waits for {other.name}")
        elif not job.started and _is_on_time(ResultsJob(), jobs.get(ResultsJob.name, Job()), now):
            # An upgrade has added it. The most frequent slow job shows that its turn will come.
            text = gettext("%(job)s: waiting for its first run.") % facts
            yield Finding(text, "warn", detail=f"{name}: has never run")
        else:
            late.append(name)
    if late:
        last = jobs.get("update", Job()).succeeded
        labels = "; ".join(str(JOBS[name].label) for name in late)
        facts = {"when": format_time(last), "jobs": labels}
        if not last:
            text = gettext("Nothing has been built yet.")
        elif has_stopped or "update" in late:
            text = gettext("The schedule has stopped. It last ran at %(when)s.") % facts
        else:
            text = gettext("The schedule is behind with: %(jobs)s.") % facts
        yield Finding(text, "fail", SCHEDULE_HINT, f"overdue: {', '.join(late)}")


def _last_activity() -> int:
    """Return when any job last started, renewed its lease or succeeded."""
    latest = Job.objects.aggregate(
        start=Max("started", default=0),
        renewal=Max("lease_until", default=0) - LEASE_SECONDS,
        success=Max("succeeded", default=0),
    )
    return int(max(latest.values()))


def _is_long_run(scheduled: ScheduledJob, job: Job, now: int) -> bool:
    """Return whether the job is at work that others have to wait for, or has only just ended it.

    Slow jobs run one after another, and with a single worker process all jobs do.
    """
    # A job whose process is killed in every run is always at work, and never succeeds.
    is_overdue = job.succeeded and now - job.succeeded > scheduled.period + MAX_RUN_SECONDS
    last_active = max(job.lease_until - LEASE_SECONDS, job.succeeded)
    if is_overdue or now - job.started > MAX_RUN_SECONDS or now - last_active > MAX_SILENCE_SECONDS:
        return False
    return last_active - job.started > TICK_SECONDS or (scheduled.is_slow and job.lease_until > now)


def _is_on_time(scheduled: ScheduledJob, job: Job, now: int) -> bool:
    return now - job.succeeded <= MISSED_RUNS * scheduled.period + GRACE_SECONDS


def _held_up_by(job: ScheduledJob) -> ScheduledJob | None:
    """Return a job that this one waits for, if that is running or has failed."""
    started = (other for other in job.waits_for() if other.is_running() or other.get_record().error)
    return next(started, None)

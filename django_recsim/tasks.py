"""Celery tasks. They put themselves on beat's schedule, under their own names."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from celery import shared_task, uuid
from celery.signals import beat_init
from django.db.models import Q

from django_recsim import error_log, schedule
from django_recsim.building import blocks
from django_recsim.conf import HOUR, MINUTE

# A task without limits of its own gets the host's, which are meant for work that takes seconds.
SOFT_LIMIT = 6 * HOUR
HARD_LIMIT = SOFT_LIMIT + 5 * MINUTE

_DESCRIPTION = "Added by django-recsim. Changes made here are kept."


@shared_task(bind=True, ignore_result=True, soft_time_limit=SOFT_LIMIT, time_limit=HARD_LIMIT)
def update(task: Any) -> None:
    """Run the every-minute jobs."""
    if not (_came_from_broker(task) and schedule.has_just_updated()):
        schedule.update()


@shared_task(bind=True, ignore_result=True, soft_time_limit=SOFT_LIMIT, time_limit=HARD_LIMIT)
def rebuild(task: Any, after: str = "") -> None:
    """Run one slow job that is due, and send a new task for the next.

    That way each job gets the whole time limit, and slow jobs never occupy more than one process.
    """
    if not _came_from_broker(task):
        schedule.rebuild()
        return
    schedule.ensure_catalogue()
    if job := schedule.next_due(after):
        try:
            schedule.run_due([job])
        finally:
            if schedule.next_due(job.name):
                # Made from this request, so that it goes to the queue that the host chose.
                task.signature_from_request(
                    args=[job.name], kwargs={}, task_id=uuid(), expires=None
                ).apply_async()


@shared_task(ignore_result=True, soft_time_limit=SOFT_LIMIT, time_limit=HARD_LIMIT)
def campaigns() -> None:
    """Generate the campaigns that are due."""
    schedule.campaigns()


@shared_task(ignore_result=True, soft_time_limit=SOFT_LIMIT, time_limit=HARD_LIMIT)
def mail() -> None:
    """Send the campaigns' mail that is due, for up to a minute."""
    schedule.mail()


@shared_task(
    acks_late=True,
    reject_on_worker_lost=True,
    autoretry_for=error_log.UNAVAILABLE,
    retry_backoff=True,
    ignore_result=True,
    soft_time_limit=SOFT_LIMIT,
    time_limit=HARD_LIMIT,
)
def assist(owner: int, step: str, numbers: Sequence[int] = ()) -> None:
    """Compute some blocks of a running build, which sends this task itself.

    Celery runs it again after its process dies or the database fails, and it resumes where it was.
    A message from the first release has no `numbers`, and does nothing.
    """
    blocks.assist(owner, step, numbers)


def _came_from_broker(task: Any) -> bool:
    return not (task.request.called_directly or task.request.is_eager)


@beat_init.connect
def add_to_schedule(sender: Any, **kwargs: Any) -> None:
    """Add an entry for each task that has none, in the host's settings or in its database."""
    for function, tick in schedule.TICKS.items():
        name = f"{__name__}.{function.__name__}"
        if name in sender.app.conf.beat_schedule:
            continue
        entry = {
            "task": name,
            "schedule": tick,
            # A tick that no worker took in time expires, so a backlog collapses to one.
            "options": {"expires": tick},
            "last_run_at": sender.app.now() - timedelta(seconds=tick),
        }
        if hasattr(sender.scheduler, "Model"):
            _add_to_database(sender.scheduler, entry)
        else:
            sender.scheduler.update_from_dict({name: entry})


def _add_to_database(scheduler: Any, entry: dict[str, Any]) -> None:
    """Add an entry for django-celery-beat, which would overwrite what its admin has saved."""
    name = entry["task"]
    tick = entry["schedule"]
    stored = scheduler.Model.objects.filter(Q(name=name) | Q(task=name))
    # Our first release stored its entries with neither an expiry nor a description.
    for row in stored.filter(name=name, description="", expires=None, expire_seconds=None):
        row.description = _DESCRIPTION
        row.expire_seconds = tick
        row.save()
    if not stored.exists():
        extras = {"description": _DESCRIPTION, "options": {"expire_seconds": tick}}
        scheduler.update_from_dict({name: entry | extras})

"""What the health checks share."""

from typing import Literal, NamedTuple

from django.utils.translation import gettext_lazy as _

from django_recsim import clock

# How late the schedule may be before a check fails.
GRACE_SECONDS = 600
SCHEDULE_HINT = _("Run Celery beat and a worker, or `manage.py recsim_build --watch`.")

type Level = Literal["ok", "warn", "fail"]
#: From the worst to the best.
LEVELS: tuple[Level, ...] = ("fail", "warn", "ok")


class Finding(NamedTuple):
    """One result of a health check. `text` and `fix` are for editors, `detail` for developers."""

    text: str
    level: Level = "ok"
    fix: object = ""
    detail: str = ""


def format_time(unix_seconds: int) -> str:
    return f"{clock.moment(unix_seconds):%Y-%m-%d %H:%M %Z}"

"""Runs jobs now, or keeps the schedule without Celery."""

import signal
import threading
from contextlib import ExitStack, suppress
from typing import Any

from django.core.management.base import CommandError, CommandParser

from django_recsim import schedule
from django_recsim.jobs import JOBS
from django_recsim.management.base import RecsimCommand


class Command(RecsimCommand):
    help = "Build every model now, or keep the schedule without Celery."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "jobs", nargs="*", metavar="job", help=f"Run only these, of: {', '.join(JOBS)}."
        )
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument("--watch", action="store_true", help="Keep the schedule until stopped.")
        mode.add_argument(
            "--due", action="store_true", help="Do what is due, once. For cron, every minute."
        )

    def handle(self, *args: Any, watch: bool, due: bool, jobs: list[str], **options: Any) -> None:
        if unknown := [name for name in jobs if name not in JOBS]:
            raise CommandError(f"There is no job {unknown[0]!r}. Choose from: {', '.join(JOBS)}.")
        if jobs and (watch or due):
            raise CommandError("Name jobs, or give --watch or --due, but not both.")
        if jobs:
            schedule.build_now(schedule.in_build_order(jobs), self.report)
        elif watch:
            self._watch()
        elif due:
            # The stack runs these in reverse order, and runs them all even if one fails.
            with ExitStack() as later:
                for job in (schedule.rebuild, schedule.mail, schedule.campaigns, schedule.update):
                    later.callback(job, self.report)
        else:
            schedule.build_everything(self.report)

    def _watch(self) -> None:
        stop = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        threads = schedule.watch(self.report, stop)
        with suppress(KeyboardInterrupt):
            stop.wait()
        stop.set()
        # A job under way finishes and frees its lease. A second Ctrl-C doesn't wait for that.
        for thread in threads:
            thread.join()

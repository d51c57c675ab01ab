"""Counts the boxes that a web process ranks, and how many of them are empty, for monitoring.

A page only adds to two numbers in memory. A thread adds those to the totals in the database every
few seconds, and once more when the process stops.
"""

import atexit
import threading
from collections import Counter
from collections.abc import Sized
from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections

from django_recsim import conf, error_log
from django_recsim.models import Total, TotalName
from django_recsim.recommend.query import Query
from django_recsim.storage import sql, timeouts

FLUSH_SECONDS = 10.0
# How long a process that is told to stop waits for the last write.
LAST_SECONDS = 4.0


class BoxCounts:
    """The counts that this process has yet to store."""

    def __init__(self) -> None:
        self._counts: Counter[TotalName] = Counter()
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_web_server = False
        self._database_name = ""

    def note_request(self, sender: type, **kwargs: Any) -> None:
        """Receive `request_started`, and count from now on if a real web server sent it.

        Django's test client has another handler, so no thread writes during the host's tests.
        """
        if isinstance(sender, type) and issubclass(sender, WSGIHandler | ASGIHandler):
            self._is_web_server = True

    def count(self, query: Query, items: Sized) -> None:
        """Count a box that was ranked, unless it was meant to be empty."""
        with error_log.reported("A box was not counted"):
            if len(items) or (query.limit and not query.is_forbidden):
                self._add(is_empty=not len(items))

    def count_failure(self) -> None:
        """Count a box that could not be ranked. To its reader it is an empty box."""
        with error_log.reported("A box was not counted"):
            self._add(is_empty=True)

    def finish(self) -> None:
        """Store what is left, since the process is about to stop."""
        self._stopping.set()
        if (thread := self._thread) and thread.is_alive():
            thread.join(LAST_SECONDS)

    def _add(self, *, is_empty: bool) -> None:
        if not self._is_web_server or not conf.is_tracking() or self._stopping.is_set():
            return
        with self._lock:
            self._counts[TotalName.BOXES] += 1
            self._counts[TotalName.EMPTY_BOXES] += is_empty
            if not (self._thread and self._thread.is_alive()):  # No thread survives a fork.
                self._database_name = _database_name()
                self._thread = threading.Thread(target=self._keep_storing, daemon=True)
                self._thread.start()

    def _keep_storing(self) -> None:
        while True:
            is_last_round = self._stopping.wait(FLUSH_SECONDS)
            self._store()
            connections.close_all()
            with self._lock:
                if is_last_round or not self._counts:
                    self._thread = None
                    return

    def _store(self) -> None:
        """Add the counts to the totals, or keep them for the next round if that fails."""
        with self._lock:
            counts, self._counts = self._counts, Counter()
        if _database_name() != self._database_name:
            return  # A test's live server counted them, and the real database must not get them.
        try:
            with timeouts.longer(), sql.atomic():
                Total.add(counts)
        except Exception as error:
            # The pages and the health address have more to say of an outage.
            error_log.logger.info("The counts of boxes wait in memory: %s", error)
            with self._lock:
                self._counts.update(counts)


def _database_name() -> str:
    return str(connections.settings[sql.alias()]["NAME"])


box_counts = BoxCounts()
atexit.register(box_counts.finish)

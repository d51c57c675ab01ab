"""Limits how long a web worker waits for our tables, since waiting holds up the host's pages.

On PostgreSQL and MariaDB the limit is on each statement, and `watchdog` enforces it. On SQLite it
is on a write's wait for the lock. In each block, a failed query spoils no transaction of the
host's.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress

from django.core.exceptions import SynchronousOnlyOperation
from django.db import OperationalError

from django_recsim import error_log
from django_recsim.storage import sql
from django_recsim.storage.watchdog import Watch

PAGE_MS = 1_000
LONGER_MS = 3_000
# SQLite has one lock for all writes, so a page gives up sooner and leaves its write for later.
SQLITE_PAGE_MS = 100

# After a slow failure, boxes leave the tables alone for some times as long as it took.
SLOW_FAILURE_SECONDS = 0.25
PAUSE_FACTOR = 10
MAX_PAUSE_SECONDS = 15

_paused_until = 0.0


@contextmanager
def reading() -> Iterator[None]:
    """Limit the queries of a box. For a while after a slow failure, raise OperationalError.

    SQLite gets no limit: in WAL mode it never blocks a read, and otherwise it blocks the host's.
    """
    global _paused_until
    if time.monotonic() < _paused_until:
        raise OperationalError("Our tables were locked or unreachable a moment ago.")
    watch = Watch(PAGE_MS / 1000)
    try:
        _connect(watch)
        with watch.database.execute_wrapper(watch), sql.contained():
            yield
    finally:
        if watch.lost_seconds >= SLOW_FAILURE_SECONDS:
            pause = min(PAUSE_FACTOR * watch.lost_seconds, MAX_PAUSE_SECONDS)
            _paused_until = time.monotonic() + pause
        watch.close()


def writing() -> AbstractContextManager[None]:
    """Limit a write that can be tried again later."""
    if sql.connection().vendor == "sqlite":
        return _busy_timeout(SQLITE_PAGE_MS)
    return _statement_timeout(PAGE_MS)


@contextmanager
def longer() -> Iterator[None]:
    """Set a longer limit, for work that someone has asked for or that holds up no page."""
    limit = _busy_timeout if sql.connection().vendor == "sqlite" else _statement_timeout
    with limit(LONGER_MS):
        yield


def probing() -> AbstractContextManager[None]:
    """Limit the queries of a health probe. Unlike in `reading`, a slow one pauses no box."""
    limit = _busy_timeout if sql.connection().vendor == "sqlite" else _statement_timeout
    return limit(PAGE_MS)


def _connect(watch: Watch) -> None:
    """Check the connection, or open one, under the watch. No wrapper would see Django do so."""
    with suppress(SynchronousOnlyOperation):  # An async view learns of that at its first query.
        watch.run(watch.database.close_if_health_check_failed)
        if not watch.database.connection:
            watch.run(watch.database.ensure_connection)


@contextmanager
def _statement_timeout(milliseconds: int) -> Iterator[None]:
    with closing(Watch(milliseconds / 1000)) as watch:
        try:
            _connect(watch)
            with watch.database.execute_wrapper(watch), sql.contained():
                yield
        except error_log.UNAVAILABLE:
            # After a failover, a persistent connection would stay with the server that is now
            # read-only. This has Django close it when the request ends.
            watch.database.close_at = time.monotonic()
            raise


@contextmanager
def _busy_timeout(milliseconds: int) -> Iterator[None]:
    """Set SQLite's wait for the lock. It is an option of the driver's, and touches no file."""
    database = sql.connection()
    database.ensure_connection()
    driver = database.connection
    [usual] = driver.execute("PRAGMA busy_timeout").fetchone()
    driver.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        with sql.contained():
            yield
    finally:
        driver.execute(f"PRAGMA busy_timeout = {usual}")

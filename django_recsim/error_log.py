"""Logging for failures that must not reach the host's page."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from traceback import extract_tb

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, ProgrammingError

logger = logging.getLogger("django_recsim")

QUIET_SECONDS = 300
#: What a query raises when tables are locked, unreachable, missing or read-only.
UNAVAILABLE = (OperationalError, InterfaceError, ProgrammingError, InternalError)

_last_logged: dict[tuple[str, type[BaseException]], float] = {}
_collected: ContextVar[list[Exception] | None] = ContextVar("recsim_errors", default=None)


def report(what: str, error: Exception) -> None:
    """Log `error`, unless the same failure was logged in the last few minutes."""
    if (errors := _collected.get()) is not None:
        errors.append(error)
    kind = (what, type(error))
    now = time.monotonic()
    if kind not in _last_logged or now - _last_logged[kind] > QUIET_SECONDS:
        _last_logged[kind] = now
        logger.error("%s: %s", what, error, exc_info=error)


@contextmanager
def collected() -> Iterator[list[Exception]]:
    """Yield a list that gets every error that is reported in the block."""
    errors: list[Exception] = []
    with _collected.set(errors):
        yield errors


@contextmanager
def reported(what: str, unless: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Pass any error in the block to `report` and go on, unless it is one of `unless`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, unless):
            raise
        report(what, error)


@contextmanager
def mistakes_reported(what: str, unless: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Do as `reported`, but with DEBUG on raise the error, so that a developer sees it.

    The log leaves out repeats, so the message names the line that raised, to tell mistakes apart.
    """
    try:
        yield
    except Exception as error:
        if settings.DEBUG or isinstance(error, unless):
            raise
        origin = extract_tb(error.__traceback__)[-1]
        report(f"{what} in {origin.name}(), line {origin.lineno}", error)

"""Times the cases, and prints them as a Markdown table."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from django.db import connection

COLUMNS = ("Interface", "Feature", "ms", "ms of Python", "Queries")


class Case(NamedTuple):
    interface: str
    feature: str
    #: Does the work once, and returns something true if it got a real answer.
    run: Callable[..., object]
    #: Is called before each round, and is not timed. It returns the arguments of `run`.
    prepare: Callable[[], tuple] = tuple

    @property
    def name(self):
        return f"{self.interface}: {self.feature}"


class NoAnswerError(Exception):
    """A case got an error page, an empty box or the like, so its time would mean nothing."""


def print_table(cases, rounds):
    """Print each case's medians as soon as they are known, and return how many cases failed."""
    failures = 0
    print_row(*COLUMNS)
    print_row("---", "---", "--:", "--:", "--:")
    for case in cases:
        try:
            measure(case)  # The first round pays for imports and for loading the models.
            seconds, cpu_seconds, queries = np.median([measure(case) for _ in range(rounds)], 0)
            figures = f"{1000 * seconds:,.1f}", f"{1000 * cpu_seconds:,.1f}", f"{queries:.0f}"
        except Exception as error:
            failures += 1
            figures = f"failed: {error!r}", "", ""
        print_row(case.interface, case.feature, *figures)
    return failures


def print_row(interface, feature, *figures):
    cells = [f"{interface:9}", f"{feature:44}", *(f"{each:>12}" for each in figures)]
    print(f"| {' | '.join(cells)} |", flush=True)


def measure(case):
    """Return the seconds of one round, those of this thread's CPU, and its number of queries.

    Django does not see PostgreSQL's COPY, so the count leaves those out.
    """
    arguments, queries = case.prepare(), []
    with connection.execute_wrapper(lambda run, *query: queries.append(1) or run(*query)):
        started, cpu_before = time.perf_counter(), time.thread_time()
        answer = case.run(*arguments)
        seconds, cpu_seconds = time.perf_counter() - started, time.thread_time() - cpu_before
    if not answer:
        raise NoAnswerError(answer)
    return seconds, cpu_seconds, len(queries)

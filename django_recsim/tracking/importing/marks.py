"""Remembers which lines of access logs were imported, without remembering whose they were."""

from collections.abc import Iterable, Iterator

import numpy as np

from django_recsim.engine.arrays import Flags, Ints, run_starts
from django_recsim.engine.ids import digests
from django_recsim.models import ImportedHour, upserts

# Enough to tell two who opened an article in one second apart, and far too few to name either.
VISITOR_BITS = 8
_SECOND_BITS = 12


def of(article: Ints, at: Ints, visitors: Iterable[str]) -> Ints:
    """A number for each view, to be compared within its hour."""
    low = at % 2**_SECOND_BITS << VISITOR_BITS | digests(visitors) % 2**VISITOR_BITS
    return np.asarray(article & -(2 ** (_SECOND_BITS + VISITOR_BITS)) | low)


def are_known(hours: Ints, marks: Ints) -> Flags:
    known = np.zeros(len(marks), np.bool_)
    for hour, rows in _by_hour(hours):
        known[rows] = np.isin(marks[rows], _stored(hour))
    return known


def remember(hours: Ints, marks: Ints) -> None:
    for hour, rows in _by_hour(hours):
        packed = np.union1d(_stored(hour), marks[rows]).astype("<i8").tobytes()
        upserts.upsert(ImportedHour, {"hour": None, "marks": "new"}, [(hour, packed)])


def _by_hour(hours: Ints) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(hours, kind="stable")
    for rows in np.split(order, run_starts(hours[order])[1:]) if len(hours) else ():
        yield int(hours[rows[0]]), rows


def _stored(hour: int) -> Ints:
    packed = ImportedHour.objects.filter(hour=hour).values_list("marks", flat=True).first()
    return np.frombuffer(bytes(packed or b""), "<i8")

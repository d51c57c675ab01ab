"""Array types, and the few operations on sorted ids and grouped rows that numpy lacks."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def ints(values: Iterable[int] = ()) -> Ints:
    return np.fromiter(values, np.int64)


def locate(known: Ints, wanted: Ints) -> tuple[Ints, Flags]:
    """Find `wanted` in the sorted `known`: each one's position, and whether it is there."""
    positions = np.searchsorted(known, wanted)
    found = positions < len(known)
    found[found] = known[positions[found]] == wanted[found]
    return positions, found


def run_starts(values: NDArray[Any]) -> Ints:
    """Where each run of equal values begins."""
    first = np.ones(len(values), np.bool_)
    first[1:] = values[1:] != values[:-1]
    return np.flatnonzero(first)


def run_numbers(starts: Ints, size: int) -> Ints:
    """For each of `size` values, which of the runs that begin at `starts` it is in."""
    return np.arange(len(starts)).repeat(np.diff(starts, append=size))


def best_per_group(groups: NDArray[Any], scores: NDArray[Any], count: int) -> Ints:
    """Positions of each group's `count` highest scores, by group and then best first.

    Equal scores keep their order.
    """
    order = np.lexsort((-scores, groups))
    starts = run_starts(groups[order])
    place = np.arange(len(order)) - starts[run_numbers(starts, len(order))]
    return order[place < count]

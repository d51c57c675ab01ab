"""How much each read may teach the trends, so that no one reader or network can set them."""

import numpy as np

from django_recsim.engine.arrays import Floats, Ints, run_numbers, run_starts
from django_recsim.engine.trends import HOUR

# Reads past these count as (limit / n)², whose sum stays below the limit again.
FROM_ONE_CROWD = 5
IN_ONE_HOUR = 30
_LOW_BITS = 2**31 - 1


def crowd(network: int, article: int) -> int:
    """Names the anonymous reads of one article from one network on one day. 0 is no network."""
    return network and network & ~_LOW_BITS | article & _LOW_BITS


def voices(reader: Ints, crowd: Ints) -> Ints:
    """Who is behind each read: its network if it has one, or else its reader."""
    return np.where(crowd != 0, crowd & ~_LOW_BITS, reader)


def weights(reader: Ints, at: Ints, crowd: Ints, from_box: Ints) -> Floats:
    """A weight for each read, from the reads before it alone.

    A click in our own box weighs nothing: it shows where the box pointed, not that it was right.
    """
    weight = np.ones(len(at), np.float32)
    if not len(at):
        return weight
    order = np.lexsort((at, reader))
    starts = run_starts(reader[order])
    # One rising line of all readers' times, with more than an hour between two readers.
    line = at[order] + (np.ptp(at) + 2 * HOUR) * run_numbers(starts, len(order))
    nth = np.arange(1, len(line) + 1) - np.searchsorted(line, line - HOUR, side="right")
    weight[order] = np.minimum(1, IN_ONE_HOUR / nth) ** 2

    crowded = np.flatnonzero((crowd != 0) & (from_box == 0))
    order = crowded[np.lexsort((at[crowded], crowd[crowded]))]
    starts = run_starts(crowd[order])
    nth = np.arange(1, len(order) + 1) - starts[run_numbers(starts, len(order))]
    weight[order] *= np.minimum(1, FROM_ONE_CROWD / nth) ** 2
    weight[from_box != 0] = 0
    return weight

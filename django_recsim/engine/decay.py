"""Tables of counts that decay with a half-life, so that an update only has to add what is new."""

import numpy as np

from django_recsim.engine.arrays import Flags, Floats, Ints, best_per_group, run_starts

# A table that outgrows its limit is cut well below it, so that few updates have to cut it.
SHARE_KEPT_BY_A_CUT = 0.8


def decay(seconds: Ints | int, half_lives: Floats) -> Floats:
    """Return the share of a count that is left after `seconds`, in a column for each half-life."""
    return halved(np.divide(np.asarray(seconds)[..., None], half_lives, dtype=np.float32))


def halved(times: Floats) -> Floats:
    """Return what is left of 1 after it is halved so many `times`."""
    # Stopping short of zero avoids subnormal numbers, on which processors are very slow.
    return np.exp2(np.minimum(np.maximum(-times, -40), 0))


def drop_tiny(counts: Floats) -> Floats:
    """Set counts that are nearly 0 to 0 in place, before they decay to slow subnormal numbers."""
    counts *= counts > 1e-9
    return counts


def sum_by(keys: Ints, counts: Floats) -> tuple[Ints, Floats]:
    """Return one position of each distinct key and the sum of its counts, in key order."""
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys[order])
    sums, sizes = counts.take(order[starts], axis=0), np.diff(starts, append=len(keys))
    # Most keys come once. Passing those through reduceat too makes
    # counting from scratch an eighth slower.
    repeated = sizes > 1
    bounds = np.cumsum(sizes[repeated]) - sizes[repeated]
    sums[repeated] = np.add.reduceat(counts.take(order[repeated.repeat(sizes)], axis=0), bounds)
    return order[starts], sums


def within_limit(groups: Ints, counts: Floats, limit: int) -> Flags:
    """Return which entries stay. A group that is too long keeps the best shares of any column."""
    sizes = np.bincount(groups)
    kept = sizes[groups] <= limit
    over = np.flatnonzero(~kept)
    counts = counts[over]
    totals = np.add.reduceat(counts, run_starts(groups[over])).repeat(sizes[sizes > limit], axis=0)
    shares = (counts / (totals + 1)).max(axis=1)
    kept[over[best_per_group(groups[over], shares, int(limit * SHARE_KEPT_BY_A_CUT))]] = True
    return kept


def backed_off_shares(counts: Floats, smoothing: float) -> Floats:
    """Return each column's share of `counts`, whose rows are half-lives from the shortest.

    Each half-life is smoothed with the next longer. So a busy site goes by the last minutes and a
    quiet one by the last days. With few counts at all, the shares sum to less than 1.
    """
    totals = counts.sum(axis=1) + smoothing
    passed_on = np.cumprod([1, *(smoothing / totals[:-1]).tolist()])
    return np.asarray((passed_on / totals) @ counts)

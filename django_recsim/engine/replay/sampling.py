"""Chooses the queries that a fit learns from, which limits its time and memory on any site."""

import numpy as np

from django_recsim.engine.arrays import Ints, best_per_group, factorize
from django_recsim.engine.replay.player import TICK
from django_recsim.engine.replay.timeline import DAY

MAX_PER_CONTRIBUTOR = 20
# Only the latest queries are drawn from: this many for each that is wanted.
LATEST_PER_WANTED = 15
# Multiples of this spread evenly from 0 to 1 in their fractional parts, and follow no daily rhythm.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def sample(at: Ints, contributor: Ints, limit: int) -> Ints:
    """Return the sorted positions of up to `limit` of the queries that came `at` these times.

    Only each reader's or network's first few of a day can be drawn, so none can set the weights.
    """
    contributors, number = factorize(contributor)
    groups = at // DAY * len(contributors) + number
    queries = np.sort(best_per_group(groups, -at, MAX_PER_CONTRIBUTOR))[
        -LATEST_PER_WANTED * limit :
    ]
    if len(queries) <= limit:
        return queries
    # Each tick that has a query costs an update. So draw ticks first, alike for every sample.
    queries = queries[at[queries] // TICK * _GOLDEN_RATIO % 1 < 2 * limit / len(queries)]
    return np.sort(np.random.default_rng(0).permutation(queries)[:limit])

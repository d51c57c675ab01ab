"""Finds the half-life at which `trending` best foresees a site's reads."""

import numpy as np

from django_recsim.engine.arrays import Floats, ints, locate
from django_recsim.engine.pool import CandidatePool
from django_recsim.engine.ranking import History, Snapshot
from django_recsim.engine.replay.baselines import PLACES
from django_recsim.engine.trends import HOUR

HALF_LIVES = np.array([1 / 6, 1 / 3, 1 / 2, 1, 2, 3, 5, 8, 16, 32, 100]) * HOUR


class HalfLifeTrial:
    """Scores each half-life by the place that it gave to the articles that were then read."""

    def __init__(self) -> None:
        self.queries = 0
        self._sums = np.zeros(len(HALF_LIVES))
        self._pool: CandidatePool | None = None
        self._rates: Floats = np.empty(0)

    def add(self, snapshot: Snapshot, history: History, article: int) -> None:
        """Score the half-lives on one read, by hit rate plus reciprocal rank."""
        if (pool := snapshot.pool) is not self._pool:
            self._pool, self._rates = pool, pool.read_rates(HALF_LIVES)
        positions, found = locate(pool.articles, ints([article, *history.articles]))
        if not found[0] or not (own := self._rates[:, positions[:1]]).all():
            return
        is_rival = np.ones(len(pool.articles), np.bool_)
        is_rival[positions[found]] = False
        if (allowed := snapshot.scoped_pool.allowed) is not None:
            is_rival &= allowed[:-1]
        place = 1 + np.count_nonzero((self._rates >= own) & is_rival, axis=1)
        self._sums += (place <= PLACES) * (1 + 1 / place)
        self.queries += 1

    def best(self) -> float:
        """Return the half-life that has done best, in seconds."""
        return float(HALF_LIVES[self._sums.argmax()])

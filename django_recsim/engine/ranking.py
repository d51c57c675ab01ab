"""What the engine's strategies take and return: the site's models, a history, and a ranking."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from django_recsim.engine.arrays import Floats, Ints, ints
from django_recsim.engine.blend.weights import NOTHING_LEARNED, Learned, Surface
from django_recsim.engine.feedback import NO_FEEDBACK, Feedback
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.pool import CandidatePool, ScopedPool
from django_recsim.engine.trends import Covisitation

MAX_HISTORY = 50


class Snapshot(NamedTuple):
    """The models that one box is ranked from. The mappings need only the history's articles."""

    pool: CandidatePool
    scoped_pool: ScopedPool
    covisitation: Mapping[int, Covisitation]
    cosine: Mapping[int, Neighbours]
    text: Mapping[int, Neighbours]
    learned: Learned = NOTHING_LEARNED
    feedback: Feedback = NO_FEEDBACK

    def allowed(self, positions: Ints) -> Ints:
        """Return those of the pool's `positions` whose articles are within the scope."""
        allowed = self.scoped_pool.allowed
        return positions if allowed is None else positions[allowed[positions]]


class PastRead(NamedTuple):
    """One of a reader's earlier reads. `walled` means that a paywall stopped it."""

    article: int
    at: int
    finished: bool = False
    walled: bool = False
    #: It is a live blog that was updated since.
    has_news: bool = False


@dataclass(frozen=True)
class History:
    """The article on the page, if any, and the reader's earlier reads from the latest back."""

    current: int | None = None
    earlier: tuple[PastRead, ...] = ()

    @property
    def surface(self) -> Surface:
        """The surface of a box that is ranked from this history."""
        return Surface.NO_ARTICLE if self.current is None else Surface.ARTICLE

    @property
    def articles(self) -> list[int]:
        """The article on the page, if any, and then those of the earlier reads."""
        current = [] if self.current is None else [self.current]
        return current + [past.article for past in self.earlier]

    @property
    def was_read(self) -> list[bool]:
        """Whether each of `articles` counts as read, and so may not be recommended."""
        earlier = [not (past.walled or past.has_news) for past in self.earlier]
        return [True] * (self.current is not None) + earlier

    @cached_property
    def weights(self) -> Floats:
        """The earlier reads' weights, which sum to 1. Recent and finished reads weigh most."""
        # Counting from 3 keeps the latest read from outweighing the next few.
        weights = [(3 if past.finished else 1) / n for n, past in enumerate(self.earlier, 3)]
        total = sum(weights)
        return np.array([weight / total for weight in weights], np.float32)


class Reason(IntEnum):
    """The strongest evidence for an article."""

    OTHER = 0
    TEXT = 1
    TEXT_OF_HISTORY = 2
    READERS = 3
    READERS_OF_HISTORY = 4
    POPULAR = 5


class Ranking(NamedTuple):
    """Articles, best first. It may hold some that the reader has read, or that may not be shown."""

    articles: Ints
    scores: Floats
    reasons: Ints

    def at(self, positions: Ints) -> Ranking:
        """Return the entries at `positions`, in that order."""
        return Ranking(self.articles[positions], self.scores[positions], self.reasons[positions])


NO_RANKING = Ranking(ints(), np.empty(0), ints())

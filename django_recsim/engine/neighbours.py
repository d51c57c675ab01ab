"""An article's closest others, and the bytes they are stored as."""

from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Floats, Ints

KEPT = 50


class Neighbours(NamedTuple):
    """Best first."""

    articles: Ints
    scores: Floats

    @classmethod
    def best(cls, articles: Ints, scores: Floats) -> Self:
        floor = np.partition(scores, -KEPT)[-KEPT] if len(scores) > KEPT else 0
        # Below a millionth, a score is rounding noise around zero.
        near = np.flatnonzero(scores >= max(floor, 1e-6))
        order = near[np.lexsort((articles[near], -scores[near]))][:KEPT]
        return cls(articles[order], scores[order])

    def pack(self) -> bytes:
        return self.articles.astype("<i8").tobytes() + self.scores.astype("<f4").tobytes()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        size = len(data) // 12
        return cls(np.frombuffer(data, "<i8", size), np.frombuffer(data, "<f4", size, 8 * size))

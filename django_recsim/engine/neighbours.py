"""An article's closest others, and the bytes they are stored as."""

from struct import unpack_from
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Floats, Ints

KEPT = 50
_ID, _SCORE = np.dtype("<i8"), np.dtype("<f4")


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

    @staticmethod
    def at_least(score: float, data: bytes) -> tuple[int, ...]:
        """The articles in packed `data` that score so much. They are few, and numpy is slower."""
        size, count = len(data) // 12, 0
        while count < size and unpack_from("<f", data, 8 * size + 4 * count)[0] >= score:
            count += 1
        return unpack_from(f"<{count}q", data)

    def pack(self) -> bytes:
        return self.articles.astype(_ID).tobytes() + self.scores.astype(_SCORE).tobytes()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        size = len(data) // 12
        return cls(np.frombuffer(data, _ID, size), np.frombuffer(data, _SCORE, size, 8 * size))

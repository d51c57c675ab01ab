"""What every strategy answers with."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from django_recsim.engine.arrays import Floats, Ints, ints


class Why(IntEnum):
    """The strongest evidence for an article."""

    OTHER = 0
    TEXT = 1
    TEXT_OF_HISTORY = 2
    READERS = 3
    READERS_OF_HISTORY = 4
    POPULAR = 5


class Ranking(NamedTuple):
    """Best first. It may hold articles that the reader has read, or that may not be shown."""

    articles: Ints
    scores: Floats
    why: Ints


NO_RANKING = Ranking(ints(), np.empty(0), ints())

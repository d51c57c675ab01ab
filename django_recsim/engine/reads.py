"""Reads as columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from django_recsim.engine.arrays import Flags, Ints, ints

# Fewer readers than this could let a box give away what one person read.
MIN_READERS = 3


@dataclass(frozen=True)
class Reads:
    """One entry for each reader and article. Position settles the order within a second."""

    reader: Ints
    article: Ints
    at: Ints

    def __len__(self) -> int:
        return len(self.reader)

    def __getitem__(self, which: Ints | Flags) -> Self:
        return type(self)(self.reader[which], self.article[which], self.at[which])

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.reader, other.reader]),
            np.concatenate([self.article, other.article]),
            np.concatenate([self.at, other.at]),
        )


NO_READS = Reads(ints(), ints(), ints())

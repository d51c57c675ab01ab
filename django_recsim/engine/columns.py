"""Arrays that are filled a piece at a time, and never need a second copy of themselves."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from django_recsim.engine.arrays import Ints, ints


class Column:
    """An array that grows at its end. Joining a list of pieces would take twice the memory."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = dtype
        self._bytes = bytearray()

    def extend(self, values: NDArray[Any]) -> None:
        self._bytes += values.astype(self._dtype, copy=False).tobytes()

    def finish(self) -> NDArray[Any]:
        """Return the array, after which it can't grow."""
        return np.frombuffer(self._bytes, self._dtype)


class IdColumn:
    """A column of ids that takes four bytes for each: its position among the distinct ids."""

    def __init__(self) -> None:
        self._positions = Column(np.int32)
        self._pieces: list[tuple[Ints, int]] = []

    def extend(self, distinct: Ints, positions: NDArray[Any]) -> None:
        """Add the ids `distinct[positions]`, as `factorize` gives them."""
        self._positions.extend(positions)
        self._pieces.append((distinct, len(positions)))

    def finish(self) -> tuple[Ints, NDArray[Any]]:
        """Return all the distinct ids in order, and each id's position among them."""
        everything = np.unique(np.concatenate([ints(), *(ids for ids, _ in self._pieces)]))
        rest = positions = self._positions.finish()
        for distinct, length in self._pieces:
            piece, rest = rest[:length], rest[length:]
            piece[:] = everything.searchsorted(distinct)[piece]
        return everything, positions

"""Divides more rows than fit in memory into pieces, so that a job can take one piece at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

import numpy as np

from django_recsim.engine.arrays import Ints

ROWS_PER_PIECE = 1_000_000
# Each piece has an open file. A site with still more rows gets larger pieces.
MAX_PIECES = 256
# Rows go to temporary files only once they take more memory than this.
MAX_BYTES_IN_MEMORY = 2**28
# Keys are digests of 63 bits. The highest ones choose the piece.
_IGNORED_BITS, _CHOOSING_BITS = 47, 16


def regroup(chunks: Iterable[Ints], key: Callable[[Ints], Ints], rows: int) -> Iterator[Ints]:
    """Yield the rows of `chunks` again, in pieces that each hold all the rows of some keys.

    A chunk or a piece has one array for each column. `key` returns an id for each row of a chunk,
    and `rows` is a rough count of all the rows. Pieces come in order of their keys, and the rows
    within a piece keep their order.
    """
    count = min(MAX_PIECES, 1 + rows // ROWS_PER_PIECE)
    with ExitStack() as stack:
        files = [
            stack.enter_context(SpooledTemporaryFile(MAX_BYTES_IN_MEMORY // count))
            for _ in range(count)
        ]
        width = 0
        for chunk in chunks:
            width = len(chunk)
            numbers = (key(chunk) >> _IGNORED_BITS).clip(min=0) * count >> _CHOOSING_BITS
            in_order = chunk.T[np.argsort(numbers.astype(np.uint8), stable=True)]
            ends = np.bincount(numbers, minlength=count).cumsum()
            for file, part in zip(files, np.split(in_order, ends[:-1]), strict=True):
                file.write(part.tobytes())
        for file in files:
            if file.tell():
                file.seek(0)
                yield np.frombuffer(file.read(), np.int64).reshape(-1, width).T.copy()
            file.close()

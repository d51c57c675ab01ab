"""A campaign's list as it is stored: a line for each reader, with slots for their articles."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from django_recsim.engine.arrays import EMPTY, Flags, Floats, Ints
from django_recsim.engine.packing import pack, unpack

#: In place of a strength, for a trending article that fills a slot in formats without blanks.
FILLER = -1.0
# The key under which each field of Lines is packed, in the order of the fields.
_STORED_KEYS = ("place", "reader", "address", "key", "held_out", "article", "strength")
# Packed arrays are a zip archive. A file's header in it ends with the lengths of the file's name
# and of some extra fields, which follow it.
_ZIP_HEADER = struct.Struct("<26xHH")
# Each file starts with numpy's mark and version, and the length of the rest of its header.
_ARRAY_HEADER = struct.Struct("<8xH")
# More than the headers of zip and of numpy take for one array.
_HEADER_BYTES = 256


class Outline(NamedTuple):
    """Who is on each line: the first fields of `Lines`, and so the first bytes of a stored part."""

    position: Ints
    reader: Ints
    email_digest: Ints
    key: NDArray[np.bytes_]

    @property
    def max_packed_bytes(self) -> int:
        return sum(_HEADER_BYTES + column.nbytes for column in self)

    @classmethod
    def unpack(cls, start: bytes) -> Self | None:
        """Read the start of what `Lines.pack` returned, or return None if it is not all there."""
        columns = _first_arrays(start, len(cls._fields))
        return None if columns is None else cls(*columns)


@dataclass(frozen=True)
class Lines:
    """Arrays with an entry for each line.

    `article` and `strength` have a column for each slot, best first, spares included.
    """

    position: Ints  # In the file
    reader: Ints
    email_digest: Ints
    key: NDArray[np.bytes_]  # Empty on a line that no file shows
    held_out: Flags
    article: NDArray[np.int32]  # Positions among the campaign's articles, or EMPTY
    strength: Floats

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, rows: Ints | Flags | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def outline(self) -> Outline:
        return Outline(self.position, self.reader, self.email_digest, self.key)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def pack(self) -> bytes:
        return pack(**dict(zip(_STORED_KEYS, vars(self).values(), strict=True)))

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        if columns := _first_arrays(data, len(_STORED_KEYS)):
            return cls(*columns)
        arrays = unpack(data)
        return cls(*(arrays[key] for key in _STORED_KEYS))

    def blank(self, rows: Flags) -> None:
        """Erase these lines in place. They stay as gaps, so that the others keep their indexes."""
        for column in vars(self).values():
            column[rows] = np.zeros((), column.dtype)
        self.article[rows] = EMPTY

    def slots_with(self, articles: Flags) -> Flags:
        """Return the slots that hold an article for which `articles` is True."""
        padded: Flags = np.append(articles, False)  # EMPTY (-1) indexes the added False.
        return padded[self.article]


def first_slots(usable: Flags, count: int) -> Flags:
    """Return the first `count` usable slots of each line."""
    return usable & (usable.cumsum(axis=1, dtype=np.int8) <= count)


def _first_arrays(data: bytes, count: int) -> list[NDArray[Any]] | None:
    """Return the first `count` arrays of packed lines, or None if `data` doesn't start with them.

    `np.load` needs the archive's end, and takes several times as long for a small one.
    """
    arrays = []
    offset = 0
    try:
        for key in _STORED_KEYS[:count]:
            name_length, extra_length = _ZIP_HEADER.unpack_from(data, offset)
            offset += _ZIP_HEADER.size
            if data[offset : offset + name_length] != f"{key}.npy".encode():
                return None
            offset += name_length + extra_length
            end = offset + _ARRAY_HEADER.size + _ARRAY_HEADER.unpack_from(data, offset)[0]
            shape, is_fortran, dtype = _parse_array_header(data[offset:end])
            array = np.frombuffer(data, dtype, math.prod(shape), end)
            arrays.append(array.reshape(shape, order="F" if is_fortran else "C").copy())
            offset = end + array.nbytes
    except struct.error, ValueError:
        return None
    return arrays


@lru_cache
def _parse_array_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Return an array's shape, order and type. Most parts of a campaign have the same headers."""
    file = BytesIO(header)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("The array is in another version of numpy's format.")
    return np.lib.format.read_array_header_1_0(file)

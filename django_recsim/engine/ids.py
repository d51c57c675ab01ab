"""Integer ids for articles, readers, URLs and terms.

An id is a digest of what it names, so any process can work it out without a query, every
type of key fits one integer column, and no database collation can confuse two keys.
Stored data depends on these functions: changing one needs a migration.
"""

from collections.abc import Iterable
from enum import IntEnum
from hashlib import blake2b

import numpy as np

from django_recsim.engine.arrays import Ints

#: The bits of a reader's id that hold its `ReaderKind`.
KIND_BITS = 0b11


def digest(*parts: str) -> int:
    """Return a 63-bit hash of `parts`, which fits a signed 64-bit column."""
    return int.from_bytes(_hashed("\0".join(parts))) >> 1


def digests(texts: Iterable[str]) -> Ints:
    """Return the `digest` of each text."""
    return np.asarray(np.frombuffer(b"".join(map(_hashed, texts)), ">u8") >> 1, np.int64)


def combine(first: Ints, second: Ints) -> Ints:
    """Return an id for each ordered pair of ids.

    The product is meant to overflow, as in any multiplicative hash.
    """
    return (first * 0x2545F4914F6CDD1D + second) & np.iinfo(np.int64).max


def _hashed(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()


class ReaderKind(IntEnum):
    """How a reader was identified."""

    KNOWN = 0
    COOKIE = 1
    DAILY_HASH = 2
    IMPORTED = 3


def reader_id(kind: ReaderKind, *name: str) -> int:
    """Return a reader's id. Its two lowest bits hold the kind, so kinds never share an id."""
    return digest(*name) & ~KIND_BITS | kind


def reader_ids(kind: ReaderKind, names: Iterable[str]) -> Ints:
    """Return the `reader_id` of each name."""
    return digests(names) & ~KIND_BITS | int(kind)

"""Whole numbers that stand for articles, readers, addresses and terms.

An id is a digest of what it names, so any process can work it out without a query, every
type of key fits one integer column, and no database collation can confuse two keys.
Stored data depends on these functions: changing one needs a migration.
"""

from enum import IntEnum
from hashlib import blake2b


def digest(*parts: str) -> int:
    """Return 63 bits, which fit a signed 64-bit column."""
    data = "\0".join(parts).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1


class ReaderKind(IntEnum):
    KNOWN = 0
    COOKIE = 1
    DAILY_HASH = 2
    IMPORTED = 3


def reader_id(kind: ReaderKind, *name: str) -> int:
    """The two lowest bits hold the kind, so no cookie can pass for an account."""
    return digest(*name) & ~3 | kind

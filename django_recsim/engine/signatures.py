"""A bit-sliced signature file, which tells the texts that may contain a string.

Each run of one, two or three characters is hashed to a bucket. Each bucket has a bitmap, with a
bit for each text. A text can contain a string only if its bit is set in all that string's buckets.
This needs no spaces between words, and finds a part of a word as it finds a whole one.

Stored bitmaps depend on this hash: changing it needs a migration that empties them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from django_recsim.engine.arrays import Ints, ints

BUCKET_BITS = 10
BUCKETS = 1 << BUCKET_BITS
# The lengths of the runs. A single character is hashed three times, since it may be a whole word
# in Chinese, and one bucket would rule out too few texts.
RUN_LENGTHS = (3, 2, 1, 1, 1)
# More buckets would cost more to read than they save.
MAX_BUCKETS_PER_TERM, MAX_BUCKETS_PER_SEARCH = 10, 48

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing


def bitmaps(texts: Sequence[str], positions: Ints) -> list[bytes]:
    """Return each bucket's bitmap, in which each text has the bit at its position."""
    bits = np.zeros((BUCKETS, positions.max() + 1), bool)
    owners = positions.repeat(ints(map(len, texts)))
    for length, buckets in _hash_runs("".join(texts)):
        first, last = owners[: len(buckets)], owners[length - 1 :]
        is_in_one_text = first == last
        bits[buckets[is_in_one_text], first[is_in_one_text]] = True
    return [row.tobytes() for row in np.packbits(bits, axis=1, bitorder="little")]


def buckets_of(terms: Sequence[str]) -> list[int]:
    """Return some buckets that every text with all these terms is in."""
    found: set[int] = set()
    for term in terms:
        longest_first = np.concatenate([buckets for _length, buckets in _hash_runs(term)])
        found.update(longest_first[:MAX_BUCKETS_PER_TERM].tolist())
    return sorted(found)[:MAX_BUCKETS_PER_SEARCH]


def common_positions(some_bitmaps: Sequence[bytes]) -> Ints:
    """Return the positions whose bit is set in all of the bitmaps, which have one length."""
    rows = np.frombuffer(b"".join(some_bitmaps), np.uint8).reshape(len(some_bitmaps), -1)
    return np.flatnonzero(np.unpackbits(np.bitwise_and.reduce(rows), bitorder="little"))


def _hash_runs(text: str) -> Iterator[tuple[int, Ints]]:
    """Yield each of `RUN_LENGTHS`, and the bucket of each run of that length in the text."""
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    for seed, length in enumerate(RUN_LENGTHS, 1):
        count = max(0, len(characters) - length + 1)
        hashes = np.full(count, seed << 32, np.uint64)
        for offset in range(length):
            hashes = (hashes ^ characters[offset : offset + count]) * _MULTIPLIER
            hashes ^= hashes >> 32
        yield length, ((hashes * _MULTIPLIER) >> (64 - BUCKET_BITS)).astype(np.int64)

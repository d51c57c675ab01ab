"""Decayed popularity and co-visitation: what is being read now, and with what."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Flags, Floats, Ints, ints, run_starts
from django_recsim.engine.decay import decay, drop_tiny, sum_by, within_limit
from django_recsim.engine.reads import MIN_READERS, NO_READS, Reads
from django_recsim.engine.similarity import item_cosine

HOUR = 3600


class Column(NamedTuple):
    """One kind of count. `weight` is its part in the blend's default score."""

    name: str
    half_life_hours: float
    weight: float


def _group(columns: list[Column], prefix: str) -> slice:
    """Return the slice of the adjacent columns whose names start with `prefix`."""
    found = [n for n, column in enumerate(columns) if column.name.startswith(prefix)]
    return slice(found[0], found[-1] + 1)


# Stored rows hold these columns in this order, so a change needs a new format for the update job.
POPULARITY_COLUMNS = [
    Column("reads_10m", 1 / 6, 0.03),
    Column("reads_1h", 1, 0.03),
    Column("reads_8h", 8, 0.02),
    Column("reads_100h", 100, 0.01),
    # Reads that continued a visit, and did not start one.
    Column("onward_10m", 1 / 6, 0.03),
    Column("onward_1h", 1, 0.03),
    Column("onward_8h", 8, 0.03),
    Column("readers", np.inf, 0),
]
# How often the target was opened...
COVISITATION_COLUMNS = [
    Column("next_30m", 0.5, 0.08),  # ...after the source, in one visit
    Column("next_8h", 8, 0.08),
    Column("next_200h", 200, 0.06),
    Column("straight_2h", 2, 0.08),  # ...straight after it
    Column("before_8h", 8, 0.04),  # ...before it, in one visit
    Column("later_2h", 2, 0.01),  # ...on a later visit
    Column("together_1h", 1, 0.05),  # ...by the same reader, at any time
    Column("together_8h", 8, 0.05),
    Column("together_100h", 100, 0.05),
    Column("readers", np.inf, 0),
]
POPULARITY_HALF_LIVES = HOUR * np.array([each.half_life_hours for each in POPULARITY_COLUMNS])
COVISITATION_HALF_LIVES = HOUR * np.array([each.half_life_hours for each in COVISITATION_COLUMNS])
ALL = _group(POPULARITY_COLUMNS, "reads")
ONWARD = _group(POPULARITY_COLUMNS, "onward")
NEXT = _group(COVISITATION_COLUMNS, "next")
STRAIGHT = _group(COVISITATION_COLUMNS, "straight")
BEFORE = _group(COVISITATION_COLUMNS, "before")
LATER = _group(COVISITATION_COLUMNS, "later")
TOGETHER = _group(COVISITATION_COLUMNS, "together")
# The popularity columns that have the same half-lives as TOGETHER: all reads but the shortest.
TOGETHER_POPULARITY = slice(ALL.start + 1, ALL.stop)
# Both tables end with the number of readers, which never decays. Only a read of full weight counts
# as a reader, so that one client can't pass for several.
READERS = -1

# Reads that are at most this many seconds apart belong to one visit.
VISIT = HOUR // 2
# A read is paired with this many of its reader's earlier reads, if they are this recent.
MAX_PAIRED_READS = 12
PAIRING_SECONDS = 7 * 24 * HOUR
# These limits tie an update's cost to recent traffic, whatever the size of the archive.
MAX_POPULAR = 5_000
MAX_COVISITED = 160
READS_AT_ONCE = 50_000
_TARGET_BITS = 40


class Popularity(NamedTuple):
    """The decayed read counts of the most read articles, in id order.

    No article that was read after `complete_since` has been cut.
    """

    articles: Ints
    counts: Floats  # By article, then POPULARITY_COLUMNS
    complete_since: int = 0


class Covisitation(NamedTuple):
    """The decayed counts from one source article to others, as they stood `at` a time."""

    at: int
    articles: Ints
    counts: Floats  # By article, then COVISITATION_COLUMNS

    def pack(self) -> bytes:
        head = np.concatenate([[self.at], self.articles]).astype("<i8")
        return head.tobytes() + self.counts.astype("<f4").tobytes()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        # The time and each id take 8 bytes, and each count takes 4.
        width = len(COVISITATION_COLUMNS)
        head = np.frombuffer(data, "<i8", 1 + (len(data) - 8) // (8 + 4 * width))
        counts = np.frombuffer(data, "<f4", offset=head.nbytes).reshape(-1, width)
        return cls(int(head[0]), head[1:], counts)


NO_POPULARITY = Popularity(ints(), np.empty((0, len(POPULARITY_COLUMNS)), np.float32))
NO_COVISITATION = Covisitation(0, ints(), np.empty((0, len(COVISITATION_COLUMNS)), np.float32))
#: The co-visitation of some articles, by source article.
type Covisitations = Mapping[int, Covisitation]


@dataclass(frozen=True)
class State:
    """The trends `at` a time. `covisitation` needs only the articles of the next update's reads."""

    at: int = 0
    popularity: Popularity = NO_POPULARITY
    covisitation: Covisitations = field(default_factory=dict)


class Pairs(NamedTuple):
    """The co-visitation of several source articles, as one table with an entry for each pair."""

    source: Ints  # The source's position in the list of sources
    target: Ints
    counts: Floats  # As stored. A box needs few of them, so it decays only those.
    remaining: Floats  # By source and column: the share of a stored count that is left by now

    def decayed_counts(self) -> Floats:
        return drop_tiny(self.counts * self.remaining.take(self.source, axis=0))


def stack(covisitation: Covisitations, sources: list[int], now: int) -> Pairs:
    """Return the pairs that start from any of `sources`."""
    rows = [covisitation.get(article, NO_COVISITATION) for article in sources]
    return Pairs(
        np.arange(len(rows)).repeat([len(row.articles) for row in rows]),
        np.concatenate([row.articles for row in rows or [NO_COVISITATION]]),
        np.concatenate([row.counts for row in rows or [NO_COVISITATION]]),
        decay(ints([now - row.at for row in rows]), COVISITATION_HALF_LIVES),
    )


def recent_cosines(counts: Floats, popularity: Floats, source_popularity: Floats) -> Floats:
    """Return the item cosines from a source to its targets, for each half-life of TOGETHER.

    Each argument is by column and then article.
    """
    shared = counts[TOGETHER]
    # Outside the pool an article's popularity is unknown, but it is at least that of the pair.
    norms = np.sqrt(np.maximum(popularity[TOGETHER_POPULARITY], shared))
    source_norms = np.sqrt(np.maximum(source_popularity[TOGETHER_POPULARITY], shared))
    return item_cosine(shared, norms, source_norms, shrinkage=MIN_READERS)


def update(state: State, reads: Reads, *, now: int, earlier: Reads = NO_READS) -> State:
    """Return `state` with the new `reads` added.

    `earlier` holds the same readers' recent reads that are already counted.
    """
    reads, is_new = _in_order(reads, earlier)
    source, target = _pair_up(reads, np.flatnonzero(is_new))
    # A pair counts in both directions, so add those that lead from an old read to a new one.
    old = ~is_new[target]
    source, target = np.append(source, target[old]), np.append(target, source[old])
    changed = _add_pairs(state.covisitation, reads, source, target, now)
    return State(now, _add_reads(state, reads, is_new, now), {**state.covisitation, **changed})


def paired_with(reads: Reads, earlier: Reads) -> Reads:
    """Return those of the `earlier` reads that pair with a new one. `update` needs no other."""
    both, is_new = _in_order(reads, earlier)
    paired = np.unique(_pair_up(both, np.flatnonzero(is_new))[1])
    return both[paired[~is_new[paired]]]


def count_popularity(parts: Iterable[Reads], now: int) -> Popularity:
    """Count popularity from scratch, from parts of whole readers in order of reader and time."""
    state = State(now)
    for reads in parts:
        state = State(now, _add_reads(state, reads, np.ones(len(reads), np.bool_), now))
    return state.popularity


def count_covisitation(reads: Reads, positions: Ints, now: int) -> Covisitations:
    """Count co-visitation from scratch, for the source articles whose reads are at `positions`.

    `reads` are in order of reader and time.
    """
    covisitation: dict[int, Covisitation] = {}
    for start in range(0, len(positions), READS_AT_ONCE):
        source, target = _pair_up(reads, positions[start : start + READS_AT_ONCE])
        covisitation |= _add_pairs(covisitation, reads, source, target, now)
    return covisitation


def _in_order(reads: Reads, earlier: Reads) -> tuple[Reads, Flags]:
    """Return both in order of reader and time, and which are of `reads`."""
    both = earlier + reads
    order = np.lexsort((both.at, both.reader))
    return both[order], order >= len(earlier)


def _add_reads(state: State, reads: Reads, is_new: Flags, now: int) -> Popularity:
    """Return the state's popularity with the new ones of `reads` added."""
    onward = np.zeros(len(reads), np.bool_)
    onward[1:] = (reads.reader[1:] == reads.reader[:-1]) & (np.diff(reads.at) <= VISIT)
    new = decay(now - reads.at[is_new], POPULARITY_HALF_LIVES)
    new[:, :READERS] *= reads.weight[is_new, None]
    new[:, READERS] = reads.weight[is_new] == 1
    new[:, ONWARD] *= onward[is_new, None]
    old = drop_tiny(state.popularity.counts * decay(now - state.at, POPULARITY_HALF_LIVES))
    articles = np.concatenate([state.popularity.articles, reads.article[is_new]])
    first, counts = sum_by(articles, np.concatenate([old, new]))
    kept = within_limit(np.zeros(len(first), np.int64), counts[:, :READERS], MAX_POPULAR)
    # However few its reads, an article's last one can't be newer than its decayed counts allow.
    last_read = now + (POPULARITY_HALF_LIVES[ALL] * np.log2(counts[~kept, ALL] + 1e-9)).min(axis=1)
    since = min(now, round(last_read.max(initial=state.popularity.complete_since)))
    return Popularity(articles[first[kept]], counts[kept], since)


def _pair_up(reads: Reads, positions: Ints) -> tuple[Ints, Ints]:
    """Pair each read at `positions` with its reader's nearby reads. Return both ends' positions."""
    lags = np.arange(1, MAX_PAIRED_READS + 1)
    source = positions[:, None]
    target = source + np.append(-lags, lags)
    paired = (target >= 0) & (target < len(reads))
    paired &= reads.reader.take(target, mode="clip") == reads.reader[source]
    paired &= abs(reads.at.take(target, mode="clip") - reads.at[source]) <= PAIRING_SECONDS
    return np.broadcast_to(source, target.shape)[paired], target[paired]


def _count_pairs(reads: Reads, source: Ints, target: Ints, now: int) -> tuple[Ints, Ints, Floats]:
    """Return the articles at both ends of these pairs of reads, and the counts that each adds."""
    # A pair weighs no more than its target's read, nor than the later of its two reads. A click in
    # a box is no sign that two articles go together, but what the reader opens after it is.
    weight = np.minimum(reads.weight[target], reads.weight[np.maximum(source, target)])
    source, target, weight = source[weight > 0], target[weight > 0], weight[weight > 0]
    earlier = reads.at[np.minimum(source, target)]
    later = reads.at[np.maximum(source, target)]
    # In one visit, 1 for adjacent reads, 1/2 with a read between them, and so on. Otherwise 0.
    closeness = ((later - earlier <= VISIT) / abs(target - source)).astype(np.float32)[:, None]
    forward = (source < target)[:, None]

    counts = decay(now - later, COVISITATION_HALF_LIVES)
    counts[:, NEXT] *= closeness * forward
    counts[:, STRAIGHT] *= (closeness == 1) & forward
    counts[:, BEFORE] *= closeness * ~forward
    counts[:, LATER] *= (closeness == 0) & forward
    # These decay from the older read, so that they never exceed either article's popularity.
    counts[:, TOGETHER] = decay(now - earlier, COVISITATION_HALF_LIVES[TOGETHER])
    counts[:, :READERS] *= weight[:, None]
    counts[:, READERS] = weight == 1
    return reads.article[source], reads.article[target], counts


def _add_pairs(
    covisitation: Covisitations, reads: Reads, source: Ints, target: Ints, now: int
) -> Covisitations:
    """Add the pairs of reads at these positions, and return the rows that change."""
    source, target, counts = _count_pairs(reads, source, target, now)
    articles, rows = np.unique(source, return_inverse=True)
    old = stack(covisitation, articles.tolist(), now)
    rows = np.concatenate([old.source, rows])
    target = np.concatenate([old.target, target])

    # The key is the row and the low bits of the target's id. Numbering the targets instead makes
    # counting from scratch a seventh slower.
    keys = rows << _TARGET_BITS | target & (1 << _TARGET_BITS) - 1
    first, counts = sum_by(keys, np.concatenate([old.decayed_counts(), counts]))
    kept = within_limit(rows[first], counts[:, :READERS], MAX_COVISITED)
    target, counts = target[first[kept]], counts[kept]
    bounds = pairwise([*run_starts(rows[first[kept]]).tolist(), len(target)])
    # Without copies, one quiet article would keep a whole update's arrays in memory.
    return {
        article: Covisitation(now, target[start:end].copy(), counts[start:end].copy())
        for article, (start, end) in zip(articles.tolist(), bounds, strict=True)
    }

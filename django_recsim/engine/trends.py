"""What is being read now, and with what: counts that fade, so an update only ever adds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Floats, Ints, best_per_group, ints, run_starts
from django_recsim.engine.reads import NO_READS, Reads

HOUR = 3600
NEVER = np.inf

# Columns of `Heat.counts`, as half-lives. The last one counts readers.
HEAT_HALF_LIVES = np.array([1 / 6, 1, 8, 100, NEVER]) * HOUR
# Columns of `Links.counts`: opened soon after this article, opened soon before it, read by
# the same reader, and the number of those readers.
LINK_HALF_LIVES = np.array([0.5, 8, 200, 8, 8, 100, NEVER]) * HOUR
NEXT, BEFORE, TOGETHER = slice(0, 3), slice(3, 4), slice(4, 6)
# The columns of heat that fade like TOGETHER, which turn it into a cosine.
TOGETHER_HEAT = slice(2, 4)
READERS = -1

VISIT = HOUR // 2
# A read is paired with this many of its reader's earlier ones, if they are this recent.
TRAIL = 8
TRAIL_SECONDS = 7 * 24 * HOUR
# These bound an update's cost by recent traffic, whatever the size of the archive.
MOST_HOT = 5_000
MOST_LINKS = 100


class Heat(NamedTuple):
    """Faded read counts of the most read articles, in id order."""

    articles: Ints
    counts: Floats


class Links(NamedTuple):
    """Faded counts from one article to others, as they stood `at` a time."""

    at: int
    articles: Ints
    counts: Floats

    def pack(self) -> bytes:
        head = np.concatenate([[self.at], self.articles]).astype("<i8")
        return head.tobytes() + self.counts.astype("<f4").tobytes()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        width = len(LINK_HALF_LIVES)
        head = np.frombuffer(data, "<i8", 1 + (len(data) - 8) // (8 + 4 * width))
        counts = np.frombuffer(data, "<f4", offset=head.nbytes).reshape(-1, width)
        return cls(int(head[0]), head[1:], counts)


NO_HEAT = Heat(ints(), np.empty((0, len(HEAT_HALF_LIVES)), np.float32))


@dataclass(frozen=True)
class State:
    """`links` need only hold the articles that the next update's reads mention."""

    at: int = 0
    heat: Heat = NO_HEAT
    links: Mapping[int, Links] = field(default_factory=dict)


def fade(seconds: Ints | int, half_lives: Floats) -> Floats:
    """What is left of a count after `seconds`: a column for each half-life."""
    ages = np.maximum(seconds, 0)[..., None].astype(np.float32)
    return np.exp2(ages * (-1 / half_lives).astype(np.float32))


def update(state: State, reads: Reads, *, now: int, earlier: Reads = NO_READS) -> State:
    """Add new `reads`. `earlier` holds their readers' recent reads that are already counted."""
    links = _add_links(state.links, *_pairs(reads, earlier, now), now)
    return State(now, _add_heat(state, reads, now), {**state.links, **links})


def _add_heat(state: State, reads: Reads, now: int) -> Heat:
    old = state.heat.counts * fade(now - state.at, HEAT_HALF_LIVES)
    articles, counts = _sum_by(
        np.concatenate([state.heat.articles, reads.article]),
        np.concatenate([old, fade(now - reads.at, HEAT_HALF_LIVES)]),
    )
    kept = np.sort(_strongest(np.zeros(len(articles), np.int64), counts, MOST_HOT))
    return Heat(articles[kept], counts[kept])


def _pairs(reads: Reads, earlier: Reads, now: int) -> tuple[Ints, Ints, Floats]:
    """Both directions of each pair of one reader's reads in which either is new."""
    both = earlier + reads
    order = np.lexsort((both.at, both.reader))
    both, is_new = both[order], order >= len(earlier)

    firsts, seconds = [], []
    for lag in range(1, TRAIL + 1):
        paired = both.reader[lag:] == both.reader[:-lag]
        paired &= is_new[lag:] | is_new[:-lag]
        paired &= both.at[lag:] - both.at[:-lag] <= TRAIL_SECONDS
        firsts.append(np.flatnonzero(paired))
        seconds.append(firsts[-1] + lag)
    first, second = np.concatenate(firsts), np.concatenate(seconds)

    closeness = (both.at[second] - both.at[first] <= VISIT) / (second - first)
    forward = fade(now - both.at[second], LINK_HALF_LIVES) * closeness[:, None].astype(np.float32)
    # A pair fades with its older read, so it never outweighs either article's own heat.
    forward[:, TOGETHER] = fade(now - both.at[first], LINK_HALF_LIVES[TOGETHER])
    forward[:, READERS] = 1
    backward = forward.copy()
    forward[:, BEFORE] = backward[:, NEXT] = 0
    return (
        both.article[np.concatenate([first, second])],
        both.article[np.concatenate([second, first])],
        np.concatenate([forward, backward]),
    )


def _add_links(
    links: Mapping[int, Links], origin: Ints, target: Ints, counts: Floats, now: int
) -> dict[int, Links]:
    origins, rows = np.unique(origin, return_inverse=True)
    old = {row: links[article] for row, article in enumerate(origins.tolist()) if article in links}
    if old:
        sizes = [len(entry.articles) for entry in old.values()]
        left = fade(now - ints(entry.at for entry in old.values()), LINK_HALF_LIVES)
        faded = np.concatenate([entry.counts for entry in old.values()]) * left.repeat(sizes, 0)
        rows = np.concatenate([rows, ints(old).repeat(sizes)])
        target = np.concatenate([target, *(entry.articles for entry in old.values())])
        counts = np.concatenate([counts, faded])

    targets, columns = np.unique(target, return_inverse=True)
    cells, counts = _sum_by(rows * len(targets) + columns, counts)
    rows, columns = np.divmod(cells, max(1, len(targets)))
    kept = _strongest(rows, counts, MOST_LINKS)
    target, counts = targets[columns[kept]], counts[kept]
    bounds = [*run_starts(rows[kept]).tolist(), len(kept)]
    # Copies, or one quiet article would keep a whole update's arrays alive.
    return {
        article: Links(now, target[start:end].copy(), counts[start:end].copy())
        for article, start, end in zip(origins.tolist(), bounds, bounds[1:], strict=False)
    }


def _sum_by(keys: Ints, counts: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys[order])
    return keys[order[starts]], np.add.reduceat(counts[order], starts)


def _strongest(rows: Ints, counts: Floats, most: int) -> Ints:
    """Of each row (numbered from 0, in order), the entries with the best share of any column."""
    fading = counts[:, :READERS]
    totals = np.add.reduceat(fading, run_starts(rows))
    return best_per_group(rows, (fading / (totals + 1)[rows]).max(axis=1), most)

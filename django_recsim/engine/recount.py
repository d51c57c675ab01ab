"""Counts popularity and co-visitation from scratch, in twenty bytes of memory for each read."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from django_recsim.engine import trends
from django_recsim.engine.arrays import Ints, factorize, positions_in_runs, run_starts
from django_recsim.engine.columns import Column, IdColumn
from django_recsim.engine.reads import Reads
from django_recsim.engine.trends import Covisitation, Popularity

READS_PER_BLOCK = 100_000
# An article counts as so many reads, which keeps a block's results to a few megabytes.
READS_PER_ARTICLE = 200
READS_PER_SORT = 1_000_000

type Positions = NDArray[np.uint32]


class Recount:
    """All the reads of a window, in order of reader and time, divided into blocks by article.

    To save memory, `reads` has a number for each reader, a position in `articles` for each article,
    and times that count from `now`.
    """

    def __init__(self, reads: Reads, articles: Ints, now: int) -> None:
        self.reads, self.articles, self.now = reads, articles, now

    @classmethod
    def from_pieces(cls, pieces: Iterable[Reads], now: int) -> Self:
        """Join pieces that each hold all the reads of some readers, in order of reader and time."""
        reader, at, weight = Column(np.int32), Column(np.int32), Column(np.float32)
        article, readers_so_far = IdColumn(), 0
        for reads in pieces:
            its_readers, numbers = factorize(reads.reader)
            reader.extend(readers_so_far + numbers)
            readers_so_far += len(its_readers)
            article.extend(*factorize(reads.article))
            at.extend(reads.at - now)
            weight.extend(reads.weight)
        articles, positions = article.finish()
        return cls(Reads(reader.finish(), positions, at.finish(), weight.finish()), articles, now)

    @cached_property
    def blocks(self) -> list[Positions]:
        """For each block, the positions of all the reads of some articles."""
        order, starts = _order_by_article(self.reads.article, len(self.articles))
        numbers = (starts + READS_PER_ARTICLE * np.arange(len(starts))) // READS_PER_BLOCK
        return np.split(order, starts[run_starts(numbers)][1:])

    def popularity(self) -> Popularity:
        """Return the decayed read counts of the most read articles."""
        return trends.count_popularity(self._with_ids(), self.now)

    def covisitation(self, block: int) -> Iterator[tuple[int, Covisitation]]:
        """Yield each article of a block with its row."""
        rows = trends.count_covisitation(self.reads, self.blocks[block].astype(np.int64), now=0)
        for source, row in rows.items():
            targets = self.articles[row.articles]
            yield int(self.articles[source]), Covisitation(self.now, targets, row.counts)

    def _with_ids(self) -> Iterator[Reads]:
        """Yield the reads of a few readers at a time, with articles' ids and ordinary times."""
        reader, start = self.reads.reader, 0
        while start < len(reader):
            last_reader = reader[start : start + trends.READS_AT_ONCE][-1]
            end = int(reader.searchsorted(last_reader, "right"))
            part, start = self.reads[start:end], end
            at = part.at.astype(np.int64) + self.now
            yield Reads(part.reader, self.articles[part.article], at, part.weight)


def _order_by_article(article: Ints, count: int) -> tuple[Positions, Ints]:
    """Return the positions of the reads in order of article, and where each article starts.

    This is a counting sort, since `argsort` would need three times the memory.
    """
    sizes = np.zeros(count, np.int64)
    np.add.at(sizes, article, 1)
    starts = sizes.cumsum() - sizes
    order, next_free = np.empty(len(article), np.uint32), starts.copy()
    for start in range(0, len(article), READS_PER_SORT):
        part = article[start : start + READS_PER_SORT]
        positions = np.argsort(part, stable=True)
        in_order = part[positions]
        order[next_free[in_order] + positions_in_runs(in_order)] = start + positions
        next_free += np.bincount(part, minlength=count)
    return order, starts

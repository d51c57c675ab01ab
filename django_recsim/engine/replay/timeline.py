"""A log of reads and box views as it unfolded, and the queries that it holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Flags, Ints, ints, locate, positions_in_runs, run_starts
from django_recsim.engine.feedback import NO_IMPRESSIONS, Impressions
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.pool import Listing
from django_recsim.engine.ranking import MAX_HISTORY, History, PastRead
from django_recsim.engine.reads import Reads
from django_recsim.engine.scope import Scope
from django_recsim.engine.trends import MAX_PAIRED_READS, VISIT

DAY = 86_400
NOT_READ = np.iinfo(np.int64).max

#: A box view whose reader is known. `reads` counts the timeline's reads that came before it, and
#: its entries are the impressions from `start` to `stop`.
SHOWN_BOX = np.dtype(
    [(name, np.int64) for name in ("at", "reader", "contributor", "reads", "start", "stop")]
)
type ShownBoxes = np.typing.NDArray[np.void]


class ReadQueries(NamedTuple):
    """The positions of the reads that a box could have predicted, by what came before each."""

    next_reads: Ints  # The same reader's previous read, in the same visit
    returning: Ints  # Only reads on earlier visits
    strangers: Ints  # No read at all


@dataclass(frozen=True)
class Timeline:
    """Each reader's first read of each article, and the entries of box views, in time order.

    A read is named by its position in `reads`. `contributor` says who is behind each read, and
    `known_from` when the models learn of each article in `listing`.
    """

    reads: Reads
    contributor: Ints
    finished: Flags
    walled: Flags
    listing: Listing
    known_from: Ints
    text: Mapping[int, Neighbours] = field(default_factory=dict)
    impressions: Impressions = field(default_factory=NO_IMPRESSIONS.copy)
    boxes: ShownBoxes = field(default_factory=lambda: np.empty(0, SHOWN_BOX))

    def first(self, reads: int, boxes: int = 0) -> Self:
        """Return the timeline as it was after so many of its reads, and so many of its `boxes`."""
        return replace(
            self,
            reads=self.reads[:reads],
            contributor=self.contributor[:reads],
            finished=self.finished[:reads],
            walled=self.walled[:reads],
            boxes=self.boxes[:boxes],
        )

    @cached_property
    def _by_reader(self) -> tuple[Ints, Ints, Ints]:
        """The reads in order of reader, each read's position there, and where its reader starts."""
        order = np.argsort(self.reads.reader, kind="stable")
        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        return order, position, position - positions_in_runs(self.reads.reader[order])[position]

    @cached_property
    def queries(self) -> ReadQueries:
        """The reads that test a box. A click in our own box is no test of it."""
        order, position, start = self._by_reader
        gap = self.reads.at - self.reads.at[order[position - 1]]
        is_first = position == start
        usable = (self.reads.weight > 0) & self.is_listed(self.reads.article)
        kinds = ~is_first & (gap >= 1) & (gap <= VISIT), ~is_first & (gap > VISIT), is_first
        return ReadQueries(*(np.flatnonzero(kind & usable) for kind in kinds))

    def is_listed(self, articles: Ints) -> Flags:
        """Return which articles are listed. A hidden one is neither a target nor in any list."""
        return locate(self.listing.articles, articles)[1]

    def before(self, read: int) -> Ints:
        """Return the same reader's earlier reads, from the latest back."""
        order, position, start = self._by_reader
        return order[start[read] : position[read]][::-1]

    def entries(self, box: np.void) -> Impressions:
        """Return the entries of one of `boxes`."""
        return self.impressions[box["start"] : box["stop"]]

    def history_of_box(self, box: np.void) -> History:
        """Return the history that one of `boxes` was shown with."""
        order, readers = self._by_reader[0], self.reads.reader
        start = readers.searchsorted(box["reader"], "left", order)
        stop = readers.searchsorted(box["reader"], "right", order)
        theirs = order[start:stop]
        page = int(self.impressions["page"][box["start"]]) or None
        return self._history(theirs[theirs < box["reads"]][::-1], page)

    def history_of_read(self, read: int, *, under_article: bool) -> History:
        """Return the history of the box before a read. An article's is under the previous read."""
        before = self.before(read)
        return self._history(before, int(self.reads.article[before[0]]) if under_article else None)

    def has_read(self, read: int) -> set[int]:
        """Return the articles that the same reader had read. A paywall stops a read."""
        before = self.before(read)
        return set(self.reads.article[before[~self.walled[before]]].tolist())

    def scope(self, history: History) -> Scope:
        """Return the scope of a box: that of its page, or else of the reader's latest read."""
        listing = self.listing
        positions, found = locate(listing.articles, ints(history.articles[:1]))
        if not found.any():
            return Scope()
        return Scope.around(listing.metadata[listing.metadata_index[positions[0]]])

    def pairable_before(self, start: int, end: int) -> Reads:
        """Return the reads before `start` that those up to `end` may be paired with."""
        order, position, first = self._by_reader
        back = position[start:end, None] - np.arange(1, MAX_PAIRED_READS + 1)
        earlier = order[back[back >= first[start:end, None]]]
        earlier = np.sort(earlier[earlier < start])
        return self.reads[earlier[run_starts(earlier)]]

    def _history(self, before: Ints, page: int | None) -> History:
        """Return the history of a box under `page`, whose reader had made the reads `before`."""
        columns = (self.reads.article, self.reads.at, self.finished, self.walled)
        latest = map(
            PastRead, *(each[before[:MAX_HISTORY]].tolist() for each in columns), strict=True
        )
        return History(page, tuple(read for read in latest if read.article != page))


def first_times(known: Ints, articles: Ints, at: Ints) -> Ints:
    """Return the first time `at` which `articles` has each of the sorted `known`, or NOT_READ."""
    times = np.full(len(known), NOT_READ)
    positions, found = locate(known, articles)
    np.minimum.at(times, positions[found], at[found])
    return times

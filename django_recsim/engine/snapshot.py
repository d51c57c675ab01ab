"""All that ranking may know: the site at the last update, and one reader's history."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine import packing
from django_recsim.engine.arrays import Flags, Floats, Ints, ints, locate
from django_recsim.engine.blend.weights import Weights
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.trends import ALL, HEAT_HALF_LIVES, HOUR, READERS, Heat, Links

MOST_HISTORY = 50
# The shelf always has this many of the newest articles, and up to that many of the last day's.
NEWEST_ON_SHELF, MOST_NEW_ON_SHELF = 500, 5_000
NEWCOMER_SECONDS = 24 * HOUR


class Filing(NamedTuple):
    """Where an article belongs. An empty language or site means any."""

    language: str = ""
    site: str = ""
    section: str = ""


@dataclass(frozen=True)
class Listing:
    """Articles in id order, with publication times (0 for none) and places in `filings`."""

    articles: Ints
    published: Ints
    filing: Ints
    filings: list[Filing]

    @classmethod
    def of(cls, entries: Mapping[int, tuple[int, Filing]]) -> Self:
        ordered = sorted(entries)
        numbers: dict[Filing, int] = {}
        filing = ints(numbers.setdefault(entries[key][1], len(numbers)) for key in ordered)
        return cls(ints(ordered), ints(entries[key][0] for key in ordered), filing, list(numbers))


class Known(NamedTuple):
    """What the shelf says of some articles: all 0 for one that is not on it."""

    heat: Floats
    published: Ints
    section: Ints

    def at(self, places: Ints) -> "Known":
        return Known(self.heat.take(places, axis=0), self.published[places], self.section[places])


@dataclass(frozen=True)
class Shelf:
    """The most read and the newest articles, in id order: the candidates of every box."""

    at: int
    # An article with no heat is known to be unread only if it came out after this.
    complete_since: int
    articles: Ints
    heat: Floats
    published: Ints
    filing: Ints
    filings: list[Filing]

    @classmethod
    def of(cls, at: int, heat: Heat, listing: Listing, which: Flags | slice = slice(None)) -> Self:
        articles = listing.articles[which]
        rows = np.zeros((len(articles), len(HEAT_HALF_LIVES)), np.float32)
        positions, found = locate(heat.articles, articles)
        rows[found] = heat.counts[positions[found]]
        published, filing = listing.published[which], listing.filing[which]
        return cls(at, heat.complete_since, articles, rows, published, filing, listing.filings)

    def look_up(self, articles: Ints) -> Known:
        positions, found = locate(self.articles, articles)
        positions[~found] = len(self.articles)
        return self._padded.at(positions)

    @cached_property
    def _padded(self) -> Known:
        numbers = {"": 0}
        sections = ints(numbers.setdefault(each.section, len(numbers)) for each in self.filings)
        heat = np.pad(self.heat, ((0, 1), (0, 0)))
        return Known(heat, np.append(self.published, 0), np.append(sections[self.filing], 0))

    @cached_property
    def newcomers(self) -> Ints:
        """Positions of the articles that are just out, and that nobody has found unaided."""
        new = self.published > max(self.at - NEWCOMER_SECONDS, self.complete_since + 1)
        return np.flatnonzero(new & (self.heat[:, READERS] == 0))

    @cached_property
    def pace(self) -> Floats:
        """Reads an hour just now. The shortest half-life is left out as too jumpy."""
        rates = self.heat[:, ALL] * (np.log(2) * HOUR / HEAT_HALF_LIVES[ALL])
        return np.asarray(rates[:, 1:].mean(axis=1))

    @cached_property
    def by_pace(self) -> Ints:
        return np.argsort(-self.pace, kind="stable")[: np.count_nonzero(self.pace)]

    @cached_property
    def league_tables(self) -> list[Ints]:
        """Positions from the top down, by each kind of heat and by date."""
        heat = self.heat.T[:READERS].astype(np.float32).view(np.int32)  # Orders like the floats.
        # With the position in the low bits, a plain sort is stable, and many times faster.
        keys = -np.vstack([heat, self.published]) << 24 | np.arange(len(self.articles))
        return [row[row < 0] & (1 << 24) - 1 for row in np.sort(keys)]

    def pack(self) -> bytes:
        return packing.pack(
            times=[self.at, self.complete_since],
            articles=self.articles,
            heat=self.heat,
            published=self.published,
            filing=self.filing,
            filings=np.array(self.filings, np.str_),
        )

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        arrays = packing.unpack(data)
        (at, since), filings = arrays.pop("times").tolist(), arrays.pop("filings").tolist()
        return cls(at=at, complete_since=since, filings=[Filing(*row) for row in filings], **arrays)


@dataclass(frozen=True)
class Snapshot:
    """The mappings need only hold the articles of the history being ranked for."""

    shelf: Shelf
    links: Mapping[int, Links] = field(default_factory=dict)
    cosine: Mapping[int, Neighbours] = field(default_factory=dict)
    text: Mapping[int, Neighbours] = field(default_factory=dict)
    # Which of the shelf's articles this box may use, so that filters come before the cut.
    allowed: Flags | None = None
    # What the site has learned, if anything yet.
    weights: Weights | None = None

    def leaders(self, table: Ints) -> Ints:
        return table if self.allowed is None else table[self.allowed[table]]


class Past(NamedTuple):
    article: int
    at: int
    finished: bool = False
    walled: bool = False


@dataclass(frozen=True)
class History:
    """The article on the page, if any, and the reader's others from the latest back."""

    current: int | None = None
    earlier: tuple[Past, ...] = ()

    @property
    def articles(self) -> list[int]:
        current = [] if self.current is None else [self.current]
        return current + [past.article for past in self.earlier]

    @cached_property
    def taste(self) -> Floats:
        """How much each earlier read says of the reader: the recent and the finished most."""
        depth = ints(3 if past.finished else 1 for past in self.earlier)
        weights = depth / (np.arange(len(depth)) + 3)
        return np.asarray(weights / (weights.sum() or 1), np.float32)

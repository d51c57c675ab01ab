"""All that ranking may know: the site at the last update, and one reader's history."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine import packing
from django_recsim.engine.arrays import Flags, Floats, Ints, ints, locate
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.trends import HEAT_HALF_LIVES, HOUR, READERS, Heat, Links

MOST_HISTORY = 50


class Filing(NamedTuple):
    """Where an article belongs. An empty language or site means any."""

    language: str = ""
    site: str = ""
    section: str = ""


@dataclass(frozen=True)
class Shelf:
    """The most read and the newest articles, in id order: the candidates of every box."""

    at: int
    articles: Ints
    heat: Floats
    published: Ints
    filing: Ints
    filings: list[Filing]

    @classmethod
    def of(cls, at: int, heat: Heat, entries: Mapping[int, tuple[int, Filing]]) -> Self:
        """`entries` gives each article's publication time and filing."""
        ordered = sorted(entries)
        numbers: dict[Filing, int] = {}
        filing = ints(numbers.setdefault(entries[key][1], len(numbers)) for key in ordered)
        published = ints(entries[key][0] for key in ordered)
        articles = ints(ordered)
        return cls(at, articles, _rows_of(heat, articles), published, filing, list(numbers))

    def heat_of(self, articles: Ints) -> Floats:
        return _rows_of(Heat(self.articles, self.heat), articles)

    @cached_property
    def pace(self) -> Floats:
        """Reads an hour just now. The shortest half-life is left out as too jumpy."""
        rates = self.heat[:, 1:READERS] * (np.log(2) * HOUR / HEAT_HALF_LIVES[1:READERS])
        return np.asarray(rates.mean(axis=1))

    @cached_property
    def by_pace(self) -> Ints:
        return np.argsort(-self.pace, kind="stable")[: np.count_nonzero(self.pace)]

    @cached_property
    def league_tables(self) -> list[Ints]:
        """Positions from the top down, by each kind of heat and by date."""
        columns = [*self.heat.T[:READERS], self.published]
        return [np.argsort(-column, kind="stable") for column in columns]

    def pack(self) -> bytes:
        return packing.pack(
            at=self.at,
            articles=self.articles,
            heat=self.heat,
            published=self.published,
            filing=self.filing,
            filings=np.array(self.filings, np.str_),
        )

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        arrays = packing.unpack(data)
        at, filings = int(arrays.pop("at")), arrays.pop("filings").tolist()
        return cls(at=at, filings=[Filing(*row) for row in filings], **arrays)


def _rows_of(heat: Heat, articles: Ints) -> Floats:
    positions, found = locate(heat.articles, articles)
    rows = np.zeros((len(articles), len(HEAT_HALF_LIVES)), np.float32)
    rows[found] = heat.counts[positions[found]]
    return rows


@dataclass(frozen=True)
class Snapshot:
    """The mappings need only hold the articles of the history being ranked for."""

    shelf: Shelf
    links: Mapping[int, Links] = field(default_factory=dict)
    cosine: Mapping[int, Neighbours] = field(default_factory=dict)
    text: Mapping[int, Neighbours] = field(default_factory=dict)
    # Which of the shelf's articles this box may use, so that filters come before the cut.
    allowed: Flags | None = None

    def leaders(self, table: Ints) -> Ints:
        return table if self.allowed is None else table[self.allowed[table]]


class Past(NamedTuple):
    article: int
    finished: bool = False


@dataclass(frozen=True)
class History:
    """The article on the page, if any, and the reader's others from the latest back."""

    current: int | None = None
    earlier: tuple[Past, ...] = ()

    @property
    def articles(self) -> list[int]:
        current = [] if self.current is None else [self.current]
        return current + [past.article for past in self.earlier]

"""The candidate pool: the most read and the newest articles, as of the last update."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine import packing
from django_recsim.engine.arrays import Flags, Floats, Ints, ints, locate, top
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.scope import ArticleMetadata, Scope
from django_recsim.engine.trends import ALL, HOUR, POPULARITY_HALF_LIVES, READERS, Popularity

# The pool holds this many of the newest articles. If more than that are new, it holds those too,
# up to MAX_NEW_IN_POOL.
NEWEST_IN_POOL = 500
MAX_NEW_IN_POOL = 5_000
NEW_ARTICLE_SECONDS = 24 * HOUR
# So many articles are candidates for each measure of popularity, and as many for being newest.
TOP_PER_MEASURE = 40
MAX_CACHED_SCOPES = 200
# Stored pools have these three arrays under older names, which must stay.
_POPULARITY_KEY = "heat"
_METADATA_INDEX_KEY = "filing"
_METADATA_KEY = "filings"


@dataclass(frozen=True)
class Listing:
    """Articles in id order, with their publication times (0 for none) and metadata.

    Many articles have equal metadata, so each has only an index into the list of distinct ones.
    """

    articles: Ints
    published: Ints
    metadata_index: Ints
    metadata: list[ArticleMetadata]

    @classmethod
    def from_entries(cls, entries: Mapping[int, tuple[int, tuple[str, ...]]]) -> Self:
        """Make a listing from each article's publication time and metadata, by its id."""
        articles = sorted(entries)
        numbers: dict[tuple[str, ...], int] = {}
        index = ints(numbers.setdefault(entries[key][1], len(numbers)) for key in articles)
        published = ints(entries[key][0] for key in articles)
        return cls(ints(articles), published, index, list(map(ArticleMetadata._make, numbers)))

    @cached_property
    def by_date(self) -> Ints:
        """The articles' positions, newest first."""
        return np.argsort(self.published, kind="stable")[::-1]


class ArticleStats(NamedTuple):
    """What the pool knows of some articles. Everything is 0 for an article that is not in it."""

    popularity: Floats  # By popularity column, then article
    published: Ints
    section: Ints  # A number for each section, and 0 for none

    def take(self, positions: Ints) -> ArticleStats:
        """Return the stats of the articles at `positions`."""
        popularity = self.popularity.take(positions, axis=1)
        return ArticleStats(popularity, self.published[positions], self.section[positions])


class ScopedPool(NamedTuple):
    """The part of the pool that is within a scope, so that ranking cuts no allowed article."""

    # By position in the pool, with a last True for articles outside it. None if all are allowed.
    allowed: Flags | None
    # The most popular and the newest articles, in id order.
    top_articles: Ints
    # The new articles that nobody has read, other than through a box, in id order.
    new_articles: Ints
    # `Scope.only`, in id order.
    only: Ints | None


@dataclass(frozen=True)
class CandidatePool:
    """The articles that any box may draw on, in id order, with their popularity `at` a time."""

    at: int
    # An article with no popularity is known to be unread only if it was published after this.
    complete_since: int
    articles: Ints
    popularity: Floats  # By article, then popularity column
    published: Ints
    metadata_index: Ints
    metadata: list[ArticleMetadata]
    _scoped: dict[Scope, ScopedPool] = field(default_factory=dict)
    _trending: dict[float, tuple[Ints, Floats]] = field(default_factory=dict)

    @classmethod
    def from_listing(
        cls, at: int, popularity: Popularity, listing: Listing, known: Flags | None = None
    ) -> Self:
        """Select the most read and the newest articles of `listing`.

        A replay passes `known` to say which articles had appeared by the time `at`.
        """
        newest = listing.by_date if known is None else listing.by_date[known[listing.by_date]]
        new = np.count_nonzero(listing.published[newest] > at - NEW_ARTICLE_SECONDS)
        chosen = np.zeros(len(listing.articles), np.bool_)
        chosen[newest[: np.clip(new, NEWEST_IN_POOL, MAX_NEW_IN_POOL)]] = True
        positions, listed = locate(listing.articles, popularity.articles)
        chosen[positions[listed]] = True

        articles = listing.articles[chosen]
        counts = np.zeros((len(articles), len(POPULARITY_HALF_LIVES)), np.float32)
        counts[articles.searchsorted(popularity.articles[listed])] = popularity.counts[listed]
        columns = listing.published[chosen], listing.metadata_index[chosen]
        return cls(at, popularity.complete_since, articles, counts, *columns, listing.metadata)

    def positions(self, articles: Ints) -> Ints:
        """Return each article's position in the pool, or one past the last if it is not there."""
        positions, found = locate(self.articles, articles)
        return np.where(found, positions, len(self.articles))

    @cached_property
    def stats(self) -> ArticleStats:
        """The stats by position, with a last entry of zeros for articles outside the pool."""
        numbers = {"": 0}
        sections = ints(numbers.setdefault(each.section, len(numbers)) for each in self.metadata)
        return ArticleStats(
            np.ascontiguousarray(np.pad(self.popularity.T, [(0, 0), (0, 1)])),
            np.append(self.published, 0),
            np.append(sections[self.metadata_index], 0),
        )

    def scoped_pool(self, scope: Scope) -> ScopedPool:
        """Return the part of the pool that is within `scope`."""
        # Working it out takes nearly as long as the ranking, and most boxes share a few scopes.
        if (scoped := self._scoped.get(scope)) is None:
            if len(self._scoped) >= MAX_CACHED_SCOPES:
                self._scoped.clear()
            scoped = self._scoped[scope] = self._limit_to(scope)
        return scoped

    def _limit_to(self, scope: Scope) -> ScopedPool:
        admitted = np.fromiter(map(scope.admits_metadata, self.metadata), np.bool_)
        allowed = admitted[self.metadata_index]
        if scope.oldest is not None:
            allowed &= self.published >= scope.oldest
        if scope.selection:
            selected, since = scope.selection
            is_unknown = since is not None and self.published <= since
            allowed &= np.isin(self.articles, ints(selected)) | is_unknown
        measures = [*self.popularity.T[:READERS], self.published]
        best = np.concatenate([top(measure * allowed, TOP_PER_MEASURE) for measure in measures])
        new = self.published > max(self.at - NEW_ARTICLE_SECONDS, self.complete_since + 1)
        return ScopedPool(
            None if allowed.all() else np.append(allowed, True),
            np.unique(self.articles[best]),
            self.articles[allowed & new & (self.popularity[:, READERS] == 0)],
            None if scope.only is None else ints(sorted(scope.only)),
        )

    @cached_property
    def is_popular(self) -> Flags:
        """By position, as `stats` are: whether a box may call the article popular.

        It takes a few readers, lately, and more reads than the average article that has any.
        """
        counts, readers = self.stats.popularity[ALL], self.stats.popularity[READERS]
        average = counts.sum(axis=1, keepdims=True) / max(1, int(np.count_nonzero(readers)))
        # The margin keeps rounding from deciding among articles that have equal reads.
        stands_out = (counts >= np.maximum(0.99 * average, MIN_READERS / 2)).any(axis=0)
        return np.asarray(stands_out & (readers >= MIN_READERS))

    def read_rates(self, half_lives: Floats) -> Floats:
        """Return the current reads an hour, by each of these half-lives and then article.

        Only a few half-lives are counted, so a rate is a mean of those, in which the nearest
        weigh most.
        """
        counted = POPULARITY_HALF_LIVES[ALL]
        ratios = half_lives[:, None] / counted
        weights = np.minimum(ratios, 1 / ratios) ** 2
        weights *= np.log(2) * HOUR / counted / weights.sum(axis=1, keepdims=True)
        return np.asarray(np.einsum("ij,kj->ik", weights, self.popularity[:, ALL]))

    def trending(self, half_life: float) -> tuple[Ints, Floats]:
        """Return the positions of the articles that have reads, best first, and all read rates."""
        if half_life not in self._trending:
            [rates] = self.read_rates(np.array([half_life]))
            self._trending[half_life] = top(rates, len(rates)), rates
        return self._trending[half_life]

    def pack(self) -> bytes:
        """Return the pool as stored."""
        arrays = {
            "times": [self.at, self.complete_since],
            "articles": self.articles,
            _POPULARITY_KEY: self.popularity,
            "published": self.published,
            _METADATA_INDEX_KEY: self.metadata_index,
            _METADATA_KEY: np.array(self.metadata, np.str_),
        }
        return packing.pack(**arrays)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        arrays = packing.unpack(data)
        at, complete_since = arrays["times"].tolist()
        return cls(
            at,
            complete_since,
            articles=arrays["articles"],
            popularity=arrays[_POPULARITY_KEY],
            published=arrays["published"],
            metadata_index=arrays[_METADATA_INDEX_KEY],
            metadata=[ArticleMetadata(*row) for row in arrays[_METADATA_KEY].tolist()],
        )

"""Chooses each reader's articles for a newsletter: a shortlist, which `blend.newsletter` ranks."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim.engine.arrays import EMPTY, Flags, Floats, Ints, Lookup, ints, top
from django_recsim.engine.blend import newsletter
from django_recsim.engine.blend.newsletter import DAY, EVER, STRENGTH_SMOOTHING, Articles, Inputs
from django_recsim.engine.blend.weights import Weights
from django_recsim.engine.reads import MIN_READERS, Reads
from django_recsim.engine.scope import ArticleMetadata, Scope
from django_recsim.engine.strength import DECIMALS, Strengths

# Besides a reader's strongest articles, a shortlist has at least this many of the most read.
MIN_POPULAR = 24
# A block's features then fit in the processor's cache.
CANDIDATES_PER_BLOCK = 60_000

#: A callback that takes the share of the work that is done, from 0 to 1.
type Progress = Callable[[float], None]


class Shortlists(NamedTuple):
    """The shortlists of a block of readers. A candidate that is not `usable` only pads its row."""

    rows: slice
    inputs: Inputs
    usable: Flags
    #: Each reader's highest strength, by which a campaign ranks its readers.
    reader_strength: Floats


class Picks(NamedTuple):
    """Each reader's articles, best first, as positions among the candidates or EMPTY.

    A slot's strength is the reader's, times the slot's share of their best score. It is 0 for an
    article that has no link to what they have read.
    """

    article: Ints
    strength: Floats
    reader_strength: Floats


class Newsletter:
    """The choice of articles for the readers of `strengths`, which are the focused ones.

    `ids`, `articles` and `metadata` describe the candidates. `away` has the seconds since each
    reader's last read.
    """

    def __init__(
        self,
        strengths: Strengths,
        away: Ints,
        ids: Ints,
        articles: Articles,
        metadata: Sequence[ArticleMetadata],
    ) -> None:
        self._strengths, self._ids, self._metadata = strengths, ids, metadata
        self.articles = articles
        self._away, self._activity = away, np.diff(strengths.histories.indptr)

    @classmethod
    def from_reads(
        cls,
        reads: Reads,
        readers: Ints,
        strengths: Strengths,
        ids: Ints,
        published: Ints,
        metadata: Sequence[ArticleMetadata],
        now: int,
    ) -> Self:
        """Work out what is needed from `reads`, which are of the window that ends `now`."""
        rows, is_theirs = Lookup(readers)(reads.reader)
        last_read = np.zeros(len(readers), np.int64)
        np.maximum.at(last_read, rows, reads.at[is_theirs])
        articles = Articles.from_counts(newsletter.decayed_reads(reads, ids, now), published, now)
        return cls(strengths, now - last_read, ids, articles, metadata)

    def pick(
        self,
        count: int,
        barred: csr_matrix,
        weights: Weights | None,
        progress: Progress = lambda done: None,
    ) -> Picks:
        """Return each reader's `count` best articles. `barred` is readers by articles."""
        readers = len(self._away)
        picks = Picks(
            np.full((readers, count), EMPTY), np.zeros((readers, count)), np.zeros(readers)
        )
        for rows, inputs, usable, reader_strength in self.shortlists(count, barred, progress):
            scores = newsletter.scores(inputs, weights) * usable
            best = np.arange(len(scores))[:, None], np.argsort(-scores, stable=True)[:, :count]
            shares = scores[best] / scores.max(axis=1, keepdims=True).clip(1e-30)
            picks.article[rows] = np.where(usable[best], inputs.candidates[best], EMPTY)
            picks.strength[rows] = reader_strength[:, None] * shares * (inputs.strength[best] > 0)
            picks.reader_strength[rows] = reader_strength
        return picks._replace(strength=picks.strength.round(DECIMALS))

    def shortlists(
        self, count: int, barred: csr_matrix, progress: Progress = lambda done: None
    ) -> Iterator[Shortlists]:
        """Yield each reader's strongest and the most read, in the scope of their very strongest."""
        strengths = self._strengths
        # An article that few have read lately needs a closer match to be among the strongest.
        factors = 1.0 + self.articles.reads[DAY]
        strongest, sums = strengths.best_sums(
            self._ids, count, barred, factors, lambda done: progress(done / 2)
        )
        admitted, scope_number = self._scopes()
        by_scope = self._most_read(max(MIN_POPULAR, 2 * count), admitted)
        popular = np.unique(by_scope[by_scope != EMPTY])
        # An EMPTY slot indexes a last column of zeros.
        similarities = np.pad(
            strengths.similarities(self._ids[popular]).toarray(), [(0, 0), (0, 1)]
        )
        columns = np.where(by_scope == EMPTY, EMPTY, popular.searchsorted(by_scope))
        size = max(1, CANDIDATES_PER_BLOCK // (count + by_scope.shape[1]))
        for start in range(0, len(strongest), size):
            progress((1 + start / len(strongest)) / 2)
            rows = slice(start, start + size)
            own, scope = strongest[rows], scope_number[strongest[rows, 0]]
            is_barred = np.pad(barred[rows][:, popular].toarray() > 0, [(0, 0), (0, 1)])
            cells = np.arange(len(own))[:, None], columns[scope]
            is_repeat = (by_scope[scope][:, :, None] == own[:, None]).any(axis=2)

            candidates = np.hstack([own, by_scope[scope]])
            usable = (candidates != EMPTY) & admitted[scope[:, None], candidates]
            usable[:, count:] &= ~(is_barred[cells] | is_repeat)
            for_popular = (strengths.histories[rows] @ similarities)[cells]
            strength = np.hstack([sums[rows] / factors[own], for_popular]) * usable
            strength /= strength.sum(axis=1, keepdims=True) + STRENGTH_SMOOTHING
            inputs = Inputs(
                candidates,
                self.articles,
                strength.astype(np.float32),
                self._away[rows],
                self._activity[rows],
            )
            yield Shortlists(rows, inputs, usable, strengths.with_activity(sums[rows, 0], rows))

    def _scopes(self) -> tuple[Flags, Ints]:
        """Return which articles each scope admits, and the number of each article's own scope.

        A last number, which EMPTY indexes, is for readers with no strength. Their language and
        site are unknown, so their scope admits only what every other does.
        """
        scopes: dict[Scope, int] = {}
        numbers = [scopes.setdefault(Scope.around(each), len(scopes)) for each in self._metadata]
        admitted = np.array([list(map(each.admits_metadata, self._metadata)) for each in scopes])
        return np.vstack([admitted, admitted.all(axis=0)]), ints([*numbers, len(scopes)])

    def _most_read(self, count: int, admitted: Flags) -> Ints:
        """Return each scope's most read articles, of those with a few readers or a recent one."""
        reads = self.articles.reads
        is_read = (reads[EVER] >= MIN_READERS) | (reads[DAY] >= 0.5)
        popularity = self.articles.popularity * is_read
        by_scope = np.full((len(admitted), count), EMPTY)
        for row, in_scope in zip(by_scope, admitted, strict=True):
            best = top(popularity * in_scope, count)
            row[: len(best)] = best
        return by_scope

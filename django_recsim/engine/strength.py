"""Recommendation strength: the sum of an article's cosines to all that a reader has read.

These are exact, unlike the stored neighbours. Callers list articles in the order that settles ties.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.sparse import csr_matrix, hstack, identity, vstack
from sparse_dot_topn import sp_matmul_topn

from django_recsim.engine.arrays import EMPTY, Floats, Ints, ints, locate, run_starts
from django_recsim.engine.cosine import THREADS
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.read_matrix import COUNT_TYPE, ReadMatrix, binary_matrix, pairs_by_article
from django_recsim.engine.similarity import item_cosine

# Equal sums differ in their last bits by the order of adding; that must not break a tie.
DECIMALS = 9
PAIRS_PER_BLOCK = 40_000_000
READERS_PER_BLOCK = 20_000
# Where articles have factors, the first blocks are small, and end at these positions.
FIRST_BLOCK_ENDS = (100, 1_000)
# Added to a barred article's strength, it outweighs any history.
_BARRED = -1e12


class Strengths:
    """The strengths of articles for `readers`, from the `table` of everybody's reads.

    `focused` squares each cosine, so that a few close articles outweigh many loose ones, and adds
    a little for each read, so that activity decides where the cosines say little.
    """

    def __init__(self, table: ReadMatrix, readers: Ints, *, focused: bool) -> None:
        self._table = table
        self.articles, self._read = table.articles, table.matrix
        rows, found = locate(table.readers, readers)
        self._read.resize(len(table.readers) + 1, len(self.articles))  # A row for no history
        #: By reader and article, 1 for a read.
        self.histories = self._read[np.where(found, rows, len(table.readers))]
        self.histories.data = self.histories.data.astype(np.float64)
        self._power = 2 if focused else 1
        self._activity = np.diff(self.histories.indptr) * focused / max(1, len(self.articles))
        #: Similarities to use in place of an article's cosines.
        self.substitutes: Mapping[int, Neighbours] = {}

    def readers_of(self, articles: Ints) -> Ints:
        """Return how many readers each article has."""
        positions, found = locate(self.articles, articles)
        counts: Ints = np.where(found, np.append(self._table.reader_counts, 0)[positions], 0)
        return counts

    def most_read(self) -> Ints:
        """Return every article that these readers have read, the most read first."""
        readers = np.bincount(self.histories.indices, minlength=len(self.articles))
        return self.articles[np.argsort(-readers, kind="stable")[: np.count_nonzero(readers)]]

    def for_article(self, article: int) -> Floats:
        """Return an article's strength for each reader."""
        similarities = self.similarities(ints([article])).toarray().ravel()
        sums = np.asarray(self.histories @ similarities).round(DECIMALS)
        return self.with_activity(sums)

    def with_activity(self, sums: Floats, rows: slice = slice(None)) -> Floats:
        """Turn these readers' sums of similarities into strengths. A sum of 0 stays 0."""
        strengths = (sums.T + self._activity[rows]).T.round(DECIMALS)
        return np.asarray(np.where(sums > 0, strengths, 0))

    def best_sums(
        self,
        articles: Ints,
        count: int,
        barred: csr_matrix,
        factors: Floats | None = None,
        progress: Callable[[float], None] = lambda done: None,
    ) -> tuple[Ints, Floats]:
        """Return each reader's `count` strongest articles, and their sums of similarities.

        They are positions in `articles`, or EMPTY for a sum of 0. `barred` is readers by
        articles. `factors` multiply each article's similarities.
        """
        readers = self.histories.shape[0]
        best, strength = np.full((readers, count), EMPTY), np.zeros((readers, count))
        done = 0
        for block in self._blocks(articles, factors):
            similarities = self.similarities(articles[block])
            if factors is not None:
                similarities.data *= factors[block][similarities.indices]
            # No article of this block can do better for a reader than this.
            ceiling = self.histories @ similarities.max(axis=1).toarray().ravel()
            improvable = np.flatnonzero(
                (ceiling > 0) & (ceiling.round(DECIMALS) >= strength[:, -1])
            )
            # A barred article is one more "read", whose only similarity sinks that article.
            penalties = _BARRED * identity(len(block), format="csr")
            similarities = vstack([similarities, penalties], "csr")
            barred_in_block = barred[:, block]
            for start in range(0, len(improvable), READERS_PER_BLOCK):
                progress((done + len(block) * start / len(improvable)) / len(articles))
                rows = improvable[start : start + READERS_PER_BLOCK]
                histories = hstack([self.histories[rows], barred_in_block[rows]], "csr")
                found, values = _strongest(histories, similarities, count)
                found = np.hstack([best[rows], np.append(block, EMPTY)[found]])
                values = np.hstack([strength[rows], values])
                best[rows], strength[rows] = _in_order(found, values, count)
            done += len(block)
        return best, strength

    def _blocks(self, articles: Ints, factors: Floats | None) -> list[Ints]:
        """Split the positions of `articles` into blocks whose similarities fit in memory.

        Those with the highest factors go first, so that few readers need the rest.
        """
        if not len(self.articles):
            return []
        order = np.arange(len(articles)) if factors is None else np.argsort(-factors)
        positions, found = locate(self.articles, articles[order])
        # A block holds its articles' readers, and then each one's similarity to the others.
        sizes = pairs_by_article(self._read).clip(max=len(self.articles))
        sizes = np.append(np.maximum(sizes, self._table.reader_counts), 0)[positions] * found
        cuts = run_starts(np.cumsum(sizes) // PAIRS_PER_BLOCK)[1:]
        cuts = cuts if factors is None else np.union1d(cuts, FIRST_BLOCK_ENDS)
        return [np.sort(block) for block in np.split(order, cuts) if len(block)]

    def similarities(self, articles: Ints) -> csr_matrix:
        """Return the similarities of every article that was read (rows) to `articles` (columns)."""
        positions, found = locate(self.articles, articles)
        found &= ~np.isin(articles, ints(self.substitutes))
        shape = len(self.articles), len(articles)
        chosen = binary_matrix(positions[found], np.flatnonzero(found), shape, COUNT_TYPE)
        shared = (self._read.T @ (self._read @ chosen)).tocoo()
        other, norms = positions[shared.col], self._table.norms
        values = item_cosine(shared.data, norms[shared.row], norms[other])
        parts = [(values * (shared.row != other), shared.row, shared.col)]
        for column, article in enumerate(articles.tolist()):
            if near := self.substitutes.get(article):
                rows = np.searchsorted(self.articles, near.articles)
                parts.append((near.scores, rows, np.full(len(rows), column, np.int32)))
        values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return csr_matrix((values**self._power, (rows, columns)), shape=shared.shape)


def _strongest(histories: csr_matrix, similarities: csr_matrix, count: int) -> tuple[Ints, Floats]:
    """Return each reader's `count` strongest columns and their strengths.

    The library breaks ties in any order. So ask it for one more than `count`, and ask again for
    more where a tie runs to the end of the answer.
    """
    rows, limit = np.arange(histories.shape[0]), count + 1
    best, strength = np.full((len(rows), count), EMPTY), np.zeros((len(rows), count))
    while len(rows):
        sums = sp_matmul_topn(histories[rows], similarities, limit, threshold=0, n_threads=THREADS)
        filled = np.arange(limit) < np.diff(sums.indptr)[:, None]
        found, values = np.full(filled.shape, EMPTY), np.zeros(filled.shape)
        found[filled] = sums.indices[: sums.nnz]
        values[filled] = sums.data[: sums.nnz].round(DECIMALS)
        found[values == 0] = EMPTY
        best[rows], strength[rows] = _in_order(found, values, count)
        weakest = values.min(axis=1)
        rows, limit = rows[(weakest > 0) & (weakest == strength[rows, -1])], limit * 4
    return best, strength


def _in_order(found: Ints, values: Floats, count: int) -> tuple[Ints, Floats]:
    """Return each row's `count` highest values, with ties going to the lowest position."""
    order = np.lexsort((found, -values))[:, :count]
    return np.take_along_axis(found, order, 1), np.take_along_axis(values, order, 1)

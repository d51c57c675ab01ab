"""Comparing articles: the mix of terms, topics and embeddings, and each one's closest others."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

from django_recsim.engine.arrays import Floats, Ints
from django_recsim.engine.neighbours import KEPT, Neighbours
from django_recsim.engine.text.embeddings import Embeddings
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.vectors import Vectors, scaled, squared_lengths

# Up to here every pair is compared. Past it, each article is compared with a shortlist: those
# that share most with it, among the articles that use each of its terms most.
MOST_FOR_EVERY_PAIR = 5_000
CHAMPIONS = 200
SHORTLIST = 3 * KEPT
BLOCK = 500
# Boxes stay on their site unless told otherwise, so other sites must not crowd out its own.
OTHER_SITE = 0.1


class Space:
    """A set of articles that can be compared. `sites` numbers their sites, with 0 for any."""

    def __init__(
        self,
        vectors: Vectors,
        sites: Ints,
        options: TextOptions,
        embedded: Embeddings | None = None,
    ) -> None:
        frequency = np.bincount(vectors.weights.indices, minlength=len(vectors.terms))
        used = ~vectors.rare | (frequency >= options.min_df)
        self.terms = vectors.terms[used]
        self._weights = scaled(vectors.weights[:, used], options)
        self._topics = vectors.topics
        self._term_squares = squared_lengths(self._weights)
        self._topic_squares = np.square(self._topics).sum(axis=1)
        self._sites = sites
        self._share = options.reduced_share if self._topics.shape[1] else 0
        self._euclidean = options.distance == "euclidean"
        self._embedded, self._embedding_share = embedded, options.embedding_share

    def scores(self, rows: Ints) -> Floats:
        """The similarity of each of `rows` to every article."""
        products = (self._weights @ self._weights[rows].T).toarray().T
        topics = self._topics[rows] @ self._topics.T
        cosines = self._cosines(rows, slice(None))
        return self._mix(products, topics, cosines, rows[:, None], np.arange(len(self._sites)))

    def neighbours(self, articles: Ints) -> Iterator[Neighbours]:
        """Every article's closest others, given all their ids."""
        size = len(articles)
        if size > MOST_FOR_EVERY_PAIR:
            yield from self._shortlisted(articles)
            return
        for start in range(0, size, BLOCK):
            for scores in self.scores(np.arange(start, min(size, start + BLOCK))):
                yield Neighbours.best(articles, scores)

    def champions(self, count: int) -> csr_matrix:
        """Terms by articles, keeping for each term the articles that use it most."""
        by_term = self._weights.T.tocsr()
        for term in np.flatnonzero(np.diff(by_term.indptr) > count):
            weights = by_term.data[by_term.indptr[term] : by_term.indptr[term + 1]]
            weights[np.argpartition(weights, -count)[:-count]] = 0
        by_term.eliminate_zeros()
        return by_term

    def _shortlisted(self, articles: Ints) -> Iterator[Neighbours]:
        champions, weights = self.champions(CHAMPIONS), self._weights
        dense = np.zeros(weights.shape[1], np.float32)
        for start in range(0, len(articles), BLOCK):
            found = sp_matmul_topn(weights[start : start + BLOCK], champions, SHORTLIST)
            for row, others in enumerate(np.split(found.indices, found.indptr[1:-1]), start):
                own = slice(weights.indptr[row], weights.indptr[row + 1])
                dense[weights.indices[own]] = weights.data[own]
                products = weights[others] @ dense
                dense[weights.indices[own]] = 0
                topics = self._topics[others] @ self._topics[row]
                cosines = self._cosines(row, others)
                scores = self._mix(products, topics, cosines, np.array([row]), others)
                yield Neighbours.best(articles[others], scores)

    def _cosines(self, rows: Ints | int, others: Ints | slice) -> Floats | None:
        if self._embedded is None:
            return None
        return self._embedded.vectors[rows] @ self._embedded.vectors[others].T

    def _mix(
        self, terms: Floats, topics: Floats, cosines: Floats | None, rows: Ints, others: Ints
    ) -> Floats:
        """Similarities from dot products. An article's similarity to itself is 0."""
        scores = (1 - self._share) * self._similarity(terms, self._term_squares, rows, others)
        scores += self._share * self._similarity(topics, self._topic_squares, rows, others)
        scores[(self._term_squares[rows] == 0) | (self._term_squares[others] == 0)] = 0
        if self._embedded is not None and cosines is not None:
            both = self._embedded.comparable(rows, others)
            scores += both * (self._embedding_share * (cosines - scores))
        own, their = self._sites[rows], self._sites[others]
        scores[(own != their) & (own != 0) & (their != 0)] *= OTHER_SITE
        scores[rows == others] = 0
        return scores

    def _similarity(self, products: Floats, squares: Floats, rows: Ints, others: Ints) -> Floats:
        if self._euclidean:
            distances = np.sqrt(np.maximum(squares[rows] + squares[others] - 2 * products, 0))
            return np.asarray(1 / (1 + distances))
        # The floor keeps a vector that is only rounding noise from being blown up to length 1.
        return np.asarray(products / np.sqrt(np.maximum(squares[rows] * squares[others], 1e-6)))

"""Scores the similarity of articles, as a mix of terms, topics and embeddings."""

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim.engine.arrays import Floats, Ints
from django_recsim.engine.text.embeddings import Embeddings
from django_recsim.engine.text.matrices import strongest
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.relatedness import OTHER_SITE
from django_recsim.engine.text.vectors import Vectors, scaled, squared_lengths

# An ordinary report has about this many terms. A long text is compared by its top terms only, since
# the rest are mostly words that any other long text has too.
MAX_TERMS = 200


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
        weights = vectors.weights[:, used]
        if options.has_idf:
            weights = strongest(weights, MAX_TERMS * options.ngrams)
        self.weights = scaled(weights, options)
        self.topics = vectors.topics
        self._key_terms = vectors.key_terms
        self._term_squares = squared_lengths(self.weights)
        self._topic_squares = np.square(self.topics).sum(axis=1)
        self._sites = sites
        self._has_sites = sites.max(initial=0) > 1
        self._share = options.reduced_share if self.topics.shape[1] else 0
        self._euclidean = options.distance == "euclidean"
        self._embedded = embedded
        self._embedding_share = options.embedding_share

    def __len__(self) -> int:
        return len(self._sites)

    def scores(self, rows: Ints) -> Floats:
        """Return the similarity of each of `rows` to every article."""
        products = (self.weights @ self.weights[rows].T).toarray().T
        return self.scores_from_products(products, rows, np.arange(len(self)))

    def pair_scores(self, rows: Ints, others: Ints) -> Floats:
        """Return the similarity of each pair of articles, `rows[i]` and `others[i]`."""
        products = self.weights[rows].multiply(self.weights[others]) @ np.ones(len(self.terms))
        topics = np.einsum("ij,ij->i", self.topics[rows], self.topics[others])
        vectors = self._embedded.vectors if self._embedded else np.zeros((len(self), 0))
        cosines = np.einsum("ij,ij->i", vectors[rows], vectors[others])
        return self._mix(products, topics, cosines, rows, others)

    def scores_from_products(self, products: Floats, rows: Ints, others: Ints) -> Floats:
        """Return the similarity of each of `rows` to each of `others`, from term dot products."""
        topics, cosines = self.topics[rows] @ self.topics[others].T, None
        if self._embedded:
            cosines = self._embedded.vectors[rows] @ self._embedded.vectors[others].T
        return self._mix(products, topics, cosines, rows[:, None], others)

    def champions(self, count: int) -> csr_matrix:
        """Return a matrix of terms by articles, with only each term's `count` highest weights."""
        return strongest(self.weights.T.tocsr(), count)

    def _mix(
        self, terms: Floats, topics: Floats, cosines: Floats | None, rows: Ints, others: Ints
    ) -> Floats:
        """Turn dot products into similarities. An article's similarity to itself is 0."""
        scores = self._similarity(terms, self._term_squares, rows, others)
        scores *= 1 - self._share
        by_topic = self._similarity(topics, self._topic_squares, rows, others)
        if not self._euclidean:
            # In so few dimensions, even unrelated texts have a fair cosine. Its square is small.
            by_topic *= abs(by_topic)
        scores += self._share * by_topic
        if not self._term_squares.all():
            scores[(self._term_squares[rows] == 0) | (self._term_squares[others] == 0)] = 0
        if self._embedded is not None and cosines is not None:
            both = self._embedded.comparable(rows, others)
            scores += both * (self._embedding_share * (cosines - scores))
        scores = self._adjust(scores, cosines, rows, others)
        if self._has_sites:
            left, right = self._sites[rows], self._sites[others]
            scores[(left != right) & (left != 0) & (right != 0)] *= OTHER_SITE
        scores[rows == others] = 0
        return scores

    def _adjust(self, scores: Floats, cosines: Floats | None, rows: Ints, others: Ints) -> Floats:
        """Return the mixed scores, which a subclass may change before sites are allowed for."""
        return scores

    def _similarity(self, products: Floats, squares: Floats, rows: Ints, others: Ints) -> Floats:
        if self._euclidean:
            distances = np.sqrt(np.maximum(squares[rows] + squares[others] - 2 * products, 0))
            return np.asarray(1 / (1 + distances))
        # The minimum keeps a vector that is only rounding noise from being scaled up to length 1.
        left, right = (np.maximum(squares[each], 1e-6) ** -0.5 for each in (rows, others))
        scores: Floats = products * left
        scores *= right
        return scores

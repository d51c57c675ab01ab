"""Each article's most telling words, whose overlap is the evidence that two are on one story.

They are weighed in one way whatever the options, so that their cosine has one scale.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim.engine.arrays import Floats, Ints
from django_recsim.engine.text.matrices import stack
from django_recsim.engine.text.words import Bag

# A short report has about this many terms. Any two long texts share much of their vocabulary, but
# not their top terms, so with this limit a cosine means the same for short and long articles.
MAX_KEY_TERMS = 60


@dataclass(frozen=True)
class KeyTerms:
    """Holds a matrix of articles by `terms`. Each row has length 1, or is empty."""

    terms: Ints
    weights: csr_matrix

    @classmethod
    def from_rows(cls, ids: list[Ints], weights: list[Floats]) -> Self:
        units = [row / np.sqrt(row @ row) for row in weights]
        return cls(*stack(ids, units))

    @classmethod
    def choose(cls, bags: Sequence[Bag], idfs: Iterator[Floats]) -> Self:
        """Return each bag's single words of highest sublinear TF-IDF, given the IDF of its terms.

        Words that no other article has are among them. Without those, the few words that two
        articles of a small site happen to share would be all that there is to either.
        """
        ids, weights = [], []
        for bag, idf in zip(bags, idfs, strict=True):
            counts = np.minimum(bag.counts, 1) + np.log(np.maximum(bag.counts, 1))
            values = counts * idf * bag.is_word
            best = np.argsort(-values, kind="stable")[:MAX_KEY_TERMS]
            best = np.sort(best[values[best] > 0])
            ids.append(bag.terms[best])
            weights.append(values[best].astype(np.float32))
        return cls.from_rows(ids, weights)

    def rows(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield each article's terms and their weights."""
        bounds = self.weights.indptr.tolist()
        for start, end in pairwise(bounds):
            yield self.terms[self.weights.indices[start:end]], self.weights.data[start:end]

    def cosines(self, rows: Ints, others: Ints) -> Floats:
        """Return the cosine of each of `rows` with each of `others`."""
        ours = self.weights[rows]
        used = np.unique(ours.indices)
        return np.asarray((ours[:, used] @ self.weights[others][:, used].T).toarray())

    def pair_cosines(self, rows: Ints, others: Ints) -> Floats:
        """Return the cosine of each pair of articles, `rows[i]` and `others[i]`."""
        return np.asarray(self.weights[rows].multiply(self.weights[others]).sum(axis=1)).ravel()

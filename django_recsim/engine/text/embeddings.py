"""The host's embeddings: the text that its model is given, and the vectors that come back."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from django_recsim.engine.arrays import Flags, Floats, Ints
from django_recsim.engine.text.words import Document, plain_text

# Some 1,000 tokens of English: more than small models read, and within the limits of large ones.
# The cache is keyed by the text, so a change here has every long article embedded again.
MAX_PASSAGE_LENGTH = 4_000
# The pairs of this many articles are enough for a median.
SAMPLE_SIZE = 300


def passage(document: Document) -> str:
    """Return the start of the document as plain text, with a line for each piece."""
    lines = (" ".join(plain_text(text).split()) for text, _ in document.parts)
    return "\n".join(filter(None, lines))[:MAX_PASSAGE_LENGTH]


def unit_vectors(returned: ArrayLike, count: int) -> Floats:
    """Check what a model returned for `count` texts, and scale each row to length 1.

    A row of zeros stays as it is.
    """
    vectors = np.asarray(returned, np.float64)
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise ValueError(f"embed() must return {count} vectors, not the shape {vectors.shape}")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not np.isfinite(lengths).all():
        raise ValueError("embed() must return finite numbers, not NaN or infinity")
    return np.asarray(vectors / np.where(lengths, lengths, 1), np.float32)


class Embeddings(NamedTuple):
    """Holds a vector for each article. `models` numbers the model behind each, with 0 for none."""

    vectors: Floats
    models: Ints

    @classmethod
    def gather(cls, size: int, found: Iterable[tuple[int, int, Floats]]) -> Self:
        """Return `size` rows, given the row number, model id and unit vector of some of them."""
        vectors, models = np.zeros((size, 0), np.float32), np.zeros(size, np.int64)
        numbers: dict[tuple[int, int], int] = {}
        for row, model, vector in found:
            if (missing := len(vector) - vectors.shape[1]) > 0:
                vectors = np.pad(vectors, [(0, 0), (0, missing)])
            if vector.any():  # Zeros have no direction to compare.
                vectors[row, : len(vector)] = vector
                models[row] = numbers.setdefault((model, len(vector)), len(numbers) + 1)
        return cls(vectors, models)

    def comparable(self, rows: Ints, others: Ints) -> Flags:
        """Return whether each pair of articles has vectors from the same model."""
        models = self.models[rows]
        return np.asarray((models == self.models[others]) & (models != 0))

    def typical_cosines(self) -> Floats:
        """Return, for each article, the median cosine of two articles that have its model.

        Unrelated texts get about 0 from some models, and about 0.8 from others.
        """
        typical = np.zeros(len(self.models), np.float32)
        for model in np.unique(self.models[self.models != 0]):
            rows = np.flatnonzero(self.models == model)
            sample = self.vectors[rows[:: 1 + len(rows) // SAMPLE_SIZE]]
            if len(sample) > 1:
                typical[rows] = np.median((sample @ sample.T)[np.triu_indices(len(sample), 1)])
        return typical

"""Builds and trims sparse matrices of articles by terms."""

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim.engine.arrays import Floats, Ints, factorize, ints


def stack(ids: list[Ints], values: list[Floats]) -> tuple[Ints, csr_matrix]:
    """Return all the term ids, and a matrix of `values` with a column for each term."""
    # In slices, so that the ids of a large archive are never all copied at once.
    slices = []
    for start in range(0, len(ids), 2_000):
        unique, numbers = factorize(np.concatenate(ids[start : start + 2_000]))
        slices.append((unique, numbers.astype(np.int32)))
    terms = factorize(np.concatenate([ints(), *(unique for unique, _ in slices)]))[0]
    columns = [terms.searchsorted(unique).astype(np.int32)[numbers] for unique, numbers in slices]
    del slices
    data = np.concatenate([np.empty(0, np.float32), *values])
    indices = np.concatenate([np.empty(0, np.int32), *columns])
    bounds = np.cumsum([0, *map(len, ids)])
    return terms, csr_matrix((data, indices, bounds), shape=(len(ids), len(terms)))


def strongest(matrix: csr_matrix, count: int) -> csr_matrix:
    """Cut each row to its `count` highest values, in place."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -count)[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix

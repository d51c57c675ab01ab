"""Who has read what, as a sparse matrix."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_matrix

from django_recsim.engine.arrays import Ints, factorize
from django_recsim.engine.columns import Column, IdColumn
from django_recsim.engine.reads import Reads

# It takes half the memory of the default, and counts exactly up to 16 million readers.
COUNT_TYPE = np.float32


def binary_matrix(
    rows: Ints, columns: Ints, shape: tuple[int, int], dtype: DTypeLike = np.float64
) -> csr_matrix:
    """Return a matrix with 1 at each row and column, however often that cell is given."""
    matrix = csr_matrix((np.ones(len(rows), dtype), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def pairs_by_article(by_reader: csr_matrix) -> Ints:
    """Return roughly how many reads each article's readers have between them."""
    return np.asarray(by_reader.T @ np.diff(by_reader.indptr).astype(COUNT_TYPE), np.int64)


class ReadMatrix:
    """Readers by articles, both in id order, with 1 for a read, and each article's norm.

    Each of `pieces` holds all the reads of some readers, whose ids are above those of the last.
    """

    def __init__(self, pieces: Iterable[Reads]) -> None:
        readers, lengths, articles = Column(np.int64), Column(np.int32), IdColumn()
        for reads in pieces:
            its_readers, rows = factorize(reads.reader)
            its_articles, columns = factorize(reads.article)
            piece = binary_matrix(rows, columns, (len(its_readers), len(its_articles)), COUNT_TYPE)
            readers.extend(its_readers)
            lengths.extend(np.diff(piece.indptr))
            articles.extend(its_articles, piece.indices)
        self.readers: Ints = readers.finish()
        self.articles, columns = articles.finish()
        self.reader_counts = np.zeros(len(self.articles), np.int64)
        np.add.at(self.reader_counts, columns, 1)  # `bincount` would copy the columns.
        self.norms = np.sqrt(self.reader_counts)
        bounds = np.append(0, lengths.finish().cumsum())
        self.matrix = csr_matrix(
            (np.ones(len(columns), COUNT_TYPE), columns, bounds),
            shape=(len(self.readers), len(self.articles)),
        )

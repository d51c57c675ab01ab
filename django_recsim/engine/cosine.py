"""Finds each article's neighbours by item cosine: those that the same readers read."""

import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

from django_recsim.engine.arrays import Floats, Ints, best_per_group, is_in, run_starts
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.read_matrix import ReadMatrix, pairs_by_article
from django_recsim.engine.reads import MIN_READERS, Reads
from django_recsim.engine.similarity import item_cosine

# A reader with n reads makes n² pairs, so one scraper could stall a build.
MAX_READS_PER_READER = 2_000
PAIRS_PER_BLOCK = 20_000_000
# Choosing an article's neighbours takes about as long as counting this many pairs.
PAIRS_PER_ARTICLE = 4_000
THREADS = min(4, os.cpu_count() or 1)


class Cosines:
    """Each article's neighbours, among the articles that it shares enough readers with.

    `by_reader` has a column for each of `articles`, and `lengths` are those columns' norms. Each of
    `blocks` can be computed on its own.
    """

    def __init__(self, articles: Ints, lengths: Floats, by_reader: csr_matrix) -> None:
        self.articles, self.lengths, self.by_reader = articles, lengths, by_reader
        self._by_article = by_reader.T.tocsr()
        self._pairs = pairs_by_article(by_reader)
        # Articles of similar size go together, since the largest sets the memory kept for each.
        order = np.argsort(-self._pairs, kind="stable")
        sizes = np.log2(self._pairs[order] + 1).astype(np.int64)
        work = np.cumsum(self._pairs[order] + PAIRS_PER_ARTICLE) // PAIRS_PER_BLOCK
        cuts = np.union1d(run_starts(work), run_starts(sizes // 2))[1:]
        self.blocks = [rows for rows in np.split(order, cuts) if len(rows)]

    @classmethod
    def from_matrix(cls, table: ReadMatrix) -> Self:
        """Leave out the articles and readers that can make no pair."""
        enough = np.flatnonzero(table.reader_counts >= MIN_READERS)
        by_reader = table.matrix[:, enough]
        by_reader = by_reader[np.diff(by_reader.indptr) > 1]
        return cls(table.articles[enough], table.norms[enough], by_reader)

    def block_neighbours(self, rows: Ints) -> Iterator[tuple[int, Neighbours]]:
        """Yield each article of a block that has any neighbours, with its neighbours."""
        limit = min(len(self.articles), int(self._pairs[rows].max()) // MIN_READERS)
        if limit < 2:  # The article itself is always one.
            return
        block, threshold = self._by_article[rows], MIN_READERS - 1
        shared = sp_matmul_topn(block, self.by_reader, limit, threshold, n_threads=THREADS)
        source, target = rows.repeat(np.diff(shared.indptr)), shared.indices[: shared.nnz]
        scores = item_cosine(shared.data[: shared.nnz], self.lengths[source], self.lengths[target])
        scores[source == target] = 0
        ids, bounds = self.articles[target], pairwise(shared.indptr.tolist())
        for article, (start, end) in zip(self.articles[rows].tolist(), bounds, strict=True):
            if end - start > 1:
                yield article, Neighbours.best(ids[start:end], scores[start:end])


def heavy_readers(reader: Ints) -> Ints:
    """Return the readers who have so many reads that only their latest ones count."""
    ordered = np.sort(reader)
    too_many = ordered[MAX_READS_PER_READER:] == ordered[:-MAX_READS_PER_READER]
    return np.unique(ordered[MAX_READS_PER_READER:][too_many])


def without_excess(reads: Reads) -> Reads:
    """Return `reads` with only the latest ones of each heavy reader."""
    if not len(readers := heavy_readers(reads.reader)):
        return reads
    heavy = is_in(reads.reader, readers)
    theirs = reads[heavy]
    return reads[~heavy] + theirs[best_per_group(theirs.reader, theirs.at, MAX_READS_PER_READER)]

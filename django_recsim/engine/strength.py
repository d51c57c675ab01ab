"""Recommendation strength: the sum of an article's cosines to all that a reader has read.

These are exact, unlike the stored neighbours. Callers list readers and articles in the
order that settles ties.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

from django_recsim.engine.arrays import Flags, Floats, Ints, best_per_group, locate
from django_recsim.engine.cosine import ReadMatrix
from django_recsim.engine.reads import Reads

# Equal sums differ in their last bits by the order of adding; that must not break a tie.
DECIMALS = 9
CELLS_PER_BLOCK = 200_000_000
READERS_PER_BLOCK = 20_000


class Picks(NamedTuple):
    """By reader and then strongest first. Readers and articles are positions in the question."""

    reader: Ints
    article: Ints
    strength: Floats


class Strengths:
    """The strengths of articles for `readers`, from everybody's `reads`.

    `already` holds what counts as read when a list leaves such articles out. It differs from
    `reads` by paywalled views, and by reads from before the window.
    """

    def __init__(self, reads: Reads, readers: Ints, already: Reads) -> None:
        self._table = table = ReadMatrix.of(reads)
        self._lengths = table.lengths()
        rows, found = locate(table.readers, readers)
        self._histories = (
            _ones(np.flatnonzero(found), rows[found], (len(readers), len(table.readers)))
            @ table.matrix
        )
        self._already_reader, among = _positions(readers, already.reader)
        self._already_article = already.article[among]

    def of_article(self, article: int) -> tuple[Floats, Flags]:
        """Each reader's strength, and whether they have already read the article."""
        has_read = np.zeros(self._histories.shape[0], np.bool_)
        has_read[self._already_reader[self._already_article == article]] = True
        cosines = self._cosines(np.array([article])).toarray().ravel()
        return (self._histories @ cosines).round(DECIMALS), has_read

    def best_articles(self, articles: Ints, count: int) -> Picks:
        """Each reader's strongest of `articles`, less zero strengths and those already read."""
        readers = self._histories.shape[0]
        best = Picks(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        step = max(1, CELLS_PER_BLOCK // max(1, len(self._table.articles)))
        for first in range(0, len(articles), step):
            block = articles[first : first + step]
            cosines = self._cosines(block)
            columns, among = _positions(block, self._already_article)
            already = _ones(self._already_reader[among], columns, (readers, len(block)))
            parts = [best]
            for start in range(0, readers, READERS_PER_BLOCK):
                rows = slice(start, start + READERS_PER_BLOCK)
                picks = _strongest(self._histories[rows], cosines, already[rows], count)
                parts.append(Picks(picks.reader + start, picks.article + first, picks.strength))
            best = _cut(parts, count)
        return best

    def _cosines(self, articles: Ints) -> csr_matrix:
        """Every article that was read, by `articles`."""
        matrix = self._table.matrix
        own, found = locate(self._table.articles, articles)
        chosen = _ones(own[found], np.flatnonzero(found), (matrix.shape[1], len(articles)))
        shared = (matrix.T @ (matrix @ chosen)).tocoo()
        other = own[shared.col]
        values = shared.data / (self._lengths[shared.row] * self._lengths[other])
        values[shared.row == other] = 0
        return csr_matrix((values, (shared.row, shared.col)), shape=shared.shape)


def _strongest(
    histories: csr_matrix, cosines: csr_matrix, already: csr_matrix, count: int
) -> Picks:
    """Ask for a few spare entries, and ask again for readers whose spares ran out.

    That happens when they had read too many of them, or when a tie runs past the last.
    """
    parts = []
    rows = np.arange(histories.shape[0])
    asked = count + 10
    while len(rows):
        top = sp_matmul_topn(histories[rows], cosines, asked, threshold=0)
        top.data = top.data.round(DECIMALS)
        weakest = np.zeros(len(rows))
        full = np.diff(top.indptr) == asked
        if full.any():
            weakest[full] = top[full].data.reshape(-1, asked).min(axis=1)
        unread = (top - top.multiply(already[rows])).tocoo()
        sure = unread.data > weakest[unread.row]
        settled = ~full | (np.bincount(unread.row[sure], minlength=len(rows)) >= count)
        sure &= settled[unread.row]
        parts.append(Picks(rows[unread.row[sure]], unread.col[sure], unread.data[sure]))
        rows = rows[~settled]
        asked *= 8
    return _cut(parts, count)


def _cut(parts: list[Picks], count: int) -> Picks:
    reader, article, strength = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(article, kind="stable")
    order = order[best_per_group(reader[order], strength[order], count)]
    return Picks(reader[order], article[order], strength[order])


def _positions(listed: Ints, wanted: Ints) -> tuple[Ints, Flags]:
    """Where in the unsorted `listed` each of `wanted` is, for those that are."""
    order = np.argsort(listed)
    positions, found = locate(listed[order], wanted)
    return order[positions[found]], found


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((np.ones(len(rows)), (rows, columns)), shape=shape)

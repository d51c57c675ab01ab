"""Finds nearest neighbours by text, at a cost that grows with the archive and not its square.

Articles are grouped by topic. A group is compared with the pool of articles nearest to its topic.
Each member is also compared with a shortlist from the whole archive, of those that share its top
terms.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from sparse_dot_topn import sp_matmul_topn

from django_recsim.engine.arrays import Floats, Ints, run_starts
from django_recsim.engine.neighbours import MAX_NEIGHBOURS, Neighbours
from django_recsim.engine.text.matrices import strongest
from django_recsim.engine.text.space import Space

MAX_FOR_EVERY_PAIR = 5_000
GROUP, MAX_GROUP = 200, 500
ROUNDS = 8
GROUPING_TOPICS = 30  # For a model that has no topics of its own
# A pool is this share of the archive, within bounds.
POOL_SHARE, MIN_POOL, MAX_POOL = 0.05, 1_000, 5_000
TOP_TERMS, CHAMPIONS, SHORTLIST = 60, 100, MAX_NEIGHBOURS
# The commonest terms make most of the products. Dense arithmetic for those saves about a tenth of
# the search, once pools are at their largest.
DENSE_TERMS = 384


class Nearest:
    """Splits a space into `groups`. They are the same in every process, so work can be shared."""

    def __init__(self, space: Space, articles: Ints) -> None:
        self._space, self._articles = space, articles
        by_use = np.argsort(-np.bincount(space.weights.indices, minlength=len(space.terms)))
        self._common = space.weights[:, np.sort(by_use[:DENSE_TERMS])]
        self._rare = space.weights[:, np.sort(by_use[DENSE_TERMS:])]
        self._is_exact = len(space) <= MAX_FOR_EVERY_PAIR or len(space.terms) < 2
        labels = np.zeros(len(space), np.int64)
        if not self._is_exact:
            self._champions = space.champions(CHAMPIONS)
            topics = space.topics
            if not topics.shape[1]:
                topics = randomized_svd(space.weights, GROUPING_TOPICS, random_state=0)[0]
            self._topics = normalize(topics)
            labels = _clusters(self._topics, 1 + len(space) // GROUP)
        order = np.argsort(labels, kind="stable")
        self.groups: list[Ints] = [
            part
            for rows in np.split(order, run_starts(labels[order])[1:])
            if len(rows)
            for part in np.array_split(rows, 1 + len(rows) // MAX_GROUP)
        ]

    def search(self, groups: Iterable[Ints]) -> Iterator[tuple[int, Neighbours]]:
        """Yield the id and the neighbours of each article in these groups."""
        for rows in groups:
            yield from self._search_group(rows)

    def _search_group(self, rows: Ints) -> Iterator[tuple[int, Neighbours]]:
        pool, articles = self._pool(rows), self._articles
        products = self._common[rows].toarray() @ self._common[pool].toarray().T
        rare = self._rare[rows]
        used = np.unique(rare.indices)
        products += (self._rare[pool][:, used] @ rare[:, used].T.toarray(order="C")).T
        scores = self._space.scores_from_products(products, rows, pool)
        pool_ids = articles[pool]
        shortlists = self._shortlists(rows, pool)
        for row, pool_scores, (others, other_scores) in zip(rows, scores, shortlists, strict=True):
            ids = np.concatenate([pool_ids, articles[others]])
            best = Neighbours.best(ids, np.concatenate([pool_scores, other_scores]))
            yield int(articles[row]), best

    def _pool(self, rows: Ints) -> Ints:
        """Return the rows of the articles whose topics are closest to this group's."""
        size = len(self._space)
        limit = max(MIN_POOL, min(MAX_POOL, int(POOL_SHARE * size)))
        if self._is_exact or size <= limit:
            return np.arange(size)
        closeness = self._topics @ self._topics[rows].mean(axis=0)
        return np.sort(np.argpartition(closeness, -limit)[-limit:])

    def _shortlists(self, rows: Ints, pool: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Yield, for each of `rows`, some likely neighbours outside `pool` and their scores."""
        if len(pool) == len(self._space):
            return ((pool[:0], np.empty(0, np.float32)) for _ in rows)
        top = strongest(self._space.weights[rows], TOP_TERMS)
        found = sp_matmul_topn(top, self._champions, SHORTLIST).tocoo()
        outside = ~np.isin(found.col, pool)
        positions, others = found.row[outside], found.col[outside]
        scores = self._space.pair_scores(rows[positions], others).astype(np.float32)
        cuts = np.searchsorted(positions, np.arange(1, len(rows)))
        return zip(np.split(others, cuts), np.split(scores, cuts), strict=True)


def _clusters(points: Floats, count: int) -> Ints:
    """Return a cluster number for each point, by spherical k-means.

    scikit-learn's k-means adds numbers in the order that its threads finish, so its results vary.
    """
    sample = points[:: 1 + len(points) // (20 * count)]
    centres = kmeans_plusplus(sample, count, random_state=0)[0]
    for _ in range(ROUNDS):
        parts = np.array_split(points, 1 + len(points) // 2_000)
        labels = np.concatenate([(part @ centres.T).argmax(axis=1) for part in parts])
        centres = normalize(np.transpose([np.bincount(labels, each, count) for each in points.T]))
        centres = centres.astype(np.float32)
    return labels

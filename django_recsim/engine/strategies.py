"""The strategies that rank by one kind of evidence. `blend` combines them all."""

import numpy as np

from django_recsim.engine import trends
from django_recsim.engine.arrays import Floats, Ints, factorize
from django_recsim.engine.neighbours import NO_NEIGHBOURS, Neighbours, stack
from django_recsim.engine.ranking import History, Ranking, Reason, Snapshot
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.text.relatedness import RELATED


def similar(snapshot: Snapshot, history: History, cut: float = RELATED) -> Ranking:
    """Rank by text similarity to the page, or else to the history. Under `cut` it counts as 0."""
    if history.current is not None:
        _, articles, scores = stack(snapshot.text, [history.current])
        return _rank_by_sum(articles[scores >= cut], scores[scores >= cut], Reason.TEXT)
    source, articles, scores = stack(snapshot.text, history.articles)
    weighted = scores * history.weights[source]
    return _rank_by_sum(articles[scores >= cut], weighted[scores >= cut], Reason.TEXT_OF_HISTORY)


def also_read(snapshot: Snapshot, history: History) -> Ranking:
    """Rank by item cosine to the article on the page, or else to the reader's history."""
    if history.current is not None:
        sources, reason = [history.current], Reason.READERS
    else:
        sources, reason = history.articles, Reason.READERS_OF_HISTORY
    rows = {each: snapshot.cosine.get(each) or _recent_cosine(snapshot, each) for each in sources}
    _, articles, scores = stack(rows, sources)
    return _rank_by_sum(articles, scores, reason)


def trending(snapshot: Snapshot, history: History) -> Ranking:
    """Rank by read rate, at the half-life that the site has learned."""
    pool = snapshot.pool
    order, rates = pool.trending(snapshot.learned.trending_half_life)
    order = snapshot.allowed(order)
    reasons = np.where(pool.is_popular[order], Reason.POPULAR, Reason.OTHER)
    return Ranking(pool.articles[order], rates[order], reasons)


def _recent_cosine(snapshot: Snapshot, article: int) -> Neighbours:
    """Return neighbours from the trends, for an article that the cosine build has yet to see."""
    if article not in snapshot.covisitation:
        return NO_NEIGHBOURS
    pool = snapshot.pool
    pairs = trends.stack(snapshot.covisitation, [article], pool.at)
    counts = pairs.decayed_counts().T
    popularity = pool.stats.take(pool.positions(np.append(article, pairs.target))).popularity
    longest = trends.recent_cosines(counts, popularity[:, 1:], popularity[:, :1])[-1]
    return Neighbours.best(pairs.target, longest * (counts[trends.READERS] >= MIN_READERS))


def _rank_by_sum(articles: Ints, scores: Floats, reason: Reason) -> Ranking:
    """Rank each distinct article by the sum of its scores."""
    articles, numbers = factorize(articles)
    sums = np.bincount(numbers, scores).astype(float)
    return Ranking(articles, sums, np.full(len(sums), reason)).at((-sums).argsort(kind="stable"))

"""The strategies that rank by one signal. The fourth is in `blend`. Numpy only."""

import numpy as np

from django_recsim.engine import trends
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.ranking import NO_RANKING, Ranking, Why
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.snapshot import History, Snapshot


def similar(snapshot: Snapshot, history: History) -> Ranking:
    if history.current is not None:
        return _summed([(snapshot.text.get(history.current), 1)], Why.TEXT)
    rows = map(snapshot.text.get, history.articles)
    return _summed(list(zip(rows, history.taste.tolist(), strict=True)), Why.TEXT_OF_HISTORY)


def also_read(snapshot: Snapshot, history: History) -> Ranking:
    if history.current is not None:
        articles, why = [history.current], Why.READERS
    else:
        articles, why = history.articles, Why.READERS_OF_HISTORY
    rows = (snapshot.cosine.get(each) or _recent_cosine(snapshot, each) for each in articles)
    return _summed([(row, 1) for row in rows], why)


def trending(snapshot: Snapshot, history: History) -> Ranking:
    shelf = snapshot.shelf
    order = snapshot.allowed(shelf.by_pace)
    why = np.where(shelf.heat[order, trends.READERS] >= MIN_READERS, Why.POPULAR, Why.OTHER)
    return Ranking(shelf.articles[order], shelf.pace[order], why)


def _recent_cosine(snapshot: Snapshot, article: int) -> Neighbours | None:
    """Stands in for the item cosine until the next full build takes the article in."""
    if not (links := snapshot.links.get(article)):
        return None
    shelf = snapshot.shelf
    _, others, counts = trends.stacked([links], shelf.at)
    heat = shelf.known(shelf.places(np.append(article, others))).heat
    cosines = trends.cosines(counts.T[trends.TOGETHER], heat[:, 1:], heat[:, :1])[-1]
    enough = counts[:, trends.READERS] >= MIN_READERS
    return Neighbours.best(others[enough], cosines[enough])


def _summed(weighted: list[tuple[Neighbours | None, float]], why: Why) -> Ranking:
    rows = [(row.articles, weight * row.scores) for row, weight in weighted if row]
    if not rows:
        return NO_RANKING
    ids, parts = map(np.concatenate, zip(*rows, strict=True))
    articles, places = np.unique(ids, return_inverse=True)
    scores = np.bincount(places, parts).astype(float)
    order = np.argsort(-scores, kind="stable")
    return Ranking(articles[order], scores[order], np.full(len(order), why))

"""The four strategies, as functions from a snapshot and a history to a ranking. Numpy only."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from django_recsim.engine import trends
from django_recsim.engine.arrays import Floats, Ints, ints
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.snapshot import History, Shelf, Snapshot
from django_recsim.engine.trends import Links


class Why(IntEnum):
    """What did most to put an article in the ranking."""

    OTHER = 0
    NEW = 1
    TEXT = 2
    TEXT_OF_HISTORY = 3
    READERS = 4
    READERS_OF_HISTORY = 5
    POPULAR = 6


class Ranking(NamedTuple):
    """Best first. Articles that the reader has read are for the caller to leave out."""

    articles: Ints
    scores: Floats
    why: Ints


class Votes(NamedTuple):
    articles: Ints
    scores: Floats
    why: Ints | Why


# The blend estimates where a reader goes next. Each signal shares its weight among articles,
# as count / (total + doubt), so a signal with little behind it says little. The weights sum
# to 1: half for what other readers did after or along with this article, which is the most
# direct evidence, a quarter for the text, and a quarter for what is popular or new.
LINK_WEIGHTS = np.array([0.10, 0.12, 0.08, 0.05, 0.05, 0.05], np.float32)
LINK_DOUBT = np.array([20, 20, 20, 20, 1, 1], np.float32)
COSINE_WEIGHT, COSINE_DOUBT = 0.05, 1.0
TEXT_WEIGHT, TEXT_DOUBT = 0.25, 0.05
HEAT_WEIGHTS, HEAT_DOUBT = np.array([0.06, 0.06, 0.04, 0.02], np.float32), 20.0
NEW_WEIGHT, NEW_DOUBT, NEW_HALF_LIFE = 0.07, 1.0, 24 * trends.HOUR
# Beside the article on the page, all of the reader's earlier ones together count this much.
HISTORY_SHARE = 0.4
# Only the latest few reads say where a visit is heading; older ones still show taste.
LINKED_HISTORY = 10
LEADERS = 30


def rank(snapshot: Snapshot, history: History) -> Ranking:
    """The blend."""
    votes = list(_shelf_votes(snapshot))
    shares: Floats
    for place, (article, weight) in enumerate(_anchors(history)):
        on_page = article == history.current
        readers = Why.READERS if on_page else Why.READERS_OF_HISTORY
        if place < LINKED_HISTORY and (links := snapshot.links.get(article)):
            counts = _link_evidence(snapshot.shelf, article, links)
            # One reader's path is chance, and their own affair: a link counts from the second.
            counts *= 1 - 1 / links.counts[:, [trends.READERS]]
            shares = _shares(counts, LINK_DOUBT) @ LINK_WEIGHTS
            votes.append(Votes(links.articles, weight * shares, _citing(readers, links.counts)))
        if near := snapshot.cosine.get(article):
            shares = COSINE_WEIGHT * _shares(near.scores, COSINE_DOUBT)
            votes.append(Votes(near.articles, weight * shares, readers))
        if near := snapshot.text.get(article):
            # Cubed, so that the same story outweighs a long tail on the same topic.
            shares = TEXT_WEIGHT * _shares(near.scores**3, TEXT_DOUBT)
            why = Why.TEXT if on_page else Why.TEXT_OF_HISTORY
            votes.append(Votes(near.articles, weight * shares, why))
    return _tally(votes)


def similar(snapshot: Snapshot, history: History) -> Ranking:
    if history.current is not None:
        anchors, why = [(history.current, 1.0)], Why.TEXT
    else:
        anchors, why = _anchors(history), Why.TEXT_OF_HISTORY
    return _tally(
        Votes(near.articles, weight * near.scores, why)
        for article, weight in anchors
        if (near := snapshot.text.get(article))
    )


def also_read(snapshot: Snapshot, history: History) -> Ranking:
    if history.current is not None:
        articles, why = [history.current], Why.READERS
    else:
        articles, why = history.articles, Why.READERS_OF_HISTORY
    return _tally(
        Votes(*near, why)
        for article in articles
        if (near := snapshot.cosine.get(article) or _recent_cosine(snapshot, article))
    )


def trending(snapshot: Snapshot, history: History) -> Ranking:
    shelf = snapshot.shelf
    order = snapshot.leaders(shelf.by_pace)
    return Ranking(
        shelf.articles[order], shelf.pace[order], _citing(Why.POPULAR, shelf.heat[order])
    )


def _anchors(history: History) -> list[tuple[int, float]]:
    """How much each article of the history counts: the recent and the finished ones most."""
    weights = [
        (3 if past.finished else 1) / (place + 3) for place, past in enumerate(history.earlier)
    ]
    share = (1 if history.current is None else HISTORY_SHARE) / (sum(weights) or 1)
    on_page = [] if history.current is None else [1.0]
    return list(zip(history.articles, on_page + [share * w for w in weights], strict=True))


def _shelf_votes(snapshot: Snapshot) -> Iterator[Votes]:
    shelf = snapshot.shelf
    top = np.unique(np.concatenate([snapshot.leaders(t)[:LEADERS] for t in shelf.league_tables]))
    articles, heat = shelf.articles[top], shelf.heat[top]
    shares = _shares(heat[:, : trends.READERS], HEAT_DOUBT) @ HEAT_WEIGHTS
    yield Votes(articles, shares, _citing(Why.POPULAR, heat))
    newness = trends.fade(shelf.at - shelf.published[top], np.array([NEW_HALF_LIFE]))[:, 0]
    yield Votes(articles, NEW_WEIGHT * _shares(newness, NEW_DOUBT), Why.NEW)


def _link_evidence(shelf: Shelf, article: int, links: Links) -> Floats:
    """The fading columns as of the last update, with shared readers turned into cosines."""
    counts = links.counts * trends.fade(shelf.at - links.at, trends.LINK_HALF_LIVES)
    together = counts[:, trends.TOGETHER]
    heat = shelf.heat_of(np.append(links.articles, article))[:, trends.TOGETHER_HEAT]
    # Off the shelf an article's heat is unknown, but it is at least that of the pair.
    lengths = np.maximum(heat[:-1], together) * np.maximum(heat[-1], together)
    together /= np.sqrt(lengths) + MIN_READERS
    return counts[:, : trends.READERS]


def _recent_cosine(snapshot: Snapshot, article: int) -> Neighbours | None:
    """Stands in for the item cosine until the next full build takes the article in."""
    if not (links := snapshot.links.get(article)):
        return None
    cosines = _link_evidence(snapshot.shelf, article, links)[:, trends.TOGETHER][:, -1]
    enough = links.counts[:, trends.READERS] >= MIN_READERS
    return Neighbours.best(links.articles[enough], cosines[enough])


def _shares(counts: Floats, doubt: Floats | float) -> Floats:
    return np.asarray(counts / (counts.sum(axis=0) + doubt))


def _citing(why: Why, counts: Floats) -> Ints:
    return np.where(counts[:, trends.READERS] >= MIN_READERS, why, Why.OTHER)


def _tally(votes: Iterable[Votes]) -> Ranking:
    cast = list(votes)
    if not cast:
        return Ranking(ints(), np.empty(0), ints())
    articles, rows = np.unique(np.concatenate([v.articles for v in cast]), return_inverse=True)
    cells = rows * len(Why) + np.concatenate([np.full(len(v.articles), v.why) for v in cast])
    parts = np.bincount(cells, np.concatenate([v.scores for v in cast]), len(articles) * len(Why))
    by_reason = parts.astype(float).reshape(-1, len(Why))
    scores = by_reason.sum(axis=1)
    # Too few readers to cite: name the next best reason, if it did a fair part of the work.
    by_reason[:, Why.OTHER] /= 4
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    return Ranking(articles[order], scores[order], by_reason[order].argmax(axis=1))

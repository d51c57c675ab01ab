"""The blend's ranking."""

from collections.abc import Sequence

import numpy as np

from django_recsim.engine.arrays import ints, locate
from django_recsim.engine.blend.features import describe
from django_recsim.engine.blend.signals import FLOOR, gather
from django_recsim.engine.ids import digest
from django_recsim.engine.ranking import NO_RANKING, Ranking, Why
from django_recsim.engine.snapshot import History, Snapshot

# A smaller box has no slot to spare for a newcomer.
SMALLEST_BOX_TO_SHARE = 3


def rank(
    snapshot: Snapshot, history: History, slots: int = 0, excluded: Sequence[int] = ()
) -> Ranking:
    """A score is the chance that the article is read next.

    `slots` is the size of the box, and `excluded` what the caller will leave out of it.
    """
    signals = gather(snapshot, history)
    if not len(signals.articles):
        return NO_RANKING
    scores = signals.score
    # The weights have only seen readers go on from an article.
    if snapshot.weights and history.current is not None:
        correction = snapshot.weights.correction(describe(signals, history))
        scores = scores * np.exp(correction - correction.max())
    order = np.argsort(-scores, kind="stable")
    ranking = Ranking(signals.articles[order], scores[order] / scores.sum(), signals.why[order])
    if SMALLEST_BOX_TO_SHARE <= slots < len(order):
        return _with_a_newcomer(ranking, snapshot, history, slots - 1, excluded)
    return ranking


def _with_a_newcomer(
    ranking: Ranking, snapshot: Snapshot, history: History, slot: int, excluded: Sequence[int]
) -> Ranking:
    """Give `slot` to an article that nobody has read, since it can't earn one by its reads."""
    new = snapshot.shelf.articles[snapshot.leaders(snapshot.shelf.newcomers)]
    if not len(new):
        return ranking
    places, is_new = locate(new, ranking.articles)
    chances = np.full(len(new), FLOOR)
    chances[places[is_new]] += ranking.scores[is_new]
    passed, found = locate(new, ints([*history.articles, *excluded]))
    chances[passed[found]] = 0
    if not chances.any() or chances[places[: slot + 1][is_new[: slot + 1]]].any():
        return ranking
    # A draw in proportion to the scores, fixed by the page so that it is the same for everyone.
    running = chances.cumsum()
    winner = new[
        running.searchsorted(running[-1] * (digest(str(history.current)) / 2**63), "right")
    ]
    own = ranking.articles == winner
    entry = (winner, ranking.scores[slot], ranking.why[own].max(initial=Why.OTHER))
    return Ranking(
        *(np.insert(column[~own], slot, x) for column, x in zip(ranking, entry, strict=True))
    )

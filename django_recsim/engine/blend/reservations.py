"""Chooses the articles for which a box keeps slots, whatever their scores."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from django_recsim.engine.arrays import Flags, Ints, ints, locate
from django_recsim.engine.blend.candidates import MIN_SCORE
from django_recsim.engine.exploration import MIN_BOX_FOR_EXPLORATION
from django_recsim.engine.feedback import LONG, PRIOR_CLICKS
from django_recsim.engine.ids import digest
from django_recsim.engine.neighbours import NO_NEIGHBOURS
from django_recsim.engine.ranking import History, Ranking, Snapshot
from django_recsim.engine.text.relatedness import RELATED

OWN_STORY_SHARE = 2 / 5
# So many more are proposed, since some will be hidden, read, or copies of the page.
SPARE_CLAIMANTS = 3
# An article loses its claim on a slot when it gets under this share of the expected finished reads.
MIN_LIFT = 0.5
# An exploring box draws from this many of the best articles that it would not have shown.
MAX_RUNNERS_UP = 30


class Draw(NamedTuple):
    """An article for the exploring slot, and the chance with which it was drawn."""

    article: int
    chance: float = 1


def own_story(snapshot: Snapshot, history: History) -> set[int]:
    """Return the articles that are on the same story as the page."""
    return set(snapshot.text.get(history.current or 0, NO_NEIGHBOURS).at_least(RELATED))


def own_story_slots(limit: int) -> int:
    """Return how many of a box's slots are kept for the page's own story."""
    return int(OWN_STORY_SHARE * limit)


def claimants(
    snapshot: Snapshot, history: History, ranking: Ranking, limit: int, own_story: set[int]
) -> list[int]:
    """Return the best articles for the own story's slots, less those that clicks ruled out."""
    feedback, slots = snapshot.feedback, own_story_slots(limit)
    if not (own_story and slots) or feedback.rejects_own_story:
        return []
    articles = ints(each for each in ranking.articles.tolist() if each in own_story)
    if feedback:
        articles = articles[feedback.lifts(history.current, articles).total >= MIN_LIFT]
    return list(articles[: slots + SPARE_CLAIMANTS].tolist())


def draw_newcomer(
    snapshot: Snapshot, history: History, ranking: Ranking, limit: int, excluded: Collection[int]
) -> Draw | None:
    """Return a new article that has had no chance to earn a slot, if there is one.

    It is the best that the box would show anyway. Failing that, the better matches are drawn more
    often. The page fixes the draw, so that it is the same for every reader.
    """
    new = snapshot.scoped_pool.new_articles
    if not (len(new) and MIN_BOX_FOR_EXPLORATION <= limit < len(ranking.articles)):
        return None
    new = new[_is_untried(snapshot, new) & ~np.isin(new, ints([*history.articles, *excluded]))]
    if not len(new):
        return None
    positions, is_new = locate(new, ranking.articles)
    if is_new[:limit].any():
        return Draw(int(ranking.articles[is_new.argmax()]))
    odds = np.bincount(positions[is_new], ranking.scores[is_new], len(new)) + MIN_SCORE
    cumulative = np.cumsum(odds)
    draw = digest(str(history.current)) / 2**63
    return Draw(int(new[cumulative.searchsorted(cumulative[-1] * draw, "right")]))


def draw_runner_up(ranking: Ranking, limit: int, draw: float) -> Draw | None:
    """Return one of the articles that just miss the box, all with an equal chance.

    `draw` is a random number from 0 to 1.
    """
    runners_up = ranking.articles[limit : limit + MAX_RUNNERS_UP]
    if not len(runners_up):
        return None
    return Draw(int(runners_up[int(draw * len(runners_up))]), 1 / len(runners_up))


def _is_untried(snapshot: Snapshot, articles: Ints) -> Flags:
    """Return which articles boxes have shown too little to judge."""
    return np.asarray(snapshot.feedback.lifts(None, articles).expected[LONG] < PRIOR_CLICKS)

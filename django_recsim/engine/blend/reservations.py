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
SPARE_CLAIMANTS, SPARE_NEWCOMERS = 3, 2
# A box shows no near-copy of its page, so an article that is this similar to it is proposed last.
LIKELY_COPY = 0.7
# An article loses its claim on a slot when it gets under this share of the expected finished reads.
MIN_LIFT = 0.5
# An exploring box draws from this many of the best articles that it would not have shown.
MAX_RUNNERS_UP = 30


class Draw(NamedTuple):
    """An article for the exploring slot, and the chance with which it was drawn."""

    article: int
    chance: float


def own_story(snapshot: Snapshot, history: History, similarity: float = RELATED) -> set[int]:
    """Return the articles that are on the same story as the page."""
    return set(snapshot.text.get(history.current or 0, NO_NEIGHBOURS).at_least(similarity))


def own_story_slots(limit: int) -> int:
    """Return how many of a box's slots are kept for the page's own story."""
    return int(OWN_STORY_SHARE * limit)


def claimants(
    snapshot: Snapshot, history: History, ranking: Ranking, limit: int, skipped: Collection[int]
) -> list[int]:
    """Return the best articles for the own story's slots, less those that clicks ruled out."""
    feedback, slots = snapshot.feedback, own_story_slots(limit)
    related = own_story(snapshot, history).difference(skipped)
    if not (related and slots) or feedback.rejects_own_story:
        return []
    articles = ints(each for each in ranking.articles.tolist() if each in related)
    if feedback:
        articles = articles[feedback.lifts(history.current, articles).total >= MIN_LIFT]
    likely_copies = own_story(snapshot, history, LIKELY_COPY)
    return sorted(articles.tolist(), key=likely_copies.__contains__)[: slots + SPARE_CLAIMANTS]


def newcomers(
    snapshot: Snapshot, history: History, ranking: Ranking, limit: int, skipped: Collection[int]
) -> list[int]:
    """Return new articles that have had no chance to earn a slot: one for it, and a few spares.

    Those that the box would show anyway come first. Of the rest, the better matches are drawn more
    often. The page fixes the draw, so that it is the same for every reader.
    """
    new = snapshot.scoped_pool.new_articles
    if not (len(new) and MIN_BOX_FOR_EXPLORATION <= limit < len(ranking.articles)):
        return []
    new = new[_is_untried(snapshot, new) & ~np.isin(new, ints([*history.articles, *skipped]))]
    positions, is_new = locate(new, ranking.articles)
    cumulative = np.cumsum(
        np.bincount(positions[is_new], ranking.scores[is_new], len(new)) + MIN_SCORE
    )
    draw = digest(str(history.current)) / 2**63 * cumulative.max(initial=0)
    drawn = np.roll(new, -cumulative.searchsorted(draw, "right"))[: 1 + SPARE_NEWCOMERS]
    in_order = [*ranking.articles[:limit][is_new[:limit]].tolist(), *drawn.tolist()]
    return list(dict.fromkeys(in_order))[: 1 + SPARE_NEWCOMERS]


def draw_runner_up(
    ranking: Ranking, shown: int, skipped: Collection[int], draw: float
) -> Draw | None:
    """Return one of the articles after the best `shown`, all with an equal chance.

    `draw` is a random number from 0 to 1.
    """
    articles = [each for each in ranking.articles.tolist() if each not in skipped]
    if not (runners_up := articles[shown : shown + MAX_RUNNERS_UP]):
        return None
    return Draw(runners_up[int(draw * len(runners_up))], 1 / len(runners_up))


def _is_untried(snapshot: Snapshot, articles: Ints) -> Flags:
    """Return which articles boxes have shown too little to judge."""
    return np.asarray(snapshot.feedback.lifts(None, articles).expected[LONG] < PRIOR_CLICKS)

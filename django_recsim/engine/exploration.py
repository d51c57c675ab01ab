"""Decides which boxes explore: a few show a runner-up, and their entries in a random order.

Without that, a site would never learn of an article that it ranks too low, and could not tell a
good entry from a good slot.
"""

from typing import NamedTuple

from django_recsim.engine.feedback import Feedback
from django_recsim.engine.ids import digest

EXPLORING_SHARE = 0.1
# A smaller box has no slot to spare for exploring.
MIN_BOX_FOR_EXPLORATION = 3
# A placement explores once it has lately reported this many box views.
MIN_BOXES_SEEN = 100
# A box keeps its draws for this long, so that a reload does not reshuffle it.
DRAW_SECONDS = 600


class Exploration(NamedTuple):
    """Whether one box explores, and if so, two random numbers from 0 to 1 that say how."""

    is_on: bool
    article_draw: float = 0
    order_draw: float = 0

    def arrange(self, entries: int) -> tuple[list[int], float]:
        """Return an order for so many entries, and the chance that exploring gives that order.

        An exploring box is rotated, which gives each entry the same chance of each slot.
        """
        order = list(range(entries))
        if not self.is_on:
            return order, 1 - EXPLORING_SHARE
        first = int(self.order_draw * entries)
        return order[first:] + order[:first], EXPLORING_SHARE / max(1, entries)


def plan(feedback: Feedback, placement: int, limit: int, seed: str, now: int) -> Exploration | None:
    """Return the draws for a box, which are the same for the same `seed` for some minutes."""
    if limit < MIN_BOX_FOR_EXPLORATION or feedback.boxes_seen(placement) < MIN_BOXES_SEEN:
        return None

    def draw(purpose: str) -> float:
        return digest(purpose, str(placement), seed, str(now // DRAW_SECONDS)) / 2**63

    if draw("box") >= EXPLORING_SHARE:
        return Exploration(is_on=False)
    return Exploration(is_on=True, article_draw=draw("article"), order_draw=draw("order"))

"""Plays a world's visits on a site in the order of time, and scores the last days' boxes."""

import heapq
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.worlds.parameters import DAY, DAYS, SCORED_DAYS

# After a box without a click, the reader finds another article alone with this probability.
STAY_RATE = 0.4
MIN_PAGE_SECONDS, MAX_PAGE_SECONDS = 30, 240
ORACLE_EVERY = 5
LEADERS = 10


class Step(NamedTuple):
    """A reader comes to the box under `page`, or looks for an article if `page` is None."""

    at: int
    visit: int
    reader: int
    #: How many articles the visit has found unprompted, and the clicks since the last of them.
    finds: int = 0
    clicks: int = 0
    page: int | None = None
    came_from: int | None = None


class Traffic:
    """One run of a population's visits."""

    def __init__(self, population, site, seed):
        self.population, self.site, self.seed = population, site, seed
        self.totals, self.shown, self.oracles = Counter(), Counter(), []

    def play(self):
        """Play every visit, and return the figures of the scored days."""
        steps = [Step(at, n, reader) for n, (at, reader) in enumerate(self.population.visits)]
        while steps:
            step = heapq.heappop(steps)
            self.site.move_to(step.at)
            act = self._find_article if step.page is None else self._see_box
            if following := act(step):
                heapq.heappush(steps, following)
        boxes = self.totals.pop("boxes")
        leaders_slots = sum(slots for _, slots in self.shown.most_common(LEADERS))
        return {name: total / boxes for name, total in self.totals.items()} | {
            "boxes": boxes,
            "distinct": len(self.shown),
            "leaders_share": leaders_slots / self.shown.total(),
            "oracle": np.mean(self.oracles),
        }

    def _rng(self, purpose, step):
        """Return a generator for one decision, so that one click shifts no other random number."""
        key = step.visit, step.finds, step.clicks, *purpose.encode()
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def _find_article(self, step):
        article = self.population.find_article(self._rng("find", step), step.reader, step.at)
        return None if article is None else self._read(step, article)

    def _see_box(self, step):
        clicked = self.site.show_box(step, partial(self._choose, step))
        if clicked is not None:
            return self._read(step._replace(clicks=step.clicks + 1), clicked)
        if self._rng("stay", step._replace(clicks=0)).random() < STAY_RATE:
            return Step(step.at, step.visit, step.reader, finds=step.finds + 1)
        return None

    def _choose(self, step, box):
        """Return the slot of `box` that the reader clicks, or None."""
        population = self.population
        attraction = population.attraction(step.reader, step.page, step.at)
        click_rates = population.click_rates(attraction[box])
        slot = int(np.searchsorted(click_rates.cumsum(), self._rng("click", step).random()))
        is_clicked = slot < len(box)
        if step.at >= (DAYS - SCORED_DAYS) * DAY:
            if self.totals["boxes"] % ORACLE_EVERY == 0:
                self.oracles.append(population.oracle(step.reader, step.page, step.at))
            self.shown.update(box)
            following = step._replace(clicks=step.clicks + 1)
            self.totals.update(
                boxes=1,
                clicks=int(is_clicked),
                finished=int(is_clicked and self._finishes(following, box[slot])),
                expected=click_rates @ population.finish_rates(step.reader)[box],
            )
        return slot if is_clicked else None

    def _finishes(self, step, article):
        rate = self.population.finish_rates(step.reader)[article]
        return bool(self._rng("finish", step).random() < rate)

    def _read(self, step, article):
        """Log a read, and return the step at which the reader comes to its box."""
        self.population.has_read[step.reader, article] = True
        self.site.record_read(step, article, finished=self._finishes(step, article))
        seconds = int(self._rng("dwell", step).integers(MIN_PAGE_SECONDS, MAX_PAGE_SECONDS))
        return step._replace(at=step.at + seconds, page=article, came_from=step.page)

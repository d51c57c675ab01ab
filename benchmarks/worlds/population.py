"""A world's articles and readers, and how the readers behave. It knows nothing of Django.

Articles and readers are numbered from 0. Times are seconds since the first simulated midnight.
"""

from itertools import permutations

import numpy as np

from benchmarks.worlds.parameters import (
    ARCHIVE_DAYS,
    BOX_SIZE,
    DAY,
    DAYS,
    HOUR,
    READERS,
    SECTIONS,
    VISITS_A_DAY,
)

ARTICLES_PER_STORY = 4
STORY_HALF_LIFE = 1.5 * DAY
FOLLOWED_SHARE = 0.1
# Clickbait has this many times the appeal, and this many times the odds of being finished.
CLICKBAIT_APPEAL, CLICKBAIT_FINISH_ODDS = 2.5, 0.12
# An old article keeps this share of its interest, and any section gets this share of the average.
MIN_FRESHNESS, MIN_TASTE = 0.05, 0.1
FRONT_PAGE_SLOTS = 15
# The oracle tries every order of every five among this many of the best articles.
ORACLE_CANDIDATES = 7
_ORACLE_BOXES = np.array(list(permutations(range(ORACLE_CANDIDATES), BOX_SIZE)))


class Articles:
    """The hidden values of every article, in the order of publication."""

    def __init__(self, world, rng):
        count = world.articles_a_day * (ARCHIVE_DAYS + DAYS)
        self.published = _daytimes(rng, -ARCHIVE_DAYS, DAYS, count)

        self.story_count = count // ARTICLES_PER_STORY
        began = rng.uniform(-(ARCHIVE_DAYS + 2) * DAY, DAYS * DAY, self.story_count)
        importance = rng.lognormal(0, 1, self.story_count)
        ages = self.published[:, None] - began
        coverage = importance * 0.5 ** (ages / STORY_HALF_LIFE) * (ages >= 0)
        self.story = np.array([_draw(rng, weights) for weights in coverage])
        self.story_section = rng.integers(SECTIONS, size=self.story_count)
        self.section = self.story_section[self.story]

        is_clickbait = rng.random(count) < world.clickbait_share
        self.appeal = rng.lognormal(0, 0.5, count) * importance[self.story] ** 0.2
        self.appeal[is_clickbait] *= CLICKBAIT_APPEAL
        self.appeal /= self.appeal.mean()
        self.finish_odds = rng.lognormal(0.2, 0.6, count)
        self.finish_odds[is_clickbait] *= CLICKBAIT_FINISH_ODDS
        self.half_life = world.half_life_hours * HOUR * rng.lognormal(0, 0.5, count)
        # The editor sees an article's appeal only roughly.
        self.editors_score = self.appeal**0.5 * rng.lognormal(0, 0.5, count)
        self.texts = [self._text(rng, article) for article in range(count)]

    def freshness(self, at):
        """Return the share of its interest that each article has left, or 0 if it is not out."""
        age = at - self.published
        left = 0.5 ** (np.maximum(age, 0) / self.half_life)
        return (MIN_FRESHNESS + (1 - MIN_FRESHNESS) * left) * (age >= 0)

    def _text(self, rng, article):
        """Return a title and a body, in words of the story, of the section and of any article."""
        words = [f"story{self.story[article]}w{n}x" for n in rng.integers(30, size=15)]
        words += [f"section{self.section[article]}w{n}x" for n in rng.integers(80, size=20)]
        words += [f"common{n}x" for n in rng.integers(1_500, size=55)]
        rng.shuffle(words)
        return " ".join(words[:7]), " ".join(words[7:])


class Population:
    """The readers: when they come, what they open, and what they have read so far."""

    def __init__(self, world, seed):
        rng = np.random.default_rng(seed)
        self.world = world
        self.articles = articles = Articles(world, rng)

        shares = rng.dirichlet([world.taste_breadth] * SECTIONS, READERS)
        by_story = (MIN_TASTE + (1 - MIN_TASTE) * SECTIONS * shares)[:, articles.story_section]
        follows = rng.random(by_story.shape) < FOLLOWED_SHARE * by_story
        taste = np.where(follows, world.followed_story_boost * by_story, by_story)
        self.taste = (taste / taste.mean())[:, articles.story]
        self.is_known = rng.permutation(READERS) < READERS / 2
        self.has_read = np.zeros(self.taste.shape, bool)

        times = _daytimes(rng, 0, DAYS, DAYS * VISITS_A_DAY)
        loyalty = rng.lognormal(0, 1, READERS)
        readers = rng.choice(READERS, len(times), p=loyalty / loyalty.sum())
        #: The time and the reader of each visit.
        self.visits = list(zip(times.tolist(), readers.tolist(), strict=True))

    def find_article(self, rng, reader, at):
        """Return the article that a reader opens unprompted, or None if nothing is new to them."""
        articles = self.articles
        freshness = articles.freshness(at)
        if rng.random() < self.world.front_page_share:
            front_page = np.argsort(-articles.editors_score * freshness)[:FRONT_PAGE_SLOTS]
            exposure = np.zeros(len(freshness))
            exposure[front_page] = 1 / np.arange(1, FRONT_PAGE_SLOTS + 1)
        else:
            exposure = articles.appeal * freshness  # What appeals is shared more, and so seen more.
        weights = exposure * articles.appeal * self.taste[reader] * ~self.has_read[reader]
        return _draw(rng, weights) if weights.any() else None

    def attraction(self, reader, page, at):
        """Return the probability of a click on each article, if the reader looks at its slot."""
        articles, world = self.articles, self.world
        odds = world.base_odds * articles.appeal * self.taste[reader] * articles.freshness(at)
        odds[articles.section == articles.section[page]] *= world.same_section_boost
        odds[articles.story == articles.story[page]] *= world.same_story_boost
        odds[self.has_read[reader]] = 0
        return odds / (1 + odds)

    def finish_rates(self, reader):
        """Return the probability that the reader finishes each article, once it is open."""
        odds = self.articles.finish_odds * self.taste[reader] ** 0.3
        return odds / (1 + odds)

    def click_rates(self, attraction):
        """Return the probability of a click on each slot. A reader takes the first that tempts."""
        tempts = attraction * self.world.position_bias
        got_past = np.cumprod(1 - tempts, axis=-1)
        return tempts * got_past / (1 - tempts)

    def oracle(self, reader, page, at):
        """Return the expected finished reads of a box that is chosen with every hidden value."""
        attraction, finish_rates = self.attraction(reader, page, at), self.finish_rates(reader)
        boxes = np.argsort(-attraction * finish_rates)[_ORACLE_BOXES]
        return (self.click_rates(attraction[boxes]) * finish_rates[boxes]).sum(axis=1).max()


def _daytimes(rng, first_day, end_day, count):
    """Return sorted times, of which few are at night."""
    days = rng.integers(first_day, end_day, count) + rng.beta(3, 2.2, count)
    return np.sort((days * DAY).astype(int))


def _draw(rng, weights):
    """Return an index by weight. With the same `rng`, a small change seldom gives another one."""
    return int(np.argmax(weights / rng.exponential(size=len(weights))))

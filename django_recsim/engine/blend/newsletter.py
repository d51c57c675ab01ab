"""The newsletter's ranker: which of today's articles a reader will read within a day.

A list can have a million readers, so it ranks a block of them at once, on a few features. Arrays
are by reader and candidate, or can be broadcast to that.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Floats, Ints, Lookup, is_in
from django_recsim.engine.blend.candidates import MIN_SCORE, READS_SMOOTHING
from django_recsim.engine.blend.features import SMALL_SHARE, log_age, log_share
from django_recsim.engine.blend.learning import corrections
from django_recsim.engine.blend.weights import Weights
from django_recsim.engine.decay import backed_off_shares, decay, halved
from django_recsim.engine.reads import Reads
from django_recsim.engine.trends import HOUR

HALF_LIVES = np.array([1 / 6, 1, 8, np.inf]) * HOUR
MINUTES, HOURS, DAY, EVER = range(len(HALF_LIVES))
# In the default score, the reader's strengths weigh this much beside popularity.
STRENGTH_WEIGHT, STRENGTH_SMOOTHING = 0.2, 0.001


def decayed_reads(reads: Reads, articles: Ints, now: int) -> Floats:
    """Return the decayed reads of `articles`, by half-life and then article."""
    theirs = reads[is_in(reads.article, articles)]
    positions = Lookup(articles)(theirs.article)[0]
    decayed = decay(now - theirs.at, HALF_LIVES).T
    return np.array([np.bincount(positions, each, len(articles)) for each in decayed], np.float64)


class Articles(NamedTuple):
    """What is known of some articles. The last axes are the article's."""

    age: Ints
    reads: Floats  # By half-life
    share: Floats  # By half-life: of the reads of all the articles that a list chooses from
    popularity: Floats  # The part of the default score that is the same for every reader

    @classmethod
    def from_counts(cls, counts: Floats, published: Ints, now: int) -> Self:
        """Describe articles whose `decayed_reads` are `counts`."""
        counts = counts.astype(np.float32)
        shares = counts / (counts.sum(axis=1, keepdims=True) + READS_SMOOTHING)
        popularity = backed_off_shares(counts, READS_SMOOTHING) + MIN_SCORE
        return cls(now - published, counts, shares, popularity)


class Inputs(NamedTuple):
    """What features are computed from, besides `Articles`."""

    #: Each reader's candidates, as positions in `articles`.
    candidates: Ints
    articles: Articles
    #: Each candidate's share of the reader's focused strengths.
    strength: Floats
    #: By reader: the seconds since their last read, and how many reads they have.
    away: Ints
    activity: Ints

    @property
    def age(self) -> Ints:
        return self.articles.age[self.candidates]

    @property
    def out_for(self) -> Floats:
        """For how long each candidate had been out at the reader's last read."""
        return np.maximum(self.age - self.away[:, None], 0).astype(np.float32)


def _momentum(articles: Articles, short: int, long: int) -> Any:
    return np.log((articles.reads[short] + 0.3) / (articles.reads[long] + 1)) / 2 + 0.5


def _strength_lift(x: Inputs) -> Any:
    """Compare a reader's strength for an article with how widely the article is read."""
    expected = x.articles.share[EVER][x.candidates]
    return np.log((x.strength + SMALL_SHARE) / (expected + SMALL_SHARE)) / 2


# These are the same for every reader, so they are computed once for each article.
ARTICLE_FEATURES: dict[str, Callable[[Articles], Any]] = {
    "log_share:10m": lambda a: log_share(a.share[MINUTES]),
    "log_share:1h": lambda a: log_share(a.share[HOURS]),
    "log_share:8h": lambda a: log_share(a.share[DAY]),
    "share:10m": lambda a: 3 * np.sqrt(a.share[MINUTES]),
    "share:1h": lambda a: 3 * np.sqrt(a.share[HOURS]),
    "share:8h": lambda a: 3 * np.sqrt(a.share[DAY]),
    "momentum:10m": lambda a: _momentum(a, MINUTES, HOURS),
    "momentum:1h": lambda a: _momentum(a, HOURS, DAY),
    "readers": lambda a: np.log1p(a.reads[EVER]) / 3,
    "age": lambda a: log_age(a.age) - 1,
    "newness:15m": lambda a: halved(a.age / (HOUR / 4)),
    "newness:2h": lambda a: halved(a.age / (2 * HOUR)),
    "newness:24h": lambda a: halved(a.age / (24 * HOUR)),
}
READER_FEATURES: dict[str, Callable[[Inputs], Any]] = {
    "strength": lambda x: 3 * np.sqrt(x.strength),
    "strength_lift": _strength_lift,
    "was_skipped": lambda x: x.out_for > 0,
    "age_at_last_read": lambda x: log_age(x.out_for),
    "since_last_read": lambda x: log_age(x.away)[:, None],
    "activity": lambda x: np.log1p(x.activity)[:, None] / 3,
}


def feature_names() -> list[str]:
    """Return the names of the features, in the order of their columns."""
    return [*ARTICLE_FEATURES, *READER_FEATURES]


def compute_features(inputs: Inputs) -> Floats:
    """Return the features by reader, candidate and feature."""
    by_article = np.zeros((len(inputs.articles.age), len(feature_names())), np.float32)
    for column, compute in enumerate(ARTICLE_FEATURES.values()):
        by_article[:, column] = compute(inputs.articles)
    features = by_article.take(inputs.candidates, axis=0)
    for column, of_reader in enumerate(READER_FEATURES.values(), len(ARTICLE_FEATURES)):
        features[..., column] = of_reader(inputs)
    return features


def default_scores(inputs: Inputs) -> Floats:
    """Return the scores of a site that has yet to learn."""
    return inputs.articles.popularity[inputs.candidates] + STRENGTH_WEIGHT * inputs.strength


def scores(inputs: Inputs, weights: Weights | None) -> Floats:
    """Return each candidate's score, as a share of the best that its reader has."""
    logs = np.log(default_scores(inputs))
    if weights:
        logs += corrections(weights, compute_features(inputs))
    return np.exp(logs - logs.max(axis=1, keepdims=True))

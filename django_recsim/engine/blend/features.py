"""The ranker's features: named numbers that describe each candidate to the site's weights.

To add one, add an entry to FEATURES, PAGE_FEATURES or HISTORY_FEATURES. See docs/methods.md.

Shares and ratios keep features alike on small and large sites. A factor such as the 3 in
`log1p(count) / 3` only brings a feature to about 1, and a small added number smooths a ratio.
"""

from collections.abc import Callable, Sequence
from math import log1p
from typing import Any

import numpy as np

from django_recsim.engine import trends
from django_recsim.engine.arrays import Floats, Ints, ints
from django_recsim.engine.blend.candidates import Candidates
from django_recsim.engine.blend.weights import Surface
from django_recsim.engine.decay import halved
from django_recsim.engine.ranking import History
from django_recsim.engine.trends import ALL, HOUR, NEXT, ONWARD, READERS, TOGETHER

POPULARITY = [column.name for column in trends.POPULARITY_COLUMNS]
COVISITATION = [column.name for column in trends.COVISITATION_COLUMNS]
NEWNESS_HALF_LIVES = np.array([[0.25], [2], [24]]) * HOUR
SKIPPED_HALF_LIFE = 8 * HOUR
MAX_AGE = 400 * 24 * HOUR
# This smooths the ratio of two shares that are both nearly 0.
SMALL_SHARE = 0.002


class Inputs:
    """What features are computed from. An array's last axis is the candidate, or has length 1."""

    def __init__(self, candidates: Candidates, history: History) -> None:
        self.candidates = candidates
        #: The seconds since each candidate was published, and the same on a log scale.
        self.age = candidates.at - candidates.stats.published
        self.log_age = log_age(self.age)
        #: By popularity column: the candidates' counts, their total, and each one's share of that.
        self.popularity = candidates.stats.popularity
        self.total_popularity = self.popularity[:READERS].sum(axis=1, keepdims=True)
        self.popularity_share = self.popularity[:READERS] / (self.total_popularity + 1)
        #: By anchor: the logarithm of its number of readers, and whether a candidate is in its
        #: section.
        self.anchor_size = np.log1p(candidates.anchors.popularity[READERS])
        sections = candidates.anchors.section[:, None]
        self.same_section = (sections == candidates.stats.section) & (sections != 0)
        #: The anchors that are earlier reads.
        self.earlier = slice(history.current is not None, None)
        if history.current is not None:
            self._add_page(candidates)
        if history.earlier:
            self._add_history(candidates, history)

    def _add_page(self, candidates: Candidates) -> None:
        """Add the inputs that only PAGE_FEATURES may use."""
        #: The seconds since the article on the page was published, and its counts.
        self.page_age = candidates.at - int(candidates.anchors.published[0])
        self.page_popularity = candidates.anchors.popularity[:, :1]
        #: The text similarity to the article on the page.
        self.text = candidates.text[0]
        #: By co-visitation column, from the article on the page: the counts, their total over all
        #: targets, and each candidate's share of that.
        self.covisits = candidates.covisitation[0]
        self.total_covisits = candidates.covisitation_totals[0, :, None]
        self.covisit_share = self.covisits[:READERS] / (self.total_covisits[:READERS] + 0.1)

    def _add_history(self, candidates: Candidates, history: History) -> None:
        """Add the inputs that only HISTORY_FEATURES may use."""
        #: By earlier read, from the latest back: its weight, and the seconds since it.
        self.weights = history.weights
        self.read_ago = candidates.at - ints([read.at for read in history.earlier])
        #: The mean log age that the reader's articles had when they were read.
        ages = candidates.at - candidates.anchors.published[self.earlier]
        self.usual_age = log_age(ages - self.read_ago).sum() / len(ages)
        #: By read of an earlier visit: the seconds since it, and for how long a candidate had been
        #: out by then. The reader skipped the candidates that were out.
        self.visits_ago = self.read_ago[self.read_ago > trends.VISIT]
        self.out_for = (self.age - self.visits_ago[:, None]).astype(np.float32)
        self.skips = (self.out_for > 0).sum(axis=0, dtype=np.float32)
        #: By co-visitation column: each candidate's share from the earlier reads. The first favours
        #: the last hour, to show where this visit is heading. The second shows the reader's taste.
        counts = candidates.covisitation[self.earlier]
        totals = candidates.covisitation_totals[self.earlier]
        recency = halved(self.read_ago[: len(counts)] / HOUR) / np.arange(1, len(counts) + 1)
        weights = np.array([recency, self.weights[: len(counts)]], np.float32)
        shares = (weights / (totals.T[:, None] + 5)) @ counts.transpose(1, 0, 2)
        self.visit_share, self.taste_share = shares[:READERS].transpose(1, 0, 2)


class Feature:
    """A named feature, or a group of them with one for each column that `per` names.

    `compute` returns a value for each candidate, or one value for all. For a group it returns a
    row of those for each column.
    """

    def __init__(
        self, name: str, compute: Callable[[Inputs], Any], per: Sequence[str] = ()
    ) -> None:
        self.names = [f"{name}:{column}" for column in per] or [name]
        self.compute = compute


def log_age(seconds: Ints | Floats | int) -> Floats:
    """Return an age on a log scale, which counts in quarters of an hour."""
    return np.asarray(np.log1p(np.minimum(np.maximum(seconds, 0), MAX_AGE) / (HOUR / 4)) / 3)


def log_share(shares: Floats) -> Floats:
    return np.log1p(1000 * shares) / 3


def _lift(shares: Floats, x: Inputs) -> Any:
    """Return how far co-visitation shares exceed the candidates' shares of plain popularity."""
    expected = x.popularity_share[trends.TOGETHER_POPULARITY]
    return np.log((shares + SMALL_SHARE) / (expected + SMALL_SHARE)) / 2


def _momentum(x: Inputs) -> Any:
    """Compare reads at each half-life with those at the next longer, to show a rise or a fall."""
    reads = x.popularity[ALL]
    return np.log((reads[:-1] + 0.3) / (reads[1:] + 1)) / 2 + 0.5


def _onward_ratio(x: Inputs) -> Any:
    """Show whether a candidate is opened within visits, or from outside the site."""
    return np.log((x.popularity[ONWARD] + 0.3) / (x.popularity[ALL][:-1] + 0.6))


def _log_opening_share(x: Inputs) -> Any:
    """Return each candidate's share of the reads that started a visit."""
    opening = np.maximum(x.popularity[ALL][:-1] - x.popularity[ONWARD], 0)
    return log_share(opening / (opening.sum(axis=1, keepdims=True) + 1))


def _size_gap(x: Inputs) -> Any:
    """Compare a candidate's readers with the anchors', since some keep to the big stories."""
    usual = x.anchor_size.sum() / max(1, len(x.anchor_size))
    return abs(np.log1p(x.popularity[READERS]) - usual) / 3


def _cosine(x: Inputs) -> Any:
    return 3 * np.sqrt(trends.recent_cosines(x.covisits, x.popularity, x.page_popularity))


def _page_onward_share(x: Inputs) -> Any:
    counts = dict(zip(POPULARITY, x.page_popularity[:, 0].tolist(), strict=True))
    return 2 * (counts["onward_8h"] + 0.5) / (counts["reads_8h"] + 1)


def _taste_lift(x: Inputs) -> Any:
    together = x.taste_share[TOGETHER]
    return _lift(together / (together.sum(axis=1, keepdims=True) + 0.01), x)


def _fresh_skips(x: Inputs) -> Any:
    """Count the skips, with most weight on those made soon after the candidate came out."""
    return np.log1p(((x.out_for > 0) * halved(x.out_for / SKIPPED_HALF_LIFE)).sum(axis=0))


FEATURES = [
    Feature("default_score", lambda x: np.log(x.candidates.score / x.candidates.score[0]) / 2 + 1),
    # Popularity
    Feature("log_popularity_share", lambda x: log_share(x.popularity_share), POPULARITY[:READERS]),
    Feature("popularity_share", lambda x: 3 * np.sqrt(x.popularity_share), POPULARITY[:READERS]),
    Feature("popularity", lambda x: np.log1p(x.popularity) / 3, POPULARITY),
    Feature("size_gap", _size_gap),
    Feature("momentum", _momentum, POPULARITY[ALL][:-1]),
    Feature("onward_ratio", _onward_ratio, POPULARITY[ONWARD]),
    Feature("log_opening_share", _log_opening_share, POPULARITY[ALL][:-1]),
    # Age
    Feature("age", lambda x: x.log_age - 1),
    Feature("newness", lambda x: halved(x.age / NEWNESS_HALF_LIVES), ["15m", "2h", "24h"]),
    # These are equal for all candidates. They tell the hidden layer which evidence to trust.
    Feature("total_popularity", lambda x: np.log1p(x.total_popularity[ALL]) / 4, POPULARITY[ALL]),
]

# Only a box under an article has these.
PAGE_FEATURES = [
    # Co-visitation
    Feature("log_covisit_share", lambda x: log_share(x.covisit_share), COVISITATION[:READERS]),
    Feature("covisit_share", lambda x: 3 * np.sqrt(x.covisit_share), COVISITATION[:READERS]),
    Feature("covisits", lambda x: np.log1p(x.covisits) / 2, COVISITATION),
    Feature("cosine", _cosine, COVISITATION[TOGETHER]),
    Feature("lift", lambda x: _lift(x.covisit_share[NEXT], x), COVISITATION[NEXT]),
    # Age
    Feature("age_gap", lambda x: log_age(abs(x.page_age - x.age)) - 1),
    Feature("is_newer", lambda x: np.sign(x.page_age - x.age) / 2),
    # Subject
    Feature("text", lambda x: 3 * x.text),
    Feature("root_text", lambda x: np.sqrt(x.text)),
    Feature("same_section", lambda x: x.same_section[0]),
    # These are equal for all candidates.
    Feature("page_age", lambda x: log_age(x.page_age)),
    Feature("page_onward_share", _page_onward_share),
    Feature("page_popularity", lambda x: np.log1p(x.page_popularity[ALL]) / 3, POPULARITY[ALL]),
    Feature("total_covisits", lambda x: np.log1p(x.total_covisits[NEXT]) / 3, COVISITATION[NEXT]),
]

# These are 0 for a reader with no earlier reads.
HISTORY_FEATURES = [
    Feature("visit_share", lambda x: 3 * np.sqrt(x.visit_share), COVISITATION[:READERS]),
    Feature("taste_share", lambda x: 3 * np.sqrt(x.taste_share), COVISITATION[:READERS]),
    Feature("taste_lift", _taste_lift, COVISITATION[TOGETHER]),
    Feature("usual_age_gap", lambda x: abs(x.log_age - x.usual_age)),
    Feature("was_skipped", lambda x: x.skips > 0),
    Feature("skips", lambda x: np.log1p(x.skips) / 2),
    Feature("fresh_skips", _fresh_skips),
    Feature("age_at_last_visit", lambda x: log_age(x.out_for.max(axis=0, initial=0))),
    Feature("history_text", lambda x: 3 * np.sqrt(x.weights @ x.candidates.text[x.earlier])),
    Feature("closest_history_text", lambda x: 2 * x.candidates.text[x.earlier].max(axis=0)),
    Feature("history_section", lambda x: x.weights @ x.same_section[x.earlier]),
    # These are equal for all candidates.
    Feature("history_length", lambda x: log1p(len(x.read_ago)) / 2),
    Feature("visit_length", lambda x: log1p(len(x.read_ago) - len(x.visits_ago)) / 2),
    Feature("since_last_read", lambda x: log_age(x.read_ago[:1])),
    Feature("usual_age", lambda x: x.usual_age),
    Feature("usual_size", lambda x: x.anchor_size[x.earlier].sum() / len(x.read_ago) / 4),
]


def feature_names(surface: Surface) -> list[str]:
    """Return the names of a box's features, in the order of their columns."""
    return [name for feature in _features(surface) + HISTORY_FEATURES for name in feature.names]


def _features(surface: Surface) -> list[Feature]:
    return FEATURES + PAGE_FEATURES if surface == Surface.ARTICLE else FEATURES


def compute_features(candidates: Candidates, history: History) -> Floats:
    """Return a row of features for each candidate of a box.

    With no earlier reads the rows end before HISTORY_FEATURES, which would all be 0.
    """
    inputs = Inputs(candidates, history)
    features = _features(history.surface) + (HISTORY_FEATURES if history.earlier else [])
    width = sum([len(feature.names) for feature in features])
    values = np.empty((width, len(candidates.articles)), np.float32)
    end = 0
    for feature in features:
        start, end = end, end + len(feature.names)
        values[start:end] = feature.compute(inputs)
    return values.T

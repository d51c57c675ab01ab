"""The published methods that the blend is compared with, each at a few settings."""

import numpy as np

from django_recsim.engine import trends
from django_recsim.engine.arrays import Floats, Ints, top
from django_recsim.engine.ranking import Snapshot
from django_recsim.engine.replay.player import last_tick
from django_recsim.engine.replay.timeline import Timeline
from django_recsim.engine.replay.windows import NumberedReads, WindowCosine
from django_recsim.engine.trends import HOUR, NEXT

# The length of each list, as in HR@10.
PLACES = 10
POPULARITY = "popularity"
POPULARITY_HALF_LIVES = np.array([1 / 6, 1 / 2, 1, 2, 4, 8, 16, 32]) * HOUR
WINDOWS = (3 * HOUR, 24 * HOUR, 168 * HOUR)

#: A method's name and its setting.
type Method = tuple[str, str]
#: One query's list of articles, by method.
type Lists = dict[Method, list[int]]


class PopularityBaselines:
    """Exact decayed counts of every listed article's reads. Times must come in order."""

    def __init__(self, timeline: Timeline) -> None:
        self._articles = timeline.listing.articles
        self._reads = timeline.reads.where(timeline.is_listed(timeline.reads.article))
        self._counts = np.zeros((len(POPULARITY_HALF_LIVES), len(self._articles)))
        self._at = self._counted = 0
        self._ranked: dict[Method, Ints] = {}

    def counts(self, now: int) -> dict[Method, Floats]:
        """Return the counts of the reads before `now`, in the order of the timeline's listing."""
        if now != self._at:
            stop = int(self._reads.at.searchsorted(now))
            new = self._reads[self._counted : stop]
            positions = self._articles.searchsorted(new.article)
            for counts, half_life in zip(self._counts, POPULARITY_HALF_LIVES, strict=True):
                counts *= 0.5 ** ((now - self._at) / half_life)
                added = new.weight * 0.5 ** ((now - new.at) / half_life)
                counts += np.bincount(positions, added, len(counts))
            self._at, self._counted, self._ranked = now, stop, {}
        settings = (f"half-life {describe_span(each)}" for each in POPULARITY_HALF_LIVES)
        return {(POPULARITY, each): row for each, row in zip(settings, self._counts, strict=True)}

    def lists(self, at: int, read: set[int]) -> Lists:
        """Return the most read articles as of the last tick, at each half-life."""
        for method, counts in self.counts(last_tick(at)).items():
            if len(self._ranked.get(method, ())) < PLACES + len(read):
                self._ranked[method] = self._articles[top(counts, 4 * (PLACES + len(read)))]
        return {method: first_unread(each, read) for method, each in self._ranked.items()}


class CosineBaselines:
    """The baselines that rank by exact item cosine. Queries must come in time order."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._log = timeline, NumberedReads(timeline.reads)
        self._listed = timeline.is_listed(self._log.articles)
        self._all_history = WindowCosine(self._log, int(timeline.reads.at[-1]))
        self._windows = [WindowCosine(self._log, seconds) for seconds in WINDOWS]

    def lists(self, query: int) -> Lists:
        """Return each cosine baseline's list for the box under the read before a query."""
        timeline = self._timeline
        tick = last_tick(int(timeline.reads.at[query]))
        opened = timeline.reads.article[timeline.before(query)]
        read = timeline.has_read(query) | {int(opened[0])}
        scores = {("all-history cosine", ""): self._all_history.strength(opened, tick)}
        for window in self._windows:
            setting = describe_span(window.seconds)
            scores["windowed cosine", setting] = window.strength(opened[:1], tick)
        return {key: _best(self._log.articles, s * self._listed, read) for key, s in scores.items()}


def sequential_rules(timeline: Timeline, snapshot: Snapshot, current: int, read: set[int]) -> Lists:
    """Return what was most opened after the `current` article, at each half-life."""
    pairs = trends.stack(snapshot.covisitation, [current], snapshot.pool.at)
    moves = pairs.decayed_counts().T[NEXT] * timeline.is_listed(pairs.target)
    return {
        ("sequential rules", f"half-life {describe_span(seconds)}"): _best(
            pairs.target, counts, read
        )
        for seconds, counts in zip(trends.COVISITATION_HALF_LIVES[NEXT], moves, strict=True)
    }


def first_unread(articles: Ints, read: set[int]) -> list[int]:
    """Return the first PLACES of `articles` that are not in `read`."""
    return [each for each in articles[: PLACES + len(read)].tolist() if each not in read][:PLACES]


def describe_span(seconds: float) -> str:
    """Return a half-life or a window in minutes or hours."""
    return f"{seconds / 60:.0f} min" if seconds < HOUR else f"{seconds / HOUR:.0f} h"


def _best(articles: Ints, scores: Floats, read: set[int]) -> list[int]:
    return first_unread(articles[top(scores, PLACES + len(read))], read)

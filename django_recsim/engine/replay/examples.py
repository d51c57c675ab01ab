"""Replays a timeline once, to make the examples that the weights of boxes are fitted on."""

from collections.abc import Callable
from functools import partial

import numpy as np

from django_recsim.engine.arrays import Ints, Lookup
from django_recsim.engine.blend import clicks
from django_recsim.engine.blend.candidates import find_candidates
from django_recsim.engine.blend.features import compute_features
from django_recsim.engine.blend.learning import Collector, Examples
from django_recsim.engine.blend.targets import feature_names
from django_recsim.engine.blend.weights import Surface, Target
from django_recsim.engine.ranking import History
from django_recsim.engine.replay.half_life import HalfLifeTrial
from django_recsim.engine.replay.player import Player
from django_recsim.engine.replay.sampling import sample
from django_recsim.engine.replay.timeline import Timeline

# These limit a fit's time and memory on a site of any size.
MAX_NEXT_READS = 80_000
MAX_FIRST_READS = 16_000
MAX_CLICKS = 20_000
# Most boxes are shown to readers with no history, so this share of examples loses theirs.
WITHOUT_HISTORY = 0.15
# A reader who goes back to the front page has a box with no article in the middle of a visit. Of
# the examples for that surface, about this share are such reads.
WITHIN_VISIT = 0.15


class BoxExamples:
    """The examples for each target of a box, and a trial of half-lives on the same reads."""

    def __init__(self, timeline: Timeline, keep_alive: Callable[[], None]) -> None:
        self._timeline, self._player = timeline, Player(timeline)
        self._rng = np.random.default_rng(0)
        self._collectors: dict[Target, Collector] = {}
        self._steps: list[tuple[int, Callable[[], None]]] = []
        self.half_lives = HalfLifeTrial()

        next_reads, returning, strangers = timeline.queries
        first = self._sample(np.union1d(returning, strangers), MAX_FIRST_READS)
        within = self._sample(next_reads, int(WITHIN_VISIT * len(first)) + 1)
        self._plan_reads(Surface.ARTICLE, self._sample(next_reads, MAX_NEXT_READS))
        self._plan_reads(Surface.NO_ARTICLE, np.union1d(first, within))
        self._plan_clicks()
        for _at, step in sorted(self._steps, key=lambda step: step[0]):
            keep_alive()
            step()

    def pop(self, target: Target) -> Examples:
        """Return a target's examples in time order, and let go of them."""
        return self._collectors.pop(target).examples()

    def _sample(self, reads: Ints, limit: int) -> Ints:
        timeline = self._timeline
        return reads[sample(timeline.reads.at[reads], timeline.contributor[reads], limit)]

    def _plan_reads(self, surface: Surface, reads: Ints) -> None:
        target = Target(surface)
        self._collectors[target] = Collector(len(reads), len(feature_names(target)))
        for read, at in zip(reads.tolist(), self._timeline.reads.at[reads].tolist(), strict=True):
            self._steps.append((at, partial(self._add_read, target, read, at)))

    def _plan_clicks(self) -> None:
        """Plan an example for each box view whose click led to a finished read."""
        boxes, impressions = self._timeline.boxes, self._timeline.impressions
        finished = np.append(0, np.cumsum(impressions["finished"]))
        boxes = boxes[finished[boxes["stop"]] > finished[boxes["start"]]]
        has_page = impressions["page"][boxes["start"]] != 0
        for surface, wanted in {Surface.ARTICLE: has_page, Surface.NO_ARTICLE: ~has_page}.items():
            theirs, target = boxes[wanted], Target(surface, clicks=True)
            theirs = theirs[sample(theirs["at"], theirs["contributor"], MAX_CLICKS)]
            size = int((theirs["stop"] - theirs["start"]).max(initial=1))
            self._collectors[target] = Collector(len(theirs), len(feature_names(target)), size)
            self._steps += [(box["at"], partial(self._add_click, target, box)) for box in theirs]

    def _add_read(self, target: Target, read: int, at: int) -> None:
        """Add an example, if the article that was read is among the candidates."""
        timeline, article = self._timeline, int(self._timeline.reads.article[read])
        history = timeline.history_of_read(read, under_article=target.surface == Surface.ARTICLE)
        snapshot = self._player.snapshot(at, history)
        if target.surface == Surface.NO_ARTICLE:
            self.half_lives.add(snapshot, history, article)
        if self._rng.random() < WITHOUT_HISTORY:
            history = History(history.current)
        candidates = find_candidates(snapshot, history)
        for chosen in np.flatnonzero(candidates.articles == article).tolist():
            features = compute_features(candidates, history)
            self._collectors[target].add(features, np.log(candidates.score), chosen)

    def _add_click(self, target: Target, box: np.void) -> None:
        """Add an example of which of a box's entries was clicked and finished."""
        entries, history = self._timeline.entries(box), self._timeline.history_of_box(box)
        snapshot = self._player.snapshot(int(box["at"]), history)
        candidates = find_candidates(snapshot, history, entries["article"].tolist())
        if not candidates.lifts:
            return
        shown = Lookup(candidates.articles)(entries["article"])[0]
        read_scores, lifts = np.log(candidates.score[shown]), candidates.lifts.take(shown)
        features = compute_features(candidates, history)[shown]
        # What the slot adds to an entry's chance is no merit of the entry, so it is given.
        log_scores = clicks.default_scores(read_scores, lifts)
        log_scores += np.log(snapshot.feedback.attention(entries))
        finished = np.flatnonzero(entries["finished"])
        chosen = self._rng.choice(finished)
        kept = np.append(chosen, np.flatnonzero(entries["finished"] == 0))
        rows = clicks.compute_features(read_scores, lifts, features)
        self._collectors[target].add(rows[kept], log_scores[kept], 0)

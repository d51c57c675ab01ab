"""Plays a timeline forward, to show what the models knew at each moment."""

from django_recsim.engine import feedback, trends
from django_recsim.engine.arrays import locate
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.pool import CandidatePool
from django_recsim.engine.ranking import History, Snapshot
from django_recsim.engine.replay.timeline import Timeline

# A replay updates the models once in this many seconds.
TICK = 300
READS_PER_STEP = 100_000


def last_tick(at: int) -> int:
    """Return the time of the last update before a moment."""
    return at // TICK * TICK


class Player:
    """The models as a timeline updates them. It can only move forward."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._trends, self._feedback = trends.State(), feedback.NO_FEEDBACK
        self._reads_counted = self._impressions_counted = 0
        self._impression_times = timeline.impressions["at"].copy()
        self._move_to(0)

    def snapshot(self, at: int, history: History) -> Snapshot:
        """Return the models that a box with this history had `at` a time."""
        if last_tick(at) > self._pool.at:
            self._move_to(last_tick(at))
        timeline, pool = self._timeline, self._pool
        text = {each: self._text(each) for each in history.articles if each in timeline.text}
        scoped = pool.scoped_pool(timeline.scope(history))
        return Snapshot(pool, scoped, self._trends.covisitation, {}, text, feedback=self._feedback)

    def _move_to(self, tick: int) -> None:
        self._count_reads(tick)
        self._count_impressions(tick)
        self._known = self._timeline.known_from < tick
        popularity, listing = self._trends.popularity, self._timeline.listing
        self._pool = CandidatePool.from_listing(tick, popularity, listing, self._known)

    def _count_reads(self, tick: int) -> None:
        reads, counted = self._timeline.reads, self._reads_counted
        stop = int(reads.at.searchsorted(tick))
        # With no new reads there is still one step, which decays the counts.
        for start in range(counted, max(stop, counted + 1), READS_PER_STEP):
            end = min(stop, start + READS_PER_STEP)
            now = tick if end == stop else int(reads.at[end])
            earlier = self._timeline.pairable_before(start, end)
            self._trends = trends.update(self._trends, reads[start:end], now=now, earlier=earlier)
        self._reads_counted = stop

    def _count_impressions(self, tick: int) -> None:
        if stop := int(self._impression_times.searchsorted(tick)):
            new = self._timeline.impressions[self._impressions_counted : stop]
            self._feedback = feedback.update(self._feedback, new, tick)
        self._impressions_counted = stop

    def _text(self, article: int) -> Neighbours:
        """Return an article's text neighbours, without those that had yet to appear."""
        neighbours = self._timeline.text[article]
        positions, kept = locate(self._timeline.listing.articles, neighbours.articles)
        kept[kept] = self._known[positions[kept]]
        return Neighbours(neighbours.articles[kept], neighbours.scores[kept])

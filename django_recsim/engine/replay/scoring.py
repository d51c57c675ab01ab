"""Scores each surface and its baselines on the last quarter of a timeline's reads.

See docs/evaluation.md for the protocols.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from django_recsim.engine import strategies
from django_recsim.engine.arrays import EMPTY, Ints, ints, top
from django_recsim.engine.blend.ranker import rank_by_probability
from django_recsim.engine.blend.weights import NOTHING_LEARNED, Learned, Surface, Target
from django_recsim.engine.ranking import History, Snapshot
from django_recsim.engine.replay import baselines, mailings
from django_recsim.engine.replay.baselines import PLACES, POPULARITY, Lists, Method
from django_recsim.engine.replay.player import Player
from django_recsim.engine.replay.tables import (
    BLEND,
    FITTED_SHARE,
    NO_HISTORY,
    UNFITTED,
    Report,
    Table,
    at_best_settings,
)
from django_recsim.engine.replay.timeline import DAY, Timeline
from django_recsim.engine.replay.training import train

TRENDING = "trending"
# In the order of `ReadQueries`.
TITLES = (
    "Next read, under an article",
    "First read of a visit, with no article",
    "A stranger's first read, with no article",
)

#: Returns the blend's box of PLACES articles, without those that the reader has read.
type MakeBox = Callable[[Snapshot, History, set[int]], list[int]]


class Results(NamedTuple):
    """A replay's tables, and the blend's list for each of the next reads in `queries`."""

    tables: list[Table]
    queries: Ints
    lists: list[list[int]]


def best_unread(snapshot: Snapshot, history: History, read: set[int]) -> list[int]:
    """Return the best unread articles. With no text and none hidden, that is the whole box."""
    return baselines.first_unread(rank_by_probability(snapshot, history).articles, read)


def evaluate(timeline: Timeline, limit: int, make_box: MakeBox, report: Report) -> Results:
    """Fit on the earlier reads, and score every method on up to `limit` queries of a surface."""
    cut = int(FITTED_SHARE * len(timeline.reads))
    available = [each[each >= cut] for each in timeline.queries]
    sampled = [np.sort(np.random.default_rng(0).permutation(each)[:limit]) for each in available]
    next_reads, queries = sampled[0], np.sort(np.concatenate(sampled))
    if not (cut and len(queries)):
        raise ValueError("There is nothing to score: the last quarter has no read to predict.")
    # The exact cosines are a third of the work. scipy releases the GIL, so a thread saves that.
    executor = ThreadPoolExecutor(1)
    try:
        cosines = executor.map(baselines.CosineBaselines(timeline).lists, next_reads.tolist())
        report("Fitting on the first 75% of reads")
        boxes = int(np.count_nonzero(timeline.boxes["reads"] < cut))
        learned, summary = train(timeline.first(cut, boxes), NOTHING_LEARNED, lambda: None)
        report("\n".join(summary) or "There are too few reads to learn from")
        lister = _Lister(timeline, learned, make_box)
        by_query = {}
        for query, is_next in zip(queries.tolist(), np.isin(queries, next_reads), strict=True):
            by_query[query] = lister.lists(query, next(cosines) if is_next else None)
            if len(by_query) % 2_000 == 0:
                report(f"Scored {len(by_query):,} of {len(queries):,} queries")
    finally:
        executor.shutdown(cancel_futures=True)

    tables = [
        _table(title, timeline, scored, len(out_of), [by_query[each] for each in scored.tolist()])
        for title, scored, out_of in zip(TITLES, sampled, available, strict=True)
        if len(scored)
    ]
    tables += _newsletter_table(timeline, int(timeline.reads.at[cut]), learned)
    return Results(tables, next_reads, [by_query[each][BLEND, ""] for each in next_reads.tolist()])


class _Lister:
    """Makes every method's list for each query. Queries must come in time order."""

    def __init__(self, timeline: Timeline, learned: Learned, make_box: MakeBox) -> None:
        self._timeline, self._learned, self._make_box = timeline, learned, make_box
        self._player, self._popularity = Player(timeline), baselines.PopularityBaselines(timeline)

    def lists(self, query: int, cosines: Lists | None) -> Lists:
        """Return the lists before a read. Only a box under an article has `cosines`."""
        timeline, at = self._timeline, int(self._timeline.reads.at[query])
        history = timeline.history_of_read(query, under_article=cosines is not None)
        page = history.current
        read = timeline.has_read(query) | ({page} if page is not None else set())
        unfitted = self._player.snapshot(at, history)
        fitted = unfitted._replace(learned=self._learned)
        trending = strategies.trending(fitted, history).articles
        half_life = f"half-life {baselines.describe_span(self._learned.trending_half_life)}"
        lists = {
            (BLEND, ""): self._box(fitted, history, read),
            (NO_HISTORY, ""): self._box(fitted, History(page), read),
            (UNFITTED, ""): self._box(unfitted, history, read),
            (TRENDING, half_life): baselines.first_unread(trending, read),
            **(cosines or {}),
            **self._popularity.lists(at, read),
        }
        if page is not None:
            lists |= baselines.sequential_rules(timeline, unfitted, page, read)
        return lists

    def _box(self, snapshot: Snapshot, history: History, read: set[int]) -> list[int]:
        """Return the blend's box, with the latest articles in any slots that are left."""
        box = self._make_box(snapshot, history, read)
        if len(box) == PLACES:
            return box
        pool = snapshot.pool
        latest = pool.articles[snapshot.allowed(top(pool.published, len(pool.articles)))]
        return _filled(box, baselines.first_unread(latest, read | set(box)))


def _filled(box: list[int], others: list[int]) -> list[int]:
    return list(dict.fromkeys(box + others))[:PLACES]


def _table(title: str, timeline: Timeline, queries: Ints, out_of: int, lists: list[Lists]) -> Table:
    """Score each method at its best setting. Popularity fills a baseline's empty places."""
    reads = timeline.reads
    targets, days = reads.article[queries].tolist(), (reads.at[queries] // DAY).tolist()
    spans = {day: slice(*reads.at.searchsorted([day * DAY, (day + 1) * DAY])) for day in set(days)}
    read_on = {day: set(reads.article[span].tolist()) for day, span in spans.items()}

    def figures(method: Method, filler: Method) -> tuple[float, float, float]:
        boxes = [_filled(each[method], each[filler]) for each in lists]
        ranks = ints(box.index(t) + 1 for box, t in zip(boxes, targets, strict=True) if t in box)
        shown = defaultdict(set)
        for day, box in zip(days, boxes, strict=True):
            shown[day].update(box)
        covered = sum(len(shown[day] & articles) for day, articles in read_on.items())
        coverage = covered / sum(map(len, read_on.values()))
        return len(ranks) / len(boxes), (1 / ranks).sum() / len(boxes), coverage

    def quality(found: Sequence[float]) -> float:
        hit_rate, reciprocal_rank, _coverage = found
        return hit_rate + reciprocal_rank

    methods = list(lists[0])
    popular = [method for method in methods if method[0] == POPULARITY]
    filler = max(popular, key=lambda method: quality(figures(method, method)))
    ours = BLEND, NO_HISTORY, UNFITTED, TRENDING
    found = {each: figures(each, each if each[0] in ours else filler) for each in methods}
    scope = f"{len(queries):,} of {out_of:,} queries"
    return Table(title, scope, ["HR@10", "MRR@10", "Coverage"], at_best_settings(found, quality))


def _newsletter_table(timeline: Timeline, start: int, learned: Learned) -> list[Table]:
    """Return the table of the newsletters from `start` on, or none if there were no such."""
    popularity = baselines.PopularityBaselines(timeline)
    weights = {BLEND: learned.weights.get(Target(Surface.NEWSLETTER)), UNFITTED: None}
    hits, readers, count = Counter[Method](), 0, 0
    for now in mailings.moments(timeline, start).tolist():
        if not (mailing := mailings.mailing(timeline, now)):
            continue
        letter, articles, barred, will_read = mailing
        picks = {
            (n, ""): letter.pick(mailings.SLOTS, barred, w).article for n, w in weights.items()
        }
        positions = timeline.listing.articles.searchsorted(articles)
        for method, counts in popularity.counts(now).items():
            picks[method] = mailings.most_read(counts[positions], barred)
        for method, article in picks.items():
            is_hit = np.take_along_axis(will_read, article, axis=1) & (article != EMPTY)
            hits[method] += int(is_hit.any(axis=1).sum())
        readers, count = readers + len(will_read), count + 1
    if not readers:
        return []
    scores = at_best_settings({method: [each / readers] for method, each in hits.items()})
    scope = f"{readers:,} returning readers in {count:,} mailings"
    return [Table("Newsletter, read one of five within a day", scope, ["Share"], scores)]

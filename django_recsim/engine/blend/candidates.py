"""Finds a box's candidates, the evidence for each, and their default scores.

The default score estimates where a reader goes next. Each kind of evidence shares its weight among
articles as count / (total + smoothing), so evidence with little behind it says little.

An *anchor* is an article of the history: first the one on the page, then the earlier reads.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from django_recsim.engine import trends
from django_recsim.engine.arrays import (
    Flags,
    Floats,
    Ints,
    factorize,
    ints,
    locate,
    run_starts,
    top,
)
from django_recsim.engine.blend.clicks import READ_POWER
from django_recsim.engine.decay import backed_off_shares, halved
from django_recsim.engine.feedback import Lifts
from django_recsim.engine.neighbours import stack
from django_recsim.engine.pool import ArticleStats
from django_recsim.engine.ranking import History, Reason, Snapshot
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.text.relatedness import RELATED
from django_recsim.engine.trends import ALL, HOUR, READERS, VISIT

# The weights sum to 1. Half is for co-visitation, which is the most direct evidence, a quarter for
# the text, and a quarter for what is popular or new.
COVISITATION_WEIGHTS = np.array([each.weight for each in trends.COVISITATION_COLUMNS], np.float32)
POPULARITY_WEIGHTS = np.array([each.weight for each in trends.POPULARITY_COLUMNS], np.float32)
# With no article, popularity alone has up to this weight.
POPULARITY_WEIGHT_ALONE = 0.5
TEXT_WEIGHT, TEXT_SMOOTHING = 0.25, 0.05
READS_SMOOTHING = 20
# Being new is evidence as one read is, so a site's only new article does not lead every box.
NEWNESS_WEIGHT, NEWNESS_SMOOTHING = 0.07, READS_SMOOTHING
NEWNESS_HALF_LIFE = 24 * HOUR
# Beside the article on the page, all of the reader's earlier reads together weigh this much.
HISTORY_WEIGHT = 0.4
# With no article they stand in for it. But a new visit starts with what is in the news, so on a
# site with enough reads to tell what that is, they fade to this share once the visit is over.
PAST_VISIT_SHARE = 0.1
MIN_SCORE = 1e-6
# Only so many anchors bring their co-visitation, because those rows are long.
COVISITED_HISTORY = 20
MAX_CANDIDATES = 150
# The reasons for evidence from the article on the page, and from an earlier read.
_PAIR_REASONS = ints([Reason.READERS, Reason.READERS_OF_HISTORY])
_TEXT_REASONS = ints([Reason.TEXT, Reason.TEXT_OF_HISTORY])
# OTHER can't be shown as a reason, so it gives way to any reason with a quarter of its evidence.
_REASON_FACTORS = np.array([[0.25 if reason == Reason.OTHER else 1] for reason in Reason])


class Candidates(NamedTuple):
    """A box's candidates, roughly best first. Each array's last axis is the candidate."""

    at: int
    articles: Ints
    stats: ArticleStats
    anchors: ArticleStats
    covisitation: Floats  # By anchor, co-visitation column and candidate
    covisitation_totals: Floats  # By anchor and column, over all targets
    text: Floats  # Text similarity, by anchor and candidate
    score: Floats
    evidence: Floats  # The parts of `score`, with a row for each `Reason`
    lifts: Lifts | None  # None on a site that has no box views

    @property
    def reasons(self) -> Ints:
        """The reason that gave each candidate most of its score."""
        return np.asarray((self.evidence * _REASON_FACTORS).argmax(axis=0))


def find_candidates(snapshot: Snapshot, history: History, also: Sequence[int] = ()) -> Candidates:
    """Return the articles with the best default scores, among those allowed and not yet read.

    The articles in `also` are candidates whatever their scores.
    """
    pool, feedback, anchors = snapshot.pool, snapshot.feedback, history.articles

    # Give a number to every article that has any evidence.
    pairs = trends.stack(snapshot.covisitation, anchors[:COVISITED_HISTORY], pool.at)
    text_source, text_target, similarity = stack(snapshot.text, anchors)
    targets = np.concatenate([pairs.target, text_target])
    others = [ints([*anchors, *also]), snapshot.scoped_pool.top_articles, feedback.best_articles]
    articles, numbers = factorize(np.concatenate([targets, *others]))
    paired, similar = numbers[: len(pairs.target)], numbers[len(pairs.target) : len(targets)]
    positions = pool.positions(articles)
    stats = pool.stats.take(positions)

    # Add up each article's evidence by reason. What is too weak to cite goes to OTHER, or 0.
    is_earlier = ints([anchor != history.current for anchor in anchors])
    pair_reasons = _PAIR_REASONS[is_earlier][pairs.source]
    pair_reasons *= pairs.counts[:, READERS] >= MIN_READERS
    text_reasons = _TEXT_REASONS[is_earlier][text_source] * (similarity >= RELATED)
    reasons = np.concatenate([pair_reasons, text_reasons])
    totals, weights = _totals(pairs), _anchor_weights(history, _traffic(stats), pool.at)
    parts = [_pair_scores(pairs, totals, weights), _text_scores(text_source, similarity, weights)]
    evidence = _evidence_from_pool(stats, pool.is_popular[positions], history, pool.at)
    cells = reasons * len(articles) + numbers[: len(targets)]
    evidence += np.bincount(cells, np.concatenate(parts), evidence.size).reshape(evidence.shape)
    score = evidence.sum(axis=0) + MIN_SCORE

    # Keep the best, and of equal ones the newest.
    allowed = snapshot.scoped_pool.allowed
    usable = score > 0 if allowed is None else allowed[positions]
    anchor_numbers, also_numbers, _ = np.split(
        numbers[len(targets) :], [len(anchors), len(anchors) + len(also)]
    )
    if (only := snapshot.scoped_pool.only) is not None:
        usable &= locate(only, articles)[1]
    usable[anchor_numbers[history.was_read]] = False
    lifts = feedback.lifts(history.current, articles) if feedback else None
    merit = score * usable * (lifts.total ** (1 / READ_POWER) if lifts else 1)
    best = top(merit, MAX_CANDIDATES, -stats.published)
    if len(also):
        best = np.append(best, np.setdiff1d(also_numbers, best))
    rank = np.full(len(articles), -1)
    rank[best] = np.arange(len(best))
    counts = _to_table(pairs.counts, pairs.source, rank[paired], len(totals), len(best))
    counts *= pairs.remaining[..., None]
    return Candidates(
        pool.at,
        articles[best],
        stats.take(best),
        stats.take(anchor_numbers),
        counts,
        totals,
        _to_table(similarity, text_source, rank[similar], len(anchors), len(best)),
        score[best],
        evidence.take(best, axis=1),
        lifts and lifts.take(best),
    )


def _anchor_weights(history: History, traffic: float, now: int) -> Floats:
    """Return how much the evidence from each anchor counts."""
    if history.current is not None:
        return np.array([1, *(HISTORY_WEIGHT * history.weights).tolist()], np.float32)
    away = now - ints([read.at for read in history.earlier[:1]])
    share = np.maximum(halved(away / VISIT), 1 - (1 - PAST_VISIT_SHARE) * traffic)
    return np.asarray(history.weights * share, np.float32)


def _traffic(stats: ArticleStats) -> float:
    """Return how well the reads tell what is popular, from 0 for none to 1 for many."""
    reads = float(stats.popularity[ALL][-1].sum())
    return reads / (reads + READS_SMOOTHING)


def _to_table(values: Floats, anchor: Ints, rank: Ints, anchors: int, candidates: int) -> Floats:
    """Arrange `values` by anchor and candidate. A `rank` of -1 marks one that is no candidate."""
    table = np.zeros((anchors, *values.shape[1:], candidates), np.float32)
    kept = (rank >= 0).nonzero()[0]
    table[anchor[kept], ..., rank[kept]] = values.take(kept, axis=0)
    return table


def _totals(pairs: trends.Pairs) -> Floats:
    """Return the sum of each anchor's decayed counts."""
    starts = run_starts(pairs.source)
    totals = np.zeros(pairs.remaining.shape, np.float32)
    totals[pairs.source[starts]] = np.add.reduceat(pairs.counts, starts)
    return np.asarray(totals * pairs.remaining)


def _pair_scores(pairs: trends.Pairs, totals: Floats, weights: Floats) -> Floats:
    """Return what each co-visited pair adds to its target's score."""
    factors = COVISITATION_WEIGHTS * pairs.remaining * weights[: len(totals), None]
    factors /= totals + READS_SMOOTHING
    # One reader's path may be an accident, and is private. A pair counts from its second reader.
    trust = 1 - 1 / np.maximum(1, pairs.counts[:, READERS])
    sums: Floats = np.einsum("ij,ij->i", pairs.counts, factors.take(pairs.source, axis=0))
    return sums * trust


def _text_scores(anchor: Ints, similarity: Floats, weights: Floats) -> Floats:
    """Return what each text neighbour adds to its score."""
    # Cubed, so that the same story outweighs a long tail on the same topic.
    cubes = similarity * similarity * similarity
    totals = np.bincount(anchor, cubes, len(weights))
    return cubes * (TEXT_WEIGHT * weights / (totals + TEXT_SMOOTHING))[anchor]


def _evidence_from_pool(
    stats: ArticleStats, is_popular: Flags, history: History, now: int
) -> Floats:
    """Return the scores for popularity and newness, by reason and article."""
    if history.current is None:
        shares = backed_off_shares(stats.popularity[ALL], READS_SMOOTHING)
        popularity = POPULARITY_WEIGHT_ALONE * _traffic(stats) * shares
    else:
        factors = POPULARITY_WEIGHTS / (stats.popularity.sum(axis=1) + READS_SMOOTHING)
        popularity = factors @ stats.popularity
    citable = popularity * is_popular
    newness = halved((now - stats.published) / NEWNESS_HALF_LIFE)
    newness *= NEWNESS_WEIGHT / (newness.sum() + NEWNESS_SMOOTHING)
    evidence = np.zeros((len(Reason), len(newness)))
    evidence[Reason.POPULAR] = citable
    evidence[Reason.OTHER] = popularity - citable + newness
    return evidence

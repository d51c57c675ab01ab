"""Scores how well the blend orders what a box showed, by which entries were clicked."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from django_recsim.engine.arrays import Flags, Floats, Lookup, locate
from django_recsim.engine.blend.ranker import rank_by_probability
from django_recsim.engine.blend.weights import NOTHING_LEARNED, TARGETS, Learned, Surface
from django_recsim.engine.feedback import NO_FEEDBACK, Impressions
from django_recsim.engine.ranking import History, Snapshot
from django_recsim.engine.replay.baselines import Method, PopularityBaselines
from django_recsim.engine.replay.player import Player, last_tick
from django_recsim.engine.replay.tables import (
    BLEND,
    FITTED_SHARE,
    UNFITTED,
    Report,
    Table,
    at_best_settings,
)
from django_recsim.engine.replay.timeline import Timeline
from django_recsim.engine.replay.training import train

READS_ALONE = "blend, from reads alone"


class Results(NamedTuple):
    """The table, and the blend's order of the entries of each box that was scored, by position."""

    table: Table
    lists: dict[int, list[int]]


def evaluate(timeline: Timeline, limit: int | None, report: Report) -> Results:
    """Fit on the earlier of a timeline's boxes, and score up to `limit` of the last quarter."""
    boxes, cut = timeline.boxes, int(FITTED_SHARE * len(timeline.boxes))
    scored = np.sort(cut + np.random.default_rng(0).permutation(len(boxes) - cut)[:limit])
    if not any(_is_mixed(_fair_entries(timeline, box)) for box in boxes[scored]):
        raise ValueError(
            "There is nothing to score: no box in the last quarter was in a random order, with "
            "both an entry that was clicked and one that was not."
        )
    report("Fitting on the first 75% of boxes")
    earlier = timeline.first(int(boxes["reads"][cut]), cut)
    targets = [each for each in TARGETS if each.surface != Surface.NEWSLETTER]
    learned, summary = train(earlier, NOTHING_LEARNED, lambda: None, targets)
    report("\n".join(summary) or "There are too few clicks to learn from")
    for_reads = Learned({key: each for key, each in learned.weights.items() if not key.clicks})

    player, popularity = Player(timeline), PopularityBaselines(timeline)
    aucs: dict[Method, list[float]] = defaultdict(list)
    lists = {}
    for number, box in zip(scored.tolist(), boxes[scored], strict=True):
        entries, history = _fair_entries(timeline, box), timeline.history_of_box(box)
        if not len(entries):
            continue
        snapshot = player.snapshot(int(box["at"]), history)
        variants = {
            BLEND: snapshot._replace(learned=learned),
            READS_ALONE: snapshot._replace(learned=for_reads, feedback=NO_FEEDBACK),
            UNFITTED: snapshot,
        }
        scores = {(name, ""): _scores(each, history, entries) for name, each in variants.items()}
        positions, is_listed = locate(timeline.listing.articles, entries["article"])
        for method, counts in popularity.counts(last_tick(int(box["at"]))).items():
            scores[method] = counts.take(positions, mode="clip") * is_listed
        # Ids settle ties, so that the order in which the entries were given counts for nothing.
        order = np.lexsort((entries["article"], -scores[BLEND, ""]))
        lists[number] = entries["article"][order].tolist()
        scores[BLEND, ""] = -np.argsort(order).astype(float)
        if _is_mixed(entries):
            for method, each in scores.items():
                aucs[method].append(_auc(each, entries["clicks"] > 0))

    means = {method: [float(np.mean(each))] for method, each in aucs.items()}
    scope = f"{len(aucs[BLEND, '']):,} boxes with a click"
    return Results(
        Table("Clicks among what was shown", scope, ["AUC"], at_best_settings(means)), lists
    )


def _fair_entries(timeline: Timeline, box: np.void) -> Impressions:
    """Return the entries whose slots were random. Others were clicked partly for standing high."""
    entries = timeline.entries(box)
    return entries.compress(entries["has_random_slot"])


def _scores(snapshot: Snapshot, history: History, entries: Impressions) -> Floats:
    ranking = rank_by_probability(snapshot, history, entries["article"].tolist())
    return ranking.scores[Lookup(ranking.articles)(entries["article"])[0]]


def _is_mixed(entries: Impressions) -> bool:
    return 0 < int(entries["clicks"].sum()) < len(entries)


def _auc(scores: Floats, is_clicked: Flags) -> float:
    """Return the share of pairs in which the clicked entry has the higher score. A tie is half."""
    return float(np.sign(scores[is_clicked, None] - scores[~is_clicked]).mean() + 1) / 2

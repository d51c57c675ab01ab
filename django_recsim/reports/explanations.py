"""An article's box under each strategy, with what lies behind each entry."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.db.models import Model
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from django_recsim.engine import trends
from django_recsim.engine.arrays import ints
from django_recsim.engine.blend.candidates import find_candidates
from django_recsim.engine.feedback import LONG, PRIOR_CLICKS
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.ranking import History, Reason, Snapshot
from django_recsim.engine.reads import MIN_READERS
from django_recsim.extensions.recommending import strategy_label, strategy_paths
from django_recsim.models import ArtifactKind
from django_recsim.recommend import loading
from django_recsim.recommend.arguments import make_query
from django_recsim.recommend.pipeline import recommend_or_nothing
from django_recsim.recommend.results import Recommendation
from django_recsim.recommend.rules import RuleSet, names
from django_recsim.reports.left_out import LeftOut, left_out
from django_recsim.reports.panel import Placement
from django_recsim.reports.shared_terms import shared_terms
from django_recsim.sources import attributes, configured, hooks
from django_recsim.sources.refs import Ref

# A lower read rate would be shown as 0.0.
MIN_READ_RATE = 0.05


class Explanation(NamedTuple):
    """One entry of a box, with the evidence for it."""

    id: int
    title: str
    reason: str
    signals: list[str]
    #: The percentage of the blend's score that each kind of evidence gave.
    parts: list[tuple[str, int]]
    terms: list[str]


class ExplainedBox(NamedTuple):
    """One strategy's box, and the articles that rules keep out of it."""

    label: str
    entries: list[Explanation]
    left_out: list[LeftOut]


def boxes(article: Model, placement: Placement) -> list[ExplainedBox]:
    """Return each strategy's box, as a reader with no history gets it."""
    query = make_query(article, placement=placement.name, limit=placement.limit)
    # Every article has the same latest ones, which would say nothing about this one.
    shown = [name for name in strategy_paths() if name != "latest"]
    by_strategy = {name: recommend_or_nothing(replace(query, strategy=name)) for name in shown}

    article_id = Ref.from_article(article).id
    kinds = [ArtifactKind.COVISITATION, ArtifactKind.COSINE, ArtifactKind.TEXT]
    artifacts = loading.load_artifacts([article_id], kinds)
    snapshot = loading.make_snapshot(artifacts, query.scope)
    entry_ids = [Ref.from_article(e.article).id for box in by_strategy.values() for e in box]
    terms = shared_terms(article, entry_ids)
    blend_parts = _blend_parts(snapshot, article_id)

    def explain(strategy: str, entry: Recommendation) -> Explanation:
        id_ = Ref.from_article(entry.article).id
        if id_ in query.pins:  # No evidence put it there, so none is given.
            return Explanation(id_, entry.title, entry.reason, [_("Pinned by a rule")], [], [])
        signals = [*_signals(snapshot, article_id, id_), *_rules(query.rules, entry.article, id_)]
        parts = blend_parts.get(id_, []) if strategy == "blend" else []
        return Explanation(id_, entry.title, entry.reason, signals, parts, terms.get(id_, []))

    missing = left_out(query, by_strategy)
    return [
        ExplainedBox(strategy_label(name), [explain(name, entry) for entry in box], missing[name])
        for name, box in by_strategy.items()
    ]


def _signals(snapshot: Snapshot, article: int, entry: int) -> Iterator[str]:
    """Yield a line for each model that links the entry to the article."""
    if score := _score(snapshot.text.get(article), entry):
        yield _("Text similarity %s") % number_format(round(score, 2), 2)
    if score := _score(snapshot.cosine.get(article), entry):
        yield _("Reader similarity %s") % number_format(round(score, 2), 2)
    if pairs := snapshot.covisitation.get(article):
        readers = round(float(pairs.counts[pairs.articles == entry, trends.READERS].sum()))
        if readers >= MIN_READERS:
            count = number_format(readers, force_grouping=True)
            yield _("Readers who lately read both: %s") % count
    _order, rates = snapshot.pool.trending(snapshot.learned.trending_half_life)
    read_rate = float(rates[snapshot.pool.articles == entry].sum())
    if read_rate >= MIN_READ_RATE:
        yield _("Reads an hour: %s") % number_format(round(read_rate, 1), 1, force_grouping=True)
    lifts = snapshot.feedback.lifts(article, ints([entry]))
    if lifts.expected[LONG, 0] >= PRIOR_CLICKS:
        lift = number_format(round(float(lifts.total[0]), 1), 1)
        yield _("Finished reads from boxes: %s times the usual") % lift


def _rules(rule_set: RuleSet, article: Model, id_: int) -> Iterator[str]:
    source = configured.source_of(article)
    own = attributes.ids(attributes.of_article(source, article))
    if id_ in rule_set.boosted or own & rule_set.boosted_attributes:
        yield _("Boosted by a rule")
    if rule_set.buries(names(id_, hooks.metadata(source, article).section, own)):
        yield _("Buried by a rule")


def _score(near: Neighbours | None, other: int) -> float:
    return float(near.scores[near.articles == other].sum()) if near else 0


def _blend_parts(snapshot: Snapshot, article: int) -> dict[int, list[tuple[str, int]]]:
    """Return each candidate's percentages by kind of evidence, the largest first."""
    labels = {
        Reason.TEXT: _("text"),
        Reason.READERS: _("readers"),
        Reason.POPULAR: _("popularity"),
        Reason.OTHER: _("newness and the rest"),
    }
    candidates = find_candidates(snapshot, History(article))
    shares = np.rint(100 * candidates.evidence / candidates.score).T.astype(int).tolist()
    return {
        id_: sorted(
            ((label, row[reason]) for reason, label in labels.items() if row[reason]),
            key=lambda part: -part[1],
        )
        for id_, row in zip(candidates.articles.tolist(), shares, strict=True)
    }

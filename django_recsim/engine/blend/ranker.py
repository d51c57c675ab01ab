"""Scores a box's candidates: by default, then by the site's weights for reads and for clicks."""

from collections.abc import Sequence

import numpy as np

from django_recsim.engine.arrays import Floats
from django_recsim.engine.blend import clicks
from django_recsim.engine.blend.candidates import Candidates, find_candidates
from django_recsim.engine.blend.features import compute_features
from django_recsim.engine.blend.weights import Learned, Target
from django_recsim.engine.ranking import NO_RANKING, History, Ranking, Snapshot


def rank_by_probability(snapshot: Snapshot, history: History, also: Sequence[int] = ()) -> Ranking:
    """Rank the candidates, with those in `also`. A score is the probability of being chosen."""
    candidates = find_candidates(snapshot, history, also)
    if not len(candidates.articles):
        return NO_RANKING
    log_scores = _log_scores(candidates, history, snapshot.learned)
    scores = np.exp(log_scores - log_scores.max())
    ranking = Ranking(candidates.articles, scores / scores.sum(), candidates.reasons)
    return ranking.at((-scores).argsort(kind="stable"))


def _log_scores(candidates: Candidates, history: History, learned: Learned) -> Floats:
    """Return the logarithm of each candidate's score."""
    lifts = candidates.lifts
    for_reads = learned.weights.get(Target(history.surface))
    for_clicks = learned.weights.get(Target(history.surface, clicks=True))
    features = compute_features(candidates, history) if for_reads or for_clicks else np.empty(0)
    read_scores = np.log(candidates.score) + (for_reads.correction(features) if for_reads else 0)
    if not lifts:
        return read_scores
    scores = clicks.default_scores(read_scores, lifts)
    if for_clicks:
        scores += for_clicks.correction(clicks.compute_features(read_scores, lifts, features))
    return scores

"""Turns scores for being read into scores for being clicked in a box, and finished.

A site's weights for clicks correct the default. Their features are the score for being read, what
happened to the article in boxes, and then the box's usual features. The model over them is linear,
since it sees only what boxes have shown.
"""

import numpy as np

from django_recsim.engine.arrays import Floats
from django_recsim.engine.feedback import HALF_LIVES, Lifts

READ_SCORE = 0
FEATURE_NAMES = [
    "read_score",
    *(f"expected_clicks:{name}" for name in HALF_LIVES),
    *(f"click_lift:{name}" for name in HALF_LIVES),
    "finishing_lift",
    "route_lift",
]
# Across a site, the front page gives one article hundreds of times the reads of another. Side by
# side in a box they differ far less, so there a score for being read counts only to this power.
READ_POWER = 1 / 3
# Lifts lie near 1, so this brings their logarithms to about the size of the other features.
LIFT_SCALE = 3


def default_scores(read_scores: Floats, lifts: Lifts) -> Floats:
    """Return the logarithms of the default scores. `read_scores` are logarithms too."""
    return READ_POWER * read_scores + np.log(lifts.total)


def compute_features(read_scores: Floats, lifts: Lifts, features: Floats) -> Floats:
    """Return a row for each candidate. `read_scores` are logarithms."""
    logs = LIFT_SCALE * np.log(np.vstack([lifts.clicks, lifts.finishing, lifts.route]))
    columns = [read_scores, np.log1p(lifts.expected) / 2, logs, features.T]
    return np.vstack(columns, dtype=np.float32).T

"""Learns from a site's own past who stops reading, by logistic regression. No weight is shipped."""

import numpy as np

from django_recsim.engine.arrays import Flags, Floats

# The usual rule of thumb: each weight needs ten cases of the rarer outcome.
MIN_CASES_PER_FEATURE = 10
# It keeps the weights finite where a feature tells the outcomes apart perfectly.
L2_PENALTY = 1.0
NEWTON_STEPS = 12


def fit(features: Floats, has_stopped: Flags) -> Floats | None:
    """Return a weight for each column of `features`, or None if there are too few cases.

    The higher `features @ weights` is, the likelier a reader is to stop.
    """
    cases, width = features.shape
    stopped = int(np.count_nonzero(has_stopped))
    if min(stopped, cases - stopped) < MIN_CASES_PER_FEATURE * width:
        return None
    with_intercept = np.column_stack([features - features.mean(axis=0), np.ones(cases)])
    weights = np.zeros(width + 1)
    for _ in range(NEWTON_STEPS):
        probability = (1 + np.tanh(with_intercept @ weights / 2)) / 2  # It can't overflow.
        gradient = (probability - has_stopped) @ with_intercept + L2_PENALTY * weights
        hessian = (with_intercept.T * (probability * (1 - probability))) @ with_intercept
        weights -= np.linalg.solve(hessian + L2_PENALTY * np.eye(width + 1), gradient)
    return weights[:width]

"""Fits a site's weights, with a softmax over each query's candidates and an L2 penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Self

import numpy as np

from django_recsim.engine.arrays import Floats, Ints
from django_recsim.engine.blend.weights import Weights

# An example holds the article that was chosen, the negatives with the best default scores, and a
# sample of the other negatives.
HARD_NEGATIVES, SAMPLED_NEGATIVES = 14, 11
EXAMPLE_SIZE = 1 + HARD_NEGATIVES + SAMPLED_NEGATIVES
# The penalty does not grow with the number of examples, so few examples move the weights little.
L2_PENALTY = 30
# A fit sees each feature with a mean of 0 and about this standard deviation. The added amount keeps
# a feature that hardly varies from being magnified.
SPREAD, ADDED_DEVIATION = 0.5, 0.05
BATCH_SIZE, EPOCHS, MIN_STEPS = 128, 8, 500
# Adam's settings. The rate falls to 0 during a fit.
LEARNING_RATE, BETA_1, BETA_2 = 0.008, 0.9, 0.99
# A gain must be this many standard errors to be believed: 95% confidence, one-sided.
MIN_Z_SCORE = 1.645


@dataclass(frozen=True)
class Examples:
    """Training data by query and then candidate. The first candidate is the one that was chosen."""

    features: Floats
    log_scores: Floats  # What the weights' correction is added to

    def __len__(self) -> int:
        return len(self.log_scores)

    def __getitem__(self, which: slice | Ints) -> Self:
        return type(self)(self.features[which], self.log_scores[which])


class Collector:
    """Gathers up to `limit` examples, each with `width` features for up to `size` candidates."""

    def __init__(self, limit: int, width: int, size: int = EXAMPLE_SIZE) -> None:
        shape = limit, min(size, EXAMPLE_SIZE)
        self._features = np.zeros((*shape, width), np.float16)  # This halves the memory.
        self._log_scores = np.full(shape, -np.inf, np.float32)
        self._count = 0
        self._rng = np.random.default_rng(0)

    def add(self, features: Floats, log_scores: Floats, chosen: int) -> None:
        """Add one query's candidates. `features` may lack the last columns, which count as 0."""
        others = np.argsort(-log_scores, kind="stable")
        others = others[others != chosen]
        hard, rest = others[:HARD_NEGATIVES], others[HARD_NEGATIVES:]
        kept = np.concatenate([[chosen], hard, self._rng.permutation(rest)[:SAMPLED_NEGATIVES]])
        self._features[self._count, : len(kept), : features.shape[1]] = features[kept]
        row = self._log_scores[self._count]
        row[: len(kept)] = log_scores[kept]
        # Each sampled negative stands for several.
        row[1 + HARD_NEGATIVES :] += log(max(1, len(rest) / SAMPLED_NEGATIVES))
        self._count += 1

    def examples(self) -> Examples:
        return Examples(self._features, self._log_scores)[: self._count]


def fit(examples: Examples, hidden_units: int, keep_alive: Callable[[], None]) -> Weights:
    """Fit weights with Adam, starting from weights that change no score."""
    rng, width = np.random.default_rng(0), examples.features.shape[2]
    sample = examples[rng.integers(len(examples), size=8 * BATCH_SIZE)]
    rows = sample.features[np.isfinite(sample.log_scores)].astype(np.float32)
    centre, scale = rows.mean(axis=0), SPREAD / (rows.std(axis=0) + ADDED_DEVIATION)

    hidden = rng.normal(0, width**-0.5, (width, hidden_units))
    parts = (np.zeros(width), hidden, np.zeros(hidden_units), np.zeros(hidden_units))
    weights = Weights(*(part.astype(np.float32) for part in parts))
    means, squares = [0 * part for part in weights], [0 * part for part in weights]
    steps = max(MIN_STEPS, EPOCHS * len(examples) // BATCH_SIZE)
    for step in range(1, steps + 1):
        batch = examples[rng.integers(len(examples), size=BATCH_SIZE)]
        slopes = gradient(weights, Examples((batch.features - centre) * scale, batch.log_scores))
        rate = LEARNING_RATE * (1 - step / steps) / (1 - BETA_1**step)
        for part, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            slope += L2_PENALTY / len(examples) * part
            mean += (1 - BETA_1) * (slope - mean)
            square += (1 - BETA_2) * (slope**2 - square)
            part -= rate * mean / (np.sqrt(square / (1 - BETA_2**step)) + 1e-8)
            # Unused weights would shrink to subnormal numbers, which slow the fit and every box.
            for each in (part, mean, square):
                each *= abs(each) > 1e-15
        keep_alive()
    # Return weights for the features as they are. A shift of all scores changes no probability.
    scaled = weights.hidden * scale[:, None]
    return Weights(weights.linear * scale, scaled, weights.bias - centre @ scaled, weights.output)


def gradient(weights: Weights, batch: Examples) -> Weights:
    """Return the gradient of the batch's mean loss."""
    rows = batch.features.reshape(-1, len(weights.linear))
    correction, hidden = weights.forward(rows, rows @ weights.hidden)
    errors = np.exp(_log_softmax(batch.log_scores + correction.reshape(len(batch), -1)))
    errors[:, 0] -= 1
    errors = errors.ravel() / len(batch)
    active = (hidden > 0) * errors[:, None]
    return Weights(
        errors @ rows,
        rows.T @ active * weights.output,
        active.sum(axis=0) * weights.output,
        errors @ hidden,
    )


def corrections(weights: Weights | None, features: Floats) -> Floats:
    """Return the weights' correction for features by query and candidate, or 0 with no weights."""
    if not weights:
        return np.zeros(features.shape[:2], np.float32)
    rows = features.reshape(-1, features.shape[2]).astype(np.float32, copy=False)
    return weights.forward(rows, rows @ weights.hidden)[0].reshape(features.shape[:2])


def losses(weights: Weights | None, examples: Examples) -> Floats:
    """Return each example's negative log probability of the article that was chosen."""
    return -_log_softmax(examples.log_scores + corrections(weights, examples.features))[:, 0]


def beats(new: Weights, current: Weights | None, examples: Examples) -> bool:
    """Return whether the `new` weights do significantly better on `examples`."""
    gains = losses(current, examples) - losses(new, examples)
    return bool(gains.mean() > MIN_Z_SCORE * gains.std(ddof=1) / np.sqrt(len(gains)))


def _log_softmax(scores: Floats) -> Floats:
    scores = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))

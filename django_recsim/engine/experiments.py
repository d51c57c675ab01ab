"""Splits readers between two arms, and compares the arms however often anyone looks.

Readers are hashed into buckets, and variance is taken between buckets. So one reader's many boxes
don't pass for many readers, and no reader need be stored. The intervals are confidence sequences
from a normal mixture (Robbins, 1970), which hold at all times together.
"""

import math
from typing import NamedTuple

import numpy as np

from django_recsim.engine.arrays import Flags, Ints
from django_recsim.engine.ids import digest
from django_recsim.engine.intervals import RISK, Interval

BUCKETS = 200
# Every experiment measures clicks and finished reads. One with a goal also measures conversions.
USUAL_MEASURES = 2
# The intervals are at their tightest for differences of about this share of the rate.
EXPECTED_EFFECT = 0.2
# With fewer, the estimates are too far from normal for any interval.
MIN_HITS, MIN_BUCKETS = 30, 15


class Counts(NamedTuple):
    """An arm's hits and boxes seen, for each of its buckets that has seen any.

    For conversions, `seen` holds the readers who entered.
    """

    hits: Ints
    seen: Ints

    @property
    def rate(self) -> float:
        return int(self.hits.sum()) / max(1, int(self.seen.sum()))

    def variance(self, pooled_rate: float) -> float:
        """Return the rate's variance, which is never less than if each box had its own reader."""
        buckets, seen = len(self.seen), float(self.seen.sum())
        between = np.square(self.hits - self.rate * self.seen).sum() * buckets / (buckets - 1)
        # The margin allows for a variance that is itself estimated from few buckets.
        margin = 1 + 4 / buckets
        return max(float(between) * margin / seen**2, pooled_rate * (1 - pooled_rate) / seen)


class Comparison(NamedTuple):
    """Each arm's rate, and the `gap`: the second arm's rate less the first's."""

    first: Interval
    second: Interval
    gap: Interval

    @property
    def is_decided(self) -> bool:
        return self.gap.low > 0 or self.gap.high < 0


def bucket(experiment: int, reader: int) -> int:
    """Return a reader's bucket, which decides their arm."""
    return digest("experiment", str(experiment), str(reader)) % BUCKETS


def bucket_in_arm(experiment: int, contributor: str, in_second: bool, percentage: int) -> int:
    """Return the one bucket that an account or network has in an arm."""
    boundary = percentage * BUCKETS // 100
    buckets = range(boundary) if in_second else range(boundary, BUCKETS)
    return buckets[digest("experiment", str(experiment), contributor) % len(buckets)]


def is_second(bucket_number: int | Ints, percentage: int) -> bool | Flags:
    """Return whether a bucket is in the second arm, which has this `percentage` of them."""
    return bucket_number * 100 < percentage * BUCKETS


def compare(first: Counts, second: Counts, measures: int = USUAL_MEASURES) -> Comparison | None:
    """Compare two arms, or return None while there is too little data.

    The experiment's `measures` share the risk of a false result.
    """
    hits, seen = (int(one.sum() + other.sum()) for one, other in zip(first, second, strict=True))
    if min(hits, seen - hits) < MIN_HITS or min(len(first.seen), len(second.seen)) < MIN_BUCKETS:
        return None
    alpha = RISK / measures
    pooled = hits / seen
    one, other = first.variance(pooled), second.variance(pooled)

    def around(value: float, variance: float, lowest: float) -> Interval:
        weight = (EXPECTED_EFFECT * pooled) ** 2 / variance
        radius = math.sqrt(variance * (1 + 1 / weight) * math.log((1 + weight) / alpha**2))
        return Interval(value, max(lowest, value - radius), min(1, value + radius))

    gap = around(second.rate - first.rate, one + other, -1)
    return Comparison(around(first.rate, one, 0), around(second.rate, other, 0), gap)

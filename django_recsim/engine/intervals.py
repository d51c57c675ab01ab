"""95% confidence intervals for a proportion, and for the difference between two."""

import math
from statistics import NormalDist
from typing import NamedTuple

#: The chance that an interval misses.
RISK = 0.05
#: The normal quantile for a two-sided 95% interval.
Z = 1.959964


class Interval(NamedTuple):
    """An estimate with its lower and upper bound."""

    value: float
    low: float
    high: float

    def in_percent(self) -> Interval:
        return Interval(*(100 * each for each in self))


def wilson(hits: float, total: int, z: float = Z) -> Interval:
    """Return `hits / total` with Wilson's score interval, which also holds for few hits."""
    value = hits / total
    spread = z**2 / total
    middle = value + spread / 2
    margin = math.sqrt(spread * (value * (1 - value) + spread / 4))
    low = (middle - margin) / (1 + spread)
    high = (middle + margin) / (1 + spread)
    return Interval(value, max(0, low), min(1, high))


def wilson_corrected(hits: int, total: int, comparisons: int = 1) -> Interval:
    """Return `hits / total` with Wilson's interval and a continuity correction, for rare events.

    Without the correction, one hit in a small group too often passes for a difference. The interval
    is widened so that this many `comparisons` share the 5% risk (Bonferroni).
    """
    z = NormalDist().inv_cdf(1 - RISK / 2 / comparisons)
    low = wilson(max(0, hits - 0.5), total, z).low
    high = wilson(min(total, hits + 0.5), total, z).high
    return Interval(hits / total, low, high)


def difference(one: Interval, other: Interval) -> Interval:
    """Return `one` minus `other`, with their intervals combined by Newcombe's method."""
    value = one.value - other.value
    return Interval(
        value,
        value - math.hypot(one.value - one.low, other.high - other.value),
        value + math.hypot(one.high - one.value, other.value - other.low),
    )

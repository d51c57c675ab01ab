"""What a site has learned: corrections to the default scores, as plain numbers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from math import gcd
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from django_recsim.engine import packing
from django_recsim.engine.arrays import Floats
from django_recsim.engine.trends import HOUR

# Release 0.1.0 stored no names with its weights. This file lists its features, and never changes.
UNNAMED_FEATURES = Path(__file__).with_name("unnamed_features.txt")
DEFAULT_TRENDING_HALF_LIFE = 3 * HOUR


class Surface(StrEnum):
    """Where a list is shown. Readers choose differently on each, so each has its own weights."""

    ARTICLE = "article"
    NO_ARTICLE = "no_article"
    NEWSLETTER = "newsletter"


class Target(NamedTuple):
    """What one set of weights predicts: a surface's reads, or its finished clicks in a box."""

    surface: Surface
    clicks: bool = False

    @property
    def prefix(self) -> str:
        """The start of its stored arrays' names. The only weights of release 0.1.0 had none."""
        if self == Target(Surface.ARTICLE):
            return ""
        return f"{self.surface}.clicks." if self.clicks else f"{self.surface}."


TARGETS = [
    Target(Surface.ARTICLE),
    Target(Surface.NO_ARTICLE),
    Target(Surface.NEWSLETTER),
    Target(Surface.ARTICLE, clicks=True),
    Target(Surface.NO_ARTICLE, clicks=True),
]


class Weights(NamedTuple):
    """A linear model plus a small hidden layer, if any. With all zeros it changes nothing."""

    linear: Floats  # By feature
    hidden: Floats  # By feature and hidden unit
    bias: Floats  # By hidden unit
    output: Floats  # By hidden unit

    def correction(self, features: Floats) -> Floats:
        """Return what to add to the logarithm of each candidate's default score.

        `features` is one box's. It may lack the last columns, which then count as 0.
        """
        # For more than eight units at a time, BLAS wakes a thread on each core, and those then spin
        # between requests. That costs 8 ms of processor time a box, where this takes 0.1 ms.
        (candidates, width), units = features.shape, len(self.bias)
        groups = self.hidden[:width].T.reshape(-1, gcd(8, units), width)
        return self.forward(features, (groups @ features.T).reshape(units, candidates).T)[0]

    def forward(self, features: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """Return the correction and the hidden layer's values. `sums` is `features @ hidden`."""
        hidden = np.maximum(sums + self.bias, 0)
        return features @ self.linear[: features.shape[-1]] + hidden @ self.output, hidden

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], names: list[str]) -> Self:
        """Return stored weights, arranged for the features that `names` lists.

        A feature that they were not fitted on gets no weight. If they were fitted on a feature that
        is not listed, raise ValueError.
        """
        fitted_on = arrays.get("features", UNNAMED_FEATURES.read_text().split())
        if unknown := sorted(set(fitted_on) - set(names)):
            raise ValueError(f"The weights need features that are gone: {', '.join(unknown)}.")
        linear = np.zeros(len(names), np.float32)
        hidden = np.zeros((len(names), len(arrays["bias"])), np.float32)
        rows = [names.index(name) for name in fitted_on]
        linear[rows], hidden[rows] = arrays["linear"], arrays["hidden"]
        return cls(linear, hidden, arrays["bias"], arrays["output"].reshape(arrays["bias"].shape))


@dataclass(frozen=True)
class Learned:
    """All that the daily fit has adopted. A target that has no weights keeps the defaults."""

    weights: Mapping[Target, Weights] = field(default_factory=dict)
    trending_half_life: float = DEFAULT_TRENDING_HALF_LIFE

    def pack(self, names: Callable[[Target], list[str]]) -> bytes:
        """Return it as stored, with the `names` of the features that each target was fitted on."""
        arrays = {
            target.prefix + part: array
            for target, weights in self.weights.items()
            for part, array in {"features": names(target), **weights._asdict()}.items()
        }
        return packing.pack(trending_half_life=self.trending_half_life, **arrays)

    @classmethod
    def unpack(cls, data: bytes, names: Callable[[Target], list[str]]) -> Self:
        """Return what was stored, arranged for the features that `names` lists now."""
        stored, weights = packing.unpack(data), {}
        for target in TARGETS:
            parts = [
                each for each in ("features", *Weights._fields) if target.prefix + each in stored
            ]
            if arrays := {part: stored[target.prefix + part] for part in parts}:
                weights[target] = Weights.from_arrays(arrays, names(target))
        if not weights:  # Then the row must have the half-life, or it is none of ours.
            return cls(weights, float(stored["trending_half_life"]))
        return cls(weights, float(stored.get("trending_half_life", DEFAULT_TRENDING_HALF_LIFE)))


NOTHING_LEARNED = Learned()

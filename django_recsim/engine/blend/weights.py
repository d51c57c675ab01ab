"""What a site has learned: a correction to the default blend, as plain numbers."""

from math import gcd
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine import packing
from django_recsim.engine.arrays import Floats


class Weights(NamedTuple):
    """A linear model plus one small hidden layer. With all zeros it changes nothing."""

    linear: Floats
    hidden: Floats
    bias: Floats
    output: Floats

    def correction(self, features: Floats) -> Floats:
        """What to add to the logarithm of each candidate's default score."""
        # Eight units at a time, or BLAS would wake a thread on each of a web server's cores.
        units = self.hidden.T.reshape(-1, gcd(8, len(self.bias)), len(self.linear))
        sums = units @ features.mT[..., None, :, :]
        return self.forward(features, sums.reshape(*features.shape[:-2], len(self.bias), -1).mT)[0]

    def forward(self, features: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """The correction and the hidden layer's values, given `features @ hidden`."""
        hidden = np.maximum(sums + self.bias, 0)
        return features @ self.linear + hidden @ self.output, hidden

    def pack(self) -> bytes:
        return packing.pack(**self._asdict())

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls(**packing.unpack(data))

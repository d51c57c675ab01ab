"""Puts each score on the side of `RELATED` where the evidence says that it belongs."""

from functools import cached_property
from typing import override

import numpy as np

from django_recsim.engine.arrays import Floats, Ints
from django_recsim.engine.text.relatedness import RELATED, RELATED_EMBEDDINGS, RELATED_KEY_TERMS
from django_recsim.engine.text.space import Space

# Scores that are moved keep their order, within this distance of the cut.
BAND = 0.02
# This keeps rounding from taking a score or a cosine across its cut.
MARGIN = 1e-5


class EvidenceSpace(Space):
    """A space in which a score is `RELATED` or more exactly if the pair is on one story."""

    @override
    def _adjust(self, scores: Floats, cosines: Floats | None, rows: Ints, others: Ints) -> Floats:
        if scores.ndim == 1:
            overlap = self._key_terms.pair_cosines(rows, others)
        else:
            overlap = self._key_terms.cosines(rows.ravel(), others)
        related = overlap >= RELATED_KEY_TERMS
        if self._embedded is not None and cosines is not None:
            close = cosines >= self._min_cosines[rows]
            related |= close & self._embedded.comparable(rows, others)
        in_band = BAND * scores.clip(0, 1)
        raised = np.maximum(scores[related], in_band[related] + (RELATED + MARGIN))
        adjusted: Floats = np.minimum(scores, in_band + (RELATED - BAND - MARGIN))
        adjusted[related] = raised
        return adjusted

    @cached_property
    def _min_cosines(self) -> Floats:
        """Return, for each article, the cosine of embeddings from which a pair is related."""
        typical = self._embedded.typical_cosines() if self._embedded else np.zeros(len(self))
        return np.asarray(typical + RELATED_EMBEDDINGS * (1 - typical) - MARGIN)

"""Finds near-copies, such as one wire story under two headlines, by MinHash of word pairs."""

import math
from array import array

import numpy as np

from django_recsim.engine.arrays import ints
from django_recsim.engine.ids import combine, digest
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.words import Document, Lexicon

HASHES = 64
# Separate reports of one event share well under a third of their word pairs.
COPY_SHARE = 0.6
# A few words say too little to call two texts the same.
MIN_PAIRS = 20

_SHARED = math.ceil(COPY_SHARE * HASHES)
_MULTIPLIERS = ints(digest("minhash", str(n)) | 1 for n in range(HASHES))[:, None]


class Sketcher:
    """Turns a document into its MinHash sketch, which is empty if the text is too short."""

    def __init__(self) -> None:
        self._lexicon = Lexicon("", TextOptions(stem=False, stop_words=False))

    def __call__(self, document: Document) -> bytes:
        words = np.concatenate([ints(), *(self._lexicon.terms(text) for text, _ in document.parts)])
        pairs = np.unique(combine(words[:-1], words[1:]))
        if len(pairs) < MIN_PAIRS:
            return b""
        return bytes(((_MULTIPLIERS * pairs).min(axis=1) >> 24).astype("<u2").tobytes())


def are_copies(sketch: int, other: int) -> bool:
    """Return whether two sketches, each read as one integer, have enough hashes in common."""
    differences = array("H", (sketch ^ other).to_bytes(2 * HASHES))
    return bool(sketch and other) and differences.count(0) >= _SHARED

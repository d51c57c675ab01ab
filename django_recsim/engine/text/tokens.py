"""An article's terms in the order of its text, from which its repeated passages are found."""

from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Floats, Ints, ints

# A packed text begins with the sizes of its five arrays, and its two flags.
_HEADER_LENGTH = 7


class Tokens(NamedTuple):
    """Holds the terms of all of a document's parts, with the places where parts and lines end."""

    terms: Ints
    part_ends: Ints
    part_weights: Floats
    line_ends: Ints
    #: The terms of very short words, in a language that has no list of stop words.
    short_terms: Ints
    #: Whether most terms are pairs of characters, from a script without spaces.
    is_unspaced: bool
    #: Whether the words of grammar are among the terms, for want of a list of them.
    has_stop_words: bool
    language: str

    @property
    def terms_per_word(self) -> int:
        """Return about how many terms a word gives. An unspaced word has some two characters."""
        return 2 if self.is_unspaced else 1

    def pack(self) -> bytes:
        weights = self.part_weights.astype("<f8").view("<i8")
        arrays = [self.terms, self.part_ends, weights, self.line_ends, self.short_terms]
        header = ints([*map(len, arrays), self.is_unspaced, self.has_stop_words])
        numbers = np.concatenate([header, *arrays])
        return numbers.astype("<i8").tobytes() + self.language.encode()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        *sizes, is_unspaced, has_stop_words = np.frombuffer(data, "<i8", _HEADER_LENGTH).tolist()
        arrays, offset = [], 8 * _HEADER_LENGTH
        for size in sizes:
            arrays.append(np.frombuffer(data, "<i8", size, offset))
            offset += 8 * size
        terms, part_ends, weights, line_ends, short_terms = arrays
        rest = (
            line_ends,
            short_terms,
            bool(is_unspaced),
            bool(has_stop_words),
            data[offset:].decode(),
        )
        return cls(terms, part_ends, weights.view("<f8"), *rest)

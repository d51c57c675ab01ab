"""The text that a site repeats whatever the subject, and how it is taken out of an article."""

import html
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np
import regex

from django_recsim.engine.arrays import Flags, Ints, ints, locate
from django_recsim.engine.text.shingles import Margins, Shingles, runs_of, shingle_length
from django_recsim.engine.text.tokens import Tokens
from django_recsim.engine.text.words import Document, TermCounter, plain_text, prepared_texts

# A row of this many ids fits in one MariaDB packet.
IDS_PER_ROW = 250_000
# A word with the space after it. In a script without spaces, it is a clause.
_PIECE = regex.compile(
    r"(?:[^\s\u3001\u3002\uff01\uff0c\uff1f]|(?<=\d)\uff0c(?=\d))+.?\s*|.", regex.DOTALL
)


@dataclass(frozen=True)
class Boilerplate:
    """Holds the sorted ids of the shingles that are boilerplate, and of the terms beside them."""

    ids: Ints = field(default_factory=ints)

    def pack(self) -> Iterator[bytes]:
        for start in range(0, len(self.ids), IDS_PER_ROW):
            yield self.ids[start : start + IDS_PER_ROW].astype("<i8").tobytes()

    @classmethod
    def unpack(cls, rows: Iterable[bytes]) -> Self:
        return cls(np.frombuffer(b"".join(rows), "<i8"))

    def passages(self, tokens: Tokens) -> Flags:
        """Return whether each term of a text is in one of the shingles."""
        if not len(self.ids):
            return np.zeros(len(tokens.terms), np.bool_)
        shingles = Shingles.from_tokens(tokens)
        return shingles.cover(locate(self.ids, shingles.ids)[1], len(tokens.terms))

    def find(self, tokens: Tokens) -> Flags:
        """Return whether each term of a text is boilerplate."""
        found = self.passages(tokens)
        if not found.any():
            return found
        margins = Margins.from_tokens(tokens, found)
        found[margins.positions[locate(self.ids, margins.ids)[1]]] = True
        # A few terms in the midst of boilerplate are the name that was filled in.
        for start, end in runs_of(~found):
            is_inside = start > 0 and end < len(found)
            if is_inside and end - start <= shingle_length(tokens) // 2:
                found[start:end] = not np.isin(tokens.part_ends, range(start, end + 1)).any()
        return found


def without(document: Document, is_boilerplate: Flags, counter: TermCounter) -> Document:
    """Return the document without its speakers' labels, and without the terms that are flagged."""
    lexicon, parts, position = counter.lexicon(document), [], 0
    flagged = np.concatenate([[0], is_boilerplate.cumsum()])  # Before each position
    for text, (original, weight) in zip(prepared_texts(document), document.parts, strict=True):
        pieces = _PIECE.findall(text)
        sizes = lexicon.sizes(pieces)
        ends = position + sizes.cumsum()
        position += int(sizes.sum())
        # A piece goes if most of its terms do. A stop word goes with the word before it, if any.
        is_cut = (2 * (flagged[ends] - flagged[ends - sizes]) > sizes)[sizes > 0]
        is_kept = ~is_cut[((sizes > 0).cumsum() - 1).clip(0)] if len(is_cut) else sizes == 0
        own = "".join(compress(pieces, is_kept.tolist()))
        # An untouched part stays as it is, so that its stored embedding is found again.
        is_same = "".join(own.split()) == "".join(plain_text(original).split())
        parts.append((original if is_same else html.escape(own, quote=False), weight))
    return Document(parts, document.language)

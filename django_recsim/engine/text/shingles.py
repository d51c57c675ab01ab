"""Cuts a text into shingles: the short runs of terms by which a repeated passage is recognised."""

from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine.arrays import Flags, Ints, ints
from django_recsim.engine.ids import combine
from django_recsim.engine.text.tokens import Tokens

# Two writers seldom choose the same six terms in a row, and a sentence seldom has fewer.
LENGTH = 6
# In a part with fewer terms than this, such as a headline or a tag, a short line is the content.
MIN_BODY_LENGTH = 20


def shingle_length(tokens: Tokens) -> int:
    return LENGTH * tokens.terms_per_word


class Shingles(NamedTuple):
    """Holds the id of each shingle of a text, and the positions of the terms that it spans."""

    ids: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def from_tokens(cls, tokens: Tokens) -> Self:
        """Return every run of terms within a part, and each line of the body that is too short.

        Such lines are datelines, credits and labels.
        """
        length = shingle_length(tokens)
        # runs[n] has an id for the n + 1 terms from each position.
        runs = [tokens.terms]
        for extra in range(1, length):
            runs.append(combine(runs[-1][:-1], tokens.terms[extra:]))
        part_sizes = tokens.part_ends - np.concatenate([[0], tokens.part_ends[:-1]])
        room = tokens.part_ends.repeat(part_sizes) - np.arange(len(tokens.terms))
        starts = (room >= length).nonzero()[0]

        lines, start = [], 0
        for end in tokens.line_ends.tolist():
            if 0 < end - start < length:
                part = tokens.part_ends.searchsorted(end)
                if part_sizes[part] >= MIN_BODY_LENGTH:
                    lines.append((runs[end - start - 1][start], start, end))
            start = end
        columns = runs[-1][starts], starts, starts + length
        if not lines:
            return cls(*columns)
        return cls(*np.concatenate([columns, np.transpose(lines)], axis=1))

    def cover(self, chosen: Flags, size: int) -> Flags:
        """Return whether each of the text's `size` terms is in one of the `chosen` shingles."""
        opened = np.bincount(self.starts[chosen], minlength=size + 1)
        closed = np.bincount(self.ends[chosen], minlength=size + 1)
        return (opened - closed).cumsum()[:size] > 0


class Margins(NamedTuple):
    """Holds the terms just before and after passages, each with an id that names its passage.

    A name that changes from one copy of a note to the next cuts off the words beyond it, and those
    may be too few for a shingle. They are recognised by standing near the rest of the note.
    """

    ids: Ints
    positions: Ints
    #: For each term, an id for the end of the passage that it is near.
    edges: Ints

    @classmethod
    def from_tokens(cls, tokens: Tokens, covered: Flags) -> Self:
        reach, terms = 2 * shingle_length(tokens), tokens.terms
        positions: list[int] = []
        edges: list[int] = []
        for start, end in runs_of(covered):
            if end - start < shingle_length(tokens):
                continue
            part_start, part_end = part_around(tokens, start)[0], part_around(tokens, end - 1)[1]
            before = range(max(part_start, start - reach), start)
            after = range(end, min(part_end, end + reach))
            positions += [*before, *after]
            first, last = combine(terms[[start, end - 2]], terms[[start + 1, end - 1]]).tolist()
            edges += [first] * len(before) + [last] * len(after)
        return cls(combine(ints(edges), terms[positions]), ints(positions), ints(edges))


def runs_of(flags: Flags) -> list[tuple[int, int]]:
    """Return the start and the end of each run of true values."""
    padded = np.concatenate([[False], flags, [False]])
    changes = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def part_around(tokens: Tokens, position: int) -> tuple[int, int]:
    """Return the start and the end of the part that a term is in."""
    part = tokens.part_ends.searchsorted(position, "right")
    return int(tokens.part_ends[part - 1]) if part else 0, int(tokens.part_ends[part])

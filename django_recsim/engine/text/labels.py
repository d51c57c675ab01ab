"""Finds labels, such as "WN:", "((WN))" or "LONDON (Reuters) -", which say nothing of a subject."""

from collections import Counter

import regex

# A label that opens this many turns of one article names a speaker.
MIN_TURNS = 3

_NAME = r"[^\s:\uff1a()\[\]]{1,20}+(?:[ \xa0][^\s:\uff1a()\[\]]{1,20}+){0,3}?"
_COLON = r"[ \xa0]?[:\uff1a](?![\d/])"  # Not that of a time or a URL
_BRACKETED = r"[(\[\uff08\u3010]{1,2}[^\n()\[\]\uff09\u3011]{1,40}+[)\]\uff09\u3011]{1,2}"
_BEFORE_DASH = rf"{_NAME}(?:[ ]{_BRACKETED})?[ ][-\u2013\u2014]{{1,2}}(?=\s)"
_INITIALS = r"(?:\p{Lu}\.?){1,3}(?=[ \xa0]+[\p{Lu}\u00bf])"
# Text that has lost its line breaks still has its labels at the start of a sentence.
_AFTER_SENTENCE = r"""(?:[.?!]["\u201d]?[ \xa0]++|[\u3002\uff1f\uff01])"""
_IN_SENTENCE = r"(?=[^.?!\u3002\uff1f\uff01\n:\uff1a]{1,40}+[:\uff1a])"
_OPENING_A_LINE = regex.compile(
    rf"\n[ \t\xa0]*+\K(?:{_BRACKETED}(?:{_COLON})?|{_NAME}{_COLON}|{_BEFORE_DASH}|{_INITIALS})"
)
_OPENING_A_SENTENCE = regex.compile(
    rf"{_AFTER_SENTENCE}\K(?:{_BRACKETED}(?:{_COLON})?|{_IN_SENTENCE}{_NAME}{_COLON})"
)
_MARKS = ":)]\uff1a\uff09\u3011"
_NOT_A_LETTER = regex.compile(r"\W+")


def set_apart(texts: list[str]) -> list[str]:
    """Return one article's plain texts without speakers' labels, and with a line for each other.

    On a line of its own, a label can be recognised in the site's other articles.
    """
    found = [_find(text) for text in texts]
    turns = Counter(name for labels in found for _, _, name in labels)
    results = []
    for text, labels in zip(texts, found, strict=True):
        lines, position = [], 0
        for start, end, name in labels:
            lines += [text[position:start], "" if turns[name] >= MIN_TURNS else text[start:end]]
            position = end
        results.append("\n".join([*lines, text[position:]]))
    return results


def _find(text: str) -> list[tuple[int, int, str]]:
    """Return the start, the end and the letters of each label, in order."""
    text = f"\n{text}"
    matches = list(_OPENING_A_LINE.finditer(text))
    if any(mark in text for mark in _MARKS):  # This search is the slower one.
        matches += _OPENING_A_SENTENCE.finditer(text)
    labels: list[tuple[int, int, str]] = []
    for match in sorted(matches, key=lambda match: match.start()):
        start, end = match.start() - 1, match.end() - 1
        if not labels or start >= labels[-1][1]:
            labels.append((start, end, _NOT_A_LETTER.sub("", match[0]).casefold()))
    return labels

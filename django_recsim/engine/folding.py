"""Folds text to one spelling, so that a search ignores case, accents and the shape of quotes.

The database takes no part in this, so a search finds the same on each. `picker.js` takes the same
steps in the browser, with the patterns and the table from here. The headline index is made from
folded text, so a change here needs a migration that empties it.
"""

import re
import unicodedata
from collections.abc import Iterable

#: What people leave out when they type. The vowel signs of Indic scripts and Thai, and the voicing
#: marks of Japanese, are not here, since they make another word.
IGNORED = re.compile(
    "["
    r"\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"  # Accents
    r"\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    r"\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc"  # Arabic marks, and the tatweel
    r"\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"  # Invisible ones
    "]"
)

# Each usual spelling, and the characters for it that Unicode does not decompose.
_VARIANTS = {
    "'": "‘’‚‛‹›ʻʼʹ′`´׳",
    '"': "“”„‟«»″״",
    "-": "‐‒–—―−־",
    "ae": "æ",
    "d": "đð",
    "h": "ħ",
    "i": "ı",
    "l": "ł",
    "o": "ø",
    "oe": "œ",
    "ss": "ß",
    "t": "ŧ",
    "th": "þ",
    "σ": "ς",
    "\N{ARABIC LETTER ALEF}": "\N{ARABIC LETTER ALEF WASLA}",
    "\N{ARABIC LETTER HEH}": "\N{ARABIC LETTER TEH MARBUTA}",
    "\N{ARABIC LETTER KAF}": "\N{ARABIC LETTER KEHEH}",
    "\N{ARABIC LETTER YEH}": "\N{ARABIC LETTER ALEF MAKSURA}\N{ARABIC LETTER FARSI YEH}",
    # The digits of Arabic and of Persian.
    **{str(digit): chr(0x660 + digit) + chr(0x6F0 + digit) for digit in range(10)},
}
REPLACEMENTS = {variant: usual for usual, variants in _VARIANTS.items() for variant in variants}
_VARIANT = re.compile(f"[{''.join(REPLACEMENTS)}]")

#: One term of a search: a phrase in quotes, or else whatever stands between spaces.
TERM = re.compile(r"""(["'])(.+?)\1(?!\S)|(\S+)""")


def fold(text: str) -> str:
    """Return the text in lower case, with no accents, straight quotes and single spaces."""
    text = _replace_variants(text)  # First, since decomposing would split some of them.
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text)
        # Going through upper case joins the letters that have two forms in lower case.
        text = IGNORED.sub("", text).upper().lower()
        text = unicodedata.normalize("NFC", _replace_variants(text))
    return " ".join(text.lower().split())


def search_terms(query: str) -> list[str]:
    """Return the folded words and quoted phrases of what someone typed."""
    return list(dict.fromkeys(phrase or word for _, phrase, word in TERM.findall(fold(query))))


def has_terms(text: str, terms: Iterable[str]) -> bool:
    """Return whether each term is somewhere in the text, be it only as a part of a word."""
    folded = fold(text)
    return all(term in folded for term in terms)


def _replace_variants(text: str) -> str:
    return _VARIANT.sub(lambda match: REPLACEMENTS[match[0]], text)

"""Turns an article's text or HTML into the ids of its terms."""

import unicodedata
from collections.abc import Sequence
from struct import Struct
from typing import NamedTuple

import numpy as np
import regex
from selectolax.lexbor import LexborHTMLParser

from django_recsim.engine.arrays import Flags, Floats, Ints, ints
from django_recsim.engine.ids import combine, digest
from django_recsim.engine.text import labels, languages
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.tokens import Tokens

# For each field, without its markup. That is about 15,000 words, which is enough to tell a subject.
MAX_CHARACTERS = 100_000
# The time to parse nested tags grows with the square of their number.
MAX_TAGS = 10_000
MAX_WORD_LENGTH = 60
# News states its subject first. Terms count fully for about the length of an ordinary report, and
# then fade, so that all the talk of a long interview weighs no more than its opening.
LEAD_LENGTH = 200
# Without a list of stop words, the same report has about twice as many terms.
LEAD_LENGTH_WITH_STOP_WORDS = 2 * LEAD_LENGTH
# In most languages, the commonest articles, pronouns and prepositions are no longer than this.
MAX_SHORT_WORD_LENGTH = 3
# A text with more terms than this for each space is mostly in a script without spaces.
MAX_TERMS_PER_SPACE = 2

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_LETTER = r"[\p{L}\p{M}\p{N}]"
_WORD = rf"(?:[{_LETTER}--{_UNSPACED}]+|(?<=\d)[.,](?=\d))+"  # 1,250.5 is one word.
_TOKEN = regex.compile(rf"([{_LETTER}&&{_UNSPACED}]+)|({_WORD})|(\p{{P}})", regex.VERSION1)
# Soft hyphens and joiners stand inside words.
_INVISIBLE = dict.fromkeys([0xAD, 0x200C, 0x200D, 0x2060])
_MARKUP = regex.compile(r"</?[a-zA-Z][^<>]*>|<!--|&#?\w+;")
# Every term of these scripts is a pair of characters, so its length says nothing. Hiragana alone is
# mostly grammar.
_CUT_INTO_PAIRS = regex.compile(rf"[{_UNSPACED}--\p{{Hiragana}}]", regex.VERSION1)
_TERM = Struct("=q")
_INLINE = ["a", "abbr", "b", "em", "i", "mark", "small", "span", "strong", "u", "wbr"]


class Document(NamedTuple):
    """Pieces of text with their weights, and the code of their language."""

    parts: Sequence[tuple[str, float]]
    language: str


class Bag(NamedTuple):
    """A document's distinct terms in id order, with weighted counts."""

    terms: Ints
    counts: Floats
    language: str
    #: Whether each term is a single word, and not a run of several.
    is_word: Flags
    short_terms: Ints


def plain_text(text: str, separator: str = " ") -> str:
    """Return the text with `separator` in place of its markup, cut to `MAX_CHARACTERS`."""
    if _MARKUP.search(text):
        tree = LexborHTMLParser("<".join(text.split("<", MAX_TAGS + 1)[: MAX_TAGS + 1]))
        tree.strip_tags(["script", "style", "template", "noscript", "svg"], recursive=True)
        tree.unwrap_tags(_INLINE, delete_empty=True)
        tree.merge_text_nodes()
        text = tree.text(separator=separator)
    return text[:MAX_CHARACTERS]


class Lexicon(dict[str, bytes]):
    """Maps each run of text between spaces to its packed term ids, which it works out only once.

    Ids differ by language, so that each language has its own rare and common terms.
    """

    def __init__(self, language: str, options: TextOptions) -> None:
        self.language = language
        self._drop_punctuation = options.drop_punctuation
        self._stem = languages.stemmer(language) if options.stem else None
        stop = options.stop_words
        if isinstance(stop, bool):
            stop = languages.STOP_WORDS.get(language, "").split() if stop else []
        self._replacements = _INVISIBLE | languages.usual_letters(language)
        self._words = dict.fromkeys(map(self._fold, stop), b"")
        self.keeps_stop_words = not stop
        #: The terms of the short words seen so far, unless there is a list of stop words.
        self.short_terms: set[int] = set()

    def terms(self, text: str) -> Ints:
        """Return the ids of a text's terms, in order."""
        return np.frombuffer(b"".join(map(self.__getitem__, plain_text(text).split())), np.int64)

    def sizes(self, pieces: list[str]) -> Ints:
        """Return the number of terms in each piece of plain text. None may have a space inside."""
        return ints(map(len, map(self.__getitem__, map(str.strip, pieces)))) // _TERM.size

    def spellings(self) -> dict[int, str]:
        """Return, for each term seen so far, the shortest of the words that it stands for."""
        words = sorted(self._words, key=len, reverse=True)
        return {_TERM.unpack(term)[0]: word for word in words if (term := self._words[word])}

    def __missing__(self, run: str) -> bytes:
        words = self._split(run)
        terms = b"".join(map(self._term, words))
        if len(run) <= MAX_WORD_LENGTH and len(words) <= 4:  # Longer runs seldom come twice.
            self[run] = terms
        return terms

    def _fold(self, text: str) -> str:
        return unicodedata.normalize("NFKC", text).casefold().translate(self._replacements)

    def _split(self, run: str) -> list[str]:
        """Return the words in a run. A script without spaces is cut into overlapping pairs."""
        words: list[str] = []
        for unspaced, word, mark in _TOKEN.findall(self._fold(run)):
            if unspaced:
                words += [unspaced[i : i + 2] for i in range(max(1, len(unspaced) - 1))]
            elif word or not self._drop_punctuation:
                words.append((word or mark)[:MAX_WORD_LENGTH])
        return words

    def _term(self, word: str) -> bytes:
        if word not in self._words:
            stem = self._stem(word) if self._stem else word
            self._words[word] = _TERM.pack(term := digest(self.language, stem))
            if self.keeps_stop_words and _is_short(stem):
                self.short_terms.add(term)
        return self._words[word]


def _is_short(stem: str) -> bool:
    # Decomposed, so that a Korean syllable counts as its two or three letters.
    is_short = len(unicodedata.normalize("NFD", stem)) <= MAX_SHORT_WORD_LENGTH
    return is_short and not _CUT_INTO_PAIRS.search(stem)


def count_terms(tokens: Tokens, options: TextOptions, left_out: Flags | None = None) -> Bag:
    """Return the bag of a text's terms and runs of terms, without the positions `left_out`."""
    kept = np.ones(len(tokens.terms), np.bool_) if left_out is None else ~left_out
    lead_words = LEAD_LENGTH_WITH_STOP_WORDS if tokens.has_stop_words else LEAD_LENGTH
    lead = lead_words * tokens.terms_per_word if options.has_idf else np.inf
    runs, weights, start = [ints()], [np.empty(0)], 0
    for end, weight in zip(tokens.part_ends.tolist(), tokens.part_weights.tolist(), strict=True):
        words = grams = tokens.terms[start:end][kept[start:end]]
        by_position = weight * np.minimum(1, lead / np.arange(1, len(words) + 1)) ** 2
        for length in range(1, options.ngrams + 1):
            if length > 1:
                grams = combine(grams[:-1], words[length - 1 :])
            runs.append(grams)
            weights.append(by_position[: len(grams)])
        start = end
    terms, places = np.unique(np.concatenate(runs), return_inverse=True)
    counts = np.bincount(places, np.concatenate(weights))
    is_word = np.isin(terms, tokens.terms) if options.ngrams > 1 else np.ones(len(terms), np.bool_)
    # A copy, since a view would keep all the tokens in memory.
    short_terms = tokens.short_terms.copy()
    return Bag(terms, counts.astype(np.float32), tokens.language, is_word, short_terms)


def prepared_texts(document: Document) -> list[str]:
    """Return each part as plain text without speakers' labels, with a line for each paragraph."""
    return labels.set_apart([plain_text(text, "\n") for text, _ in document.parts])


class TermCounter:
    """Turns a document into its tokens, or into its bag of terms."""

    def __init__(self, options: TextOptions) -> None:
        self._options = options
        self._lexicons: dict[str, Lexicon] = {}

    def __call__(self, document: Document) -> Bag:
        return count_terms(self.tokens(document), self._options)

    def lexicon(self, document: Document) -> Lexicon:
        language = document.language.partition("-")[0]
        if language not in self._lexicons:
            self._lexicons[language] = Lexicon(language, self._options)
        return self._lexicons[language]

    def tokens(self, document: Document) -> Tokens:
        lexicon = self.lexicon(document)
        packed, part_ends, line_ends, runs = bytearray(), [], [], 0
        for text in prepared_texts(document):
            for line in text.splitlines():
                if words := line.split():
                    packed += b"".join(map(lexicon.__getitem__, words))
                    line_ends.append(len(packed) // _TERM.size)
                    runs += len(words)
            part_ends.append(len(packed) // _TERM.size)
        terms = np.frombuffer(packed, np.int64)
        short = lexicon.short_terms.intersection(terms.tolist()) if lexicon.short_terms else ()
        return Tokens(
            terms,
            ints(part_ends),
            np.array([weight for _, weight in document.parts], np.float64),
            ints(line_ends),
            ints(sorted(short)),
            is_unspaced=len(terms) > MAX_TERMS_PER_SPACE * runs,
            has_stop_words=lexicon.keeps_stop_words,
            language=lexicon.language,
        )

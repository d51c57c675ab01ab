"""Finds a site's boilerplate in its own articles.

A passage that several articles have is either part of their story, like a background paragraph or
a wire report, or else boilerplate. What those articles say besides decides which.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from django_recsim.engine.arrays import Flags, Ints, ints, locate, run_starts
from django_recsim.engine.text.boilerplate import Boilerplate
from django_recsim.engine.text.key_terms import KeyTerms
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.relatedness import RELATED_KEY_TERMS
from django_recsim.engine.text.shingles import Margins, Shingles
from django_recsim.engine.text.tokens import Tokens
from django_recsim.engine.text.vectors import fit, transform
from django_recsim.engine.text.words import Bag, count_terms

# What only two articles have in common is more likely a quotation than a habit of the site.
MIN_ARTICLES = 3
# A passage is judged by this many of its articles, so that a common one costs no more than others.
SAMPLE_SIZE = 7
# This many other articles are enough to show which words are common.
BACKGROUND_SIZE = 1_000
# An article with fewer terms of its own than this is a headline over a copy of some text.
MIN_OWN_TERMS = 12
# A text that stands alone under more unrelated headlines than this is a placeholder.
MAX_COPIES = 10
# A shared passage is itself a sign of a shared story, so less evidence than usual will do.
MIN_COSINE = RELATED_KEY_TERMS / 2
PASSAGES_PER_BATCH = 5_000

_OPTIONS = TextOptions(reduction=None)


class _Passage(NamedTuple):
    """The shingles that have one sample of articles in common."""

    shingles: Ints
    articles: tuple[int, ...]
    is_widespread: bool


def find_boilerplate(texts: Sequence[Tokens]) -> Boilerplate:
    """Return the passages that several of these texts have, although they are on other subjects."""
    repeated = _repeated_shingles(texts)
    if not len(repeated):
        return Boilerplate()
    # Articles that follow each other are often on one story, so samples are taken in random order.
    texts = [texts[row] for row in np.random.default_rng(0).permutation(len(texts)).tolist()]
    passages, carriers = _passages(texts, repeated)
    theirs = [texts[row] for row in carriers]
    off_subject = _off_subject(passages, texts, _with_margins(repeated, theirs))
    shingles = np.concatenate([ints(), *(passage.shingles for passage in off_subject)])
    return _with_margins(np.sort(shingles), theirs)


def _with_margins(shingles: Ints, texts: Sequence[Tokens]) -> Boilerplate:
    """Return the passages of these sorted shingles, with the terms that usually go with them."""
    return Boilerplate(np.union1d(shingles, _usual_margins(texts, Boilerplate(shingles))))


def _repeated_shingles(texts: Sequence[Tokens]) -> Ints:
    """Return the sorted ids of the shingles that are in at least `MIN_ARTICLES` texts."""
    # The ids go into one array, which is sorted in place, to save memory.
    ids, size = np.empty(sum(len(text.terms) + len(text.line_ends) for text in texts), np.int64), 0
    for text in texts:
        distinct = _distinct(Shingles.from_tokens(text).ids)
        ids[size : size + len(distinct)] = distinct
        size += len(distinct)
    ids = ids[:size]
    ids.sort()
    later = ids[MIN_ARTICLES - 1 :]
    return _distinct(later[later == ids[: len(later)]])


def _distinct(ids: Ints) -> Ints:
    """Return the distinct ids in order. For so few, this is much faster than `np.unique`."""
    ordered = np.sort(ids)
    return ordered[run_starts(ordered)]


def _passages(texts: Sequence[Tokens], repeated: Ints) -> tuple[list[_Passage], list[int]]:
    """Group the shingles by the first texts that have them, and say which texts have any."""
    samples = np.full((len(repeated), SAMPLE_SIZE), -1, np.int32)
    counts, carriers = np.zeros(len(repeated), np.int32), []
    for row, text in enumerate(texts):
        positions, found = locate(repeated, _distinct(Shingles.from_tokens(text).ids))
        if len(positions := positions[found]):
            carriers.append(row)
            wanted = positions[counts[positions] < SAMPLE_SIZE]
            samples[wanted, counts[wanted]] = row
            counts[positions] += 1
    order = np.lexsort(samples.T)
    changes = (samples[order[1:]] != samples[order[:-1]]).any(axis=1)
    passages = []
    for group in np.split(order, changes.nonzero()[0] + 1):
        articles = tuple(row for row in samples[group[0]].tolist() if row >= 0)
        passages.append(_Passage(repeated[group], articles, int(counts[group[0]]) > MAX_COPIES))
    return passages, carriers


def _off_subject(
    passages: list[_Passage], texts: Sequence[Tokens], repeated: Boilerplate
) -> Iterator[_Passage]:
    """Yield the passages that are no part of their articles' stories."""
    rows = sorted({*range(min(len(texts), BACKGROUND_SIZE))}.union(*(p.articles for p in passages)))
    own = [count_terms(texts[row], _OPTIONS, repeated.find(texts[row])) for row in rows]
    is_bare = np.array([len(bag.terms) < MIN_OWN_TERMS for bag in own])
    vocabulary, vectors = fit(own, _OPTIONS)
    own_keys = list(vectors.key_terms.rows())
    del own, vectors
    places = {row: place for place, row in enumerate(rows)}

    passages = sorted(passages, key=lambda passage: passage.articles)
    for start in range(0, len(passages), PASSAGES_PER_BATCH):
        batch = passages[start : start + PASSAGES_PER_BATCH]
        keys = list(transform(list(_bags(batch, texts)), vocabulary, _OPTIONS).key_terms.rows())
        samples = [[places[row] for row in passage.articles] for passage in batch]
        used = sorted({place for sample in samples for place in sample})
        numbers = {place: number for number, place in enumerate(used, len(batch))}
        keys += [own_keys[place] for place in used]
        key_terms = KeyTerms.from_rows([ids for ids, _ in keys], [weights for _, weights in keys])

        with_passage = [[(n, numbers[place]) for place in each] for n, each in enumerate(samples)]
        with_others = [list(combinations(map(numbers.__getitem__, each), 2)) for each in samples]
        verdicts = _related(key_terms, with_passage), _related(key_terms, with_others)
        for passage, sample, is_about, are_related in zip(batch, samples, *verdicts, strict=True):
            is_copy = is_bare[sample] & (not passage.is_widespread)
            if not _most(is_about | is_copy) and not _most(are_related):
                yield passage


def _bags(passages: list[_Passage], texts: Sequence[Tokens]) -> Iterator[Bag]:
    """Yield the terms of each passage. Those with the same first article must come together."""
    by_article = defaultdict(list)
    for passage in passages:
        by_article[passage.articles[0]].append(passage)
    for row, found in by_article.items():
        text = texts[row]
        shingles = Shingles.from_tokens(text)
        for passage in found:
            covered = shingles.cover(locate(passage.shingles, shingles.ids)[1], len(text.terms))
            yield count_terms(text, _OPTIONS, ~covered)


def _related(key_terms: KeyTerms, groups: list[list[tuple[int, int]]]) -> list[Flags]:
    """Return, for each group of pairs of rows, whether each pair is on one subject."""
    rows, others = np.transpose([pair for pairs in groups for pair in pairs])
    related = key_terms.pair_cosines(rows, others) >= MIN_COSINE
    return np.split(related, np.cumsum([len(pairs) for pairs in groups])[:-1])


def _most(flags: Flags) -> bool:
    return bool(2 * np.count_nonzero(flags) > len(flags))


def _usual_margins(texts: Sequence[Tokens], boilerplate: Boilerplate) -> Ints:
    """Return the ids of the terms that stand near a passage in at least half of its articles."""
    ids, edges, seen = [ints()], [ints()], [ints()]
    for text in texts:
        if (covered := boilerplate.passages(text)).any():
            margins = Margins.from_tokens(text, covered)
            distinct, first = np.unique(margins.ids, return_index=True)
            ids.append(distinct)
            edges.append(margins.edges[first])
            seen.append(_distinct(margins.edges))
    all_edges, edge_counts = np.unique(np.concatenate(seen), return_counts=True)
    distinct, first, counts = np.unique(np.concatenate(ids), return_index=True, return_counts=True)
    articles = edge_counts[all_edges.searchsorted(np.concatenate(edges)[first])]
    return np.asarray(distinct[(counts >= MIN_ARTICLES) & (2 * counts >= articles)])

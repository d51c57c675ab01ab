"""Weighted term vectors, and their reduction to a few topics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim.engine.arrays import Flags, Floats, Ints, ints, locate
from django_recsim.engine.text.key_terms import KeyTerms
from django_recsim.engine.text.matrices import stack
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.words import Bag

# Among fewer texts than this, a term's frequency says nothing about the term.
MIN_FOR_CUTS = 20


@dataclass(frozen=True)
class Vocabulary:
    """The terms that were not rare at the fit, in id order.

    Their weights are their inverse document frequencies, or 0 for those that are too common.
    """

    terms: Ints
    weights: Floats
    loadings: Floats
    centre: Floats
    rare_weight: float
    #: The languages that had too few texts for any term to be cut.
    small_languages: list[str]


@dataclass(frozen=True)
class Vectors:
    """Holds a matrix of articles by `terms`, and one of articles by topics.

    Rare terms are kept too: a name that only one article had at the fit may tie it to a later
    follow-up.
    """

    terms: Ints
    rare: Flags
    weights: csr_matrix
    topics: Floats
    key_terms: KeyTerms

    def pack(self) -> Iterator[bytes]:
        """Yield a row for each article: its key terms, and then its terms and topics.

        The number of key terms is stored inverted, which no term id can be mistaken for.
        A negative weight marks a rare term.
        """
        bounds = self.weights.indptr
        rows = zip(self.key_terms.rows(), self.topics, bounds, bounds[1:], strict=False)
        for (keys, key_weights), topics, start, end in rows:
            columns, weights = self.weights.indices[start:end], self.weights.data[start:end]
            numbers = np.concatenate([np.where(self.rare[columns], -weights, weights), topics])
            count = (~len(keys)).to_bytes(8, "little", signed=True)
            yield count + _pack(keys, key_weights) + _pack(self.terms[columns], numbers)

    @classmethod
    def unpack(cls, rows: Sequence[bytes], dimensions: int) -> Self:
        """Return the vectors in `rows`. In a row that has no key terms, every term is one."""
        ids, signed, topics = [], [], np.empty((len(rows), dimensions), np.float32)
        keys, key_weights = [], []
        for number, row in enumerate(rows):
            count = ~int.from_bytes(row[:8], "little", signed=True)
            has_keys = count >= 0 and len(row) > 4 * dimensions
            start = 8 + 12 * count if has_keys else 0
            size = (len(row) - start - 4 * dimensions) // 12
            ids.append(np.frombuffer(row, "<i8", size, start))
            numbers = np.frombuffer(row, "<f4", offset=start + 8 * size)
            signed.append(numbers[:size])
            topics[number] = numbers[size:]
            if has_keys:
                keys.append(np.frombuffer(row, "<i8", count, 8))
                key_weights.append(np.frombuffer(row, "<f4", count, 8 + 8 * count))
            else:
                keys.append(ids[-1])
                key_weights.append(abs(signed[-1]))
        terms, weights = stack(ids, signed)
        rare = np.zeros(len(terms), np.bool_)
        rare[weights.indices[weights.data < 0]] = True
        return cls(terms, rare, abs(weights), topics, KeyTerms.from_rows(keys, key_weights))


def _pack(ids: Ints, numbers: Floats) -> bytes:
    return ids.astype("<i8").tobytes() + numbers.astype("<f4").tobytes()


def fit(bags: Sequence[Bag], options: TextOptions) -> tuple[Vocabulary, Vectors]:
    """Learn term weights and topics from these texts, and return them with the texts' vectors."""
    terms, counts = stack([bag.terms for bag in bags], [bag.counts for bag in bags])
    frequency = np.bincount(counts.indices, minlength=len(terms))
    languages = [bag.language for bag in bags]
    codes, language, sizes = np.unique(languages, return_inverse=True, return_counts=True)
    # For each term, the number of texts in its language.
    texts = np.zeros(len(terms), np.int32)
    texts[counts.indices] = np.repeat(sizes[language].astype(np.int32), np.diff(counts.indptr))

    can_cut = texts >= MIN_FOR_CUTS
    known = ~can_cut | (frequency >= options.min_df)
    weights = _idf(frequency, texts) * ~(can_cut & (frequency > options.max_df * texts))
    vocabulary = Vocabulary(
        terms[known],
        weights[known].astype(np.float32),
        np.empty((np.count_nonzero(known), 0), np.float32),
        np.empty(0, np.float32),
        float(_idf(ints([options.min_df]), ints([max(len(bags), options.min_df)]))[0]),
        codes[sizes < MIN_FOR_CUTS].tolist(),
    )
    key_terms = _key_terms(bags, terms, counts, vocabulary)
    weighted, rare = _weigh(terms, counts, vocabulary, options)
    basis = scaled(weighted[:, ~rare], options)
    vocabulary = _reduce(basis, vocabulary, options)
    topics = basis @ vocabulary.loadings - vocabulary.centre
    return vocabulary, Vectors(terms, rare, weighted, topics, key_terms)


def transform(bags: Sequence[Bag], vocabulary: Vocabulary, options: TextOptions) -> Vectors:
    """Return vectors for articles that came after the fit.

    `vocabulary` need only cover their terms.
    """
    terms, counts = stack([bag.terms for bag in bags], [bag.counts for bag in bags])
    key_terms = _key_terms(bags, terms, counts, vocabulary)
    weighted, rare = _weigh(terms, counts, vocabulary, options)
    loadings = vocabulary.loadings[np.searchsorted(vocabulary.terms, terms[~rare])]
    topics = scaled(weighted[:, ~rare], options) @ loadings - vocabulary.centre
    return Vectors(terms, rare, weighted, topics, key_terms)


def squared_lengths(matrix: csr_matrix) -> Floats:
    return np.asarray(matrix.power(2) @ np.ones(matrix.shape[1], np.float32))


def scaled(matrix: csr_matrix, options: TextOptions) -> csr_matrix:
    """Scale rows to length 1, unless plain counts are to be compared by Euclidean distance."""
    if options.distance == "euclidean" and not options.has_idf:
        return matrix
    lengths = np.repeat(np.sqrt(squared_lengths(matrix)), np.diff(matrix.indptr))
    return csr_matrix((matrix.data / lengths, matrix.indices, matrix.indptr), shape=matrix.shape)


def _idf(frequency: Ints, texts: np.typing.ArrayLike) -> Floats:
    """Return each term's inverse document frequency."""
    return np.asarray(1 + np.log(np.add(texts, 1) / (frequency + 1)))


def _look_up(terms: Ints, vocabulary: Vocabulary) -> tuple[Floats, Flags]:
    """Return the weight of each term, and whether the vocabulary has it."""
    positions, known = locate(vocabulary.terms, terms)
    weights = np.full(len(terms), vocabulary.rare_weight, np.float32)
    weights[known] = vocabulary.weights[positions[known]]
    return weights, known


def _key_terms(
    bags: Sequence[Bag], terms: Ints, counts: csr_matrix, vocabulary: Vocabulary
) -> KeyTerms:
    """Return the key terms of `bags`, which are the rows of `counts`."""
    # On a tiny site, a word that two articles share must not weigh less than one of their own.
    weights = np.minimum(_look_up(terms, vocabulary)[0], vocabulary.rare_weight)

    def idfs() -> Iterator[Floats]:
        for bag, start in zip(bags, counts.indptr.tolist(), strict=False):
            idf = weights[counts.indices[start : start + len(bag.terms)]]
            if bag.language in vocabulary.small_languages:
                # Frequencies can't show the grammar of so few texts, but its words are short.
                idf[np.isin(bag.terms, bag.short_terms)] = 0
                # And a word may be in most of them only because they are all on one story.
                idf = np.sqrt(idf)
            yield idf

    return KeyTerms.choose(bags, idfs())


def _weigh(
    terms: Ints, counts: csr_matrix, vocabulary: Vocabulary, options: TextOptions
) -> tuple[csr_matrix, Flags]:
    """Turn `counts` into weights, in place, and say which terms are rare."""
    weights, known = _look_up(terms, vocabulary)
    if not options.has_idf:
        weights = np.sign(weights)
    if options.weighting == "presence":
        counts.data[:] = counts.data > 0
    elif options.weighting == "sublinear":
        repeated = counts.data > 1
        counts.data[repeated] = 1 + np.log(counts.data[repeated])
    counts.data *= weights[counts.indices]
    counts.eliminate_zeros()
    return counts, ~known


def _reduce(basis: csr_matrix, vocabulary: Vocabulary, options: TextOptions) -> Vocabulary:
    """Return the vocabulary with its topic loadings, if there are enough texts to find any."""
    dimensions = min(options.dimensions, min(basis.shape) - 1)
    if options.reduction is None or dimensions < 2 or not basis.nnz:
        return vocabulary
    # Imported late: it takes a second, and a web worker that transforms a draft has no use for it.
    from sklearn.decomposition import PCA
    from sklearn.utils.extmath import randomized_svd

    if options.reduction == "svd":
        loadings = randomized_svd(basis, dimensions, random_state=0)[2].T
        return replace(vocabulary, loadings=loadings, centre=np.zeros(dimensions, np.float32))
    if not (basis.max(axis=0) - basis.min(axis=0)).nnz:
        return vocabulary  # Identical texts have no principal components.
    pca = PCA(dimensions, svd_solver="arpack", random_state=0).fit(basis)
    return replace(vocabulary, loadings=pca.components_.T, centre=pca.components_ @ pca.mean_)

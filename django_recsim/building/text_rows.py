"""The rows in which a text model is stored."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from django_recsim.engine.arrays import Ints, ints
from django_recsim.engine.text.boilerplate import Boilerplate
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.space import Space
from django_recsim.engine.text.vectors import Vectors, Vocabulary
from django_recsim.models import Artifact, ArtifactKind

# The length of a term's champion list: the articles in which the term has most weight, from the
# highest. Only a text with very few terms, such as a headline, reads all of a list.
CHAMPIONS = 100


def read_boilerplate(generation: int, head: Head) -> Boilerplate:
    """Return the boilerplate that is stored with a text model."""
    numbers = list(range(head.boilerplate_rows))
    rows = Artifact.objects.read(generation, ArtifactKind.TEXT_BOILERPLATE, numbers)
    return Boilerplate.unpack(rows[number] for number in sorted(rows))


def site_numbers(sites: Iterable[str]) -> Ints:
    """Return a number for each site name. An article of no particular site gets 0."""
    numbers = {"": 0}
    return ints(numbers.setdefault(site, len(numbers)) for site in sites)


def vector_rows(
    articles: Iterable[int], vectors: Vectors, embedding_ids: Mapping[int, int], head: Head
) -> Iterator[tuple[int, bytes]]:
    """Yield each article's packed vector.

    In a model with embeddings, a row begins with the article's embedding id, or 0 for none.
    """
    for article, row in zip(articles, vectors.pack(), strict=True):
        id_ = embedding_ids.get(article, 0).to_bytes(8, "little") if head.embedding_names else b""
        yield article, id_ + row


def unpack_vectors(rows: list[bytes], head: Head) -> tuple[Vectors, list[int]]:
    """Return the vectors in `rows`, and the ids of their embeddings if the model has any."""
    if not head.embedding_names:
        return Vectors.unpack(rows, len(head.centre)), []
    ids = [int.from_bytes(row[:8], "little") for row in rows]
    return Vectors.unpack([row[8:] for row in rows], len(head.centre)), ids


def term_rows(vocabulary: Vocabulary, space: Space, articles: Ints) -> Iterator[tuple[int, bytes]]:
    """Yield a row for each term: its weight, its topic loadings, and its champion list."""
    numbers = np.column_stack([vocabulary.weights, vocabulary.loadings]).astype("<f4")
    champions = space.champions(CHAMPIONS)
    order = np.lexsort([-champions.data, champions.tocoo().row])
    ids, bounds = articles[champions.indices[order]].astype("<i8"), champions.indptr.tolist()
    rows = np.searchsorted(space.terms, vocabulary.terms).tolist()
    for term, values, row in zip(vocabulary.terms.tolist(), numbers, rows, strict=True):
        yield term, values.tobytes() + ids[bounds[row] : bounds[row + 1]].tobytes()


def unpack_terms(rows: dict[int, bytes], head: Head) -> tuple[Vocabulary, dict[int, Ints]]:
    """Return the part of the vocabulary that `rows` hold, and each term's champion list."""
    terms, width = sorted(rows), 1 + len(head.centre)
    numbers = np.frombuffer(b"".join(rows[term][: 4 * width] for term in terms), "<f4")
    table, centre = numbers.reshape(-1, width), np.array(head.centre, np.float32)
    champions = {term: np.frombuffer(rows[term], "<i8", offset=4 * width) for term in terms}
    rest = centre, head.rare_weight, head.small_languages
    return Vocabulary(ints(terms), table[:, 0], table[:, 1:], *rest), champions

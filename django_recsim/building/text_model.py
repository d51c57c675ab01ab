"""Compares texts with the published text model, without a refit. It stores nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Self

import numpy as np

from django_recsim.building import text_rows
from django_recsim.engine.arrays import Floats, Ints, ints
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.text.boilerplate import Boilerplate
from django_recsim.engine.text.embeddings import Embeddings
from django_recsim.engine.text.evidence import EvidenceSpace
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.vectors import Vectors, transform
from django_recsim.engine.text.words import Bag
from django_recsim.models import Article, Artifact, ArtifactKind
from django_recsim.storage import sql
from django_recsim.storage.statements import readable_generation

# A text is compared with the newest and the lately changed articles, and with the champion lists of
# its top terms, however old. So the cost does not grow with the archive.
RECENT = 500
TOP_TERMS = 30
# These are shared among a text's top terms, so a headline reads far into each of its few lists.
CHAMPIONS_PER_TEXT = 300


@dataclass(frozen=True)
class TextModel:
    """One generation of the text model. Its rows are read as they are needed."""

    generation: int
    head: Head

    @classmethod
    def published(cls) -> Self | None:
        """Return the model that is in use, or None if there is none yet."""
        generation = readable_generation("text")
        stored = Artifact.objects.read(generation, ArtifactKind.TEXT_HEAD, [0])
        return cls(generation, Head.unpack(stored[0])) if stored else None

    @property
    def options(self) -> TextOptions:
        return TextOptions(**self.head.options)

    def read(self, kind: ArtifactKind, items: Sequence[int]) -> dict[int, bytes]:
        return Artifact.objects.read(self.generation, kind, items)

    def boilerplate(self) -> Boilerplate:
        return text_rows.read_boilerplate(self.generation, self.head)

    def neighbours(self, articles: Sequence[int]) -> set[int]:
        """Return the stored neighbours of all these articles."""
        rows = self.read(ArtifactKind.TEXT, articles).values()
        return {id_ for row in rows for id_ in Neighbours.unpack(row).articles.tolist()}

    def transform(
        self, bags: Mapping[int, Bag], embedding_ids: Mapping[int, int]
    ) -> tuple[dict[int, bytes], set[int]]:
        """Return each text's packed vector, and the articles that are worth comparing them with."""
        terms = np.unique(np.concatenate([ints(), *(bag.terms for bag in bags.values())]))
        term_rows = self.read(ArtifactKind.TEXT_TERM, terms.tolist())
        vocabulary, champions = text_rows.unpack_terms(term_rows, self.head)
        vectors = transform(list(bags.values()), vocabulary, self.options)

        candidates = {*_champions_of_top_terms(vectors, champions)}
        listed = Article.objects.filter(listed=True).values_list("id", flat=True)
        for order in ("-published", "-revision"):
            candidates.update(listed.order_by(order)[:RECENT])
        return dict(text_rows.vector_rows(bags, vectors, embedding_ids, self.head)), candidates

    def compare(
        self,
        texts: dict[int, bytes],
        candidates: Set[int],
        load_embeddings: Callable[[list[int]], Embeddings] | None = None,
    ) -> tuple[Ints, Floats]:
        """Return the ids of the texts and then the candidates, and each text's scores with them.

        `texts` are packed vectors. One that is not in the catalogue belongs to no particular site.
        """
        pool = texts | self.read(ArtifactKind.TEXT_VECTOR, list(candidates - texts.keys()))
        sites = dict(sql.rows_by_id(Article, ["site"], list(pool)))
        site_numbers = text_rows.site_numbers(sites.get(id_, "") for id_ in pool)
        vectors, embedding_ids = text_rows.unpack_vectors(list(pool.values()), self.head)
        embedded = load_embeddings(embedding_ids) if load_embeddings and embedding_ids else None
        space = EvidenceSpace(vectors, site_numbers, self.options, embedded)
        return ints(pool), space.scores(np.arange(len(texts)))


def _champions_of_top_terms(vectors: Vectors, champions: dict[int, Ints]) -> Iterator[int]:
    known = vectors.weights[:, ~vectors.rare]
    terms = vectors.terms[~vectors.rare]
    for row in known:
        top_terms = terms[row.indices[np.argsort(-row.data)[:TOP_TERMS]]].tolist()
        for term in top_terms:
            yield from champions[term][: CHAMPIONS_PER_TEXT // len(top_terms)].tolist()

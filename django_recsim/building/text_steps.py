"""The long steps of the text build, in blocks that other workers can take."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim.building import embeddings
from django_recsim.building.blocks import Arrays, Results, Step, run_step
from django_recsim.building.leases import Claim, Lease
from django_recsim.building.text_cleaning import Cleaner
from django_recsim.engine.arrays import Ints
from django_recsim.engine.text.boilerplate import Boilerplate
from django_recsim.engine.text.embeddings import Embeddings
from django_recsim.engine.text.evidence import EvidenceSpace
from django_recsim.engine.text.key_terms import KeyTerms
from django_recsim.engine.text.nearest import Nearest
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.tokens import Tokens
from django_recsim.engine.text.vectors import Vectors
from django_recsim.engine.text.words import Document, TermCounter
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref

GROUPS_PER_BLOCK = 5

_CSR = ("data", "indices", "indptr")


def read_texts(
    claim: Claim, refs: Iterable[Ref], counter: TermCounter
) -> Iterator[tuple[Ref, Document, Tokens]]:
    """Yield each of `refs` that is visible, with its text and its tokens."""
    keys = defaultdict(list)
    for ref in refs:
        keys[ref.source].append(ref.key)
    for label, source in configured.sources().items():
        for article in hooks.load(source, keys[label]):
            ref = Ref(label, str(article.pk))
            try:
                with hooks.in_own_language(source, article):
                    tokens = counter.tokens(document := hooks.document(source, article))
            except Exception as error:
                claim.skip(ref, error)
                continue
            yield ref, document, tokens
            claim.keep()


class _ArticleStep(Step):
    """A step that loads a batch of articles from the host for each block."""

    def __init__(self, refs: list[Ref], options: TextOptions) -> None:
        self._refs = refs
        self._options = options
        self._counter = TermCounter(options)

    def __len__(self) -> int:
        return math.ceil(len(self._refs) / hooks.BATCH)

    def _read(self, block: int, claim: Claim) -> Iterator[tuple[Ref, Document, Tokens]]:
        refs = self._refs[block * hooks.BATCH : (block + 1) * hooks.BATCH]
        return read_texts(claim, refs, self._counter)


class ReadingStep(_ArticleStep):
    """Turns articles into tokens."""

    def read_all(self, lease: Lease) -> dict[Ref, Tokens]:
        """Run the step, and return the articles' tokens."""
        refs = {ref.id: ref for ref in self._refs}
        texts = {}
        for article, data in run_step(lease, self):
            texts[refs[article]] = Tokens.unpack(data)
            if len(texts) % 10_000 == 0:
                lease.progress(f"read {len(texts):,} articles")
        return texts

    def compute(self, block: int, claim: Claim) -> Results:
        return [(ref.id, tokens.pack()) for ref, _, tokens in self._read(block, claim)]

    def to_arrays(self) -> Mapping[str, Any]:
        return {"json": _as_array([self._refs, self._options.as_json()])}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        refs, options = json.loads(arrays["json"].tobytes())
        return cls([Ref(*ref) for ref in refs], TextOptions(**options))


class CleaningStep(_ArticleStep):
    """Reads articles again once the boilerplate is known, to embed and sketch them without it.

    Each result is 8 bytes with the article's embedding id, or 0, a byte that says whether it has a
    new sketch, and that sketch.
    """

    def __init__(
        self,
        refs: list[Ref],
        options: TextOptions,
        names: Mapping[str, str],
        boilerplate: Boilerplate,
    ) -> None:
        super().__init__(refs, options)
        self._embedding_names = names
        self._boilerplate = boilerplate

    def clean_all(self, lease: Lease) -> tuple[dict[int, int], dict[int, bytes]]:
        """Run the step, and return the articles' embedding ids and their new sketches."""
        embedding_ids, sketches = {}, {}
        for done, (article, data) in enumerate(run_step(lease, self), 1):
            if embedding := int.from_bytes(data[:8]):
                embedding_ids[article] = embedding
            if data[8]:
                sketches[article] = data[9:]
            if done % 10_000 == 0:
                lease.progress(f"read {done:,} articles again, without their boilerplate")
        return embedding_ids, sketches

    def compute(self, block: int, claim: Claim) -> Results:
        cleaner = Cleaner(self._counter, embeddings.embedders(claim, self._embedding_names))
        articles = []
        for ref, document, tokens in self._read(block, claim):
            cleaner.add(ref, document, self._boilerplate.find(tokens))
            articles.append(ref.id)
        ids, sketches = cleaner.finish(), cleaner.sketches
        return [
            (id_, ids.get(id_, 0).to_bytes(8) + bytes([id_ in sketches]) + sketches.get(id_, b""))
            for id_ in articles
        ]

    def to_arrays(self) -> Mapping[str, Any]:
        described = [self._refs, self._options.as_json(), self._embedding_names]
        return {"json": _as_array(described), "boilerplate": self._boilerplate.ids}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        refs, options, names = json.loads(arrays["json"].tobytes())
        boilerplate = Boilerplate(arrays["boilerplate"])
        return cls([Ref(*ref) for ref in refs], TextOptions(**options), names, boilerplate)


class NeighbourStep(Step):
    """Finds each article's nearest neighbours by text."""

    def __init__(
        self,
        articles: Ints,
        vectors: Vectors,
        sites: Ints,
        options: TextOptions,
        embedded: Embeddings | None,
    ) -> None:
        self.space = EvidenceSpace(vectors, sites, options, embedded)
        self._nearest = Nearest(self.space, articles)
        self._arrays = {
            "articles": articles,
            "sites": sites,
            "options": _as_array(options.as_json()),
            **{name: getattr(vectors, name) for name in ("terms", "rare", "topics")},
            **{name: getattr(vectors.weights, name) for name in _CSR},
            "key_terms": vectors.key_terms.terms,
            **{f"key_{name}": getattr(vectors.key_terms.weights, name) for name in _CSR},
            **(embedded._asdict() if embedded else {}),
        }

    def __len__(self) -> int:
        return math.ceil(len(self._nearest.groups) / GROUPS_PER_BLOCK)

    def compute(self, block: int, claim: Claim) -> Results:
        groups = self._nearest.groups[block :: len(self)]
        return [(id_, neighbours.pack()) for id_, neighbours in self._nearest.search(groups)]

    def to_arrays(self) -> Mapping[str, Any]:
        return self._arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        articles = arrays["articles"]

        def matrix(prefix: str) -> csr_matrix:
            parts = tuple(arrays[prefix + name] for name in _CSR)
            return csr_matrix(parts, shape=(len(articles), len(arrays[f"{prefix}terms"])))

        key_terms = KeyTerms(arrays["key_terms"], matrix("key_"))
        vectors = Vectors(arrays["terms"], arrays["rare"], matrix(""), arrays["topics"], key_terms)
        options = TextOptions(**json.loads(arrays["options"].tobytes()))
        embedded = Embeddings(arrays["vectors"], arrays["models"]) if "models" in arrays else None
        return cls(articles, vectors, arrays["sites"], options, embedded)


def _as_array(value: object) -> Any:
    """Return a value's JSON as an array of bytes."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)

"""The full text build, and the rows that let `text_updates` add articles to it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from django_recsim import conf
from django_recsim.building import catalogue
from django_recsim.building.leases import Lease
from django_recsim.engine.arrays import Ints, ints
from django_recsim.engine.text.nearest import Space
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.vectors import Vocabulary, fit
from django_recsim.engine.text.words import Bag, TermCounter
from django_recsim.models import Article, RowKind
from django_recsim.sources import configured, facts
from django_recsim.sources.refs import Ref

# For each term, how many of the articles that use it most are remembered.
CHAMPIONS = 10


@dataclass(frozen=True)
class Head:
    """What a text model was fitted with, and the latest revision of the catalogue that it holds."""

    options: dict[str, Any]
    centre: list[float]
    rare_weight: float
    revision: int

    def pack(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls(**json.loads(data))


def build(lease: Lease) -> str:
    options, revision = conf.text_options(), catalogue.latest_revision()
    listed = Article.objects.filter(listed=True).values_list("source", "key", "site")
    sites = {Ref(source, key): site for source, key, site in listed}
    bags = read_bags(lease, sites, options)
    refs = sorted(bags)
    articles = ints(ref.id for ref in refs)

    lease.progress(f"fitting {len(refs):,} articles")
    vocabulary, vectors = fit([bags.pop(ref) for ref in refs], options)
    space = Space(vectors, site_numbers(sites[ref] for ref in refs), options)
    lease.progress("finding each article's closest")
    ids = articles.tolist()
    nearest = (near.pack() for near in space.neighbours(articles))
    lease.write_aside(RowKind.TEXT, zip(ids, nearest, strict=True))
    lease.write_aside(RowKind.TEXT_VECTOR, zip(ids, vectors.pack(), strict=True))
    lease.write_aside(RowKind.TEXT_TERM, _term_rows(vocabulary, space, articles))
    head = Head(options.as_json(), vocabulary.centre.tolist(), vocabulary.rare_weight, revision)
    lease.write_aside(RowKind.TEXT_HEAD, [(0, head.pack())])
    lease.publish()
    lease.notes.update(revision=revision, articles=len(refs), options=head.options)
    return f"{len(refs):,} articles, {len(vocabulary.terms):,} terms"


def read_bags(lease: Lease, refs: Iterable[Ref], options: TextOptions) -> dict[Ref, Bag]:
    """The terms of those of `refs` that are visible."""
    keys = defaultdict(list)
    for ref in refs:
        keys[ref.source].append(ref.key)
    count, bags = TermCounter(options), {}
    for label, source in configured.sources().items():
        for article in facts.load(source, keys[label]):
            ref = Ref(label, str(article.pk))
            try:
                with facts.in_own_language(source, article):
                    bags[ref] = count(facts.document(source, article))
            except Exception as error:
                lease.skip(ref, error)
                continue
            lease.keep()
            if len(bags) % 10_000 == 0:
                lease.progress(f"read {len(bags):,} articles")
    return bags


def site_numbers(sites: Iterable[str]) -> Ints:
    numbers = {"": 0}
    return ints(numbers.setdefault(site, len(numbers)) for site in sites)


def _term_rows(vocabulary: Vocabulary, space: Space, articles: Ints) -> Iterator[tuple[int, bytes]]:
    """For each term: its weight and loadings, then its champions."""
    numbers = np.column_stack([vocabulary.weights, vocabulary.loadings]).astype("<f4")
    champions = space.champions(CHAMPIONS)
    ids, bounds = articles[champions.indices].astype("<i8"), champions.indptr.tolist()
    rows = np.searchsorted(space.terms, vocabulary.terms).tolist()
    for term, own, row in zip(vocabulary.terms.tolist(), numbers, rows, strict=True):
        yield term, own.tobytes() + ids[bounds[row] : bounds[row + 1]].tobytes()


def unpack_terms(rows: dict[int, bytes], head: Head) -> tuple[Vocabulary, dict[int, Ints]]:
    """The part of the vocabulary that `rows` hold, and each term's champions."""
    terms, width = sorted(rows), 1 + len(head.centre)
    numbers = np.frombuffer(b"".join(rows[term][: 4 * width] for term in terms), "<f4")
    table, centre = numbers.reshape(-1, width), np.array(head.centre, np.float32)
    champions = {term: np.frombuffer(rows[term], "<i8", offset=4 * width) for term in terms}
    return Vocabulary(ints(terms), table[:, 0], table[:, 1:], centre, head.rare_weight), champions

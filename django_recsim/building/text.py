"""Builds the text model, including the rows that let `text_updates` add articles to it."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from django_recsim import conf
from django_recsim.building import catalogue, embeddings
from django_recsim.building.blocks import run_step
from django_recsim.building.leases import Lease
from django_recsim.building.text_cleaning import needs_new_sketch, save_sketches
from django_recsim.building.text_steps import CleaningStep, NeighbourStep, ReadingStep
from django_recsim.engine.arrays import Ints, ints
from django_recsim.engine.text.boilerplate import Boilerplate
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.repeats import find_boilerplate
from django_recsim.engine.text.space import Space
from django_recsim.engine.text.tokens import Tokens
from django_recsim.engine.text.vectors import Vectors, Vocabulary, fit
from django_recsim.engine.text.words import Bag, count_terms
from django_recsim.models import Article, Artifact, ArtifactKind
from django_recsim.sources.refs import Ref

# The length of a term's champion list: the articles in which the term has most weight.
CHAMPIONS = 10


def build(lease: Lease) -> str:
    """Fit and publish the text model for every listed article, and return a summary."""
    options = conf.text_options()
    revision = catalogue.latest_revision()
    listed = Article.objects.filter(listed=True).values_list("source", "key", "site")
    sites = {Ref(source, key): site for source, key, site in listed}
    names = embeddings.names()
    texts = ReadingStep(sorted(sites), options).read_all(lease)
    refs = sorted(texts)
    articles = ints(ref.id for ref in refs)
    ids = articles.tolist()

    lease.progress("finding the text that the site repeats")
    boilerplate = lease.during(find_boilerplate, [texts[ref] for ref in refs])
    bags, misleading = lease.during(_count_own_terms, texts, boilerplate, options)
    to_clean = [ref for ref in refs if ref in misleading or ref.source in names]
    embedding_ids, sketches = CleaningStep(to_clean, options, names, boilerplate).clean_all(lease)
    save_sketches(lease, sketches, revision)

    lease.progress(f"fitting {len(refs):,} articles")
    vocabulary, vectors = lease.during(fit, [bags.pop(ref) for ref in refs], options)
    head = Head(
        options.as_json(),
        vocabulary.centre.tolist(),
        vocabulary.rare_weight,
        revision,
        names,
        vocabulary.small_languages,
        lease.write_aside(ArtifactKind.TEXT_BOILERPLATE, enumerate(boilerplate.pack())),
    )
    embedded = embeddings.load(lease, [embedding_ids.get(id_, 0) for id_ in ids]) if names else None
    numbers = site_numbers(sites[ref] for ref in refs)
    step = lease.during(NeighbourStep, articles, vectors, numbers, options, embedded)
    lease.progress("finding each article's nearest neighbours")
    lease.write_aside(ArtifactKind.TEXT, run_step(lease, step))
    space = step.space
    del step
    lease.write_aside(ArtifactKind.TEXT_VECTOR, vector_rows(ids, vectors, embedding_ids, head))
    lease.write_aside(ArtifactKind.TEXT_TERM, _term_rows(vocabulary, space, articles))
    lease.write_aside(ArtifactKind.TEXT_HEAD, [(0, head.pack())])
    lease.publish()
    if options.embedding_share:  # Trying a share of 0 must not cost a site its vectors.
        embeddings.prune(lease, embedding_ids.values(), revision)
    lease.notes.update(
        revision=revision, articles=len(refs), options=head.options, embedding_names=names
    )
    return f"{len(refs):,} articles, {len(vocabulary.terms):,} terms"


def _count_own_terms(
    texts: dict[Ref, Tokens], boilerplate: Boilerplate, options: TextOptions
) -> tuple[dict[Ref, Bag], set[Ref]]:
    """Return each article's bag without boilerplate, and the articles that need a new sketch.

    It empties `texts` as it goes, to save memory.
    """
    bags, misleading = {}, set()
    while texts:
        ref, tokens = texts.popitem()
        is_boilerplate = boilerplate.find(tokens)
        bags[ref] = count_terms(tokens, options, is_boilerplate)
        if needs_new_sketch(is_boilerplate):
            misleading.add(ref)
    return bags, misleading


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


def _term_rows(vocabulary: Vocabulary, space: Space, articles: Ints) -> Iterator[tuple[int, bytes]]:
    """Yield a row for each term: its weight, its topic loadings, and its champion list."""
    numbers = np.column_stack([vocabulary.weights, vocabulary.loadings]).astype("<f4")
    champions = space.champions(CHAMPIONS)
    ids, bounds = articles[champions.indices].astype("<i8"), champions.indptr.tolist()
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

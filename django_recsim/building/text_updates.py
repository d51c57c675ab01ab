"""Adds new and edited articles to the published text model, and to their neighbours' rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from django_recsim.building import embeddings
from django_recsim.building.leases import Lease
from django_recsim.building.text import (
    read_boilerplate,
    site_numbers,
    unpack_terms,
    unpack_vectors,
    vector_rows,
)
from django_recsim.building.text_cleaning import Cleaner, save_sketches
from django_recsim.building.text_steps import read_texts
from django_recsim.engine.arrays import Floats, Ints, ints
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.text.evidence import EvidenceSpace
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.vectors import Vectors, transform
from django_recsim.engine.text.words import TermCounter, count_terms
from django_recsim.models import Article, Artifact, ArtifactKind
from django_recsim.storage import sql
from django_recsim.storage.statements import readable_generation

MAX_PER_UPDATE = 500
# An article is compared with the newest and the lately changed, and with the champion lists of its
# top terms, however old. So the cost does not grow with the archive.
RECENT = 500
TOP_TERMS = 30


def fold_in(lease: Lease) -> None:
    """Add the articles that have changed since the text model was last written, without a refit."""
    generation = readable_generation("text")
    read = partial(Artifact.objects.read, generation)
    if not (stored := read(ArtifactKind.TEXT_HEAD, [0])):
        return
    head = Head.unpack(stored[0])
    listed = Article.objects.filter(listed=True)
    waiting = list(listed.filter(revision__gt=head.revision).order_by("revision")[:MAX_PER_UPDATE])
    if not waiting:
        return

    options = TextOptions(**head.options)
    embedders = embeddings.embedders(lease, head.embedding_names, waiting[-1].revision)
    counter, boilerplate = TermCounter(options), read_boilerplate(generation, head)
    cleaner, bags = Cleaner(counter, embedders), {}
    for ref, document, tokens in read_texts(lease, (each.ref for each in waiting), counter):
        is_boilerplate = boilerplate.find(tokens)
        bags[ref] = count_terms(tokens, options, is_boilerplate)
        cleaner.add(ref, document, is_boilerplate)
    embedding_ids = cleaner.finish()
    save_sketches(lease, cleaner.sketches, waiting[-1].revision)

    terms = np.unique(np.concatenate([ints(), *(bag.terms for bag in bags.values())])).tolist()
    vocabulary, champions = unpack_terms(read(ArtifactKind.TEXT_TERM, terms), head)
    vectors = transform(list(bags.values()), vocabulary, options)
    changed = dict(vector_rows((ref.id for ref in bags), vectors, embedding_ids, head))

    wanted = {*_candidates(vectors, champions)}
    for order in ("-published", "-revision"):
        wanted.update(listed.order_by(order).values_list("id", flat=True)[:RECENT])
    # An edited article's former neighbours may have to drop it.
    for former in read(ArtifactKind.TEXT, list(changed)).values():
        wanted.update(Neighbours.unpack(former).articles.tolist())
    others = read(ArtifactKind.TEXT_VECTOR, list(wanted - changed.keys()))
    pool = changed | others

    sites = dict(sql.rows_by_id(Article, ["site"], list(pool)))
    pooled, pooled_ids = unpack_vectors(list(pool.values()), head)
    embedded = embeddings.load(lease, pooled_ids) if pooled_ids else None
    space = EvidenceSpace(pooled, site_numbers(sites[id_] for id_ in pool), options, embedded)
    scores = space.scores(np.arange(len(changed)))
    rows = list(_neighbour_rows(ints(pool), scores, read(ArtifactKind.TEXT, list(others))))

    with lease.transaction():
        Artifact.objects.write(generation, ArtifactKind.TEXT_VECTOR, changed.items())
        Artifact.objects.write(generation, ArtifactKind.TEXT, rows)
        head = replace(head, revision=waiting[-1].revision)
        Artifact.objects.write(generation, ArtifactKind.TEXT_HEAD, [(0, head.pack())])


def _candidates(vectors: Vectors, champions: dict[int, Ints]) -> Iterator[int]:
    """Yield the articles in the champion lists of these vectors' top terms."""
    known = vectors.weights[:, ~vectors.rare]
    terms = vectors.terms[~vectors.rare]
    for row in known:
        for term in terms[row.indices[np.argsort(-row.data)[:TOP_TERMS]]].tolist():
            yield from champions[term].tolist()


def _neighbour_rows(
    pool: Ints, scores: Floats, stored: dict[int, bytes]
) -> Iterator[tuple[int, bytes]]:
    """Yield the changed articles' neighbours, and those of other articles that now differ.

    `scores` has a row for each changed article, and those come first in `pool`.
    """
    changed = pool[: len(scores)]
    for article, row in zip(changed.tolist(), scores, strict=True):
        yield article, Neighbours.best(pool, row).pack()
    for column, article in enumerate(pool[len(changed) :].tolist(), len(changed)):
        before = Neighbours.unpack(stored.get(article, b""))
        unchanged = (before.articles[:, None] != changed).all(axis=1)
        after = Neighbours.best(
            np.concatenate([before.articles[unchanged], changed]),
            np.concatenate([before.scores[unchanged], scores[:, column]]),
        ).pack()
        if after != stored.get(article):
            yield article, after

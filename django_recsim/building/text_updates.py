"""Adds new and edited articles to the published text model, and to their neighbours' rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from django_recsim.building import embeddings
from django_recsim.building.leases import Lease
from django_recsim.building.text_cleaning import Cleaner, save_sketches
from django_recsim.building.text_model import TextModel
from django_recsim.building.text_steps import read_texts
from django_recsim.engine.arrays import Floats, Ints
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.text.words import TermCounter, count_terms
from django_recsim.models import Article, Artifact, ArtifactKind

MAX_PER_UPDATE = 500


def fold_in(lease: Lease) -> None:
    """Add the articles that have changed since the text model was last written, without a refit."""
    if not (model := TextModel.published()):
        return
    head, generation = model.head, model.generation
    listed = Article.objects.filter(listed=True)
    waiting = list(listed.filter(revision__gt=head.revision).order_by("revision")[:MAX_PER_UPDATE])
    if not waiting:
        return

    embedders = embeddings.embedders(lease, head.embedding_names, waiting[-1].revision)
    counter, boilerplate = TermCounter(model.options), model.boilerplate()
    cleaner, bags = Cleaner(counter, embedders), {}
    for ref, document, tokens in read_texts(lease, (each.ref for each in waiting), counter):
        is_boilerplate = boilerplate.find(tokens)
        bags[ref.id] = count_terms(tokens, model.options, is_boilerplate)
        cleaner.add(ref, document, is_boilerplate)
    embedding_ids = cleaner.finish()
    save_sketches(lease, cleaner.sketches, waiting[-1].revision)

    changed, candidates = model.transform(bags, embedding_ids)
    # An edited article's former neighbours may have to drop it.
    candidates |= model.neighbours(list(changed))
    pool, scores = model.compare(changed, candidates, partial(embeddings.load, lease))
    stored = model.read(ArtifactKind.TEXT, pool[len(changed) :].tolist())
    rows = list(_neighbour_rows(pool, scores, stored))

    with lease.transaction():
        Artifact.objects.write(generation, ArtifactKind.TEXT_VECTOR, changed.items())
        Artifact.objects.write(generation, ArtifactKind.TEXT, rows)
        head = replace(head, revision=waiting[-1].revision)
        Artifact.objects.write(generation, ArtifactKind.TEXT_HEAD, [(0, head.pack())])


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

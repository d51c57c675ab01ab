"""Builds the editors' map of the latest articles, as the JSON that its page fetches."""

import json
from collections import Counter

import numpy as np

from django_recsim.building import embeddings
from django_recsim.building.leases import Lease
from django_recsim.building.text_rows import unpack_vectors
from django_recsim.engine.arrays import Floats
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.layout import NEIGHBOURS, lay_out
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.space import Space
from django_recsim.models import Article, Artifact, ArtifactKind
from django_recsim.storage.statements import readable_generation

MAX_POINTS = 5_000
MAX_TITLE_LENGTH = 160
ROWS_PER_BLOCK = 500
# `map.js` has so many, and grey for all further sections.
COLOURS = 10


def build(lease: Lease) -> str:
    """Publish the map, and return a summary."""
    generation = readable_generation("text")
    if not (stored := Artifact.objects.read(generation, ArtifactKind.TEXT_HEAD, [0])):
        return "no text model yet"
    latest = Article.objects.filter(listed=True).order_by("-published", "-revision")
    articles = list(latest.values_list("id", "title", "section", named=True)[:MAX_POINTS])
    rows = Artifact.objects.read(generation, ArtifactKind.TEXT_VECTOR, [a.id for a in articles])
    articles = [article for article in articles if article.id in rows]
    positions = _positions(
        lease, [rows[article.id] for article in articles], Head.unpack(stored[0])
    )
    points = [
        # The id is a string, since a JavaScript number can't hold 64 bits.
        [str(id_), title[:MAX_TITLE_LENGTH], section, *position]
        for (id_, title, section), position in zip(
            articles, positions.round(4).tolist(), strict=True
        )
    ]
    lease.write_aside(ArtifactKind.MAP, [(0, json.dumps(points, separators=(",", ":")).encode())])
    lease.publish()
    sizes = Counter(article.section for article in articles)
    lease.notes["colours"] = _assign_colours(lease.notes.get("colours", []), sizes)
    return f"{len(points):,} articles"


def _assign_colours(before: list[str], sizes: Counter[str]) -> list[str]:
    """Return the section that each colour stands for, given each section's number of articles.

    A section keeps its colour while it is on the map. The largest of the others take the colours
    that were never used, and then those of sections that have left.
    """
    owners = dict(enumerate(before))
    left = [colour for colour, name in owners.items() if name not in sizes]
    free = [*range(len(before), COLOURS), *left]
    newcomers = [name for name, _size in sizes.most_common() if name not in before]
    owners.update(zip(free, newcomers, strict=False))
    return list(owners.values())


def _positions(lease: Lease, rows: list[bytes], head: Head) -> Floats:
    """Return a point on the map for each of these packed text vectors."""
    if len(rows) < 2:
        return np.full((len(rows), 2), 0.5)
    vectors, ids = unpack_vectors(rows, head)
    embedded = embeddings.load(lease, ids) if ids else None
    space = Space(vectors, np.zeros(len(rows), np.int64), TextOptions(**head.options), embedded)
    count = min(NEIGHBOURS, len(rows) - 1)
    closest, similarity = [], []
    for start in range(0, len(rows), ROWS_PER_BLOCK):
        scores = space.scores(np.arange(start, min(len(rows), start + ROWS_PER_BLOCK)))
        closest.append(np.argpartition(scores, -count)[:, -count:].copy())
        similarity.append(np.take_along_axis(scores, closest[-1], 1))
        lease.keep()
    return lay_out(vectors.topics, np.concatenate(closest), np.concatenate(similarity))

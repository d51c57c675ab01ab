"""Loads the site's latest reads and box views as a timeline, to be replayed."""

from collections.abc import Callable

import numpy as np

from django_recsim.building import feedback
from django_recsim.engine.arrays import Ints, Lookup, ints
from django_recsim.engine.feedback import NO_IMPRESSIONS, Impressions
from django_recsim.engine.influence import contributors
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.reads import Reads
from django_recsim.engine.replay.timeline import SHOWN_BOX, ShownBoxes, Timeline, first_times
from django_recsim.models import Article, Artifact, ArtifactKind, BoxView, Depth, Read
from django_recsim.models.catalogue import listing
from django_recsim.models.reads import WEIGHT_FIELDS, each_once, join, weighted_reads
from django_recsim.storage.statements import readable_generation

# Only the latest are replayed, which limits memory.
MAX_READS, MAX_BOX_VIEWS = 4_000_000, 500_000
VIEWS_AT_ONCE = 20_000


def site_timeline(*, with_unread: bool, keep_alive: Callable[[], None] = lambda: None) -> Timeline:
    """Return the site's latest reads and box views, its listed articles and their text neighbours.

    An article becomes known at its first read. With `with_unread` it is known from its publication,
    as it is to real boxes.
    """
    latest = Read.objects.order_by("-last_at").values_list("last_at", flat=True)
    since = latest[MAX_READS:].first() or 0
    fields = ("id", *WEIGHT_FIELDS, "depth", "box_view")
    chunks = []
    for chunk in Read.objects.chunks_since(since, *fields):
        chunks.append(chunk)
        keep_alive()
    columns = each_once(join(chunks, len(fields)))[1:]
    del chunks
    columns = columns[:, np.argsort(columns[WEIGHT_FIELDS.index("at")], stable=True)]
    reader, article, at, network_key, from_box, depth, box_view = columns
    reads = weighted_reads(reader, article, at, network_key, from_box)
    contributor = contributors(reads.reader, network_key)
    view_ids, impressions = _latest_impressions(since, keep_alive)
    boxes = _clicked_boxes(reads, contributor, box_view, view_ids, impressions)

    articles = listing(Article.objects.filter(listed=True))
    known_from = first_times(articles.articles, reads.article, reads.at)
    if with_unread:
        known_from = np.minimum(known_from, articles.published)
    generation = readable_generation("text")
    rows = Artifact.objects.read(generation, ArtifactKind.TEXT, articles.articles.tolist())
    text = {article: Neighbours.unpack(data) for article, data in rows.items()}
    finished, walled = depth == Depth.FINISHED, depth == Depth.WALLED
    return Timeline(
        reads, contributor, finished, walled, articles, known_from, text, impressions, boxes
    )


def _latest_impressions(since: int, keep_alive: Callable[[], None]) -> tuple[Ints, Impressions]:
    """Return the ids of the box views that the rollups have counted, and their entries."""
    counted = BoxView.objects.filter(counted__gt=0, is_repeat=0)
    latest = counted.order_by("-at").values_list("at", flat=True)
    start = max(since, next(iter(latest[MAX_BOX_VIEWS : MAX_BOX_VIEWS + 1]), 0))
    ids: list[int] = []
    parts = [NO_IMPRESSIONS]
    # Each query takes whole seconds, since views have no other order.
    while times := list(latest.reverse().filter(at__gte=start)[:VIEWS_AT_ONCE]):
        views = list(counted.filter(at__range=(start, times[-1])).order_by("at", "pk"))
        parts.append(feedback.impressions(views))
        parts[-1]["view"] += len(ids)
        ids += [view.pk for view in views]
        start = times[-1] + 1
        keep_alive()
    return ints(ids), np.concatenate(parts)


def _clicked_boxes(
    reads: Reads, contributor: Ints, box_view: Ints, view_ids: Ints, impressions: Impressions
) -> ShownBoxes:
    """Return the box views that a read names as its origin, and whose reader is thus known."""
    clicks = impressions[impressions["clicks"] > 0]
    positions, is_click = Lookup(view_ids[clicks["view"]])(box_view)
    clicks, read = clicks[positions], np.flatnonzero(is_click)
    # A read that came first was no click, and a renamed article has another id.
    is_same = (clicks["article"] == reads.article[read]) & (reads.weight[read] == 0)
    clicks, read = clicks[is_same], read[is_same]

    boxes = np.zeros(len(read), SHOWN_BOX)
    boxes["at"] = np.minimum(clicks["at"], reads.at[read])
    boxes["reader"], boxes["contributor"] = reads.reader[read], contributor[read]
    boxes["reads"] = np.minimum(read, reads.at.searchsorted(boxes["at"], "right"))
    boxes["start"] = impressions["view"].searchsorted(clicks["view"], "left")
    boxes["stop"] = impressions["view"].searchsorted(clicks["view"], "right")
    return np.sort(boxes, order="at")

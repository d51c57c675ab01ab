"""Keeps the index of headlines in step with the catalogue."""

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from django_recsim.building.leases import Lease
from django_recsim.engine import signatures
from django_recsim.engine.arrays import ints
from django_recsim.engine.folding import fold
from django_recsim.models import Article, HeadlineBitmap, HeadlineBlock
from django_recsim.models.headlines import (
    MINUTES,
    REVISIONS_PER_BLOCK,
    bitmap_id,
    last_indexed_revision,
)
from django_recsim.storage import upserts

# A search reads the headlines that the index has yet to take in. So many take it a millisecond or
# two, and most updates are spared from writing a block.
MAX_WAITING = 200
# After an upgrade the whole archive is waiting, and no one update should pay for all of it.
BACKLOG_BLOCKS_PER_UPDATE = 12


def extend_index(lease: Lease, changed: int) -> None:
    """Take in the `changed` articles of this update, and a part of any backlog."""
    for _ in range(changed // REVISIONS_PER_BLOCK + BACKLOG_BLOCKS_PER_UPDATE):
        later = Article.objects.filter(revision__gt=last_indexed_revision()).order_by("revision")
        waiting = list(later.values_list("revision", flat=True)[: MAX_WAITING + 1])
        if len(waiting) <= MAX_WAITING:
            return
        _write_block(lease, waiting[0] // REVISIONS_PER_BLOCK)
        _delete_blocks(lease, _unused_blocks())


def trim_index(lease: Lease, latest_revision: int) -> None:
    """Forget the revisions after the catalogue's latest, whose numbers will be given out again."""
    _delete_blocks(lease, HeadlineBlock.objects.filter(last_revision__gt=latest_revision))


def _write_block(lease: Lease, block: int) -> None:
    """Index a block's articles. Those that are unlisted count too, as the search checks that."""
    first = block * REVISIONS_PER_BLOCK
    articles = Article.objects.filter(revision__range=(first, first + REVISIONS_PER_BLOCK - 1))
    rows = articles.values_list("revision", "published", "title")
    revisions, published, titles = zip(*rows, strict=True)
    positions = ints(revisions) - first
    minutes = np.zeros(positions.max() + 1, MINUTES)
    minutes[positions] = (ints(published) // 60).clip(max=np.iinfo(MINUTES).max)
    bitmaps = signatures.bitmaps(list(map(fold, titles)), positions)
    with lease.transaction():
        upserts.upsert(
            HeadlineBitmap,
            {"id": None, "bits": "new"},
            [(bitmap_id(bucket, block), bits) for bucket, bits in enumerate(bitmaps)],
        )
        upserts.upsert(
            HeadlineBlock,
            {"id": None, "last_revision": "new", "published": "new"},
            [(block, max(revisions), minutes.tobytes())],
        )


def _unused_blocks() -> QuerySet[HeadlineBlock]:
    """Return the blocks whose articles have all had a later revision, or been deleted."""
    first = OuterRef("id") * REVISIONS_PER_BLOCK
    articles = Article.objects.filter(revision__gte=first, revision__lte=OuterRef("last_revision"))
    return HeadlineBlock.objects.filter(~Exists(articles))


def _delete_blocks(lease: Lease, blocks: QuerySet[HeadlineBlock]) -> None:
    for block in blocks.values_list("id", flat=True):
        ids = [bitmap_id(bucket, block) for bucket in range(signatures.BUCKETS)]
        with lease.transaction():
            HeadlineBlock.objects.filter(id=block).delete()
            HeadlineBitmap.objects.filter(id__in=ids).delete()

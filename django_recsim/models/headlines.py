"""The index of the catalogue's headlines, in blocks of consecutive revisions.

It names an article by its revision, and only says which may match: a search then checks those in
the catalogue. So an edit, a deletion or a new id needs no change here. See `engine.signatures`.
"""

from collections import defaultdict
from collections.abc import Sequence

from django.db import models

from django_recsim.models.base import PrimaryModel

# This makes a bitmap a kilobyte, which every database keeps within its row.
REVISIONS_PER_BLOCK = 8_192
MAX_BLOCKS = 2**32
#: How `HeadlineBlock.published` stores each time.
MINUTES = "<i4"


class HeadlineBlock(PrimaryModel):
    """A range of revisions whose headlines are in the index."""

    id = models.BigIntegerField(primary_key=True)  # Its first revision over REVISIONS_PER_BLOCK
    last_revision = models.BigIntegerField(db_index=True)
    # When each revision's article was published, so that a search can start from the newest.
    published = models.BinaryField()


class HeadlineBitmap(PrimaryModel):
    """Says which of a block's headlines are in one bucket."""

    id = models.BigIntegerField(primary_key=True)  # See `bitmap_id`.
    bits = models.BinaryField()


def bitmap_id(bucket: int, block: int) -> int:
    """Return a bitmap's id. Those of one bucket are consecutive, since a search reads them all."""
    return bucket * MAX_BLOCKS + block


def last_indexed_revision() -> int:
    """Return the revision up to which the index is complete."""
    return HeadlineBlock.objects.aggregate(last=models.Max("last_revision"))["last"] or 0


def bitmaps_by_block(buckets: Sequence[int]) -> dict[int, list[bytes]]:
    """Return these buckets' bitmaps. It takes one statement, so each block's are of one write."""
    ranges = [(bitmap_id(each, 0), bitmap_id(each, MAX_BLOCKS - 1)) for each in buckets]
    wanted = models.Q(*(("id__range", each) for each in ranges), _connector=models.Q.OR)
    found = defaultdict(list)
    for id_, bits in HeadlineBitmap.objects.filter(wanted).values_list("id", "bits"):
        found[id_ % MAX_BLOCKS].append(bytes(bits))
    return found

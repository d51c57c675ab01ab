"""Counts each hour's reads for the editors' pages."""

from collections.abc import Iterator

import numpy as np
from django.db.models import Max, Min

from django_recsim import clock, conf
from django_recsim.building import read_pieces
from django_recsim.building.contributors import ALLOWED_READS_AN_HOUR, limit
from django_recsim.building.leases import Lease
from django_recsim.engine import influence
from django_recsim.engine.arrays import Ints, run_starts
from django_recsim.engine.ids import combine
from django_recsim.engine.trends import HOUR
from django_recsim.models import Depth, Read, ReadRollup
from django_recsim.models.reads import each_once

# A read is counted again for this long, since it may yet be finished.
OPEN_HOURS = 3


def count(lease: Lease, *, from_scratch: bool) -> int:
    """Count whole hours again, and return how many had reads.

    Those are the last few hours, and any that an import has added to.
    """
    now = clock.now()
    top = Read.objects.aggregate(top=Max("id"))["top"] or 0
    since = 0 if from_scratch else lease.notes.get("counted_at", 0) - OPEN_HOURS * HOUR
    added = Read.objects.filter(id__gt=lease.notes.get("top", top))
    since = min(since, added.aggregate(at=Min("at"))["at"] or since)
    # Retention has deleted reads from earlier hours, so a new count of those would be too low.
    first = max(since, now - conf.retention_seconds() + HOUR) // HOUR
    reads = Read.objects.filter(at__gte=first * HOUR)
    chunks = reads.chunks_since(first * HOUR, "id", "at", "network_key", "depth")
    pieces = read_pieces.in_pieces(chunks, _hour_digests, lease)
    rows = [row for piece in pieces for row in _by_hour(*each_once(piece)[1:])]
    with lease.transaction():
        ReadRollup.objects.filter(hour__gte=first).delete()
        ReadRollup.objects.bulk_create(rows)
    lease.notes.update(counted_at=now, top=top)
    return len(rows)


def _hour_digests(chunk: Ints) -> Ints:
    hour = chunk[1] // HOUR
    return combine(hour, hour)


def _by_hour(at: Ints, network_key: Ints, depth: Ints) -> Iterator[ReadRollup]:
    """Count the reads of whole hours, less those by which one network exceeds its limit."""
    hour = at // HOUR
    order = np.argsort(hour, stable=True)
    for rows in np.split(order, run_starts(hour[order])[1:]):
        keys, is_finished = network_key[rows], depth[rows] == Depth.FINISHED
        rollup = ReadRollup(int(hour[rows[0]]), len(rows), int(is_finished.sum()))
        allowed = limit(len(rows), ALLOWED_READS_AN_HOUR)
        networks = keys[keys != 0] >> influence.ARTICLE_BITS
        distinct, counts = np.unique(networks, return_counts=True)
        for network in distinct[counts > allowed].tolist():
            theirs = is_finished[keys != 0][networks == network]
            excess = len(theirs) - allowed
            rollup.reads -= excess
            rollup.finished -= int(theirs.sum()) * excess // len(theirs)
        yield rollup

"""Keeps the total of new reads for monitoring. Counting them here costs a page view nothing."""

from django.db.models import Max

from django_recsim.building.leases import Lease
from django_recsim.models import Read, Total, TotalName


def advance(lease: Lease) -> None:
    """Add the reads that were stored since the last run, which have the highest ids."""
    # On an upgraded site, start where the rollups had got to, rather than scan every read.
    counted = Total.by_name().get(TotalName.LAST_READ_ID, lease.notes.get("top", 0))
    last = Read.objects.aggregate(last=Max("id", default=0))["last"]
    added = Read.objects.filter(id__gt=counted, id__lte=last).count()
    with lease.transaction():
        Total.add({TotalName.READS: added})
        Total(TotalName.LAST_READ_ID.value, last).save()

"""Deletes what has grown old, in batches, so that page views are logged in between."""

from django.db.models import F

from django_recsim import clock, conf, models
from django_recsim.building import blocks
from django_recsim.building.leases import Lease
from django_recsim.campaigns import maintenance
from django_recsim.engine.ids import KIND_BITS, ReaderKind
from django_recsim.engine.trends import HOUR
from django_recsim.storage import sql


def apply(lease: Lease) -> str:
    """Delete every row that is past its retention time, and return a summary."""
    now = clock.now()
    oldest = now - conf.retention_seconds()
    old_reads = models.Read.objects.filter(last_at__lt=oldest).order_by("last_at")
    deleted = sql.delete_in_batches(old_reads, lease.keep)
    counted_arms = models.Assignment.objects.filter(pending=0)
    for rows in (
        # A read or a conversion that was on its way when its reader opted out.
        models.Read.objects.filter(reader__in=models.OptOut.objects.values("id")),
        models.Conversion.objects.filter(reader__in=models.OptOut.objects.values("id")),
        models.Conversion.objects.filter(at__lt=oldest),
        models.CreditRollup.objects.filter(day__lt=clock.day(oldest)),
        models.BoxView.objects.filter(at__lt=oldest).order_by("at"),
        models.ArticleRollup.objects.filter(day__lt=clock.day(oldest)),
        models.RouteRollup.objects.filter(last_day__lt=clock.day(oldest)),
        models.ReadRollup.objects.filter(hour__lt=oldest // HOUR),
        models.PlacementRollup.objects.filter(hour__lt=oldest // HOUR),
        models.ImportedHour.objects.filter(hour__lt=oldest // HOUR),
        models.ContributorRollup.objects.filter(day__lt=now // conf.DAY - 1),
        models.ProxyRollup.objects.filter(day__lt=now // conf.DAY - 1),
        counted_arms.exclude(
            experiment__in=models.Experiment.objects.filter(stopped=None).values("pk")
        ),
        # Nobody has yesterday's hash.
        counted_arms.alias(reader_kind=F("reader").bitand(KIND_BITS)).filter(
            reader_kind=ReaderKind.DAILY_HASH, at__lt=now - conf.DAY
        ),
        models.Erasure.objects.filter(at__lt=now - conf.DAY),
    ):
        sql.delete_in_batches(rows, lease.keep)
    maintenance.clear_old()
    blocks.delete_abandoned()
    return f"deleted {deleted:,} old reads"

"""Rollups of reads and box views, for the editors' pages. They name no reader."""

from collections.abc import Iterable
from typing import Any, ClassVar

from django.db import models

from django_recsim.engine.ids import digest
from django_recsim.models.base import PrimaryModel
from django_recsim.storage import upserts

COUNTS = ("seen", "clicks", "finished")


class Rollup(PrimaryModel):
    """Counts that are kept for each value of some fields."""

    id = models.BigIntegerField(primary_key=True)  # A digest of the fields that it is counted by

    #: The fields that it is counted by, and those that hold the counts.
    key_fields: ClassVar[tuple[str, ...]]
    count_fields: ClassVar[tuple[str, ...]]

    class Meta(PrimaryModel.Meta):
        abstract = True

    @classmethod
    def add(cls, rows: Iterable[dict[str, Any]]) -> None:
        """Add rows of field values to those that are stored. No two may have the same key."""
        changes: upserts.Merges = {"id": None, "last_day": "greatest"}
        changes.update(dict.fromkeys(cls.count_fields, "sum"))
        merges: upserts.Merges = {
            each.name: changes.get(each.name, "old") for each in cls._meta.fields
        }
        keyed = (row | {"id": digest(*(str(row[name]) for name in cls.key_fields))} for row in rows)
        upserts.upsert_counts(cls, merges, [[row[name] for name in merges] for row in keyed])


class BoxRollup(Rollup):
    """Counts of boxes seen, of clicks in them, and of clicked articles that were finished."""

    seen = models.BigIntegerField()
    clicks = models.BigIntegerField()
    finished = models.BigIntegerField()

    count_fields = COUNTS

    class Meta(Rollup.Meta):
        abstract = True


class ReadRollup(PrimaryModel):
    hour = models.IntegerField(primary_key=True)
    reads = models.BigIntegerField()
    finished = models.BigIntegerField()

    class Meta(PrimaryModel.Meta):
        db_table = "django_recsim_readtally"


class PlacementRollup(BoxRollup):
    hour = models.IntegerField(db_index=True)
    placement = models.CharField(max_length=100, db_index=True)

    key_fields = ("hour", "placement")

    class Meta(BoxRollup.Meta):
        db_table = "django_recsim_placementtally"


class ArticleRollup(BoxRollup):
    """A day's counts for an article as an entry in boxes, or with `own_box`, for its boxes."""

    article = models.BigIntegerField(db_index=True)
    day = models.IntegerField(db_index=True)  # The site's own date, as its ordinal
    own_box = models.SmallIntegerField()

    key_fields = ("article", "day", "own_box")

    class Meta(BoxRollup.Meta):
        db_table = "django_recsim_articletally"


class RouteRollup(BoxRollup):
    """Counts for an article as an entry in one box: under another article, or under none."""

    article = models.BigIntegerField()
    under = models.BigIntegerField()
    placement = models.CharField(max_length=100)
    last_day = models.IntegerField(db_index=True)

    key_fields = ("article", "under", "placement")

    class Meta(BoxRollup.Meta):
        db_table = "django_recsim_routetally"
        indexes = [models.Index(fields=["article", "seen"], name="recsim_route_busiest")]


class ExperimentRollup(BoxRollup):
    experiment = models.BigIntegerField(db_index=True)
    bucket = models.SmallIntegerField()

    key_fields = ("experiment", "bucket")

    class Meta(BoxRollup.Meta):
        db_table = "django_recsim_experimenttally"


class ContributorRollup(PrimaryModel):
    """What one account or network has added to the rollups in a day, so that it can be capped."""

    id = models.BigIntegerField(primary_key=True)  # A digest under that day's salt
    day = models.IntegerField(db_index=True)
    seen = models.BigIntegerField()
    clicks = models.BigIntegerField()


class ProxyRollup(PrimaryModel):
    """How many IP addresses were sampled on a day, and how many said that they are proxies."""

    day = models.IntegerField(primary_key=True)
    sampled = models.IntegerField()
    forwarding = models.IntegerField()

"""Running totals for monitoring. They are in the database, so every process reports the same."""

from collections.abc import Mapping
from enum import StrEnum

from django.db import models

from django_recsim.models.base import PrimaryModel
from django_recsim.storage import upserts


class TotalName(StrEnum):
    BOXES = "boxes"
    EMPTY_BOXES = "empty_boxes"
    READS = "reads"
    #: Not a count, but the id of the last read that `READS` includes.
    LAST_READ_ID = "last_read_id"


class Total(PrimaryModel):
    """How often something has happened. Retention never deletes a total, so it never falls."""

    name = models.CharField(primary_key=True, max_length=30)  # A TotalName
    value = models.BigIntegerField()

    @classmethod
    def add(cls, counts: Mapping[TotalName, int]) -> None:
        """Add to some totals. Every process locks them in one order, so none can deadlock."""
        rows = sorted((name.value, count) for name, count in counts.items() if count)
        upserts.upsert(cls, {"name": None, "value": "sum"}, rows)

    @classmethod
    def by_name(cls) -> dict[str, int]:
        return dict(cls.objects.values_list("name", "value"))

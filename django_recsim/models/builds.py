"""The tables of stored models, and of the jobs that build them. See `storage.artifacts`."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from django.db import models

from django_recsim.models.base import PrimaryManager, PrimaryModel
from django_recsim.storage import sql, statements, upserts
from django_recsim.storage.artifacts import ArtifactKind as ArtifactKind


class Job(PrimaryModel):
    """The state of one job: who holds its lease, what it has published, and how it last went."""

    name = models.CharField(primary_key=True, max_length=30)
    owner = models.BigIntegerField(default=0)
    lease_until = models.BigIntegerField(default=0)
    generation = models.BigIntegerField(default=0)
    # The version of the layout of that generation's artifacts. See `STORED_MODELS`.
    format = models.SmallIntegerField(default=1, db_default=1)
    started = models.BigIntegerField(default=0)
    succeeded = models.BigIntegerField(default=0)
    summary = models.TextField(default="")
    error = models.TextField(default="")
    # What a job needs to remember between runs, such as how far a rescan got.
    notes = models.JSONField(default=dict)


def job_key(name: str) -> str:
    """Return the primary key of a job's row.

    The rollups keep the key that the first release gave them. Its workers then share their lease
    during an upgrade, so no box view is counted twice.
    """
    return "tallies" if name == "rollups" else name


class ArtifactManager(PrimaryManager["Artifact"]):
    def read(self, generation: int, kind: ArtifactKind, items: Sequence[int]) -> dict[int, bytes]:
        """Return the bytes of these items in one generation, published or not."""
        found = {}
        for batch in sql.batches(items):
            rows = self.filter(generation=generation, kind=kind, item__in=batch)
            found.update({item: bytes(data) for item, data in rows.values_list("item", "data")})
        return found

    def add(self, generation: int, kind: ArtifactKind, rows: Iterable[tuple[int, bytes]]) -> None:
        """Store pairs of item and bytes, of which none may be stored yet."""
        store = statements.copy_in if sql.can_copy() else self.write
        store(generation, kind, rows)

    def replace(
        self, generation: int, kind: ArtifactKind, rows: Sequence[tuple[int, bytes]]
    ) -> None:
        """Do as `write`, but faster for many rows. Call it in a transaction."""
        if sql.can_copy():
            for batch in sql.batches([item for item, _ in rows]):
                self.filter(generation=generation, kind=kind, item__in=batch).delete()
        self.add(generation, kind, rows)

    def write(self, generation: int, kind: ArtifactKind, rows: Iterable[tuple[int, bytes]]) -> None:
        """Store pairs of item and bytes, replacing any that are there."""
        upserts.upsert(
            Artifact,
            {"generation": None, "kind": None, "item": None, "data": "new"},
            [(generation, int(kind), item, data) for item, data in rows],
        )


class Artifact(PrimaryModel):
    """A row of packed numbers. It is part of a model once its job names its generation."""

    generation = models.BigIntegerField()
    kind = models.SmallIntegerField()  # An ArtifactKind
    item = models.BigIntegerField()
    data = models.BinaryField()

    objects: ClassVar[ArtifactManager] = ArtifactManager()

    class Meta(PrimaryModel.Meta):
        db_table = "django_recsim_row"
        constraints = [
            models.UniqueConstraint(fields=["generation", "kind", "item"], name="recsim_row_once")
        ]


class Block(PrimaryModel):
    """Carries data between a build and the workers that help it. See `building.blocks`."""

    owner = models.BigIntegerField(db_index=True)  # The owner of the build's lease
    step = models.CharField(max_length=30)  # The step's dotted path within `building`
    number = models.IntegerField()  # Below 0 for a piece of the step's input
    data = models.BinaryField(null=True)  # None until a helper has stored the block's results

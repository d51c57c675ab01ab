"""Campaigns: the record of each, its downloads, and the lists that it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from numpy.typing import NDArray

from django_recsim import clock, conf
from django_recsim.engine.arrays import Flags, Ints, ints, run_starts
from django_recsim.engine.packing import pack, unpack
from django_recsim.models.base import PrimaryManager, PrimaryModel
from django_recsim.models.lines import Lines
from django_recsim.storage import sql

DOWNLOAD_DAYS = 7
# Small enough to rewrite at once when a reader is erased, and for MariaDB's packets.
SLOTS_PER_PART = 20_000
VALUES_PER_PART = 20_000
PARTS_PER_QUERY = 20
_LOW_BITS = 2**32 - 1  # Of a reader's id


class State(models.TextChoices):
    DRAFT = "draft", _("Draft")
    WAITING = "waiting", _("Being made")
    READY = "ready", _("Ready")
    FAILED = "failed", _("Failed")
    CLEARED = "cleared", _("Expired")  # The record is kept, but its list is gone.


class Campaign(PrimaryModel):
    """The record of a target list: its options, its state and its results."""

    name = models.CharField(_("name"), max_length=200)
    author = models.CharField(_("made by"), max_length=255)
    created = models.BigIntegerField()
    options = models.JSONField(default=dict)  # campaigns.options.Options
    # A random number, with which feed URLs are signed.
    secret = models.BigIntegerField()

    state = models.CharField(
        pgettext_lazy("status", "state"), max_length=10, choices=State, db_index=True
    )
    attempts = models.SmallIntegerField(default=0)
    percent = models.SmallIntegerField(default=0)
    message = models.TextField(default="")  # The step under way, or why it failed
    made = models.BigIntegerField(default=0)  # Reads up to this time are in the list.
    recipients = models.BigIntegerField(_("recipients"), default=0)
    report = models.JSONField(default=dict)  # campaigns.reports.Report

    sent = models.BigIntegerField(default=0, db_index=True)
    sender = models.CharField(max_length=255, default="")
    measured = models.BigIntegerField(default=0)
    results = models.JSONField(default=list)

    # A campaign that repeats is its own first edition, and the series of the later ones.
    next_edition = models.BigIntegerField(default=0, db_index=True)
    # What `next_edition` was when the series was stopped, so that it resumes at the same hour.
    due_when_stopped = models.BigIntegerField(default=0, db_default=0)
    # False for a change of options after an edition was sent, which only previews the next.
    is_edition = models.BooleanField(default=True)
    series = models.ForeignKey("self", models.CASCADE, null=True, related_name="editions")

    class Meta(PrimaryModel.Meta):
        verbose_name = _("campaign")
        verbose_name_plural = _("campaigns")

    def __str__(self) -> str:
        return self.name

    @property
    def expires(self) -> int:
        return self.made + DOWNLOAD_DAYS * conf.DAY

    @property
    def has_expired(self) -> bool:
        ready = self.state == State.READY
        return self.state == State.CLEARED or (ready and clock.now() >= self.expires)

    def has_gone_out(self) -> bool:
        """Return whether the list was marked as sent, or a download or its mail has begun."""
        return bool(self.sent) or self.downloads.exists() or self.is_mailed()

    def is_mailed(self) -> bool:
        """Return whether the site has begun to mail the list itself."""
        return Campaign.objects.filter(pk=self.pk, mailing__started__gt=0).exists()

    def is_mailed_or_scheduled(self) -> bool:
        """Return whether the site has begun to mail the list, or is scheduled to."""
        is_scheduled = Campaign.objects.filter(pk=self.pk, mailing__state="scheduled").exists()
        return is_scheduled or self.is_mailed()

    def lock(self) -> None:
        """Keep others from changing this campaign until the transaction ends, and reload it."""
        # SQLite has no SELECT FOR UPDATE.
        Campaign.objects.filter(pk=self.pk).update(secret=models.F("secret"))
        self.refresh_from_db()

    def change(self, **values: Any) -> None:
        """Save these fields alone, since a page and the schedule may each hold a copy."""
        Campaign.objects.filter(pk=self.pk).update(**values)
        vars(self).update(values)


class Download(PrimaryModel):
    """The record of one download of a campaign's list."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="downloads")
    user = models.CharField(max_length=255)
    by_feed = models.BooleanField(default=False)
    at = models.BigIntegerField()
    format = models.CharField(max_length=20)
    rows = models.BigIntegerField(null=True)  # None unless it ran to its end
    left_out = models.JSONField(default=dict)  # The number of lines, by cause


class PartKind(models.IntegerChoices):
    LINES = 1
    ARTICLES = 2  # The articles that the lines point to, as "app.model:pk"
    CHOSEN_ARTICLES = 3
    CHOSEN_READERS = 4  # Reader ids, sorted
    SUPPRESSED = 5  # Digests of email addresses
    READ_ARTICLES = 6  # The ids of the articles whose reads shaped the list


def _bounds(readers: Ints) -> dict[str, int]:
    """Return the range of the ids, rounded outward so that it names no reader who is erased."""
    if not len(readers):
        return {}
    return {"lowest": int(readers.min()) & ~_LOW_BITS, "highest": int(readers.max()) | _LOW_BITS}


class PartManager(PrimaryManager["CampaignPart"]):
    def write(self, campaign: int, kind: PartKind, values: NDArray[Any] | None) -> None:
        """Replace the campaign's values of this kind."""
        with sql.atomic():
            self.filter(campaign=campaign, kind=kind).delete()
            if values is not None:
                for start in range(0, len(values) or 1, VALUES_PER_PART):
                    chunk = values[start : start + VALUES_PER_PART]
                    bounds = _bounds(chunk) if kind == PartKind.CHOSEN_READERS else {}
                    self.create(campaign_id=campaign, kind=kind, data=pack(values=chunk), **bounds)

    def read(self, campaign: int, kind: PartKind) -> NDArray[Any] | None:
        """Return the campaign's values of this kind, or None if none were stored."""
        stored = self.filter(campaign=campaign, kind=kind).order_by("id")
        parts = [unpack(bytes(data))["values"] for data in stored.values_list("data", flat=True)]
        return np.concatenate(parts) if parts else None

    def lines_of(self, campaign: int) -> models.QuerySet[CampaignPart]:
        return self.filter(campaign=campaign, kind=PartKind.LINES)

    def iter_lines(self, campaign: int, first: int = 0) -> Iterator[CampaignPart]:
        """Yield the parts that hold lines, from the id `first` on.

        They are fetched a few at a time, since some drivers fetch all rows at once.
        """
        parts = self.lines_of(campaign).filter(id__gte=first).order_by("id")
        for batch in sql.batches(list(parts.values_list("id", flat=True)), PARTS_PER_QUERY):
            yield from parts.filter(id__in=batch)

    @contextmanager
    def locked(self, id_: int, *fields: str) -> Iterator[CampaignPart | None]:
        """Lock a part until the block ends, and yield it, with only `fields` if any are named."""
        with sql.atomic():
            part = self.filter(id=id_)
            part.update(kind=models.F("kind"))  # SQLite has no SELECT FOR UPDATE.
            yield (part.only(*fields) if fields else part).first()

    def for_reader(self, reader: int) -> models.QuerySet[CampaignPart]:
        """Return the parts of every campaign whose range of ids includes the reader."""
        return self.filter(lowest__lte=reader, highest__gte=reader)

    def erase(self, reader: int) -> None:
        """Remove a reader from every campaign."""
        for id_ in list(self.for_reader(reader).values_list("id", flat=True)):
            with self.locked(id_) as part:
                if part:
                    part.erase(reader)


class CampaignPart(PrimaryModel):
    """A piece of a campaign's list or inputs, as packed arrays.

    A row for each recipient would take longer to write than to work out. Lines are sorted by
    reader, so that erasing one rewrites a single part of each campaign.
    """

    campaign = models.ForeignKey(Campaign, models.CASCADE, db_index=False, related_name="+")
    kind = models.SmallIntegerField(choices=PartKind)
    # The range of the reader ids in the part, or 0 if it holds none.
    lowest = models.BigIntegerField(default=0)
    highest = models.BigIntegerField(default=0)
    # A bit for each slot that a finished download held, or would have but for the holdout.
    exported = models.BinaryField(db_column="given", default=b"")
    # A byte for each line, once the site has begun to mail them: see `models.mail.Outcome`.
    outcomes = models.BinaryField(null=True)
    data = models.BinaryField()

    objects: ClassVar[PartManager] = PartManager()

    class Meta(PrimaryModel.Meta):
        indexes = [
            models.Index(fields=["campaign", "kind", "lowest", "highest"], name="recsim_part")
        ]

    @classmethod
    def from_lines(cls, campaign: int, lines: Lines) -> Iterator[CampaignPart]:
        """Yield unsaved parts that hold the lines. A reader's lines stay in one part."""
        order = np.argsort(lines.reader, kind="stable")
        starts = run_starts(lines.reader[order])
        cuts: Ints = starts[run_starts(starts * lines.article.shape[1] // SLOTS_PER_PART)]
        for rows in np.split(order, cuts[1:]) if len(lines) else [ints()]:
            chunk = lines[rows]
            bounds = _bounds(chunk.reader)
            yield cls(campaign_id=campaign, kind=PartKind.LINES, data=chunk.pack(), **bounds)

    def lines(self) -> Lines:
        return Lines.unpack(bytes(self.data))

    def erase(self, reader: int) -> None:
        if self.kind == PartKind.LINES:
            lines = self.lines()
            found = lines.reader == reader
            lines.blank(found)
            self.data = lines.pack()
        else:
            chosen = unpack(bytes(self.data))["values"]
            found = chosen == reader
            self.data = pack(values=chosen[~found])
        if found.any():
            self.save(update_fields=["data"])

    def exported_slots(self, shape: tuple[int, ...]) -> Flags:
        """Return which slots of the lines have been in a download."""
        bits = np.frombuffer(bytes(self.exported), np.uint8)
        if not len(bits):
            return np.zeros(shape, np.bool_)
        return np.unpackbits(bits, count=shape[0] * shape[1]).reshape(shape).astype(np.bool_)

    def add_exported(self, slots: Flags) -> bool:
        """Add these slots to the exported ones, unsaved, and return whether any is new."""
        before = self.exported_slots(slots.shape)
        self.exported = np.packbits(slots | before).tobytes()
        return bool((slots & ~before).any())

    def line_outcomes(self, count: int) -> NDArray[np.uint8]:
        """Return a copy of the `Outcome` of each of the part's `count` lines."""
        return np.frombuffer(bytes(self.outcomes or bytes(count)), np.uint8).copy()

"""Finding one reader in the stored lists, and what they have read or been sent since."""

from datetime import date
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, Q

from django_recsim import clock
from django_recsim.campaigns import history
from django_recsim.campaigns.options import Include, Options
from django_recsim.engine.arrays import EMPTY, Flags, Ints
from django_recsim.models import Campaign, CampaignPart, Depth, Download, PartKind, Read
from django_recsim.models.lines import FILLER, Lines, first_slots
from django_recsim.sources.refs import Ref


class Found(NamedTuple):
    """The part that holds a reader, all of its lines, and the indexes of the reader's own."""

    part: CampaignPart
    lines: Lines
    rows: Ints


def find(campaign: Campaign, reader: int) -> Found | None:
    """Return where the reader is in a campaign's list, or None if they are not on it."""
    parts = CampaignPart.objects.for_reader(reader) & CampaignPart.objects.lines_of(campaign.pk)
    for part in parts.defer("outcomes"):
        lines = part.lines()
        if len(rows := np.flatnonzero(lines.reader == reader)):
            return Found(part, lines, rows)
    return None


def refs_at(campaign: Campaign, positions: Ints) -> list[Ref]:
    """Return the articles at these positions among a campaign's, which may be a whole archive."""
    names = CampaignPart.objects.read(campaign.pk, PartKind.ARTICLES)
    chosen = [] if names is None else names[positions].tolist()
    return [Ref(*name.decode().split(":", 1)) for name in chosen]


class ReaderHistory:
    """Does for one reader what `rechecks.changes_since_generation` does for a whole list."""

    def __init__(self, campaign: Campaign, reader: int) -> None:
        self._options = Options(**campaign.options)
        self._reader = reader
        self._others = history.sent_campaigns().exclude(pk=campaign.pk)
        downloaded = Download.objects.filter(campaign=OuterRef("pk"), at__gte=campaign.made)
        still_mailed = history.mailed_since(campaign.made).values("campaign")
        later = self._others.filter(
            Q(sent__gte=campaign.made) | Exists(downloaded) | Q(pk__in=still_mailed)
        )
        self._sent_later = {each.pk: self._sent_by(each) for each in later}

    def read_or_sent(self, articles: list[int]) -> set[int]:
        """Return the ids of those of `articles` that the reader must not get any more."""
        known = set[int]().union(*self._sent_later.values())
        if self._options.include != Include.ALL:
            reads = Read.objects.filter(reader=self._reader, article__in=articles)
            known.update(reads.exclude(depth=Depth.WALLED).values_list("article", flat=True))
        return known.intersection(articles)

    def is_at_cap(self) -> bool:
        """Return whether campaigns that went out since the list was made have filled the cap."""
        if self._options.cap is None or not any(self._sent_later.values()):
            return False
        first_day = date.fromordinal(clock.day(clock.now()) - self._options.cap_days + 1)
        recent = self._others.filter(sent__gte=clock.seconds(first_day))
        sent = (
            self._sent_later[each.pk] if each.pk in self._sent_later else self._sent_by(each)
            for each in recent
        )
        return sum(map(bool, sent)) >= self._options.cap

    def _sent_by(self, campaign: Campaign) -> set[int]:
        """Return the ids of the articles that a campaign gave the reader."""
        if not (found := find(campaign, self._reader)):
            return set()
        lines = found.lines[found.rows]
        slots = _exported_slots(campaign, found) & ~lines.held_out[:, None]
        return {ref.id for ref in refs_at(campaign, lines.article[slots].astype(np.int64))}


def _exported_slots(campaign: Campaign, found: Found) -> Flags:
    """Return the reader's slots that a campaign gave out, by `history.exported_slots`'s rule."""
    lines = found.lines[found.rows]
    filled: Flags = lines.article != EMPTY
    if campaign.downloads.filter(rows__isnull=False).exists() or campaign.is_mailed():
        return filled & found.part.exported_slots(found.lines.article.shape)[found.rows]
    return first_slots(filled & (lines.strength != FILLER), Options(**campaign.options).slots)

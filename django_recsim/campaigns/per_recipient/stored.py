"""Finding one reader in the stored lists, and what they have read or been sent since."""

from typing import NamedTuple

import numpy as np

from django_recsim import clock
from django_recsim.campaigns import history
from django_recsim.campaigns.options import Include, Options
from django_recsim.engine.arrays import Ints
from django_recsim.models import Campaign, CampaignPart, Depth, PartKind, Read
from django_recsim.models.lines import Lines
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
        later = history.given_out_since(self._others, campaign.made, clock.now())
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
        recent = history.within_cap_days(self._others, self._options, clock.now())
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
        given_out = history.slots_given_out(campaign)(found.part, found.lines)
        slots = given_out[found.rows] & ~lines.held_out[:, None]
        return {ref.id for ref in refs_at(campaign, lines.article[slots].astype(np.int64))}

"""Takes an article that a reader has removed from their history out of the stored lists."""

import numpy as np

from django_recsim.campaigns import history
from django_recsim.campaigns.per_recipient.stored import refs_at
from django_recsim.engine.arrays import EMPTY, Flags
from django_recsim.models import Campaign, CampaignPart, PartKind, Read, State
from django_recsim.models.lines import Lines


def remove_read(read: Read) -> None:
    """Rewrite the reader's lines, so that none names the article or passes on what it led to.

    A line that has not been sent is erased if the read may have shaped it. A line that has been
    sent keeps its other sent articles, so that they are not sent again.
    """
    parts = CampaignPart.objects.for_reader(read.reader).filter(kind=PartKind.LINES)
    for id_ in list(parts.values_list("id", flat=True)):
        with CampaignPart.objects.locked(id_) as part:
            if part:
                _remove_from_part(part, read)


def leave_out(campaign: Campaign, reader: int) -> None:
    """Erase a reader's lines from one campaign's list."""
    parts = CampaignPart.objects.for_reader(reader) & CampaignPart.objects.lines_of(campaign.pk)
    for id_ in list(parts.values_list("id", flat=True)):
        with CampaignPart.objects.locked(id_) as part:
            if part:
                part.erase(reader)


def _remove_from_part(part: CampaignPart, read: Read) -> None:
    campaign, lines = part.campaign, part.lines()
    theirs = lines.reader == read.reader
    if not theirs.any():
        return
    is_shaped = campaign.state != State.READY or read.at <= campaign.made
    sent = _sent_slots(campaign, part, lines)
    was_sent = sent.any(axis=1)
    if is_shaped:
        lines.blank(theirs & ~was_sent)
    named = _slots_naming(campaign, lines, theirs, read.article)
    # The spares go too, or one would move up and be taken for an article that was sent.
    loses_spares = theirs & was_sent & (is_shaped | named.any(axis=1))
    emptied = named | (loses_spares[:, None] & ~sent)
    lines.article[emptied], lines.strength[emptied] = EMPTY, 0
    part.data = lines.pack()
    part.save(update_fields=["data"])


def _sent_slots(campaign: Campaign, part: CampaignPart, lines: Lines) -> Flags:
    if campaign.sent or campaign.is_mailed():
        return history.slots_given_out(campaign)(part, lines)
    return np.zeros(lines.article.shape, np.bool_)


def _slots_naming(campaign: Campaign, lines: Lines, rows: Flags, article: int) -> Flags:
    """Return the slots of these rows that hold the article."""
    slots: Flags = rows[:, None] & (lines.article != EMPTY)
    if slots.any():
        refs = refs_at(campaign, lines.article[slots].astype(np.int64))
        slots[slots.copy()] = [ref.id == article for ref in refs]
    return slots

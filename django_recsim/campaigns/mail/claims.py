"""The record of each line's outcome, which is why nobody is mailed twice.

A line is claimed, as UNKNOWN, in a transaction that commits before its mail leaves. Only a line
that is WAITING can be claimed. So whatever kills a process, and however many run at once, a line
is never sent again unless the server is known not to have taken its mail.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from django_recsim import clock
from django_recsim.building.leases import LEASE_SECONDS
from django_recsim.campaigns.mail.batches import Batch
from django_recsim.models import Campaign, CampaignPart, Mailing, MailingState, Outcome, State
from django_recsim.storage import sql

#: The mail of these lines is known not to have left.
UNSENT = (Outcome.WAITING, Outcome.DEFERRED, Outcome.REFUSED)


class WithdrawnError(Exception):
    """The mailing was stopped or changed while its batch was being prepared."""


def claim(campaign: Campaign, mailing: Mailing, batch: Batch) -> list[int]:
    """Store the outcome of the batch's lines, and return the rows whose mail may now leave."""
    with sql.atomic(LEASE_SECONDS):
        approved = mailing.fingerprint(campaign)
        _lock(campaign, mailing)
        is_unchanged = campaign.state == State.READY and mailing.fingerprint(campaign) == approved
        if not (is_unchanged and mailing.is_due() and (mailing.started or not campaign.sent)):
            raise WithdrawnError
        with _changing(mailing, batch.part) as (part, outcomes):
            lines = part.lines()
            if part.outcomes is None:
                part.exported = b""  # See `forget_downloads`.
            is_waiting = outcomes[batch.rows] == Outcome.WAITING
            is_listed = lines.key[batch.rows] != b""  # Or else the reader has just been erased.
            left_out = Counter(mailing.left_out)
            claimed = []
            for row in batch.rows[is_waiting].tolist():
                if lines.held_out[row] or not lines.key[row]:
                    outcomes[row] = Outcome.NOT_A_RECIPIENT
                elif row in batch.deferred:
                    outcomes[row] = Outcome.DEFERRED
                elif row in batch.left_out:
                    outcomes[row] = Outcome.LEFT_OUT
                    left_out[batch.left_out[row].value] += 1
                else:
                    outcomes[row] = Outcome.UNKNOWN
                    claimed.append(row)
            slots = np.zeros(lines.article.shape, np.bool_)
            slots[batch.rows] = batch.shown & (is_waiting & is_listed)[:, None]
            part.add_exported(slots)
            if changed := [row for row in claimed if row in batch.new_emails]:
                lines.email_digest[changed] = [batch.new_emails[row] for row in changed]
                part.data = lines.pack()
                part.save(update_fields=["data"])
        mailing.change(
            state=MailingState.SENDING,
            started=mailing.started or clock.now(),
            next_part=batch.part,
            left_out=left_out,
        )
    return claimed


def record(mailing: Mailing, batch: Batch, delivered: Mapping[int, Outcome]) -> None:
    """Store what became of the mails that were claimed, by row."""
    with sql.atomic(LEASE_SECONDS):
        mailing.lock()
        with _changing(mailing, batch.part) as (part, outcomes):
            outcomes[list(delivered)] = list(delivered.values())
            if unsent := [row for row, outcome in delivered.items() if outcome in UNSENT]:
                slots = part.exported_slots((len(outcomes), batch.shown.shape[1]))
                slots[unsent] = False
                part.exported = np.packbits(slots).tobytes()
        if batch.part < mailing.next_part:
            mailing.change(next_part=batch.part)


def forget_downloads(mailing: Mailing) -> None:
    """Count nothing as sent that only a download held. The sender confirmed that none was mailed.

    Each part has a transaction of its own, so that this can't deadlock with an erasure.
    """
    unreached = CampaignPart.objects.lines_of(mailing.campaign_id).filter(outcomes__isnull=True)
    for id_ in list(unreached.values_list("id", flat=True)):
        unreached.filter(id=id_).update(exported=b"")


def has_waiting(mailing: Mailing) -> bool:
    """Return whether any line is still waiting for its turn."""
    stored = CampaignPart.objects.lines_of(mailing.campaign_id).values_list("outcomes", flat=True)
    return any(each is None or Outcome.WAITING in bytes(each) for each in stored)


def requeue(mailing: Mailing, wanted: Collection[Outcome]) -> None:
    """Make the lines with these outcomes wait for their turn again. The mailing must be locked."""
    assert set(wanted) <= set(UNSENT)
    if any(map(mailing.count, wanted)):
        parts = CampaignPart.objects.lines_of(mailing.campaign_id).filter(outcomes__isnull=False)
        for id_ in list(parts.values_list("id", flat=True)):
            with _changing(mailing, id_) as (_part, outcomes):
                outcomes[np.isin(outcomes, list(wanted))] = Outcome.WAITING
    mailing.change(next_part=0)


def _lock(campaign: Campaign, mailing: Mailing) -> None:
    try:
        campaign.lock()
        mailing.lock()
    except (Campaign.DoesNotExist, Mailing.DoesNotExist) as error:
        raise WithdrawnError from error


@contextmanager
def _changing(mailing: Mailing, id_: int) -> Iterator[tuple[CampaignPart, NDArray[np.uint8]]]:
    """Lock a part and yield it with its outcomes. Then save those, and the mailing's counts."""
    with CampaignPart.objects.locked(id_) as part:
        if not part:
            raise WithdrawnError
        outcomes = part.line_outcomes(len(part.outcomes or part.lines()))
        before = np.bincount(outcomes, minlength=len(Outcome))
        yield part, outcomes
        gained = np.bincount(outcomes, minlength=len(Outcome)) - before
        part.outcomes = outcomes.tobytes()
        part.save(update_fields=["outcomes", "exported"])
    counted = (outcome for outcome in Outcome if outcome != Outcome.WAITING)
    mailing.change(counts={each.name: mailing.count(each) + int(gained[each]) for each in counted})

"""Applying a marketer's options to a campaign that others, and the schedule, may be changing."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from hashlib import blake2b
from typing import Self

import numpy as np
from django.utils.translation import gettext as _

from django_recsim import clock
from django_recsim.campaigns import lifecycle, repeats
from django_recsim.campaigns.articles import stored_refs
from django_recsim.campaigns.options import CampaignError, Options, Repeat
from django_recsim.engine.arrays import Ints, ints
from django_recsim.engine.ids import digest
from django_recsim.models import (
    Campaign,
    CampaignPart,
    Mailing,
    MailingState,
    Outcome,
    PartKind,
    State,
)
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql


class ConflictError(CampaignError):
    """The campaign was changed after the marketer's form was opened."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that a list is made from. `readers` and `suppressed` are sorted digests."""

    name: str
    options: Options
    articles: list[Ref] | None
    readers: Ints | None
    suppressed: Ints | None

    @classmethod
    def from_campaign(cls, campaign: Campaign) -> Self:
        """Return the inputs that are stored for a campaign."""
        options = Options(**campaign.options)
        if not repeats.first_of(campaign).next_edition:
            options = replace(options, repeat=Repeat.NEVER.value)
        return cls(
            campaign.name,
            options,
            stored_refs(campaign.pk, PartKind.CHOSEN_ARTICLES),
            CampaignPart.objects.read(campaign.pk, PartKind.CHOSEN_READERS),
            CampaignPart.objects.read(campaign.pk, PartKind.SUPPRESSED),
        )

    def fingerprint(self) -> str:
        """Return a digest that changes whenever a marketer changes any of these inputs."""
        # No marketer chooses the base URL, and a holdout may be stored as 10 or as 10.0.
        options = replace(self.options, base_url="", holdout=float(self.options.holdout))
        articles = sorted(set(map(str, self.articles or ())))
        hashes = (
            "" if ids is None else blake2b(ids.tobytes()).hexdigest()
            for ids in (self.readers, self.suppressed)
        )
        return str(digest(self.name, repr(options), repr(articles), *hashes))


def check_editable(campaign: Campaign) -> None:
    """Raise CampaignError if the campaign's inputs have been deleted."""
    if campaign.state == State.CLEARED:
        raise CampaignError(_("This campaign’s selection is no longer kept. Start a new one."))


def apply(
    campaign: Campaign, wanted: Inputs, *, seen: str, author: str, next_edition: datetime | None
) -> Campaign:
    """Queue a list made from `wanted`, and return the campaign that holds it.

    `seen` is the fingerprint of the inputs that the marketer started from. If they have changed
    since, ConflictError is raised and nothing is saved. With no `next_edition`, a series keeps
    the hour of its editions. If only the name differs, a list whose mail is confirmed is kept.
    """
    with sql.atomic():
        first = repeats.first_of(campaign)
        first.lock()
        latest = repeats.latest_of(first)
        latest.lock()
        check_editable(latest)
        current = Inputs.from_campaign(latest)
        former_repeat = repeats.last_period(first)
        is_same_list = replace(wanted, name=current.name).fingerprint() == current.fingerprint()
        is_moved = next_edition and clock.seconds(next_edition) != first.next_edition
        if is_moved or not is_same_list:
            # Whoever approved the mail saw another list, or another time.
            Mailing.objects.of_series(first).withdraw_approval()
        if current.fingerprint() == seen and is_same_list and _is_approved(latest):
            latest.change(name=wanted.name)
        elif current.fingerprint() == seen:
            latest = _queue(first, latest, wanted, author)
        elif current.fingerprint() != wanted.fingerprint():  # A double click sends the same twice.
            raise ConflictError
        if next_edition or wanted.options.repeat != current.options.repeat:
            repeats.schedule(latest, next_edition, former_repeat)
    return latest


def _is_approved(campaign: Campaign) -> bool:
    """Return whether a sender's confirmation rests on this list, so that it must not be remade."""
    mailing = Mailing.objects.filter(campaign=campaign).first()
    if not mailing or campaign.state != State.READY:
        return False
    return mailing.is_active or (mailing.repeats and mailing.state != MailingState.STOPPED)


def _queue(first: Campaign, latest: Campaign, wanted: Inputs, author: str) -> Campaign:
    """Queue the list in place of `latest`, or as a copy if that has gone out and must stay."""
    repeat = wanted.options.repeat
    is_resumed = repeats.is_stopped(first) and repeat != Repeat.NEVER
    series = first if first.next_edition or is_resumed else None
    campaign = latest
    if latest.has_gone_out():
        wanted = wanted if series else _without_those_mailed(latest, wanted)
        earlier = None if series else _earlier_copy(latest, wanted)
        campaign = earlier or lifecycle.copy(latest, author, series=series)
    is_edition = repeats.awaits_edition(first, repeat) if series else campaign.is_edition
    options = asdict(wanted.options)
    lifecycle.queue(
        campaign, name=wanted.name, author=author, options=options, is_edition=is_edition
    )
    lifecycle.choose_articles(campaign, wanted.articles)
    CampaignPart.objects.write(campaign.pk, PartKind.SUPPRESSED, wanted.suppressed)
    return campaign


def _without_those_mailed(campaign: Campaign, wanted: Inputs) -> Inputs:
    """Suppress those whom a stopped mail has reached, since the new list is meant for the rest."""
    mailing = Mailing.objects.filter(campaign=campaign, started__gt=0).first()
    if not mailing or mailing.state == MailingState.FINISHED:
        return wanted
    if mailing.is_active:
        raise CampaignError(_("This list is being mailed. Stop sending, then change the options."))
    suppressed = [ints() if wanted.suppressed is None else wanted.suppressed]
    for part in CampaignPart.objects.iter_lines(campaign.pk):
        lines = part.lines()
        is_mailed = np.isin(part.line_outcomes(len(lines)), [Outcome.SENT, Outcome.UNKNOWN])
        suppressed.append(lines.email_digest[is_mailed & (lines.key != b"")])
    return replace(wanted, suppressed=np.unique(np.concatenate(suppressed)))


def _earlier_copy(campaign: Campaign, wanted: Inputs) -> Campaign | None:
    """Return the campaign that the same submission has already made, if it has not gone out."""
    unsent = Campaign.objects.filter(pk__gt=campaign.pk, name=wanted.name, series=None, sent=0)
    for each in unsent.filter(downloads=None).exclude(state=State.CLEARED):
        is_same = Inputs.from_campaign(each).fingerprint() == wanted.fingerprint()
        if is_same and not each.is_mailed():
            return each
    return None

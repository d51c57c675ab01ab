"""What a campaign's page shows of its mail."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _

from django_recsim import clock
from django_recsim.campaigns import repeats
from django_recsim.campaigns.mail import mailings, missed
from django_recsim.campaigns.mail.sending import MAX_BATCH_SECONDS
from django_recsim.campaigns.options import CampaignError
from django_recsim.campaigns.reports import MIN_GROUP_SIZE, Step
from django_recsim.models import Campaign, Mailing, MailingState, Outcome, State

_SHOWN = (Outcome.SENT, Outcome.UNKNOWN, Outcome.DEFERRED, Outcome.REFUSED, Outcome.BOUNCED)


def get_context(campaign: Campaign, request: HttpRequest) -> dict[str, Any]:
    """Return the context for the section about the mail."""
    mailing = mailings.of_campaign(campaign)
    first = repeats.first_of(campaign)
    latest = repeats.latest_of(first)
    waiting = count_waiting(campaign, mailing)
    is_available = campaign.state == State.READY and not campaign.has_expired
    has_readers = is_available and campaign.recipients > 0
    mails_editions = is_approved_for_editions(campaign)
    is_past = mailings.is_past(campaign, mailing)
    may_start = is_available and not (mailing.is_active or is_past)
    may_repeat = mailings.has_later_editions(campaign) and not mails_editions
    may_write = may_start or mailing.state == MailingState.SCHEDULED or bool(first.next_edition)
    # The later editions of a series are confirmed on the page of its latest list.
    has_lapsed = first.next_edition and mailing.approver and not mails_editions
    times = {"due": mailing.due, "started": mailing.started, "ended": mailing.ended}
    return {
        "mailing": mailing,
        "is_shown": bool(mailing.pk) or (may_write and has_readers) or may_repeat,
        "obstacle": _obstacle(campaign),
        "times": {name: clock.moment(at) for name, at in times.items()},
        "is_leaving": _is_leaving(mailing),
        "is_waiting": mailing.is_active and not mailing.is_due(),
        "done": campaign.recipients - waiting,
        "counts": list(_counts(campaign, mailing, waiting)),
        "has_missed": has_missed(campaign, mailing),
        "mails_editions": mails_editions,
        "unconfirmed_latest": latest if has_lapsed and latest != campaign else None,
        "may_write": may_write,
        "needs_approval": bool(mailing.pk) and (may_start or may_repeat),
        "may_send": request.user.has_perm(mailings.PERMISSION),
    }


def is_approved(campaign: Campaign) -> bool:
    """Return whether mail that has not begun will go out with no further confirmation."""
    is_scheduled = mailings.of_campaign(campaign).state == MailingState.SCHEDULED
    return is_scheduled or is_approved_for_editions(campaign)


def is_approved_for_editions(campaign: Campaign) -> bool:
    """Return whether the site will mail the campaign's next edition."""
    return mailings.of_campaign(repeats.latest_of(repeats.first_of(campaign))).repeats


def has_missed(campaign: Campaign, mailing: Mailing) -> bool:
    """Return whether sending has ended with readers who may not have the mail."""
    has_ended = bool(mailing.started) and not (mailing.is_active or _is_leaving(mailing))
    count = count_waiting(campaign, mailing) + sum(map(mailing.count, missed.OUTCOMES))
    return has_ended and count > 0 and campaign.state == State.READY


def count_waiting(campaign: Campaign, mailing: Mailing) -> int:
    """Return how many of the recipients have not had their turn."""
    if mailing.state == MailingState.FINISHED:
        return 0  # The counts fall short by any readers who were erased before their turn.
    return max(0, campaign.recipients - sum(map(mailing.count, (*_SHOWN, Outcome.LEFT_OUT))))


def _is_leaving(mailing: Mailing) -> bool:
    """Return whether mail is going out now, as the last batch still does just after a stop."""
    has_just_stopped = mailing.stopped_by and clock.now() < mailing.ended + MAX_BATCH_SECONDS
    return mailing.is_due() or bool(has_just_stopped and mailing.count(Outcome.UNKNOWN))


def _obstacle(campaign: Campaign) -> str:
    try:
        mailings.check_kind(campaign)
    except CampaignError as error:
        return str(error)
    return ""


def _counts(campaign: Campaign, mailing: Mailing, waiting: int) -> Iterator[tuple[object, int]]:
    """Yield the label and the count of each outcome that some recipients had."""
    for outcome in _SHOWN:
        if count := mailing.count(outcome):
            is_leaving = outcome == Outcome.UNKNOWN and _is_leaving(mailing)
            yield _("Leaving now, or may have been missed") if is_leaving else outcome.label, count
    if campaign.recipients >= MIN_GROUP_SIZE:
        for cause, count in mailing.left_out.items():
            yield _("Left out: %s") % Step(cause).label, count
    elif count := mailing.count(Outcome.LEFT_OUT):  # A cause could tell that one has read it.
        yield Outcome.LEFT_OUT.label, count
    if waiting:
        yield Outcome.WAITING.label, waiting

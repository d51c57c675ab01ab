"""What a marketer does with a campaign's mail: writing, testing, approving and stopping it."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.campaigns import lifecycle, rechecks, repeats
from django_recsim.campaigns.mail import backend, claims
from django_recsim.campaigns.mail.composing import Composer
from django_recsim.campaigns.options import CampaignError, Kind, Options
from django_recsim.models import Campaign, Mailing, MailingState, Outcome
from django_recsim.storage import sql

PERMISSION = "django_recsim.send_campaigns"


class ChangedError(CampaignError):
    """The mail or its list is no longer the one that the marketer saw."""


def of_campaign(campaign: Campaign) -> Mailing:
    """Return the campaign's mailing, or an unsaved one with the footer that was last used."""
    if mailing := Mailing.objects.filter(campaign=campaign).first():
        return mailing
    footer = Mailing.objects.order_by("-pk").values_list("footer", flat=True).first()
    return Mailing(campaign=campaign, footer=footer or "")


def check_sendable(campaign: Campaign) -> None:
    """Raise CampaignError, with the cause, unless the site can mail this campaign."""
    check_kind(campaign)
    rechecks.check_ready(campaign)
    if campaign.sent and not campaign.is_mailed():
        raise CampaignError(_("This list is marked as sent, so the site does not mail it again."))
    if not campaign.recipients:
        raise CampaignError(_("Nobody is on this list."))


def is_past(campaign: Campaign, mailing: Mailing) -> bool:
    """Return whether this list is not to be mailed, though the later editions of it may be."""
    is_sent_otherwise = bool(campaign.sent) and not mailing.started
    return is_sent_otherwise or mailing.state == MailingState.FINISHED or not campaign.is_edition


def has_later_editions(campaign: Campaign) -> bool:
    """Return whether the campaign repeats, and its next edition will be a copy of this one."""
    first = repeats.first_of(campaign)
    return bool(first.next_edition) and repeats.latest_of(first) == campaign


def save_text(
    campaign: Campaign, text: Mapping[str, str], *, seen: str, author: str, may_send: bool
) -> Campaign:
    """Save a mail's text, and return the campaign that holds it.

    `seen` is the `text_digest` that the marketer started from. The text of a mail that has gone
    out stays on record, so in a series the new text goes to a preview of the next edition.
    A mail that was stopped can be corrected for the rest of its readers.
    """
    with sql.atomic():
        first = repeats.first_of(campaign)
        first.lock()
        if first.next_edition:
            campaign = repeats.latest_of(first)
        campaign.lock()
        mailing = of_campaign(campaign)
        if mailing.pk:
            mailing.lock()
            if mailing.text == text:  # A double click sends the same twice.
                return campaign
        if mailing.pk and mailing.text_digest != seen:
            message = _("Someone else changed this mail. Save again to replace their text.")
            raise ChangedError(message)
        if (mailing.is_active or mailing.repeats) and not may_send:
            raise CampaignError(_("This mail is approved, so only a sender may change its text."))
        if mailing.state in (MailingState.SENDING, MailingState.FINISHED):
            if not first.next_edition:
                raise CampaignError(_("This mail has begun to go out, so its text stays."))
            campaign = lifecycle.copy(campaign, author, series=first, is_edition=False)
            lifecycle.queue(campaign)
        elif mailing.started:
            sent = mailing.count(Outcome.SENT)
            if sent > max((each["sent"] for each in mailing.earlier_texts), default=0):
                mailing.change(
                    earlier_texts=[*mailing.earlier_texts, {**mailing.text, "sent": sent}]
                )
        Mailing.objects.update_or_create(campaign=campaign, defaults=dict(text))
    return campaign


def send_test(campaign: Campaign, mailing: Mailing, email: str) -> None:
    """Send the sample mail to one email at once. Raise CampaignError if it was not taken."""
    check_kind(campaign)
    if not backend.accepts("", email):
        raise CampaignError(_("Your account has no email address to send a test to."))
    message = Composer(campaign, mailing).sample(email)
    message.subject = _("[Test] %s") % message.subject
    try:
        with backend.connection() as connection:
            outcome, error = backend.deliver(connection, message)
    except backend.UnreachableError as unreachable:
        outcome, error = Outcome.WAITING, str(unreachable)
    if outcome != Outcome.SENT:
        raise CampaignError(_("The mail server did not take the test. %s") % error)


def approve(campaign: Campaign, *, seen: str, user: str, at: int, later_editions: bool) -> Mailing:
    """Have the schedule send the mail from the time `at`, or go on with one that was stopped.

    `seen` is the mailing's `fingerprint` on the confirmation page. Approving twice changes nothing.
    """
    with sql.atomic():
        first = repeats.first_of(campaign)
        first.lock()
        campaign.lock()
        mailing = of_campaign(campaign)
        if not mailing.pk:
            raise CampaignError(_("Write the mail first."))
        mailing.lock()
        if mailing.fingerprint(campaign) != seen:
            raise ChangedError(_("The list or the mail has changed, so nothing was approved."))
        check_kind(campaign)
        if later_editions and has_later_editions(campaign):
            mailing.change(repeats=True, approver=mailing.approver or user)
        elif mailing.repeats and has_later_editions(campaign):
            Mailing.objects.of_series(first).update(repeats=False)
            mailing.repeats = False
        if mailing.is_active or is_past(campaign, mailing):
            return mailing
        check_sendable(campaign)
        if mailing.repeats and first.next_edition and at > clock.now():
            repeats.skip_editions_through(first, at)
        claims.requeue(mailing, [Outcome.DEFERRED, Outcome.REFUSED])
        state = MailingState.SENDING if mailing.started else MailingState.SCHEDULED
        afresh = {"ended": 0, "stopped_by": "", "message": "", "retries": 0, "failures": 0}
        mailing.change(state=state, approver=user, due=max(at, clock.now()), **afresh)
    return mailing


def stop(campaign: Campaign, user: str) -> None:
    """Send no more of this campaign, or of any edition of it, until it is approved again."""
    with sql.atomic():
        first = repeats.first_of(campaign)
        first.lock()
        mailings = Mailing.objects.of_series(first)
        mailings.withdraw_approval()
        stopped = {"ended": clock.now(), "stopped_by": user, "message": ""}
        mailings.active().update(state=MailingState.STOPPED, **stopped)


def halt(mailing: Mailing, cause: str) -> None:
    """Stop a mailing that can't go on, for a cause that its page shows."""
    stopped = {"state": MailingState.STOPPED, "ended": clock.now(), "message": cause}
    if Mailing.objects.active().filter(pk=mailing.pk).update(**stopped):
        vars(mailing).update(stopped)


def check_kind(campaign: Campaign) -> None:
    """Raise CampaignError unless sending is on, and each reader is on the list only once."""
    if not conf.mail_from():
        raise CampaignError(_("Sending is off until a developer sets RECSIM['MAIL_FROM']."))
    is_each = Options(**campaign.options).kind == Kind.EACH
    if is_each and len(campaign.report.get("lists", ())) > 1:
        raise CampaignError(
            _(
                "A reader can be on several of these lists, and would get several mails. "
                "Change the kind of list, or choose one article."
            )
        )

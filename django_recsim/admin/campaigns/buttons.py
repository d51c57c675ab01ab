"""What the buttons on a campaign's page do, and which of them ask for confirmation."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from django_recsim.campaigns import feed_keys, repeats, results
from django_recsim.campaigns.mail import mailings
from django_recsim.campaigns.options import CampaignError
from django_recsim.models import Campaign
from django_recsim.storage import sql


class Button(NamedTuple):
    """`press` takes the campaign and the user's name, and returns a message for that user.

    A button with a `question`, which takes the campaign's name, acts only once it is confirmed.
    """

    press: Callable[[Campaign, str], str]
    question: Any = ""
    consequence: Any = ""
    answer: Any = ""


def find(name: str, campaign: Campaign) -> Button:
    """Return the button of this name, or raise CampaignError if the campaign has none."""
    if name not in _BUTTONS:
        raise CampaignError(gettext("That can’t be done to this campaign."))
    if name == "discard":
        _check_discardable(campaign)
    return _BUTTONS[name]


def may_discard(campaign: Campaign) -> bool:
    """Return whether the campaign may be deleted. Once a list has gone out, its record stays."""
    in_series = campaign.series_id or campaign.editions.exists()
    return not (campaign.has_gone_out() or in_series)


def _check_discardable(campaign: Campaign) -> None:
    if not may_discard(campaign):
        raise CampaignError(
            gettext("This list was given out or has other editions, so its record stays.")
        )


def _mark_sent(campaign: Campaign, user: str) -> str:
    results.mark_sent(campaign, user)
    return gettext("It is marked as sent, by %s.") % campaign.sender


def _mark_unsent(campaign: Campaign, user: str) -> str:
    if campaign.is_mailed():
        raise CampaignError(gettext("The site mailed this list itself, so it stays sent."))
    results.mark_unsent(campaign)
    return gettext("It no longer counts as sent.")


def _stop(campaign: Campaign, user: str) -> str:
    repeats.stop(repeats.first_of(campaign))
    return gettext("It no longer repeats.")


def _stop_mail(campaign: Campaign, user: str) -> str:
    mailings.stop(campaign, user)
    return gettext("No more of its mail goes out until sending is confirmed again.")


def _replace_feed_keys(campaign: Campaign, user: str) -> str:
    feed_keys.replace(repeats.first_of(campaign))
    return gettext("The former addresses no longer work.")


def _discard(campaign: Campaign, user: str) -> str:
    with sql.atomic():
        campaign.lock()
        _check_discardable(campaign)
        campaign.delete()
    return gettext("“%s” was discarded.") % campaign.name


_BUTTONS = {
    "sent": Button(_mark_sent),
    "unsent": Button(
        _mark_unsent,
        _("Mark “%s” as not sent?"),
        _(
            "Its results are deleted, it no longer counts toward the cap, and its readers can be "
            "sent the same articles again."
        ),
        _("Yes, it was not sent"),
    ),
    "stop": Button(
        _stop,
        _("Stop repeating “%s”?"),
        _("No more editions are made, and its addresses give no list until you resume it."),
        _("Yes, stop repeating"),
    ),
    "stop_mail": Button(_stop_mail),
    "new_feed": Button(
        _replace_feed_keys,
        _("Replace the addresses of “%s”?"),
        _("Every marketer’s addresses stop working, so each mail tool needs a new one."),
        _("Yes, replace them"),
    ),
    "discard": Button(
        _discard,
        _("Discard “%s”?"),
        _("The campaign is deleted, with its options, its suppression list and any schedule."),
        _("Yes, discard it"),
    ),
}

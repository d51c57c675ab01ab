"""Saves and deletes segments, so that no campaign's list becomes wider by accident.

A campaign's options hold its segments' names, so its record still reads well once they are gone.
"""

from dataclasses import asdict

from django.db.models import Q
from django.utils.translation import gettext as _

from django_recsim.campaigns import repeats
from django_recsim.campaigns.options import SEGMENT_OPTIONS, CampaignError
from django_recsim.campaigns.segments.criteria import Criteria
from django_recsim.models import Campaign, Mailing, Segment, State
from django_recsim.models.rules import editing


def save(segment: Segment, name: str, criteria: Criteria, author: str) -> None:
    """Store a segment. Campaigns follow a new name."""
    with editing():
        if segment.pk and segment.name != name:
            _rename_in_campaigns(segment.name, name)
        segment.name, segment.criteria, segment.author = name, asdict(criteria), author
        segment.save()


def delete(segment: Segment) -> None:
    """Delete a segment, or raise CampaignError if a list is still to be made from it."""
    with editing():
        check_unused(segment)
        segment.delete()


def check_unused(segment: Segment) -> None:
    """Raise CampaignError if a list is still to be made from the segment."""
    if campaigns := campaigns_using(segment.name):
        message = _(
            "“%(segment)s” can’t be deleted, since lists are still to be made from it. "
            "First take it out of: %(campaigns)s."
        )
        names = "; ".join(each.name for each in campaigns)
        raise CampaignError(message % {"segment": segment.name, "campaigns": names})


def check_not_mailed(segment: Segment, criteria: Criteria) -> None:
    """Raise CampaignError if new criteria would change who gets a mail that is confirmed."""
    if not segment.pk or criteria == Criteria.from_segment(segment):
        return
    using = [each.pk for each in campaigns_using(segment.name)]
    if mailing := Mailing.objects.filter(campaign__in=using, repeats=True).first():
        message = _("The site mails “%s” to this segment, so only a sender may change it.")
        raise CampaignError(message % mailing.campaign.name)


def campaigns_using(name: str) -> list[Campaign]:
    """Return the campaigns that use a segment, of those that repeat or are being made."""
    pending = Q(state=State.WAITING) | Q(pk__in=repeats.latest_editions())
    campaigns = Campaign.objects.filter(pending).only("name", "options").order_by("pk")
    return [
        each
        for each in campaigns
        if any(name in each.options.get(option, ()) for option in SEGMENT_OPTIONS)
    ]


def _rename_in_campaigns(old: str, new: str) -> None:
    campaigns = Campaign.objects.exclude(state=State.CLEARED).order_by("pk")
    for campaign in campaigns.select_for_update().only("options"):
        changed = {
            option: [new if name == old else name for name in campaign.options[option]]
            for option in SEGMENT_OPTIONS
            if old in campaign.options.get(option, ())
        }
        if changed:
            campaign.change(options=campaign.options | changed)

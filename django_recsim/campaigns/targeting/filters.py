"""The filters on readers that don't depend on the article. All apply before the cutoff."""

from collections.abc import Iterator

import numpy as np

from django_recsim import conf
from django_recsim.campaigns import history
from django_recsim.campaigns.members import Members
from django_recsim.campaigns.options import Options
from django_recsim.campaigns.people import People
from django_recsim.campaigns.reports import Step
from django_recsim.campaigns.targeting.reading import Reading
from django_recsim.campaigns.unsubscribes import Unsubscribed
from django_recsim.engine.arrays import Flags
from django_recsim.models import Campaign, CampaignPart, OptOut, PartKind


def apply(
    campaign: Campaign, members: Members, people: People, reading: Reading, now: int
) -> Iterator[tuple[Step, Flags]]:
    """Yield each filter that is in force, with a mask of the members that it removes."""
    options = Options(**campaign.options)
    if (chosen := CampaignPart.objects.read(campaign.pk, PartKind.CHOSEN_READERS)) is not None:
        yield Step.UNSELECTED, ~np.isin(members.reader, chosen)
    if len(opted_out := OptOut.reader_ids()):
        yield Step.OPTED_OUT, np.isin(members.reader, opted_out)
    yield Step.NO_EMAIL, ~members.has_email
    if (suppressed := CampaignPart.objects.read(campaign.pk, PartKind.SUPPRESSED)) is not None:
        yield Step.SUPPRESSED, np.isin(members.email_digest, suppressed)
    if (has_left := Unsubscribed().among(members.reader, members.email_digest)).any():
        yield Step.UNSUBSCRIBED, has_left
    if options.active_days:
        yield Step.INACTIVE, reading.last_read < now - options.active_days * conf.DAY
    if options.reader_sections:
        yield Step.OTHER_SECTIONS, ~reading.has_read_sections
    if options.cap is not None:
        capped = history.at_cap(people, options, history.sent_campaigns(), now)
        yield Step.CAPPED, capped[people.person]

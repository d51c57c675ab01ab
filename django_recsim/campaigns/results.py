"""Marking a campaign as sent, and measuring its reads and conversions against the holdout's."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import Count
from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.campaigns import history
from django_recsim.campaigns.options import CampaignError
from django_recsim.campaigns.people import People
from django_recsim.campaigns.reports import Report
from django_recsim.engine.arrays import Flags, Ints, is_in
from django_recsim.models import Campaign, Conversion, Mailing, Read, State
from django_recsim.models.lines import Lines
from django_recsim.signals import campaign_sent
from django_recsim.storage import sql

DAYS = 7
# Of more kinds of conversion than this, the most frequent are measured.
MAX_KINDS = 5


class ConversionResult(NamedTuple):
    """How many of one list's readers converted in one way.

    It is by intention to treat: everyone counts in the group that they were drawn for, whether or
    not their mail was sent, arrived or was opened.
    """

    kind: str
    targeted: int
    converted: int
    held_out: int
    held_out_converted: int


class Result(NamedTuple):
    """One list's counts of readers.

    Only `read_signed_in` can be compared with the holdout, which gets no links to be known by.
    """

    title: str
    targeted: int
    read: int
    read_signed_in: int
    held_out: int
    held_out_read: int
    #: The values of a `ConversionResult` for each kind. Read them through `by_kind`.
    conversions: Sequence[Sequence[Any]] = ()

    @property
    def by_kind(self) -> list[ConversionResult]:
        return [ConversionResult(*each) for each in self.conversions]


def mark_sent(campaign: Campaign, user: str) -> None:
    """Mark a finished list as sent, and send `campaign_sent`. Doing so twice changes nothing."""
    if campaign.state != State.READY:
        raise CampaignError(_("Only a finished list can be marked as sent."))
    changed = Campaign.objects.filter(pk=campaign.pk, sent=0).update(sent=clock.now(), sender=user)
    campaign.refresh_from_db()
    if changed:
        transaction.on_commit(
            lambda: campaign_sent.send_robust(Campaign, campaign=campaign), sql.alias()
        )


def mark_unsent(campaign: Campaign) -> None:
    """Undo `mark_sent`, and delete the results."""
    campaign.change(sent=0, sender="", measured=0, results=[])


def begins(campaign: Campaign) -> int:
    """Return when the list first went out, which is often before it was marked as sent."""
    # Before the site mails a list, its sender confirms that no download of it was mailed.
    if mailing := Mailing.objects.filter(campaign=campaign, started__gt=0).first():
        return mailing.started
    return min([campaign.sent, *campaign.downloads.values_list("at", flat=True)])


def ends(campaign: Campaign) -> int:
    """Return the time after which reads and conversions no longer count toward the results."""
    return campaign.sent + DAYS * conf.DAY


def measure(campaign: Campaign) -> None:
    """Count who has read an article that they were sent or has converted, and store the Results."""
    now = clock.now()
    articles = history.article_ids(campaign)
    parts, masks = zip(*history.exported_slots(campaign), strict=True)
    lines = Lines.concatenate(parts)
    exported = np.concatenate(masks)
    people = People(lines.reader, lines.email_digest)
    since = begins(campaign)
    reads = Read.objects.filter(at__lte=ends(campaign)).of_articles(articles, since, "by_link")
    columns, by_link = reads[:-1], reads[-1]

    def has_read(columns: Ints) -> Flags:
        pairs = history.read_pairs(people, articles, *columns)
        return np.asarray((history.matching_slots(lines, people, pairs) & exported).any(axis=1))

    signed_in = has_read(columns[:, by_link == 0])
    read = signed_in | has_read(columns[:, by_link == 1])
    converted = dict(_converted_lines(people, since, ends(campaign)))
    results = []
    for report in Report.load(campaign.report).lists:
        drawn = lines.key != b""
        if report.article is not None:
            drawn &= lines.article[:, 0] == report.article
        listed = drawn & exported.any(axis=1)
        mailed = listed & ~lines.held_out
        held_out = listed & lines.held_out
        groups = (mailed, mailed & read, mailed & signed_in, held_out, held_out & signed_in)
        counts = [int(each.sum()) for each in groups]
        arms = (drawn & ~lines.held_out, drawn & lines.held_out)
        conversions = [
            [kind, *(int(each.sum()) for arm in arms for each in (arm, arm & has_converted))]
            for kind, has_converted in converted.items()
        ]
        results.append(Result._make([report.title, *counts, conversions]))
    unchanged = Campaign.objects.filter(pk=campaign.pk, sent=campaign.sent)
    unchanged.update(results=results, measured=now)
    campaign.results = results
    campaign.measured = now


def _converted_lines(people: People, since: int, until: int) -> Iterator[tuple[str, Flags]]:
    """Yield each kind of conversion that the site had in this time, and whose lines had one."""
    conversions = Conversion.objects.filter(at__range=(since, until))
    kinds = conversions.values_list("kind").annotate(count=Count("id")).order_by("-count", "kind")
    for kind, _count in kinds[:MAX_KINDS]:
        [readers] = sql.integer_columns(conversions.filter(kind=kind), "reader")
        yield kind, is_in(people.person, people.by_reader(readers)[0])

"""A campaign's results as its page, its CSV files and the API all give them.

This is the one place that leaves out a group so small that it would tell what each of them did.
"""

from typing import Any, NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from django_recsim.campaigns import lifecycle, results
from django_recsim.campaigns.options import CampaignError
from django_recsim.campaigns.reports import MIN_GROUP_SIZE
from django_recsim.engine import intervals
from django_recsim.engine.intervals import Interval
from django_recsim.models import Campaign, State
from django_recsim.reports.tables import Rows, Tables

TABLES = Tables[Campaign]()


class Group(TextChoices):
    TARGETED = "targeted", _("Targeted")
    SIGNED_IN = "targeted_signed_in", _("Targeted, counting signed-in reads only")
    HOLDOUT = "holdout", _("Holdout")


class Share(NamedTuple):
    """How many of a group's readers read or converted."""

    group: Group
    readers: int
    hits: int
    percent: Interval


class Comparison(NamedTuple):
    """The groups that may be shown, and by how many points the targeted beat a shown holdout."""

    shares: list[Share]
    gap: Interval | None


class ListResult(NamedTuple):
    """What may be shown of one list. `conversions` has a comparison for each kind."""

    title: str
    has_holdout: bool
    reads: Comparison
    conversions: dict[str, Comparison]


def refresh(campaign: Campaign) -> None:
    """Measure results that are not final, on a site so small that it need not wait for a job."""
    is_sent = campaign.state == State.READY and campaign.sent
    if is_sent and campaign.measured <= results.ends(campaign) and lifecycle.is_small():
        results.measure(campaign)


def prepare_tables(campaign: Campaign) -> None:
    """Refresh the results, or raise CampaignError if the campaign can have none."""
    if not campaign.sent:
        raise CampaignError(gettext("This campaign has no results, since it has not been sent."))
    refresh(campaign)


def file_stem(campaign: Campaign) -> str:
    return f"campaign-{campaign.pk}"


def by_list(campaign: Campaign) -> list[ListResult]:
    """Return the results of each list, as they were last measured."""
    return [
        ListResult(
            result.title,
            result.held_out > 0,
            _compare_reads(result),
            {
                each.kind: _compare_conversions(each, len(result.by_kind))
                for each in result.by_kind
                if each.targeted >= MIN_GROUP_SIZE
            },
        )
        for result in (results.Result(*values) for values in campaign.results)
    ]


def _compare_reads(result: results.Result) -> Comparison:
    if result.targeted < MIN_GROUP_SIZE:
        return Comparison([], None)
    groups = [(Group.TARGETED, result.targeted, result.read)]
    if result.read != result.read_signed_in:
        groups.append((Group.SIGNED_IN, result.targeted, result.read_signed_in))
    if result.held_out >= MIN_GROUP_SIZE:
        groups.append((Group.HOLDOUT, result.held_out, result.held_out_read))
    return _compare(groups, [intervals.wilson(hits, total) for _group, total, hits in groups])


def _compare_conversions(result: results.ConversionResult, kinds: int) -> Comparison:
    groups = [(Group.TARGETED, result.targeted, result.converted)]
    if result.held_out >= MIN_GROUP_SIZE:
        groups.append((Group.HOLDOUT, result.held_out, result.held_out_converted))
    rates = [intervals.wilson_corrected(hits, total, kinds) for _group, total, hits in groups]
    return _compare(groups, rates)


def _compare(groups: list[tuple[Group, int, int]], rates: list[Interval]) -> Comparison:
    """Return the groups' shares. A holdout comes last, and is compared with the group before it."""
    shares = [Share(*group, rate.in_percent()) for group, rate in zip(groups, rates, strict=True)]
    if shares[-1].group != Group.HOLDOUT:
        return Comparison(shares, None)
    return Comparison(shares, intervals.difference(*rates[-2:]).in_percent())


def _values(comparison: Comparison) -> Rows:
    for share in comparison.shares:
        yield share.group.value, share.readers, share.hits, *share.percent
    if comparison.gap:
        yield "difference", None, None, *comparison.gap


_INTERVAL_COLUMNS: dict[str, Any] = {"percent": float, "low_percent": float, "high_percent": float}


@TABLES.add(list=int, title=str, group=str, readers=int, read=int, **_INTERVAL_COLUMNS)
def reads(campaign: Campaign) -> Rows:
    """How many of each group read an article that they were sent, with 95% intervals."""
    for number, result in enumerate(by_list(campaign), 1):
        for values in _values(result.reads):
            yield number, result.title, *values


@TABLES.add(
    list=int, title=str, kind=str, group=str, readers=int, converted=int, **_INTERVAL_COLUMNS
)
def conversions(campaign: Campaign) -> Rows:
    """How many of each group converted in each way, with 95% intervals."""
    for number, result in enumerate(by_list(campaign), 1):
        for kind, comparison in result.conversions.items():
            for values in _values(comparison):
                yield number, result.title, kind, *values

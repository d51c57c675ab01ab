"""Adds conversions' credit to the rollups in groups, so that no figure tells what one person read.

Staff can see who has subscribed, and when. A count that rose by one for each subscriber would
name the last story that each of them read. So credit waits until enough readers have converted.
A group is then counted all at once and under one date, and its members share its value evenly,
since a price can tell who paid it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from django.db.models import Count

from django_recsim import clock
from django_recsim.building.leases import Lease
from django_recsim.campaigns.credit import find_campaigns
from django_recsim.campaigns.reports import MIN_GROUP_SIZE
from django_recsim.engine import money
from django_recsim.models import Conversion, Credited, CreditRollup
from django_recsim.storage import sql

type Group = list[Conversion]


def count_credit(lease: Lease) -> int:
    """Count every group that is large enough, and return the number of conversions in them."""
    waiting = Conversion.objects.filter(pending=1)
    kinds = (
        waiting.values_list("kind").annotate(count=Count("id")).filter(count__gte=MIN_GROUP_SIZE)
    )
    counted = 0
    for kind, count in list(kinds):
        # Only those that are waiting now, or a busy site would never let it end.
        enough = counted + count
        oldest = waiting.filter(kind=kind).order_by("at")
        while counted < enough and (groups := list(_groups(list(oldest[: sql.BATCH])))):
            counted += _count(lease, groups)
    return counted


def _groups(conversions: Sequence[Conversion]) -> Iterator[Group]:
    """Yield groups of whole days, each with enough readers. Any that are left over must wait."""
    group: Group = []
    for _day, of_day in groupby(conversions, lambda each: clock.day(each.at)):
        group += of_day
        if len({each.reader for each in group}) >= MIN_GROUP_SIZE:
            yield group
            group = []


def _count(lease: Lease, groups: Sequence[Group]) -> int:
    """Add the groups' credit to the rollups, take it off their rows, and return their number."""
    members = [conversion for group in groups for conversion in group]
    campaigns = find_campaigns(members, lease.keep)
    sums: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for group in groups:
        day = clock.day(group[-1].at)
        shares = money.split(sum(each.value or 0 for each in group), len(group))
        for conversion, share in zip(group, shares, strict=True):
            for credited in _credited(conversion, campaigns):
                sums[day, conversion.kind, *credited].update(conversions=1, value=share)
    with lease.transaction():
        CreditRollup.add(
            {**dict(zip(CreditRollup.key_fields, key, strict=True)), **counts}
            for key, counts in sums.items()
        )
        stored = Conversion.objects.filter(pk__in=[each.pk for each in members])
        stored.update(pending=0, article=None, placement=None)
    return len(members)


def _credited(
    conversion: Conversion, campaigns: Mapping[int, int]
) -> Iterator[tuple[int, int, str, int]]:
    """Yield the `credited`, article, placement and campaign of each rollup that counts it."""
    if conversion.article is not None:
        yield Credited.ARTICLE.value, conversion.article, "", 0
    if conversion.placement is not None:
        yield Credited.BOX.value, 0, conversion.placement, 0
    if conversion.pk in campaigns:
        yield Credited.CAMPAIGN.value, 0, "", campaigns[conversion.pk]

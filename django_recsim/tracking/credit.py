"""The rule that credits a conversion: last touch.

The last story that the reader opened in the days before gets the credit, whether or not a paywall
stopped them, and so does the last box that they clicked. Reads of sensitive articles are passed
over. `campaigns.credit` applies the same rule to campaigns.
"""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Case, Exists, F, OuterRef, QuerySet, When

from django_recsim.models import Article, BoxView, Read
from django_recsim.models.conversions import CREDIT_SECONDS


class Credit(NamedTuple):
    """The id of a story and the placement of a box. Either is None if there was none."""

    article: int | None
    placement: str | None


def find_credit(readers: Collection[int], at: int) -> Credit:
    """Return the credit for a conversion at this time, by the person who has these reader ids."""
    since = at - CREDIT_SECONDS
    reads = creditable_reads(readers, since, at)
    # A read keeps only its first and last view, and a new subscriber often loads the page again.
    opened = Case(When(last_at__lte=at, then=F("last_at")), default=F("at"))
    latest = reads.alias(opened=opened).filter(opened__gte=since).order_by("-opened", "-id")
    clicked = reads.exclude(box_view=0).values("box_view")
    boxes = BoxView.objects.filter(pk__in=clicked, at__range=(since, at)).order_by("-at", "-pk")
    return Credit(
        latest.values_list("article", flat=True).first(),
        boxes.values_list("placement", flat=True).first(),
    )


def creditable_reads(readers: Collection[int], since: int, until: int) -> QuerySet[Read]:
    """Return the readers' reads that may have had a view in this time, but no sensitive one."""
    sensitive = Article.objects.filter(pk=OuterRef("article"), sensitive=True)
    # Without the sum, the database might go through everyone's reads of that time.
    reads = Read.objects.filter(reader__in=readers, at__lte=until).alias(last=F("last_at") + 0)
    return reads.filter(~Exists(sensitive), last__gte=since)

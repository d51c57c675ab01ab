"""Conversions, and the stories, boxes and campaigns that got the credit. No read is looked at."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import batched
from typing import Any, NamedTuple

from django.db.models import Count, Model, Sum

from django_recsim import clock, error_log
from django_recsim.engine import money
from django_recsim.models import Article, Campaign, Conversion, Credited, CreditRollup
from django_recsim.sources import ArticleSource, configured, hooks

# So many stories are loaded at a time. A page needs only the first few.
STORIES_PER_QUERY = 100
_FIELDS = {Credited.ARTICLE: "article", Credited.BOX: "placement", Credited.CAMPAIGN: "campaign"}


class Total(NamedTuple):
    """The conversions of one kind. `waiting` of them have not been credited yet."""

    kind: str
    conversions: int
    value: Decimal
    waiting: int


class Share[Subject](NamedTuple):
    """The conversions of one kind that a story, a box or a campaign got the credit for."""

    subject: Subject
    kind: str
    conversions: int
    value: Decimal


def totals(since: date) -> list[Total]:
    """Return the figures of each kind from this day on, with the most frequent first."""
    by_kind = Conversion.objects.filter(at__gte=clock.seconds(since)).values_list("kind")
    rows = by_kind.annotate(count=Count("id"), total=Sum("value", default=0), left=Sum("pending"))
    return [
        Total(kind, count, money.to_decimal(total), int(waiting))
        for kind, count, total, waiting in rows.order_by("-count", "kind")
    ]


def known_kinds() -> list[str]:
    """Return the kinds of conversion that are stored, in order."""
    return list(Conversion.objects.values_list("kind", flat=True).distinct().order_by("kind"))


def stories(since: date, **filters: Any) -> Iterator[Share[Article]]:
    """Yield the stories with most credit first, and none that is sensitive now."""
    for batch in batched(
        _shares(Credited.ARTICLE, since, filters), STORIES_PER_QUERY, strict=False
    ):
        found = Article.objects.filter(pk__in=[each.subject for each in batch], sensitive=False)
        articles = {each.pk: each for each in _not_sensitive(list(found))}
        for share in batch:
            if share.subject in articles:
                yield share._replace(subject=articles[share.subject])


def boxes(since: date, **filters: Any) -> Iterator[Share[str]]:
    """Yield the placements with most credit first."""
    return _shares(Credited.BOX, since, filters)


def campaigns(since: date, **filters: Any) -> Iterator[Share[Campaign]]:
    """Yield the campaigns with most credit first. A newsletter's editions count as one."""
    shares = list(_shares(Credited.CAMPAIGN, since, filters))
    found = Campaign.objects.only("name").in_bulk({each.subject for each in shares})
    return (each._replace(subject=found[each.subject]) for each in shares if each.subject in found)


def _shares(credited: Credited, since: date, filters: dict[str, Any]) -> Iterator[Share[Any]]:
    field = _FIELDS[credited]
    rollups = CreditRollup.objects.filter(credited=credited, day__gte=since.toordinal(), **filters)
    sums = rollups.values_list(field, "kind").annotate(count=Sum("conversions"), total=Sum("value"))
    for subject, kind, count, total in sums.order_by("-count", "-total", field, "kind"):
        yield Share(subject, kind, int(count), money.to_decimal(total))


def _not_sensitive(articles: Sequence[Article]) -> list[Article]:
    """Ask the sources again, since the catalogue may lag. A hidden story keeps its last answer."""
    sources = configured.sources().values()
    if not any(configured.overrides(each, ArticleSource, "is_sensitive") for each in sources):
        return list(articles)
    visible = hooks.visible([each.ref for each in articles])
    return [each for each in articles if not _is_sensitive(visible.get(each.ref))]


def _is_sensitive(article: Model | None) -> bool:
    with error_log.reported("is_sensitive() raised, which counts as True"):
        return article is not None and configured.source_of(article).is_sensitive(article)
    return True

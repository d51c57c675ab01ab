"""The overview's tables and the data behind its charts, for CSV files and the API."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django_recsim import clock
from django_recsim.models import Article
from django_recsim.reports import conversions as conversion_figures
from django_recsim.reports import overview
from django_recsim.reports.overview import Span
from django_recsim.reports.tables import Rows, Tables

TABLES = Tables[Span]()

_ARTICLE_COLUMNS: dict[str, Any] = {
    "article": str,
    "title": str,
    "section": str,
    "published": datetime,
}
_CREDIT_COLUMNS: dict[str, Any] = {"kind": str, "conversions": int, "value": Decimal}


def file_stem(span: Span) -> str:
    """Return how the name of each table's file starts: with today's date, and the span."""
    return f"overview-{clock.moment(clock.now()).date()}-{span.days}-days"


def _article_values(article: Article) -> tuple[Any, ...]:
    published = clock.moment(article.published) if article.published else None
    return article.ref, article.title, article.section, published


@TABLES.add(
    date=date,
    hour=datetime,
    reads=int,
    finished=int,
    finish_percent=float,
    boxes_seen=int,
    clicks=int,
    click_percent=float,
)
def traffic(span: Span) -> Rows:
    """The data behind the charts: a row for each day, or for each hour of a short span."""
    for period in span.periods:
        yield (
            period.start.date(),
            period.start if span.is_hourly else None,
            period.reads,
            period.finished,
            overview.finish_rate([period]),
            period.seen,
            period.clicks,
            overview.click_rate([period]),
        )


@TABLES.add(**_ARTICLE_COLUMNS, reads_an_hour=float)
def trending(span: Span) -> Rows:
    """The articles that are trending now, whatever the span."""
    for article, read_rate in overview.trending():
        yield *_article_values(article), read_rate


@TABLES.add(
    published=int,
    shown=int,
    shown_percent=float,
    slots=int,
    top_ten_slots=int,
    top_ten_percent=float,
)
def coverage(span: Span) -> Rows:
    """How many of the last seven days' articles were in a box that someone saw."""
    if counts := overview.coverage():
        names = ("published", "shown", "share", "slots", "leaders_slots", "leaders_share")
        yield tuple(counts[name] for name in names)


@TABLES.add(**_ARTICLE_COLUMNS)
def unshown(span: Span) -> Rows:
    """The last seven days' articles that have waited longest to be seen in a box."""
    if counts := overview.coverage():
        yield from map(_article_values, counts["articles"])


@TABLES.add(placement=str, seen=int, clicks=int, click_percent=float, finished=int)
def boxes(span: Span) -> Rows:
    """The boxes of every placement, with the busiest first."""
    for name, figures in overview.placements(span.start):
        yield name, figures.seen, figures.clicks, figures.click_rate, figures.finished


@TABLES.add(kind=str, conversions=int, value=Decimal, waiting=int)
def conversions(span: Span) -> Rows:
    """Each kind of conversion, and how many of them are waiting to be credited."""
    yield from conversion_figures.totals(span.start.date())


@TABLES.add(**_ARTICLE_COLUMNS, **_CREDIT_COLUMNS)
def converting_stories(span: Span) -> Rows:
    """The stories that readers last opened before they converted, with the most first."""
    for article, *credit in conversion_figures.stories(span.start.date()):
        yield *_article_values(article), *credit


@TABLES.add(placement=str, **_CREDIT_COLUMNS)
def converting_boxes(span: Span) -> Rows:
    """The placements of the boxes that readers last clicked before they converted."""
    yield from conversion_figures.boxes(span.start.date())


@TABLES.add(campaign=int, name=str, **_CREDIT_COLUMNS)
def converting_campaigns(span: Span) -> Rows:
    """The campaigns whose articles readers last opened before they converted."""
    for campaign, *credit in conversion_figures.campaigns(span.start.date()):
        yield campaign.pk, campaign.name, *credit

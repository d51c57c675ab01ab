"""The figures on the editors' overview. They come from rollups, so large sites are no slower."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Sum

from django_recsim import clock, conf
from django_recsim.engine import strategies
from django_recsim.engine.ranking import History
from django_recsim.engine.scope import Scope
from django_recsim.engine.trends import HOUR
from django_recsim.jobs import JOBS
from django_recsim.models import Article, PlacementRollup, ReadRollup
from django_recsim.recommend.loading import load_artifacts, make_snapshot

PERMISSION = "django_recsim.view_article"
# The numbers of days that an editor can choose from.
SPANS = (2, 14, 30, 90)
DEFAULT_SPAN = 14
MAX_TRENDING = 10
MAX_HOURLY_DAYS = 2


@dataclass
class Period:
    """The reads and the box views of one hour or one day."""

    start: datetime
    reads: int = 0
    finished: int = 0
    seen: int = 0
    clicks: int = 0


@dataclass
class Span:
    """The last few days, which the overview's figures are about."""

    days: int

    @property
    def is_hourly(self) -> bool:
        return self.days <= MAX_HOURLY_DAYS

    @cached_property
    def periods(self) -> list[Period]:
        return periods(self.days)

    @property
    def start(self) -> datetime:
        """Return a time in the span's first hour."""
        return self.periods[0].start


class BoxFigures(NamedTuple):
    """How many boxes were seen, were clicked, and led to a finished read."""

    seen: int = 0
    clicks: int = 0
    finished: int = 0

    @property
    def click_rate(self) -> float | None:
        return percentage(self.clicks, self.seen)


def span_choices() -> list[int]:
    """Return the numbers of days to choose from, of which none is longer than reads are kept."""
    return sorted({min(each, conf.setting("RETENTION_DAYS")) for each in SPANS})


def default_days() -> int:
    return min(DEFAULT_SPAN, span_choices()[-1])


def counted_at() -> datetime | None:
    """Return when the figures were last brought up to date, or None if they never were."""
    succeeded = JOBS["rollups"].get_record().succeeded
    return clock.moment(succeeded) if succeeded else None


def percentage(part: int, whole: int) -> float | None:
    return 100 * int(part) / int(whole) if whole else None


def finish_rate(periods: list[Period]) -> float | None:
    """Return the percentage of reads that were finished.

    Only our script reports that, so periods with no sign of it, as in an imported log, don't count.
    """
    reads = sum(each.reads for each in periods if each.finished or each.seen)
    return percentage(sum(each.finished for each in periods), reads)


def click_rate(periods: list[Period]) -> float | None:
    return percentage(sum(each.clicks for each in periods), sum(each.seen for each in periods))


def periods(days: int) -> list[Period]:
    """Return the last `days` days in the site's time zone, or their hours if they are few."""
    now = clock.now() // HOUR
    first = now - 24 * days + 1
    is_hourly = days <= MAX_HOURLY_DAYS
    by_key: dict[int, Period] = {}
    by_hour = {}
    for hour in range(first, now + 1):
        # In some time zones an hour spans midnight. Its middle decides its day.
        start = hour * HOUR + (0 if is_hourly else HOUR // 2)
        key = hour if is_hourly else clock.day(start)
        by_hour[hour] = by_key.setdefault(key, Period(clock.moment(start)))
    for rollup in ReadRollup.objects.filter(hour__range=(first, now)):
        by_hour[rollup.hour].reads += rollup.reads
        by_hour[rollup.hour].finished += rollup.finished
    boxes = PlacementRollup.objects.filter(hour__range=(first, now)).values_list("hour")
    for hour, seen, clicks in boxes.annotate(Sum("seen"), Sum("clicks")):
        by_hour[hour].seen += int(seen)
        by_hour[hour].clicks += int(clicks)
    return list(by_key.values())[0 if is_hourly else -days :]


def placements(since: datetime) -> list[tuple[str, BoxFigures]]:
    """Return the figures of each placement, with the busiest first."""
    rollups = PlacementRollup.objects.filter(hour__gte=clock.seconds(since) // HOUR)
    sums = rollups.values_list("placement").annotate(Sum("seen"), Sum("clicks"), Sum("finished"))
    rows = sorted(sums, key=lambda row: -row[1])
    return [(name, BoxFigures(*counts)) for name, *counts in rows]


def trending() -> list[tuple[Article, float]]:
    """Return the trending articles, each with its reads an hour."""
    ranking = strategies.trending(make_snapshot(load_artifacts(), Scope()), History())
    ids = ranking.articles[:MAX_TRENDING].tolist()
    found = Article.objects.filter(listed=True).in_bulk(ids)
    rates = zip(ids, ranking.scores.tolist(), strict=False)
    return [(found[id_], rate) for id_, rate in rates if id_ in found]


def coverage() -> dict[str, Any] | None:
    """Return how many of the last week's articles were in a box that someone saw."""
    notes = JOBS["rollups"].get_record().notes
    if not (counts := notes.get("coverage")):
        return None
    shown = counts["published"] - counts["unshown"]
    return {
        **counts,
        "shown": shown,
        "share": percentage(shown, counts["published"]),
        "leaders_share": percentage(counts["leaders_slots"], counts["slots"]),
        "articles": Article.objects.filter(id__in=counts["oldest_unshown"]).order_by("published"),
    }

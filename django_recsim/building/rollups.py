"""Adds reads and box views to the rollups, at a cost that depends on recent traffic alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, Q, Sum

from django_recsim import clock, conf
from django_recsim.building import feedback, goals, read_rollups, read_totals
from django_recsim.building.contributors import BoxQuota
from django_recsim.building.leases import Lease
from django_recsim.engine.trends import HOUR
from django_recsim.models import (
    Article,
    ArticleRollup,
    BoxView,
    ExperimentRollup,
    PlacementRollup,
    RouteRollup,
)
from django_recsim.models.rollups import COUNTS, BoxRollup
from django_recsim.storage import sql

COVERAGE_DAYS = 7
LEADERS = MAX_UNSHOWN = 10

# For each rollup model and key, what to add to each of `COUNTS`.
type _Sums = dict[type[BoxRollup], dict[tuple[Any, ...], Counter[str]]]


def build(lease: Lease, *, from_scratch: bool = False) -> str:
    """Bring the rollups up to date, and return a summary."""
    read_totals.advance(lease)
    hours = read_rollups.count(lease, from_scratch=from_scratch)
    boxes = 0
    # Only as many rounds as are waiting now, or a busy site would never let it end.
    for _ in range(0, BoxView.objects.filter(pending=1).count(), sql.BATCH):
        boxes += _count_boxes(lease)
    goals.count_readers(lease)
    feedback.fade(lease)
    lease.notes["coverage"] = _coverage()
    return f"{hours:,} hours of reads, {boxes:,} boxes"


def _count_boxes(lease: Lease) -> int:
    """Add what is new about each pending box: that it was seen, clicked, or led to a finish."""
    views = list(BoxView.objects.filter(pending=1).order_by("at", "pk")[: sql.BATCH])
    sums: _Sums = defaultdict(lambda: defaultdict(Counter))
    by_stage = defaultdict(list)
    quota = BoxQuota(views)
    refused, admitted = [], []
    for view in views:
        if not quota.admit(view):
            refused.append(view.pk)
            continue
        stage = 1 + bool(view.clicked) + bool(view.clicked and view.finished)
        by_stage[stage].append(view.pk)
        admitted.append(view)
        for step in range(view.counted, stage):
            for model, key in _rollup_keys(view, step):
                sums[model][key][COUNTS[step]] += 1
    blank = {"last_day": clock.day(clock.now()), **dict.fromkeys(COUNTS, 0)}
    with lease.transaction():
        quota.save()
        feedback.add(lease, [view for view in admitted if not view.is_repeat])
        repeats = [view.pk for view in admitted if view.is_repeat]
        BoxView.objects.filter(pk__in=repeats).update(is_repeat=1)
        BoxView.objects.filter(pk__in=refused).delete()
        for model, by_key in sums.items():
            model.add(
                {**blank, **dict(zip(model.key_fields, key, strict=True)), **counts}
                for key, counts in by_key.items()
            )
        for stage, ids in by_stage.items():
            counted = BoxView.objects.filter(pk__in=ids)
            counted.update(counted=stage)
            # A box that was clicked or finished meanwhile stays pending.
            unchanged = counted.filter({1: Q(clicked=0), 2: Q(finished=0), 3: Q()}[stage])
            unchanged.update(pending=0, contributor=0)
    return len(views)


def _rollup_keys(view: BoxView, step: int) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Yield the model and key of each rollup that counts this step, an index into `COUNTS`."""
    day = clock.day(view.at)
    if view.experiment:
        yield ExperimentRollup, (view.experiment, view.bucket)
    if not view.entries:
        return
    yield PlacementRollup, (view.at // HOUR, view.placement)
    if view.article:
        yield ArticleRollup, (view.article, day, 1)
    for article in [view.clicked] if step else np.frombuffer(view.entries, "<i8").tolist():
        yield ArticleRollup, (article, day, 0)
        yield RouteRollup, (article, view.article, view.placement)


def _coverage() -> dict[str, Any]:
    """Return how many of the last week's articles were in a box that someone saw."""
    now = clock.now()
    since = now - COVERAGE_DAYS * conf.DAY
    entries = ArticleRollup.objects.filter(own_box=0)
    published = Article.objects.filter(listed=True, published__range=(since, now))
    unshown = published.exclude(Exists(entries.filter(article=OuterRef("pk"))))
    oldest = unshown.order_by("published")[:MAX_UNSHOWN]
    recent = entries.filter(day__gte=clock.day(since))
    leaders = recent.values("article").annotate(total=Sum("seen")).order_by("-total")[:LEADERS]
    return {
        "published": published.count(),
        "unshown": unshown.count(),
        "oldest_unshown": list(oldest.values_list("id", flat=True)),
        "slots": int(recent.aggregate(total=Sum("seen"))["total"] or 0),
        "leaders_slots": int(sum(each["total"] for each in leaders)),
    }

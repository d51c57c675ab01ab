"""What fills the editors' pages: simulated box views, an experiment among them, and some rules.

The boxes are real. A simulated reader clicks an entry more often if it is related to the story.
"""

import random
from datetime import timedelta
from functools import cache
from typing import Any

from django.utils import timezone

from django_recsim import clock
from django_recsim.engine import experiments
from django_recsim.engine.arrays import ints
from django_recsim.models import (
    Assignment,
    BoxView,
    Depth,
    Experiment,
    NewRead,
    Read,
    Rule,
    RuleKind,
    Stage,
)
from django_recsim.shortcuts import recommend
from django_recsim.sources.refs import Ref
from django_recsim.tracking.assignments import Arm
from example_site.demo.simulation import related_stories
from example_site.news import front_page
from example_site.news.models import Format, Story

PLACEMENT = "under-story"
EXPERIMENT_DAYS = 7
CLICK_IF_RELATED, CLICK_IF_NOT, FINISH = 0.05, 0.012, 0.55
# The share of reads that came by the front page, and of its readers who go on to each next box.
BY_FRONT_PAGE, SCROLL_ON = 0.3, 0.85
CLICK_SECONDS = 35
MAX_PREMIUM_IN_A_BOX = 2
WEATHER_DAYS = 2


def simulate_boxes() -> Experiment:
    """Each simulated read saw the box under its story, and some came by the front page.

    Returns the experiment, which is still running.
    """
    rng, related = random.Random(1), related_stories()
    stories = {Ref.from_article(story).id: story for story in related}
    experiment = Experiment.objects.create(
        name="Simulated: the blend against the latest", placement=PLACEMENT, goal="subscribed"
    )
    started = timezone.now() - timedelta(days=EXPERIMENT_DAYS)

    front = front_page_boxes()

    @cache
    def box(story: Story, strategy: str) -> list[Story]:
        return [entry.article for entry in recommend(story, strategy=strategy)]

    views: list[BoxView] = []
    entered: dict[int, Assignment] = {}
    for reader, article, at in Read.objects.order_by("at").values_list("reader", "article", "at"):
        story, arm = stories[article], Arm(0, 0, "blend")
        seen: list[tuple[Story | None, str, Arm, list[Story]]] = []
        if rng.random() < BY_FRONT_PAGE:
            for placement, strategy, entries in front:
                seen.append((None, placement, Arm(0, 0, strategy), entries))
                if rng.random() > SCROLL_ON:
                    break
        if at > clock.seconds(started):
            bucket = experiments.bucket(experiment.pk, reader)
            is_second = experiments.is_second(bucket, experiment.share)
            strategy = experiment.second if is_second else experiment.first
            arm = Arm(experiment.pk, bucket, strategy)
            entered.setdefault(reader, _entry(reader, arm, bool(is_second), at))
        seen.append((story, PLACEMENT, arm, box(story, arm.strategy)))
        for under, placement, (in_experiment, bucket, strategy), entries in seen:
            odds = [
                CLICK_IF_RELATED if each in related[story] else CLICK_IF_NOT for each in entries
            ]
            [clicked] = rng.choices([*entries, None], [*odds, 1 - sum(odds)])
            views.append(
                BoxView(
                    id=len(views) + 1,
                    at=at,
                    placement=placement,
                    strategy=strategy,
                    article=article if under else 0,
                    entries=ints(Ref.from_article(each).id for each in entries)
                    .astype("<i8")
                    .tobytes(),
                    experiment=in_experiment,
                    bucket=bucket,
                    clicked=Ref.from_article(clicked).id if clicked else 0,
                    finished=bool(clicked) and rng.random() < FINISH,
                    counted=0,
                    pending=1,
                )
            )
            if clicked:
                _follow_click(reader, views[-1])
    BoxView.objects.bulk_create(views)
    Assignment.objects.bulk_create(entered.values())
    experiment.started = started
    experiment.save()
    return experiment


def stop(experiment: Experiment) -> None:
    experiment.stopped = timezone.now()
    experiment.save()


def _entry(reader: int, arm: Arm, is_second: bool, at: int) -> Assignment:
    """Return the record of a reader's first box in the experiment."""
    return Assignment(
        reader=reader,
        experiment=arm.experiment,
        is_second=is_second,
        at=at,
        bucket=arm.bucket,
        stage=Stage.ENTERED,
        pending=1,
    )


def _follow_click(reader: int, view: BoxView) -> None:
    """Store the read that a click began."""
    at = min(clock.now(), view.at + CLICK_SECONDS)
    depth = Depth.FINISHED if view.finished else Depth.READ
    Read.objects.record_one(
        NewRead(reader, view.clicked, at, at, depth, from_box=1, box_view=view.pk)
    )


def front_page_boxes() -> list[tuple[str, str, list[Story]]]:
    """Return the placement, strategy and stories of each box in `news/front.html`, in order."""
    if not (top := front_page.top_stories()):
        return []
    practical = {"format": front_page.PRACTICAL_FORMATS}
    boxes: list[tuple[str, str, dict[str, Any]]] = [
        ("background", "blend", {"among": front_page.background(top[0]), "limit": 4}),
        ("latest", "latest", {"limit": 7}),
        ("for-you", "blend", {"without": practical, "limit": 6}),
        ("most-read", "trending", {}),
        ("subscribers", "blend", {"where": "premium:true", "limit": 4}),
        ("local", "blend", {"where": {"district": front_page.HOME_DISTRICT}, "limit": 4}),
        ("culture-and-science", "blend", {"section": front_page.FEATURE_SECTIONS, "limit": 4}),
        ("good-to-know", "blend", {"where": practical, "limit": 4}),
    ]
    shown, filled = list(top), []
    for placement, strategy, options in boxes:
        exclude = shown if strategy == "blend" else []  # The other two never give way.
        if items := recommend(None, strategy=strategy, exclude=exclude, **options):
            entries = [item.article for item in items]
            filled.append((placement, strategy, entries))
            shown += entries
    return filled


def add_rules() -> None:
    """Add some rules about single stories, a quota and a shelf life."""
    # Older stories, since a boost would lift a newer one into "Latest", out of its order.
    reports = list(Story.objects.live().filter(format=Format.REPORT)[:50])
    ids = [Ref.from_article(story).id for story in reports[-5:]]
    if len(ids) < 5:
        return
    example = {"note": "An example"}
    week = timezone.now() + timedelta(days=7)
    Rule.objects.create(
        kind=RuleKind.PIN, article_id=ids[0], under_article_id=ids[1], ends=week, **example
    )
    Rule.objects.create(kind=RuleKind.BOOST, article_id=ids[2], **example)
    Rule.objects.create(kind=RuleKind.APART, article_id=ids[3], other_article_id=ids[4], **example)
    # Articles from a file have neither attribute.
    if Story.objects.filter(premium=True).exists():
        Rule.objects.create(
            kind=RuleKind.AT_MOST, attribute="premium:true", count=MAX_PREMIUM_IN_A_BOX, **example
        )
    if Story.objects.filter(format=Format.WEATHER).exists():
        Rule.objects.create(
            kind=RuleKind.SHELF_LIFE, attribute="format:weather", days=WEATHER_DAYS, **example
        )

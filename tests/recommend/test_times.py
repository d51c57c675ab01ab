"""Dates that are worked out, expiry, shelf lives and live blogs."""

from datetime import date

import pytest

from django_recsim.building import catalogue
from django_recsim.shortcuts import recommend, record_read
from django_recsim.tasks import update
from tests.host.models import Story
from tests.newsroom import ago, boxed, build, crowd_reads, fans, publish, rule, targets

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("newsroom_source")]

each_strategy = pytest.mark.parametrize("strategy", ["blend", "trending", "latest"])


def mailed():
    [row] = targets("--per-reader", 5, "--include-zero")
    return {row[name] for name in row if name.endswith("_title") and row[name]}


@pytest.mark.parametrize("is_built", [False, True])
def test_an_old_piece_that_was_just_added_has_its_own_date(is_built):
    recent = publish("Recent", days_ago=1.5)
    old = publish("Old", days_ago=0, dateline=date(2018, 5, 1))
    crowd_reads(recent, old)
    fans(publish("Read", days_ago=30, draft=True), "ann")
    if is_built:
        build()
    first, second = recommend(strategy="latest")
    assert (first.article, second.date, second.reason) == (
        recent,
        old.dateline,
        "More from this site",
    )
    assert boxed(max_age_days=9) == [recent]
    assert mailed() == {"Recent"}


@each_strategy
def test_an_article_goes_at_its_expiry_even_if_it_is_pinned(strategy, time_machine):
    offer, other = publish("Offer", expires_at=ago(minutes=-5)), publish("Other")
    crowd_reads(offer, other)
    fans(publish("Read", draft=True), "ann")
    rule("pin", offer)
    build()
    assert (boxed(strategy=strategy), mailed()) == ([offer, other], {"Offer", "Other"})
    time_machine.move_to(ago(minutes=-5), tick=False)
    assert (boxed(strategy=strategy), mailed()) == ([other], {"Other"})
    Story.objects.filter(pk=other.pk).update(expires_at=ago(seconds=1))
    assert boxed(strategy=strategy) == []


@pytest.mark.every_database
@each_strategy
def test_the_narrowest_shelf_life_holds(strategy):
    stays = [
        publish("Today’s weather", section="Weather", days_ago=1),
        publish("How storms form", section="Weather", days_ago=400, attributes={"format": "guide"}),
        publish("Last week’s vote", section="Politics", days_ago=7),
        publish("Old recipe", section="Food", days_ago=400),
        spared := publish("The great flood", section="Weather", days_ago=400),
    ]
    goes = [
        publish("Last week’s weather", section="Weather", days_ago=7),
        publish("Last year’s vote", section="Politics", days_ago=400),
        publish("Yesterday’s deal", section="Food", days_ago=1, attributes={"format": "deal"}),
    ]
    crowd_reads(*stays, *goes)
    build()
    rule("shelf_life", days=30)
    rule("shelf_life", section="Weather", days=2)
    rule("shelf_life", section="Food")
    rule("shelf_life", attribute="format:guide")
    rule("shelf_life", attribute="format:deal", days=0.5)
    rule("shelf_life", spared)
    assert set(boxed(strategy=strategy, limit=20)) == set(stays)
    assert set(boxed(strategy=strategy, without={"format": "x"}, limit=20)) == set(stays)


@each_strategy
def test_a_live_blog_returns_after_its_update_until_it_is_read_again(strategy, time_machine):
    blog, other = publish("Live", days_ago=9), publish("Other", days_ago=2)
    crowd_reads(blog, hours=3)
    record_read("ann", blog, at=ago(hours=2))
    build()
    assert blog not in boxed(reader="ann", strategy=strategy)

    Story.objects.filter(pk=blog.pk).update(updated_at=ago(hours=1))
    update()
    [first, *_] = recommend(reader="ann", strategy=strategy, max_age_days=3)
    assert (first.article, first.date) == (blog, blog.published_at)
    assert recommend(other, strategy="latest")[0].reason == "Just updated"
    record_read("ann", blog)
    assert blog not in boxed(reader="ann", strategy=strategy)


def test_a_live_blog_is_watched_however_deep_it_is_in_the_archive(monkeypatch):
    monkeypatch.setattr(catalogue, "NEWEST", 2)
    monkeypatch.setattr(catalogue, "SLICE", 1)
    newer = [publish(f"Story{n}", days_ago=0.5) for n in range(9)]
    blog = publish("Live", days_ago=90, updated_at=ago(days=1))
    build()
    assert boxed(strategy="latest")[0] in newer
    Story.objects.filter(pk=blog.pk).update(updated_at=ago(minutes=1))
    update()
    assert boxed(strategy="latest")[0] == blog

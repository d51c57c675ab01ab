"""A box stays on the page's story, has room for a newcomer, and gives reasons that are true."""

import random
from collections import Counter

import pytest

from django_recsim.shortcuts import recommend
from tests.audience import Audience
from tests.host.models import Story
from tests.newsroom import boxed, build, crowd_reads, prose, publish, publish_many, rule

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("same_draws")]

SIMILAR = "On a similar subject"


@pytest.fixture
def flood():
    """Six reports of one event, on a site whose readers go on to other things."""
    reports = [publish(f"Flood{n}", prose("flood", n, words=160), days_ago=3) for n in range(6)]
    others = publish_many(30, subjects=30)
    for number, page in enumerate(reports):
        crowd_reads(page, *others[:6], readers=25, name=f"crowd{number}-")
    build()
    return reports


def own_story(reports, **options):
    return [each for each in boxed(reports[0], **options) if each in reports]


@pytest.fixture
def without_text_scores(monkeypatch):
    """As on a site that has learned that its readers ignore the subject."""
    monkeypatch.setattr("django_recsim.engine.blend.candidates.TEXT_WEIGHT", 0)


@pytest.mark.usefixtures("without_text_scores")
@pytest.mark.parametrize(("limit", "slots"), [(2, 0), (3, 1), (5, 2), (6, 2)])
def test_two_slots_in_five_are_kept_for_the_pages_own_story(flood, limit, slots):
    assert len(own_story(flood, limit=limit)) == slots
    assert boxed(flood[0], limit=limit)[0] not in flood


@pytest.mark.usefixtures("without_text_scores")
def test_the_own_story_keeps_its_slots_when_its_best_reports_cannot_be_shown(flood):
    hidden, banned = own_story(flood)
    Story.objects.filter(pk=hidden.pk).update(draft=True)
    rule("ban", banned)
    excluded, _ = own_story(flood)
    assert len(set(own_story(flood, exclude=[excluded])) - {hidden, banned, excluded}) == 2


@pytest.mark.usefixtures("without_text_scores")
@pytest.mark.parametrize(("appeal", "slots"), [(0.02, 0), (0.3, 2)])
def test_clicks_decide_whether_the_own_story_keeps_its_slots(flood, time_machine, appeal, slots):
    Audience(time_machine).see(
        flood[1:], 300, lambda page, entry: appeal if entry in flood else 0.2
    )
    assert len(own_story(flood)) == slots


@pytest.mark.parametrize("pins", [0, 1, 2, 3])
@pytest.mark.parametrize("readers", [0, 3, 30])
def test_pins_leave_the_newcomer_its_slot(pins, readers):
    stories = publish_many(20, subjects=5)
    crowd_reads(*stories[:9], readers=readers)
    new = publish("New", prose("new"), days_ago=0.5)
    build()
    pinned = stories[-pins:] if pins else []
    for story in pinned:
        rule("pin", story)
    for story in stories[:10]:
        box = boxed(story)
        assert (set(box[:pins]), new in box, len(box)) == (set(pinned), True, 5)


@pytest.mark.parametrize("days_ago", [0.1, 1.2])
def test_on_a_site_with_no_reads_the_one_recent_story_does_not_lead_the_boxes(days_ago):
    chance = random.Random(0)
    # Each has a few words of two topics, so that no two are much alike.
    stories = [
        publish(
            f"Story{n}",
            " ".join(prose(f"topic{t}y", n, words=30) for t in chance.sample(range(25), 2)),
            days_ago=30 + n,
        )
        for n in range(60)
    ]
    publish("New", prose("new"), days_ago=days_ago)
    build()
    leaders = Counter(boxed(story)[0] for story in stories)
    assert max(leaders.values()) <= 6


def test_similar_stops_where_the_story_does_and_the_blend_claims_no_more(flood):
    lone = publish("Lone", prose("lone", words=160), days_ago=3)
    build()
    assert set(boxed(flood[0], strategy="similar", limit=20)) == set(flood[1:])
    assert boxed(lone, strategy="similar") == []
    assert SIMILAR not in [entry.reason for entry in recommend(lone, limit=20)]
    claimed = {entry.article for entry in recommend(flood[0], limit=40) if entry.reason == SIMILAR}
    assert set() < claimed <= set(flood)


@pytest.mark.parametrize("strategy", ["blend", "trending"])
def test_only_an_article_that_stands_out_lately_is_called_popular(strategy):
    popular, minor, old = publish_many(3, days_ago=30)
    crowd_reads(popular, readers=40)
    crowd_reads(minor, readers=3, name="few")
    crowd_reads(old, readers=5, name="then", days=20)
    build()
    reasons = {entry.article: entry.reason for entry in recommend(strategy=strategy)}
    assert [story for story in reasons if reasons[story] == "Popular with readers"] == [popular]


def test_a_boosted_entry_is_called_the_editors(flood):
    boosted = boxed(flood[0], limit=12)[-1]
    rule("boost", boosted)
    assert {e.article: e.reason for e in recommend(flood[0])}[boosted] == "Editor’s pick"


@pytest.mark.parametrize("limit", [3, 4, 5])
def test_the_last_slot_that_pins_leave_is_the_newcomers_even_beside_an_own_story(flood, limit):
    new = publish("New", prose("new"), days_ago=0.5)
    for number in range(limit - 1):
        rule("pin", publish(f"Pin{number}", days_ago=9))
    build()
    assert boxed(flood[0], limit=limit)[-1] == new


def test_a_boost_into_the_box_goes_before_the_own_storys_claim(flood):
    boosted = next(each for each in boxed(flood[0]) if each not in flood)
    publish("New", prose("new"), days_ago=0.5)
    for number in range(2):
        rule("pin", publish(f"Pin{number}", days_ago=9))
    rule("boost", boosted)
    build()
    assert boxed(flood[0])[2] == boosted


@pytest.mark.parametrize("obstacle", ["ban", "bury", "draft"])
def test_a_newcomer_that_cannot_be_shown_leaves_the_slot_to_another(flood, obstacle):
    new, other = (publish(f"New{n}", prose(f"new{n}y"), days_ago=0.5) for n in range(2))
    build()
    if obstacle == "draft":
        Story.objects.filter(pk=other.pk).update(draft=True)
    else:
        rule(obstacle, other)
    assert all(new in boxed(page) for page in flood)


@pytest.mark.usefixtures("without_text_scores")
def test_updates_of_the_page_do_not_use_up_the_own_storys_slots(flood):
    for number in range(6):
        publish(f"Update{number}", f"{flood[0].body} update{number}", days_ago=2)
    build()
    assert len(own_story(flood)) == 2

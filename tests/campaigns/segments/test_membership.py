"""Who is in a segment."""

import pytest
from django.contrib.auth.models import User

from django_recsim.models import OptOut
from django_recsim.shortcuts import record_read
from django_recsim.sources.refs import key_id
from django_recsim.tasks import update
from tests.campaigns.segmenting import SEGMENTS, add_segment, listed, members_of, reads
from tests.host.models import Story
from tests.newsroom import ago, campaign_url, page_text, publish, run

pytestmark = pytest.mark.django_db


def stages():
    return {name: members_of(name) for name in ("new", "loyal", "fading", "lapsed")}


@pytest.mark.every_database
def test_the_ready_made_segments_need_no_set_up():
    reads("newcomer", 3, 1)
    reads("regular", 80, *range(1, 24, 3))
    reads("leaving", *range(12, 22))
    reads("gone", 50, 40)
    reads("passer", 20)
    reads("returned", 70, 1)
    reads("silent")
    assert stages() == {
        "new": ["newcomer"],
        "loyal": ["regular"],
        "fading": ["leaving"],
        "lapsed": ["gone"],
    }


def test_a_newly_installed_site_calls_nobody_new_or_lapsed_and_says_why(marketer):
    reads("old_hand", 5.5, 1)
    reads("silent")
    assert members_of("new") == members_of("lapsed") == []
    why = "Nobody can be in it until the site has more than 30 days of reads. It has 5."
    assert page_text(marketer.get(SEGMENTS)).count(why) == 2
    preview = run("recsim_targets", "--per-reader", 1, "--without-segment", "new", "--preview")
    assert f"New: {why}" in preview


def test_a_first_read_is_new_only_after_a_whole_month_on_record():
    reads("first", 35)
    reads("too_early", 8)
    reads("newcomer", 2)
    assert members_of("new") == ["newcomer"]


def test_a_short_retention_shortens_the_periods(configure, marketer):
    reads("forgotten", 25)
    reads("gone", 18)
    reads("newcomer", 1)
    configure(RETENTION_DAYS=20, WINDOW_DAYS=10)
    assert (members_of("lapsed"), members_of("new")) == (["gone"], ["newcomer"])
    assert "in the last 20 days, but not in the last 10." in page_text(marketer.get(SEGMENTS))


def test_a_sensitive_read_counts_for_nothing_even_before_an_update(marketer):
    reads("private", *range(1, 12), section="Health")
    record_read(reads("gone", 45), Story.objects.first())
    update()
    add_segment(marketer, "Health", sections=["Health"])
    Story.objects.filter(section="Health").update(sensitive=True)
    assert members_of("Health") == []
    assert stages() == {"new": [], "loyal": [], "fading": [], "lapsed": ["gone"]}


def test_who_opted_out_is_in_no_segment_though_a_read_is_left(marketer, every_count):
    reads("gone", 45)
    OptOut.objects.create(id=key_id(reads("objector", 45).pk))
    assert "not in the last 30. 1 of 2" in page_text(marketer.get(SEGMENTS))
    assert members_of("lapsed") == ["gone"]


@pytest.mark.every_database
@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({}, "binge coast daily former shouting"),
        ({"sections": ["Sport"]}, "binge daily former"),
        ({"sections": ["SPORT", "News"]}, "coast shouting"),
        ({"where": "region:north\nregion:coast"}, "binge coast daily"),
        ({"where": "region:north\npremium:true"}, "daily"),
        ({"sections": ["News"], "where": "region:north"}, ""),
        ({"min_articles": 3}, "binge daily"),
        ({"min_articles": 3, "max_articles": 3}, "daily"),
        ({"min_days": 3}, "daily"),
        ({"min_articles": 3, "days": 2}, "binge"),
        ({"sections": ["Sport"], "quiet_days": 14}, "former"),
        ({"stage": "lapsed", "sections": ["Sport"]}, "former"),
    ],
)
def test_every_criterion_must_hold(newsroom_source, marketer, criteria, expected):
    reads("daily", 1, 3, 5, section="Sport", attributes={"region": "north", "premium": True})
    reads("binge", 1, 1, 1, 1, section="Sport", attributes={"region": "north"})
    reads("former", 40, section="Sport")
    reads("coast", 40, section="News", attributes={"region": "coast"})
    reads("shouting", 1, section="SPORT")
    reads("silent")
    update()
    add_segment(marketer, "Chosen", **criteria)
    assert members_of("Chosen") == expected.split()


def test_reading_an_article_again_is_a_visit_on_another_day(marketer):
    user, blog = reads("follower"), publish("Live", days_ago=9)
    for days in (5, 1):
        record_read(user, blog, at=ago(days=days))
    add_segment(marketer, "Twice", min_days=2)
    assert members_of("Twice") == ["follower"]


def test_an_excluded_reader_is_not_mailed_through_another_account():
    reads("gone", 45)
    reads("other", 1)
    User.objects.create_user("twin", "GONE@example.com")
    assert listed("--without-segment", "lapsed") == ["other"]


def test_a_list_is_made_again_if_an_old_read_in_its_segment_turns_out_sensitive(marketer):
    reads("gone", 45, section="Health")
    update()
    assert members_of("lapsed") == ["gone"]
    Story.objects.filter(section="Health").update(sensitive=True)
    assert (
        "since been marked as sensitive" in marketer.get(campaign_url("download"), follow=True).text
    )

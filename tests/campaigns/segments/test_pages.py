"""Saving and deleting segments, and using them in campaigns."""

import pytest
from django.core.management import CommandError

from django_recsim.campaigns import lifecycle
from django_recsim.campaigns.segments import forms
from django_recsim.models import Campaign, Segment, State
from django_recsim.shortcuts import record_read
from django_recsim.tasks import update
from tests.campaigns.marketing import downloaded_names, form_on, make_due, newsletter, press
from tests.campaigns.segmenting import SEGMENTS, add_segment, listed, members_of, reads, segment_url
from tests.host.models import Story
from tests.newsroom import (
    browser,
    campaign_url,
    latest_campaign,
    page_text,
    publish,
    staff,
    submit_options,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def sport(marketer):
    """A segment that holds ann and bob, of whom bob has lapsed."""
    reads("ann", 1, section="Sport")
    reads("bob", 45, section="Sport")
    reads("cy", 50, 1, section="News")
    publish("Today", days_ago=0)
    update()
    return add_segment(marketer, "Sport fans", sections=["Sport"])


def open_form(client, segment):
    return form_on(client, client.get(segment_url(segment)))


def test_only_marketers_reach_any_of_it(sport, marketer, configure):
    editor = browser(staff("editor", "view_article"))
    urls = [SEGMENTS + path for path in ("", "add/", "count/", "campaign/")]
    urls += [segment_url(sport, step) for step in ("change", "count", "delete")]
    assert {editor.post(url).status_code for url in urls} == {403}
    assert SEGMENTS in marketer.get("/admin/").text
    assert SEGMENTS not in editor.get("/admin/").text
    configure(AUDIENCE=None)
    assert marketer.get(SEGMENTS).status_code == 403


def test_a_campaign_starts_from_a_segment_and_shows_it_in_the_funnel(sport, marketer, every_count):
    form_url = marketer.post(f"{SEGMENTS}campaign/", {"segment": "Sport fans"}).url
    page = page_text(submit_options(marketer, form_url, without_segments="lapsed", include="zero"))
    assert "In none of the segments 1 2 In a segment that is left out 1 1" in page
    assert "Only readers in Sport fans No readers in lapsed" in page
    assert (latest_campaign().name, downloaded_names(marketer)) == ("Sport fans", ["ann"])


def test_the_funnel_of_a_few_readers_hides_the_segments_steps(sport, marketer):
    page = page_text(newsletter(marketer, segments="Sport fans", without_segments="lapsed"))
    assert "Nothing to offer them" in page
    assert "In none of the segments" not in page
    assert "In a segment that is left out" not in page


def test_the_command_takes_several_segments_in_any_case_and_names_a_wrong_one(sport):
    assert listed("--segment", "NEW", "--segment", "lapsed") == ["ann", "bob"]
    assert listed("--without-segment", "sport FANS") == ["cy"]
    with pytest.raises(CommandError, match=r"--segment: There is no segment “Sprot”.*Sport fans"):
        listed("--segment", "Sprot")
    with pytest.raises(CommandError, match="--without-segment: “New” can’t be both"):
        listed("--segment", "new", "--without-segment", "new")


@pytest.mark.every_database
def test_each_edition_works_out_the_segment_anew_under_its_new_name(sport, marketer, time_machine):
    newsletter(marketer, segments="Sport fans", include="zero", repeat="daily")
    assert sorted(downloaded_names(marketer)) == ["ann", "bob"]
    record_read(reads("dee"), Story.objects.filter(section="Sport").first())
    assert "the coming lists of: Test" in page_text(marketer.get(segment_url(sport)))
    open_form(marketer, sport)(name="Sport lately", days=7)
    time_machine.shift(86_401)
    make_due()
    assert latest_campaign().options["segments"] == ["Sport lately"]
    assert sorted(downloaded_names(marketer)) == ["ann", "dee"]


def test_a_segment_is_never_deleted_into_a_wider_list(sport, marketer):
    newsletter(marketer, without_segments="Sport fans", include="zero", repeat="daily")
    for send in (marketer.get, marketer.post):
        refusal = send(segment_url(sport, "delete"), follow=True).text
        assert "First take it out of: Test." in refusal
    press(marketer, "stop")
    assert "was deleted" in marketer.post(segment_url(sport, "delete"), follow=True).text
    assert "has been deleted" in marketer.post(segment_url(sport, "delete"), follow=True).text
    assert downloaded_names(marketer) == ["cy"]

    page = page_text(submit_options(marketer, campaign_url("options"), repeat="daily"))
    assert "There is no segment “Sport fans”" in page
    assert "Sport fans (deleted)" in page
    assert Campaign.objects.count() == 1


def test_a_list_fails_if_its_segment_has_vanished(sport, marketer, monkeypatch):
    monkeypatch.setattr(lifecycle, "SMALL_READS", 1)
    newsletter(marketer, without_segments="Sport fans")
    Segment.objects.all().delete()
    make_due()
    assert latest_campaign().state == State.FAILED
    assert "“Sport fans” was deleted" in latest_campaign().message


@pytest.mark.every_database
def test_a_segment_follows_its_renamed_section(sport):
    Story.objects.filter(section="Sport").update(section="Games")
    update()
    assert Segment.objects.get().criteria["sections"] == ["Games"]
    assert members_of("Sport fans") == ["ann", "bob"]


def test_the_list_warns_of_a_section_that_was_merged_into_another(sport, marketer):
    Story.objects.filter(section="Sport").update(section="News")
    update()
    assert "No article is in Sport any more." in page_text(marketer.get(SEGMENTS))
    assert marketer.post(segment_url(sport, "count"), {"sections": "Sport"}).text.count("of 3") == 1


def test_a_double_click_saves_once(sport, marketer):
    assert add_segment(marketer, "Sport fans", sections=["Sport"]) == sport
    submit = open_form(marketer, sport)
    assert all("was saved" in submit(name="Fans").text for _ in range(2))
    assert [each.name for each in Segment.objects.all()] == ["Fans"]


def test_a_colleagues_change_is_shown_before_it_is_replaced(sport, marketer):
    submit = open_form(marketer, sport)
    open_form(browser(staff("colleague", "export_targets")), sport)(days=7)
    refused = submit(days=14)
    assert "last saved by colleague" in page_text(refused)
    assert Segment.objects.get().criteria["days"] == 7
    form_on(marketer, refused)()
    assert Segment.objects.get().criteria["days"] == 14


@pytest.mark.parametrize(
    ("values", "error"),
    [
        ({"name": ""}, "This field is required."),
        ({"name": "LOYAL"}, "A ready-made segment has this name."),
        ({"name": "sport  FANS"}, "Another segment has this name."),
        ({"sections": "Sprot"}, "Sprot is not one of the available choices."),
        ({"where": "north"}, "is not an attribute"),
        ({"min_articles": 0}, "greater than or equal to 1"),
        ({"min_articles": 3, "max_articles": 2}, "less than the least number"),
        ({"min_days": 8, "days": 7}, "Only the last 7 days are looked at."),
        ({"quiet_days": 90}, "less than the 90 days"),
    ],
)
def test_a_wrong_value_is_refused_with_its_cause(newsroom_source, sport, marketer, values, error):
    assert error in page_text(marketer.post(f"{SEGMENTS}add/", {"name": "Other", **values}))
    assert Segment.objects.count() == 1


def test_the_number_of_segments_is_limited(sport, marketer, monkeypatch):
    monkeypatch.setattr(forms, "MAX_SEGMENTS", 1)
    assert "Delete one first." in marketer.post(f"{SEGMENTS}add/", {"name": "Other"}).text


def test_a_name_stays_text_on_every_page(marketer):
    segment = add_segment(marketer, name := '"><b>x')
    draft = marketer.post(f"{SEGMENTS}campaign/", {"segment": name}).url
    for url in (SEGMENTS, segment_url(segment), segment_url(segment, "delete"), draft):
        page = marketer.get(url).text
        assert "&lt;b&gt;x" in page
        assert "<b>x" not in page

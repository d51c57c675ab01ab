"""Large lists, repeats and feeds, and clearing old lists away."""

import time
from datetime import datetime
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import pytest
from celery.exceptions import SoftTimeLimitExceeded
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.test import Client

from django_recsim.campaigns import members
from django_recsim.models import Campaign, CampaignPart
from django_recsim.shortcuts import forget
from django_recsim.sources.refs import key_id
from tests.campaigns.marketing import feed_of, make_due, newsletter
from tests.host.recsim import StorySource
from tests.newsroom import (
    ago,
    build_everything,
    campaign_url,
    crowd_reads,
    downloaded_rows,
    fans,
    latest_campaign,
    names,
    page_text,
    publish,
    run,
    submit_options,
    targets,
)

pytestmark = pytest.mark.django_db

BERLIN = ZoneInfo("Europe/Berlin")


def tick():
    return run("recsim_build", "--due")


def test_a_large_list_waits_for_the_schedule_and_says_if_that_has_stopped(
    large, marketer, time_machine
):
    build_everything()
    page = newsletter(marketer)
    assert ("Waiting for the schedule" in page_text(page), page["Refresh"]) == (True, "3")
    assert not marketer.get(campaign_url("download")).streaming
    time_machine.move_to(ago(minutes=-11))
    assert "recsim_build --watch" in page_text(marketer.get(campaign_url("change")))
    with pytest.raises(CommandError):
        run("recsim_status")
    assert "1 recipients" in tick()
    assert names(downloaded_rows(marketer.get(campaign_url("download")))) == ["ann"]


def test_the_page_shows_the_step_under_way_and_then_a_readable_failure(
    large, marketer, monkeypatch, logged_faults
):
    seen = []
    monkeypatch.setattr(
        members, "everyone", lambda: seen.append(latest_campaign().message) or 1 / 0
    )
    newsletter(marketer)
    make_due()
    assert seen == ["Fetching the audience"]
    assert "Something went wrong (ZeroDivisionError)" in page_text(
        marketer.get(campaign_url("change"))
    )
    assert len(logged_faults()) == 1


@pytest.mark.parametrize(("deaths", "state"), [(2, "ready"), (3, "failed")])
def test_a_list_whose_process_dies_is_tried_three_times(
    large, marketer, monkeypatch, deaths, state
):
    newsletter(marketer)
    with monkeypatch.context() as patch:
        patch.setattr(members, "everyone", lambda: exit())
        for _ in range(deaths):
            with pytest.raises(SystemExit):
                tick()
    tick()
    assert latest_campaign().state == state


@pytest.mark.parametrize("hook", ["get_title", "is_sensitive"])
def test_a_time_limit_ends_the_attempt_and_costs_the_list_no_article(
    large, marketer, monkeypatch, hook
):
    newsletter(marketer)
    with monkeypatch.context() as patch:
        patch.setattr(StorySource, hook, Mock(side_effect=SoftTimeLimitExceeded))
        with pytest.raises(SoftTimeLimitExceeded):
            make_due()
    make_due()
    assert latest_campaign().report["titles"] == ["Seed", "Candidate"]


def test_a_feed_gives_each_days_new_edition_and_marks_it_as_sent(
    seed, candidate, marketer, time_machine
):
    crowd_reads(publish("Second"))
    fans(seed, "ann", "gone")
    file = SimpleUploadedFile("out.csv", b"gone@example.com")
    page = newsletter(marketer, per_reader=1, hours=0, repeat="daily", suppression=file)
    tool, feed = Client(), feed_of(page)

    def fetch():
        return [(row["email"], row["article_1_title"]) for row in downloaded_rows(tool.get(feed))]

    assert (tool.head(feed).status_code, tool.get(feed).status_code) == (200, 200)
    assert not latest_campaign().sent  # Neither ran to its end.
    assert fetch() == fetch() == [("ann@example.com", "Candidate")]
    time_machine.move_to(ago(days=-3, hours=-2))
    assert tool.get(feed).status_code == 503
    tick()
    assert fetch() == [("ann@example.com", "Second")]
    assert [each.sender for each in Campaign.objects.all()] == ["marketer", "marketer"]


def test_a_failed_edition_is_not_replaced_by_the_last_one(seed, candidate, marketer, time_machine):
    feed = feed_of(newsletter(marketer, repeat="weekly"))
    time_machine.move_to(ago(days=-7, hours=-2))
    tick()
    response = Client().get(feed)
    assert (response.status_code, b"No article from the last 48" in response.content) == (409, True)
    with pytest.raises(CommandError):
        run("recsim_status")


def test_editions_keep_their_hour_across_summer_time(marketer, time_machine):
    time_machine.move_to(datetime(2027, 3, 26, 12, tzinfo=BERLIN))
    publish("Story")
    targets("--per-reader", 1, "--repeat", "daily", "--next-edition", "2027-03-27T06:00")
    first = latest_campaign()
    time_machine.move_to(datetime(2027, 3, 27, 6, 1, tzinfo=BERLIN))
    tick()
    first.refresh_from_db()
    assert first.next_edition == datetime(2027, 3, 28, 6, tzinfo=BERLIN).timestamp()


def test_changed_options_hold_from_the_next_edition_whichever_page_they_come_from(
    seed, candidate, marketer, time_machine
):
    fans(seed, "ann", "bob", "gone")
    feed = feed_of(newsletter(marketer, top="1", hours=0, repeat="daily"))
    first = latest_campaign()
    assert names(downloaded_rows(Client().get(feed))) == ["ann"]
    file = SimpleUploadedFile("out.csv", b"gone@example.com")
    submit_options(marketer, campaign_url("options"), top="100%", suppression=file)
    assert marketer.get(campaign_url("options", first)).url == campaign_url("options")
    assert names(downloaded_rows(Client().get(feed))) == ["ann"]
    time_machine.move_to(ago(days=-1, hours=-2))
    tick()
    assert names(downloaded_rows(Client().get(feed))) == ["bob"]


def test_the_schedule_follows_a_change_of_period_and_stays_stopped(seed, marketer, time_machine):
    def days_to_next():
        return (when := Campaign.objects.get().next_edition) and round(
            (when - time.time()) / 86_400
        )

    newsletter(marketer, repeat="weekly")
    submit_options(marketer, campaign_url("options"), name="Renamed")
    assert days_to_next() == 7
    submit_options(marketer, campaign_url("options"), repeat="daily")
    assert days_to_next() == 1
    for wrong in ("0001-01-01T00:00", "2020-01-01T06:00", "9999-12-31T23:59"):
        assert (
            "errornote"
            in submit_options(marketer, campaign_url("options"), next_edition=wrong).text
        )
    marketer.post(campaign_url("act"), {"act": "stop", "confirmed": "yes"})
    submit_options(marketer, campaign_url("options"), name="Again")
    assert days_to_next() == 0


def test_a_weekly_newsletter_does_not_cap_itself_and_keeps_one_holdout(
    seed, candidate, time_machine
):
    crowd_reads(publish("Second"))
    fans(seed, *(f"fan{n}" for n in range(40)))
    options = ["--per-reader", 1, "--hours", 0, "--cap", 1, "--holdout", 50, "--repeat", "weekly"]
    first, campaign = names(targets(*options, "--mark-sent")), latest_campaign()
    time_machine.move_to(datetime.fromtimestamp(campaign.next_edition, BERLIN))
    assert names(targets("--campaign", campaign.pk)) == first
    assert (5 < len(first) < 35, Campaign.objects.count()) == (True, 2)


def test_a_feed_needs_its_key_and_its_owners_permission(seed, candidate, marketer):
    other, feed = (feed_of(newsletter(marketer, repeat="daily")) for _ in range(2))
    path, _, key = feed.partition("?key=")

    def status(url=feed, **headers):
        return Client().get(url, headers=headers).status_code

    assert (status(), status(path, Authorization=f"Bearer {key}")) == (200, 200)
    assert {status(path), status(f"{feed}x"), status(f"{path}?{other.partition('?')[2]}")} == {403}
    marketer.post(campaign_url("act"), {"act": "stop", "confirmed": "yes"})
    assert status() == 410
    marketer.post(campaign_url("act"), {"act": "new_feed", "confirmed": "yes"})
    assert status() == 403
    User.objects.get(username="marketer").user_permissions.clear()
    assert status(other) == 403


def test_old_lists_are_deleted_and_their_records_kept(seed, candidate, marketer, time_machine):
    fans(seed, "ann")
    marketer.get("/admin/django_recsim/campaign/add/")
    targets("--article", candidate.pk)
    targets("--article", candidate.pk, "--mark-sent")
    for days, expected in [(31, ["cleared", "ready"]), (60, ["cleared", "cleared"])]:
        time_machine.move_to(ago(days=-days))
        tick()
        assert [each.state for each in Campaign.objects.order_by("pk")] == expected
    assert not CampaignPart.objects.exists()
    marketer.force_login(User.objects.get(username="marketer"))
    assert "1 recipient . Made by recsim_targets" in page_text(marketer.get(campaign_url("change")))


def test_a_forgotten_reader_is_erased_from_every_list_and_selection(configure, seed, candidate):
    ann, bob = fans(seed, "ann", "bob")
    targets("--article", candidate.pk, "--reader", ann.pk, "--reader", bob.pk, "--mark-sent")

    def stored(user):
        name = key_id(user.pk).to_bytes(8, "little")
        return any(name in bytes(part.data) for part in CampaignPart.objects.all())

    forget(ann)
    assert (stored(ann), stored(bob)) == (False, True)

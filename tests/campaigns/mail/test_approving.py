"""Who may send, and what a confirmation holds for."""

from datetime import timedelta

import pytest
from django.core import checks
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone

from django_recsim.models import Campaign
from django_recsim.signals import campaign_sent
from tests.campaigns.mail.sending import (
    after_first_mail,
    approve,
    confirmation,
    send,
    status,
    tick,
    write,
)
from tests.campaigns.marketing import (
    downloaded_names,
    feed_of,
    form_on,
    make_due,
    newsletter,
    open_options,
    press,
)
from tests.campaigns.segmenting import add_segment, segment_url
from tests.newsroom import (
    api,
    campaign_url,
    crowd_reads,
    fans,
    latest_campaign,
    names,
    page_text,
    publish,
    run,
    targets,
)

pytestmark = pytest.mark.django_db
EVERYONE = ["ann", "bob", "cat"]


def at(**span):
    moment = timezone.localtime() + timedelta(**span)
    return {"at_0": f"{moment:%Y-%m-%d}", "at_1": f"{moment:%H:%M:%S}"}


@pytest.fixture
def next_day(time_machine, seed):
    def next_day():
        time_machine.shift(timedelta(days=1, minutes=1))
        crowd_reads(seed, publish(f"News of {timezone.now():%d}", days_ago=0.1))
        make_due()
        tick()

    return next_day


def test_sending_is_off_until_the_site_sets_a_sender(campaign, sender, server, configure):
    approve(sender)
    configure(MAIL_FROM="")
    tick()
    assert server.names == []
    assert "Sending is off until a developer sets" in status(sender)


@pytest.mark.parametrize(
    ("values", "number"),
    [
        ({"MAIL_FROM": "news"}, 23),
        ({"MAIL_FROM": "Courier, The <news@example.com>"}, 23),
        ({"MAIL_FROM": "a@example.com\nBcc: b@example.com"}, 23),
        ({"MAIL_FROM": ["a@example.com"]}, 23),
        ({"MAILS_PER_MINUTE": 0}, 24),
        ({"MAILER": "bulk"}, 25),
    ],
)
def test_a_wrong_setting_is_reported(configure, values, number):
    configure(**values)
    assert [each.id for each in checks.run_checks(tags=["recsim"])] == [f"recsim.E0{number}"]


def test_a_marketer_writes_but_only_a_sender_sends(campaign, marketer, sender, server):
    write(marketer)
    seen = sender.get(campaign_url("send")).context["form"]["seen"].value()
    assert marketer.post(campaign_url("send"), {"seen": seen}).status_code == 403
    confirmation(sender)(**at(hours=1))
    assert "only a sender may change its text" in write(marketer, subject="Other").text
    press(marketer, "stop_mail")
    assert "Not sent Today" in status(sender)


def test_the_confirmation_names_the_count_and_nothing_leaves_without_it(campaign, sender, server):
    write(sender)
    assert "Yes, send it to 3 readers" in page_text(sender.get(campaign_url("send")))
    tick()
    assert server.names == []


def test_confirming_twice_or_again_later_sends_once(
    campaign, sender, server, django_capture_on_commit_callbacks
):
    signalled = []
    campaign_sent.connect(receiver := lambda campaign, **_: signalled.append(campaign))
    write(sender)
    confirm = confirmation(sender)
    with django_capture_on_commit_callbacks(execute=True):
        for _ in range(2):
            confirm()
            confirm()
            tick()
    campaign_sent.disconnect(receiver)
    assert server.names == EVERYONE
    assert signalled == [campaign]
    assert "The mail has been sent." in confirm().text


@pytest.mark.parametrize("change", ["text", "list"])
def test_a_confirmation_of_what_has_since_changed_is_refused(
    campaign, sender, marketer, server, change
):
    write(sender)
    confirm = confirmation(sender)
    if change == "text":
        write(marketer, subject="Other")
    else:
        open_options(marketer)(include="zero")
    assert "nothing was approved" in confirm().text
    tick()
    assert server.names == []


def test_a_second_writer_is_told_before_replacing_the_firsts_text(campaign, sender, marketer):
    write(sender)
    save = form_on(marketer, marketer.get(campaign_url("mail")))
    write(sender, subject="First")
    refused = save(subject="Second")
    assert "Someone else changed this mail" in refused.text
    assert "First" in status(sender)
    form_on(marketer, refused)()
    assert "Second" in status(sender)


def test_a_scheduled_mail_waits_for_its_time(campaign, sender, server, time_machine):
    assert "That time has passed" in approve(sender, **at(hours=-1)).text
    assert "The list expires before then" in approve(sender, **at(days=8)).text
    send(sender, **at(hours=2))
    assert server.names == []
    time_machine.shift(timedelta(hours=2))
    run("recsim_build", "--due")
    assert server.names == EVERYONE


def test_changing_the_options_withdraws_the_confirmation(
    campaign, sender, marketer, server, time_machine
):
    approve(sender, **at(hours=1))
    assert "must be confirmed again" in open_options(marketer)(include="zero").text
    time_machine.shift(timedelta(hours=2))
    tick()
    assert server.names == []


def test_a_list_that_another_tool_sent_is_not_mailed(campaign, sender, server):
    approve(sender)
    press(sender, "sent")
    tick()
    assert server.names == []
    assert "marked as sent, so the site does not mail it again" in status(sender)


def test_a_mailed_list_counts_as_sent_for_good(campaign, sender, seed):
    send(sender)
    assert "stays sent" in press(sender, "unsent", campaign).text
    fans(seed, "dan")
    assert names(targets("--per-reader", 1)) == ["dan"]


def test_several_lists_are_refused_since_a_reader_may_be_on_each(server, sender, readers, seed):
    crowd_reads(seed, other := publish("Other"))
    targets("--article", seed.pk, "--article", other.pk)
    assert "would get several mails" in sender.get(campaign_url("mail"), follow=True).text


def test_each_edition_goes_out_by_itself_until_sending_is_stopped(
    server, sender, readers, next_day
):
    newsletter(sender, repeat="daily")
    send(sender)
    next_day()
    assert server.names == sorted(EVERYONE * 2)
    assert "Candidate" not in str(server.mail_to("ann"))
    press(sender, "stop_mail")
    next_day()
    assert len(server.names) == 6


def test_later_editions_wait_for_a_confirmation_unless_it_held_for_them(
    server, sender, readers, next_day
):
    newsletter(sender, repeat="daily")
    send(sender, later_editions="")
    next_day()
    assert server.names == EVERYONE
    send(sender)
    next_day()
    assert len(server.names) == 9


def test_new_text_holds_from_the_next_edition_and_the_record_keeps_the_old(
    server, sender, readers, next_day
):
    newsletter(sender, repeat="daily")
    send(sender)
    first = latest_campaign()
    write(sender, first, subject="Tomorrow")
    tick()
    assert server.names == EVERYONE
    next_day()
    assert server.mail_to("ann")["Subject"] == "Tomorrow"
    assert "Sent Today" in status(sender, first)


def test_new_options_for_a_series_need_a_new_confirmation(server, sender, readers, next_day):
    newsletter(sender, repeat="daily")
    send(sender)
    assert "must be confirmed again" in open_options(sender)(per_reader=2).text
    assert "No mail goes out now" in page_text(sender.get(campaign_url("send")))
    confirmation(sender)()
    tick()
    assert server.names == EVERYONE
    next_day()
    assert len(server.names) == 6


def test_editions_do_not_pile_up_while_the_server_is_down(
    server, sender, readers, next_day, time_machine
):
    newsletter(sender, repeat="daily")
    server.stop()
    send(sender)
    next_day()
    server.start()
    time_machine.shift(timedelta(minutes=2))
    tick()
    assert server.names == EVERYONE


def test_no_tool_can_fetch_an_edition_that_the_site_mails(server, sender, readers):
    feed = feed_of(newsletter(sender, repeat="daily"))
    approve(sender)
    for _ in ("scheduled", "sent"):
        response = Client().get(f"{feed}&tool=1")
        assert (response.status_code, response.text) == (409, "The site mails this edition itself.")
        tick()
    assert server.names == EVERYONE
    assert "no other tool can fetch" in status(sender)


def test_a_download_that_was_only_looked_at_does_not_count_as_sent(
    campaign, sender, server, one_by_one, monkeypatch
):
    assert len(downloaded_names(sender)) == 3
    after_first_mail(monkeypatch, lambda name: press(sender, "stop_mail"))
    send(sender)
    assert "Stopped 3 recipients" in status(sender)
    assert sorted([*server.names, *names(targets("--per-reader", 1))]) == EVERYONE


def test_no_edition_goes_out_before_the_scheduled_time_or_on_its_day(
    server, sender, readers, time_machine, seed
):
    time_machine.move_to(timezone.localtime().replace(hour=10) + timedelta(days=1), tick=False)
    newsletter(sender, repeat="daily", hours=0)
    approve(sender, **at(days=3, hours=-3))
    mails_by_day = []
    for _ in range(4):
        crowd_reads(seed, publish("More", days_ago=0.1))
        for hours in (21, 3):
            time_machine.shift(timedelta(hours=hours))
            make_due()
            tick()
        mails_by_day.append(len(server.names))
    assert mails_by_day == [0, 0, 3, 6]


def test_a_new_name_keeps_the_confirmation(server, sender, marketer, readers, next_day):
    newsletter(sender, repeat="daily")
    approve(sender)
    for name in ("Before sending", "After sending"):
        assert "confirmed again" not in open_options(marketer)(name=name).text
        tick()
    assert "Mark as sent" not in status(sender)
    next_day()
    assert server.names == sorted(EVERYONE * 2)


@pytest.fixture
def stopped(server, sender, readers, seed, one_by_one, monkeypatch):
    """A mail that was stopped after one of three, who all have a second article to get."""
    crowd_reads(seed, publish("Second"))
    newsletter(sender, per_reader=1)

    def stop(name):
        assert "Stop sending, then change" in open_options(sender)(per_reader=2).text
        press(sender, "stop_mail")

    after_first_mail(monkeypatch, stop)
    send(sender)


def test_new_options_after_a_stop_leave_out_those_who_were_mailed(stopped, sender, server):
    save = open_options(sender)
    for _ in ("a double", "click"):
        save(per_reader=2)
    assert Campaign.objects.count() == 2
    send(sender)
    assert server.names == EVERYONE


def test_a_download_after_a_stop_does_not_count_as_sent(stopped, sender):
    assert len(downloaded_names(sender)) == 3
    assert sum(bool(row["article_2_id"]) for row in targets("--per-reader", 2)) == 2


def test_text_that_is_corrected_after_a_stop_stays_on_record(stopped, sender, server):
    write(sender, subject="Corrected")
    confirmation(sender)()
    tick()
    subjects = sorted(server.mail_to(name)["Subject"] for name in EVERYONE)
    assert subjects == ["Corrected", "Corrected", "Today"]
    assert "changed when 1 mail had been sent. Until then it was: Today" in status(sender)


def test_no_script_gets_a_list_that_the_site_mails(campaign, sender):
    send(sender)
    assert api(sender, "get", f"campaigns/{campaign.pk}/files/csv").status_code == 409
    with pytest.raises(CommandError, match="mails this edition itself"):
        targets("--campaign", campaign.pk)


def test_only_a_sender_changes_a_segment_that_is_being_mailed(server, sender, marketer, readers):
    segment = add_segment(marketer, "Anyone")
    newsletter(sender, segments="Anyone", repeat="daily")
    send(sender)
    for client, is_refused in ((marketer, True), (sender, False)):
        page = form_on(client, client.get(segment_url(segment)))(min_articles=2)
        assert ("only a sender may change it" in page.text) == is_refused


def test_unticking_later_editions_after_a_fault_stops_them(
    server, sender, readers, next_day, monkeypatch
):
    monkeypatch.setattr("django_recsim.campaigns.mail.sending.MAX_FAILURES", 2)
    newsletter(sender, repeat="daily")
    server.on_recipient = lambda name: "554 5.7.1 No"
    send(sender)
    server.on_recipient = lambda name: None
    confirmation(sender)(later_editions="")
    tick()
    next_day()
    assert server.names == EVERYONE


def test_moving_the_next_edition_needs_a_new_confirmation(server, sender, marketer, readers):
    newsletter(sender, repeat="daily")
    send(sender)
    soon = timezone.localtime() + timedelta(minutes=5)
    assert "confirmed again" in open_options(marketer)(next_edition=f"{soon:%Y-%m-%dT%H:%M}").text


def test_an_edition_that_an_outage_has_made_too_late_is_not_mailed(
    server, sender, readers, seed, time_machine
):
    newsletter(sender, repeat="daily", per_reader=1)
    send(sender)
    for wait in (timedelta(days=2, hours=-2), timedelta(hours=4)):
        time_machine.shift(wait)
        crowd_reads(seed, publish("More", days_ago=0.1))
        make_due()
        tick()
    assert server.names == sorted(EVERYONE * 2)


def test_a_page_says_when_later_editions_must_be_confirmed_elsewhere(server, sender, readers):
    newsletter(sender, repeat="daily")
    send(sender)
    first = latest_campaign()
    write(sender, first, subject="Tomorrow")
    press(sender, "stop_mail", first)
    assert "Later editions are not sent" in status(sender, first)

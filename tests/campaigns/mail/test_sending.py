"""Sending to a real SMTP server that fails in each way, and what is checked on the way out."""

import contextlib
import random
import time
from collections import Counter
from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from django_recsim import shortcuts
from django_recsim.campaigns.mail import backend, claims, sending
from django_recsim.models import Mailing, Outcome
from tests.campaigns.mail.sending import (
    after_first_mail,
    approve,
    body,
    confirmation,
    missed,
    send,
    status,
    tick,
)
from tests.campaigns.marketing import make_due, newsletter, press
from tests.host.models import Story
from tests.mail_server import HANG_UP
from tests.newsroom import (
    browser,
    campaign_url,
    crowd_reads,
    fans,
    names,
    page_text,
    publish,
    staff,
    targets,
)

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]
EVERYONE = ["ann", "bob", "cat"]


@pytest.fixture
def later(time_machine):
    def later(minutes=20):
        time_machine.shift(timedelta(minutes=minutes))
        tick()

    return later


def subscribe(seed, count):
    for number in range(count):
        shortcuts.record_read(User.objects.create(username=number, email=f"r{number}@x.org"), seed)


def test_a_refused_connection_loses_nobody_and_is_tried_again(campaign, sender, server, later):
    server.stop()
    send(sender)
    assert "The mail server can’t be reached" in status(sender)
    editor = browser(staff("editor", "view_article"))
    assert "is held up" in page_text(editor.get("/admin/django_recsim/overview/"))
    assert not campaign.has_gone_out()
    server.start()
    later()
    assert server.names == EVERYONE
    assert "can’t be reached" not in status(sender)


@pytest.mark.parametrize("answer", ["421 Too many", "451 4.3.0 Busy", "530 5.7.0 Sign in first"])
def test_a_server_that_takes_no_mail_for_a_while_loses_nobody(
    campaign, sender, server, later, answer
):
    server.on_sender = lambda name: answer
    send(sender)
    later()
    assert answer in status(sender)
    server.on_sender = lambda name: None
    later()
    assert server.names == EVERYONE


def test_a_mail_with_no_answer_is_not_sent_again_and_is_on_record(campaign, sender, server, later):
    server.on_mail = lambda name: HANG_UP if name == "bob" else None
    send(sender)
    later()
    assert server.names == EVERYONE
    assert missed(sender) == {"bob": "May have been missed"}
    assert "Sent 2 May have been missed 1" in status(sender)


def test_a_mail_that_is_put_off_is_tried_again_a_few_times(campaign, sender, server, later):
    tries = Counter()

    def greylist(name):
        tries[name] += 1
        if name == "cat" or (name == "bob" and tries[name] == 1):
            return "450 4.2.0 Later"
        return None

    server.on_recipient = greylist
    send(sender)
    for _ in range(8):
        later()
    assert server.names == ["ann", "bob"]
    assert tries == {"ann": 1, "bob": 2, "cat": 4}
    assert missed(sender) == {"cat": "Put off"}


def test_only_an_address_that_does_not_exist_is_taken_off_later_lists(
    campaign, sender, server, seed
):
    answers = {"ann": "550 5.1.1 No <ann@example.com>", "bob": "550 5.7.1 You are blocked"}
    server.on_recipient = answers.get
    send(sender)
    assert missed(sender) == {"bob": "Refused by the mail server"}
    crowd_reads(seed, publish("Next"))
    assert sorted(names(targets("--per-reader", 1))) == ["bob", "cat"]


def test_a_server_that_refuses_everyone_stops_it_and_the_rest_can_be_sent(
    server, sender, seed, candidate
):
    subscribe(seed, 30)
    newsletter(sender)
    server.on_recipient = lambda name: f"554 5.7.1 <{name}@x.org>: Relay access denied"
    send(sender)
    assert "20 mails in a row failed. The last answer was: 554 5.7.1 <…>: Relay" in status(sender)
    server.on_recipient = lambda name: None
    confirmation(sender)()
    tick()
    assert len(server.names) == len(set(server.names)) == 30


def test_stop_takes_hold_at_the_next_batch_and_the_rest_can_be_sent(
    campaign, sender, marketer, server, one_by_one, monkeypatch
):
    after_first_mail(monkeypatch, lambda name: press(marketer, "stop_mail"))
    send(sender)
    tick()
    assert len(server.names) == 1
    assert "Stopped by marketer" in status(sender)
    assert missed(sender) == {name: "Not sent yet" for name in EVERYONE if name not in server.names}
    assert "has been downloaded" in page_text(sender.get(campaign_url("send")))
    confirmation(sender)()
    tick()
    assert server.names == EVERYONE


CHANGES = {
    "left the audience": lambda user: User.objects.filter(pk=user.pk).update(is_active=False),
    "unsubscribed": lambda user: shortcuts.unsubscribe(user.email.upper()),
    "opted out": lambda user: shortcuts.set_profiled(user, False),
    "deleted": lambda user: user.delete(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_audience_is_checked_as_each_batch_leaves(
    campaign, sender, server, readers, one_by_one, monkeypatch, change
):
    after_first_mail(monkeypatch, lambda name: list(map(CHANGES[change], readers)))
    send(sender)
    assert len(server.names) == 1


def test_an_article_that_is_withdrawn_meanwhile_gives_way(
    server, sender, readers, seed, candidate, one_by_one, monkeypatch
):
    crowd_reads(seed, publish("Spare"), readers=2)
    newsletter(sender, per_reader=1, strength="cosine")
    after_first_mail(
        monkeypatch, lambda name: Story.objects.filter(pk=candidate.pk).update(draft=True)
    )
    send(sender)
    assert sorted("Spare" in body(server.mail_to(name)) for name in EVERYONE) == [False, True, True]


def test_nobody_is_mailed_what_they_have_read_since(campaign, sender, server, readers, candidate):
    shortcuts.record_read(readers[0], candidate)
    send(sender)
    assert server.names == ["bob", "cat"]


@pytest.mark.parametrize("address", ["ANN@example.com", "new@example.com"])
def test_members_who_come_to_share_an_address_get_one_mail(
    campaign, sender, server, one_by_one, monkeypatch, address
):
    monkeypatch.setattr(sending, "RUN_SECONDS", 0)  # As if each batch had a process of its own.
    User.objects.filter(username__in=["bob", "cat"]).update(email=address)
    send(sender)
    for _ in range(3):
        tick()
    assert server.names == sorted({"ann", address.lower().partition("@")[0]})


def test_an_address_that_no_backend_takes_is_left_out(campaign, sender, server):
    User.objects.filter(username="ann").update(email="ann(x)@example.com")
    User.objects.filter(username="bob").update(email="bob@zürich.example")
    send(sender)
    assert server.names == ["bob", "cat"]
    assert server.mail_to("bob")["To"] == "bob@xn--zrich-kva.example"


def test_a_list_whose_reads_turn_out_sensitive_is_made_again_first(campaign, sender, server, seed):
    approve(sender)
    Story.objects.filter(pk=seed.pk).update(sensitive=True)
    tick()
    assert server.names == []
    assert "Being made" in status(sender)
    make_due()
    tick()
    assert "sending must be confirmed again" in status(sender)


def test_a_broken_template_stops_it_before_anyone_is_claimed(
    campaign, sender, server, settings, tmp_path, logged_faults
):
    approve(sender)
    (folder := tmp_path / "django_recsim" / "mail").mkdir(parents=True)
    (folder / "campaign.txt").write_text("{% url 'nowhere' %}")
    settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": [tmp_path]}]
    tick()
    assert len(logged_faults()) == 1
    assert "Something went wrong (NoReverseMatch)" in status(sender)
    assert not campaign.has_gone_out()


def test_the_holdout_gets_no_mail_and_is_in_the_results(server, sender, seed, candidate):
    subscribe(seed, 40)
    newsletter(sender, holdout=50)
    send(sender)
    mailed = len(server.names)
    assert 10 <= mailed <= 30
    assert f"Targeted {mailed} 0" in status(sender)
    assert f"Holdout {40 - mailed} 0" in status(sender)


def test_mails_are_spaced_at_the_sites_rate(campaign, sender, server, configure):
    configure(MAILS_PER_MINUTE=600)
    approve(sender)
    started = time.monotonic()
    tick()
    assert server.names == EVERYONE
    assert time.monotonic() - started >= 0.3


def test_a_list_whose_only_batch_was_cut_short_still_counts_as_sent(
    campaign, sender, server, monkeypatch
):
    def killed(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(claims, "record", killed)
        with pytest.raises(KeyboardInterrupt):
            send(sender)
    tick()
    assert server.names == EVERYONE
    assert targets("--per-reader", 1) == []


def test_a_second_process_at_once_mails_nobody_twice(
    campaign, sender, server, seed, monkeypatch, time_machine
):
    """The first stalls until its lease has ended, and wakes when the second has finished."""
    monkeypatch.setattr(sending, "MAX_BATCH_SIZE", 2)
    fans(seed, "dan", "eve")
    newsletter(sender)

    def stall(name):
        time_machine.shift(timedelta(minutes=10))
        tick()

    after_first_mail(monkeypatch, stall)
    send(sender)
    assert server.names == [*EVERYONE, "dan", "eve"]


@pytest.mark.parametrize("seed_number", range(5))
def test_whatever_fails_the_record_is_true_and_nobody_has_two(
    server, sender, seed, candidate, later, monkeypatch, seed_number
):
    chance = random.Random(seed_number)
    monkeypatch.setattr("django_recsim.models.campaigns.SLOTS_PER_PART", 100)
    monkeypatch.setattr("django_recsim.campaigns.mail.batches.LINES_PER_WINDOW", 15)
    monkeypatch.setattr(sending, "MAX_BATCH_SIZE", chance.randint(1, 12))
    subscribe(seed, 40)
    newsletter(sender)
    server.on_sender = lambda name: chance.choice([None] * 9 + ["421 Closing"])
    server.on_recipient = lambda name: chance.choice([None] * 9 + ["450 Later", "554 No"])
    server.on_mail = lambda name: chance.choice([None] * 9 + [HANG_UP, "451 Later"])
    deliver = backend.deliver

    def sometimes_killed(*arguments):
        delivery = deliver(*arguments)
        if chance.random() < 0.05:
            raise KeyboardInterrupt
        return delivery

    monkeypatch.setattr(backend, "deliver", sometimes_killed)
    approve(sender)
    while Mailing.objects.active().exists():
        with contextlib.suppress(KeyboardInterrupt):
            later()
    listed = missed(sender)
    unknown = {name for name, outcome in listed.items() if outcome == "May have been missed"}
    assert len(set(server.names)) == len(server.names)
    assert set(server.names) | set(listed) == {f"r{number}" for number in range(40)}
    assert set(server.names) & set(listed) <= unknown
    assert Mailing.objects.get().count(Outcome.SENT) == 40 - len(listed)


@pytest.mark.parametrize("run_seconds", [0, 55])
def test_two_campaigns_that_are_due_together_keep_to_the_cap(
    server, sender, seed, candidate, monkeypatch, run_seconds
):
    monkeypatch.setattr(sending, "MAX_BATCH_SIZE", 4)
    monkeypatch.setattr(sending, "RUN_SECONDS", run_seconds)
    subscribe(seed, 12)
    for name in "AB":
        newsletter(sender, name=name, cap=1)
        approve(sender)
    while Mailing.objects.active().exists():
        tick()
    assert len(server.names) == len(set(server.names)) == 12


@pytest.mark.parametrize("hook", ["StorySource.get_image_url", "ActiveUsers.get_columns"])
def test_a_hook_that_fails_for_a_while_loses_nobody(
    campaign, sender, server, monkeypatch, logged_faults, later, hook
):
    approve(sender)
    with monkeypatch.context() as patch:
        patch.setattr(f"tests.host.recsim.{hook}", lambda self, row: 1 / 0)
        tick()
    assert len(logged_faults()) == 1
    assert "A hook of the site’s fails" in status(sender)
    later()
    later()
    assert server.names == EVERYONE


def test_a_stop_and_a_restart_within_one_batch_lose_nobody(
    server, sender, seed, candidate, monkeypatch, later
):
    monkeypatch.setattr(sending, "MAX_BATCH_SIZE", 2)
    subscribe(seed, 6)
    newsletter(sender)
    answers = iter(["450 4.2.0 Later"])
    server.on_recipient = lambda name: next(answers, None)
    deliver = backend.deliver

    def restart_in_the_second_batch(*arguments):
        if len(server.names) == 1:
            press(sender, "stop_mail")
            confirmation(sender)()
        return deliver(*arguments)

    monkeypatch.setattr(backend, "deliver", restart_in_the_second_batch)
    send(sender)
    later()
    assert len(server.names) == len(set(server.names)) == 6

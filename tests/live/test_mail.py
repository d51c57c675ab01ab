"""Mailing a campaign: in browsers, and with real processes that are killed or stopped."""

import os
import signal
import threading
from contextlib import ExitStack

import pytest
from celery import Celery
from django.contrib.auth.models import User
from django.db import connection

from django_recsim.campaigns.mail import sending
from django_recsim.models import Job, Mailing, Outcome
from django_recsim.shortcuts import record_read
from tests.campaigns.mail.sending import approve, body, missed, tick, unsubscribe_url
from tests.campaigns.marketing import newsletter
from tests.host.models import Story
from tests.live.services import broker, python_running, wait_for
from tests.mail_server import MailServer, smtp_settings
from tests.newsroom import browser, campaign_url, crowd_reads, names, publish, staff, targets

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def server(settings, configure):
    server = MailServer()
    for name, value in smtp_settings(server.port).items():
        setattr(settings, name, value)
    configure(MAIL_FROM="The Courier <news@example.com>")
    server.start()
    yield server
    server.stop()


def subscribe(count):
    """Return the names of new readers, who all have some strength for one unread story."""
    seed = publish("Seed")
    crowd_reads(seed, publish(f"Candidate {'verylongword' * 9}"))
    everyone = [f"r{number}" for number in range(count)]
    for name in everyone:
        record_read(User.objects.create(username=name, email=f"{name}@example.com"), seed)
    return sorted(everyone)


@pytest.fixture
def sender(server):
    return browser(staff("sender", "export_targets", "send_campaigns"))


def test_a_marketer_sends_and_a_reader_unsubscribes(
    chromium, live_server, server, sender, configure
):
    configure(SITE_URL=live_server.url)
    everyone = subscribe(3)
    newsletter(sender)
    page = chromium()
    page.goto(live_server.url + campaign_url("change"))
    page.get_by_label("Username").fill("sender")
    page.get_by_label("Password:").fill("secret")
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("link", name="Write the mail").click()
    page.get_by_label("Subject").fill("For you")
    page.get_by_label("Introduction").fill("Good morning")
    page.get_by_role("button", name="Send me a test").click()
    page.get_by_text("A test was sent to sender@example.com").wait_for()
    page.frame_locator("iframe").get_by_role("paragraph").get_by_text("Good morning").wait_for()
    page.get_by_role("button", name="Send…").click()
    page.get_by_role("button", name="Yes, send it to 3 readers").dblclick()
    page.get_by_role("button", name="Stop sending").wait_for()
    tick()
    page.get_by_role("row", name="Sent 3").wait_for()  # The page refreshes by itself.
    page.go_back()
    page.get_by_text("The mail has been sent.").wait_for()
    tick()
    assert server.names == [*everyone, "sender"]

    mail, backgrounds = server.mail_to("r0"), set()
    for scheme in ("light", "dark"):
        phone = chromium(viewport={"width": 360, "height": 700}, color_scheme=scheme)
        phone.set_content(body(mail))
        assert phone.evaluate("document.documentElement.scrollWidth") == 360
        backgrounds.add(phone.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    phone.get_by_role("link", name="Unsubscribe").click()
    phone.wait_for_url(unsubscribe_url(mail))
    phone.get_by_role("button", name="Unsubscribe").dblclick(delay=100)
    phone.get_by_role("heading", name="You are unsubscribed").wait_for()
    crowd_reads(*Story.objects.filter(title="Seed"), publish("Next"))
    assert sorted(names(targets("--per-reader", 1))) == everyone[1:]
    connection.close()  # Under Playwright's event loop, this thread has a second one.


def hold_at(server, count, then):
    """Call `then` while the server has mail number `count` and has not yet answered."""
    done = threading.Event()

    def on_mail(name):
        if len(server.envelopes) + 1 == count and not done.is_set():
            then()
            done.set()

    server.on_mail = on_mail
    return done


@pytest.mark.every_database
def test_a_killed_worker_and_tasks_that_come_twice_mail_nobody_twice(server, sender, tmp_path):
    everyone = subscribe(450)
    newsletter(sender)
    approve(sender)
    with ExitStack() as stack:
        url = stack.enter_context(broker(tmp_path))
        app = stack.enter_context(Celery(broker=url, set_as_current=False))

        def worker(*options):
            celery = ["-m", "celery", "-A", "tests.host.celery", "-b", url, "worker", *options]
            port = {"RECSIM_TEST_SMTP_PORT": str(server.port)}
            return stack.enter_context(python_running(*celery, "--without-mingle", **port))

        victim = worker("--pool", "solo")
        killed = hold_at(server, 30, lambda: os.kill(victim.pid, signal.SIGKILL))
        app.send_task("django_recsim.tasks.mail")
        assert killed.wait(60)
        victim.wait()
        Job.objects.filter(name=sending.LEASE).update(lease_until=0)  # Three minutes pass.
        worker("--concurrency", 2)
        for _ in range(4):
            app.send_task("django_recsim.tasks.mail")
        wait_for(lambda: not Mailing.objects.active().exists(), 90)
    unknown = missed(sender)
    assert len(set(server.names)) == len(server.names)
    assert set(unknown.values()) == {"May have been missed"}
    assert len(unknown) == sending.MAX_BATCH_SIZE
    assert set(server.names) | set(unknown) == set(everyone)


def test_the_brokerless_schedule_stops_without_missing_anyone(server, sender, configure):
    everyone = subscribe(60)
    newsletter(sender)
    approve(sender)
    watch = ["manage.py", "recsim_build", "--watch"]
    with python_running(*watch, RECSIM_TEST_SMTP_PORT=str(server.port)) as process:
        assert hold_at(server, 10, process.terminate).wait(60)
        assert process.wait(60) == 0
    assert Mailing.objects.get().count(Outcome.SENT) == len(server.names) < len(everyone)
    configure(MAILS_PER_MINUTE=10**6)
    tick()
    assert server.names == everyone

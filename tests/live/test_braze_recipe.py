"""The recipe in docs/feeds.md, run by a Liquid engine against a real server."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from django_recsim import clock
from django_recsim.campaigns import unsubscribes
from django_recsim.models import Download
from django_recsim.shortcuts import record_read
from tests.campaigns.marketing import make_due, newsletter, open_options, press, recipient_access
from tests.contrib.recipes import DOCS
from tests.host.models import Story, Subscriber
from tests.host.recsim import StorySource
from tests.live.services import require_module
from tests.newsroom import browser, crowd_reads, latest_campaign, publish, staff

pytestmark = pytest.mark.django_db(transaction=True)

EXAMPLE_URL = "https://news.example.com/recsim/api/campaigns/12/articles/"
TITLE = '<b>Fish & "chips"</b> {{ 1 | plus: 1 }}'
KEY = "a&b +ü/#1"


@pytest.fixture
def braze():
    require_module("liquid")
    from tests.live import braze

    return braze


@pytest.fixture
def marketer(configure):
    configure(
        AUDIENCE="tests.host.recsim.Subscribers",
        READERS="tests.host.recsim.Paywall",
        SITE_URL="https://news.example.com",
    )
    return browser(staff("marketer", "export_targets"))


@pytest.fixture
def story(monkeypatch):
    monkeypatch.setattr(StorySource, "get_summary", lambda self, article: "1 < 2")
    monkeypatch.setattr(StorySource, "get_image_url", lambda self, article: "/a.png?w=1&h=2")
    seed, story = publish("Seed"), publish(TITLE)
    crowd_reads(seed, story)
    Subscriber.objects.create(customer=KEY, address="ann@example.com")
    record_read(KEY, seed)
    return story


@pytest.fixture
def send(braze, live_server, marketer, story):
    """Sets Braze up as the docs say, and returns a function that renders one reader's mail."""
    path, key = recipient_access(newsletter(marketer, repeat="daily"))
    [recipe] = re.findall(r"^```liquid\n(.*?)^```", (DOCS / "feeds.md").read_text(), re.S | re.M)
    assert EXAMPLE_URL in recipe
    recipe = recipe.replace(EXAMPLE_URL, live_server.url + path)

    def send(user_id=KEY, **options):
        return braze.Braze({"recsim": f"anything:{key}"}, **options).mail(recipe, user_id=user_id)

    return send


def test_the_mail_has_escaped_text_and_absolute_links(send, story):
    mail = send()
    url = f"https://news.example.com{story.get_absolute_url()}"
    parameters = "utm_source=newsletter&amp;utm_medium=email&amp;utm_campaign=test"
    title = "&lt;b&gt;Fish &amp; &quot;chips&quot;&lt;/b&gt; {{ 1 | plus: 1 }}"
    assert [line.strip() for line in mail.splitlines() if line.strip()] == [
        '<img src="https://news.example.com/a.png?w=1&amp;h=2" alt="" width="560">',
        f'<h2><a href="{url}?{parameters}">{title}</a></h2>',
        "<p>1 &lt; 2</p>",
    ]
    assert (send(), Download.objects.get().rows) == (mail, 1)


def test_the_mail_is_aborted_when_there_is_nothing_to_send(send, braze):
    unsubscribes.add("ann@example.com", "unsubscribed")
    for user_id in (KEY, "stranger"):
        with pytest.raises(braze.AbortedError, match="Nothing to send"):
            send(user_id)
    with pytest.raises(braze.AbortedError, match="no edition"):
        send(user_id=None)


@pytest.mark.parametrize("button", ["stop", "new_feed"])
def test_the_mail_is_aborted_when_the_call_is_refused(button, send, braze, marketer):
    press(marketer, button)
    with pytest.raises(braze.AbortedError, match="no edition"):
        send()


def test_the_mail_waits_for_an_edition_that_is_being_made(send, braze):
    latest_campaign().change(next_edition=clock.now())
    with pytest.raises(braze.AbortedError, match="Out of retries"):
        send()
    assert "Fish" in send(back_off=make_due)


@pytest.mark.every_database
@pytest.mark.only_on("postgresql", "mariadb")
def test_mails_that_are_rendered_at_once_are_each_counted_once(send, marketer):
    keys = [f"reader{number}" for number in range(6)]
    for key in keys:
        Subscriber.objects.create(customer=key, address=f"{key}@example.com")
        record_read(key, Story.objects.get(title="Seed"))
    open_options(marketer)(per_reader=1)
    with ThreadPoolExecutor(4) as pool:
        mails = list(pool.map(send, sorted(keys * 2)))
    assert all("Fish" in mail for mail in mails)
    assert Download.objects.get().rows == len(keys)

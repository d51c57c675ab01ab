"""The call that a mail service makes for each recipient."""

import random
import re
from base64 import b64encode

import pytest
from django.contrib.auth.models import User
from django.test import Client

from django_recsim.campaigns import results, unsubscribes
from django_recsim.models import Campaign, Download, OptOut
from django_recsim.models import campaigns as campaign_models
from django_recsim.shortcuts import forget, record_read
from django_recsim.sources.refs import key_id
from django_recsim.views import guards
from tests.campaigns.marketing import (
    feed_of,
    make_due,
    newsletter,
    open_options,
    press,
    recipient_access,
    suppressing,
)
from tests.host.models import Story
from tests.newsroom import (
    ago,
    browser,
    campaign_url,
    crowd_reads,
    downloaded_rows,
    fans,
    follow_link,
    latest_campaign,
    names,
    page_text,
    publish,
    reader,
    rule,
    run,
    targets,
)

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]


class Service:
    """A mail service that was given the address and the key on a campaign's page."""

    def __init__(self, page):
        self.url, self.key = recipient_access(page)

    def ask(self, key, authorization=None):
        basic = b64encode(f"recsim:{self.key}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}" if authorization is None else authorization}
        return Client().get(self.url, {"reader": key}, headers=headers)

    def titles(self, user):
        return [each["title"] for each in self.ask(user.pk).json()["articles"]]


@pytest.fixture
def ann(seed, candidate):
    crowd_reads(seed, publish("Spare"), readers=3, name="few")
    crowd_reads(seed, candidate, name="more")
    return fans(seed, "ann")[0]


@pytest.fixture
def service(ann, marketer):
    return Service(newsletter(marketer, repeat="daily", per_reader=1, hours=0))


def test_a_recipient_gets_their_line_and_counts_once(service, ann, candidate, marketer):
    campaign = latest_campaign()
    response = service.ask(ann.pk)
    parameters = "utm_source=newsletter&utm_medium=email&utm_campaign=test"
    article = {"id": f"host.story:{candidate.pk}", "title": "Candidate", "summary": "", "image": ""}
    article["url"] = f"http://testserver{candidate.get_absolute_url()}?{parameters}"
    assert response.json() == {"edition": campaign.pk, "articles": [article]}
    assert "no-store" in response["Cache-Control"]
    assert service.ask(ann.pk, f"Bearer {service.key}").json() == response.json()
    assert (latest_campaign().sender, Download.objects.get().rows) == ("marketer", 1)
    assert "marketer per recipient 1" in page_text(marketer.get(campaign_url("change")))


def test_tomorrows_edition_repeats_only_what_nobody_fetched(ann, seed, marketer, time_machine):
    [bob] = fans(seed, "bob")
    service = Service(newsletter(marketer, repeat="daily", per_reader=1, hours=0))
    assert service.titles(ann) == ["Candidate"]
    time_machine.move_to(ago(days=-1, hours=-2))
    waiting = service.ask(ann.pk)
    assert (waiting.status_code, waiting["Retry-After"]) == (503, "60")
    make_due()
    assert (service.titles(ann), service.titles(bob)) == (["Spare"], ["Candidate"])


@pytest.mark.parametrize(
    "change",
    [
        lambda ann, story: record_read(ann, story),
        lambda ann, story: rule("ban", story),
        lambda ann, story: Story.objects.filter(pk=story.pk).update(draft=True),
        lambda ann, story: Story.objects.filter(pk=story.pk).update(sensitive=True),
        lambda ann, story: targets("--article", story.pk, "--mark-sent"),
    ],
    ids=["read", "banned", "hidden", "sensitive", "sent"],
)
def test_a_spare_replaces_an_article_even_during_the_send(change, ann, seed, candidate, marketer):
    [bob] = fans(seed, "bob")
    service = Service(newsletter(marketer, repeat="daily", per_reader=1))
    assert service.titles(bob) == ["Candidate"]
    change(ann, candidate)
    assert service.titles(ann) == ["Spare"]


@pytest.mark.parametrize(
    "change",
    [
        lambda ann, marketer: User.objects.filter(pk=ann.pk).update(is_active=False),
        lambda ann, marketer: User.objects.filter(pk=ann.pk).update(email=""),
        lambda ann, marketer: unsubscribes.add(ann.email, "unsubscribed"),
        lambda ann, marketer: OptOut.objects.create(id=key_id(ann.pk)),
        lambda ann, marketer: forget(ann),
        lambda ann, marketer: open_options(marketer)(suppression=suppressing("ann")),
    ],
    ids=["left", "no email", "unsubscribed", "opted out", "erased", "suppressed"],
)
def test_a_reader_who_drops_out_gets_nothing_from_then_on(change, service, ann, marketer):
    assert service.titles(ann) == ["Candidate"]
    change(ann, marketer)
    assert service.titles(ann) == []


def test_strangers_and_second_accounts_get_nothing_and_mark_nothing(ann, marketer):
    twin = User.objects.create_user("twin", "ANN@example.com")
    service = Service(newsletter(marketer, repeat="daily"))
    for key in (twin.pk, reader("late").pk, "crowd0", "me", f"0{ann.pk}", "ü" * 255):
        assert service.ask(key).json()["articles"] == []
    assert not latest_campaign().has_gone_out()
    assert [service.ask(key).status_code for key in ("", "x" * 256, "\0")] == [400] * 3


def test_two_newsletters_that_are_sent_at_once_keep_the_cap(ann, seed, marketer, time_machine):
    bob, cy = fans(seed, "bob", "cy")
    options = {"repeat": "daily", "cap": 1, "per_reader": 1}
    first = Service(newsletter(marketer, **options))
    assert first.titles(ann) == ["Candidate"]
    time_machine.move_to(ago(minutes=-5))
    second = Service(newsletter(marketer, **options))
    assert (first.titles(bob), second.titles(cy)) == (["Candidate"], ["Candidate"])
    assert (second.titles(ann), second.titles(bob), first.titles(cy)) == ([], [], [])


def test_the_holdout_gets_nothing_and_is_in_the_results(seed, candidate, marketer):
    users = fans(seed, *(f"fan{n}" for n in range(30)))
    service = Service(newsletter(marketer, repeat="daily", holdout=50, link_tokens="on"))
    answers = {user: service.ask(user.pk).json()["articles"] for user in users}
    mailed = [user for user in users if answers[user]]
    campaign = latest_campaign()
    assert 0 < len(mailed) == campaign.recipients == Download.objects.get().rows < 30
    follow_link(browser(consent="history"), answers[mailed[0]][0]["url"])
    results.measure(campaign)
    result = results.Result(*campaign.results[0])
    assert (result.targeted, result.read, result.read_signed_in) == (len(mailed), 1, 0)
    assert (result.held_out, result.held_out_read) == (30 - len(mailed), 0)


def test_a_reader_on_several_lists_gets_the_strongest(ann, candidate, marketer):
    spare = Story.objects.get(title="Spare")
    targets("--article", spare.pk, "--article", candidate.pk, "--repeat", "daily")
    service = Service(marketer.get(campaign_url("change")))
    assert service.titles(ann) == ["Candidate"]
    record_read(ann, candidate)
    assert service.titles(ann) == ["Spare"]


def test_a_list_that_was_ranked_on_sensitive_reads_stops(service, ann, seed, time_machine):
    assert service.titles(ann) == ["Candidate"]
    Story.objects.filter(pk=seed.pk).update(sensitive=True)
    run("recsim_build", "update")
    time_machine.move_to(ago(minutes=-1))
    refusal = service.ask(ann.pk)
    assert (refusal.status_code, "marked as sensitive" in refusal.text) == (409, True)


def test_the_key_opens_this_call_alone_and_nothing_else_opens_it(ann, marketer):
    other = Service(newsletter(marketer, repeat="daily"))
    page = newsletter(marketer, repeat="daily")
    service = Service(page)
    feed, _, feed_key = feed_of(page).partition("?key=")
    password = b64encode(b"marketer:secret").decode()
    wrong = ["", "Basic ü", "Basic /w==", f"Basic {password}", f"Token {service.key}"]
    for authorization in (*wrong, f"Bearer {feed_key}", f"Bearer {other.key}", "Bearer ü.ü"):
        assert service.ask(ann.pk, authorization).status_code == 401, authorization
    assert marketer.get(service.url, {"reader": ann.pk}).status_code == 401
    with_key = Client(headers={"Authorization": f"Bearer {service.key}"})
    files = re.sub("articles/$", "files/csv/", service.url)
    for url in (feed, files, f"/recsim/api/history/?reader={ann.pk}"):
        assert with_key.get(url).status_code in (401, 403)
    assert with_key.head(service.url, {"reader": ann.pk}).status_code == 405
    assert not Campaign.objects.filter(sent__gt=0).exists()

    press(marketer, "stop")
    assert service.ask(ann.pk).status_code == 410
    press(marketer, "new_feed")
    assert (service.ask(ann.pk).status_code, other.ask(ann.pk).status_code) == (401, 200)
    User.objects.get(username="marketer").user_permissions.clear()
    assert other.ask(ann.pk).status_code == 401


def test_the_apis_rate_limit_does_not_stop_a_send(service, ann, monkeypatch):
    monkeypatch.setattr(guards, "MAX_CALLS_A_MINUTE", 1)
    assert [service.ask(ann.pk).status_code for _ in range(3)] == [200] * 3


@pytest.mark.parametrize("draw", range(3))
def test_the_calls_give_what_a_download_would(draw, marketer, monkeypatch, time_machine):
    monkeypatch.setattr(campaign_models, "SLOTS_PER_PART", 30)
    rng = random.Random(draw)
    stories = [publish(f"Story{n}") for n in range(12)]
    users = [User.objects.create_user(f"u{n}", f"u{n}@example.com") for n in range(25)]
    for user in users:
        for story in rng.sample(stories, 3):
            record_read(user, story, at=ago(hours=1))
    service = Service(newsletter(marketer, repeat="daily", per_reader=2, cap=2, holdout=20))
    campaign = latest_campaign()
    time_machine.move_to(ago(minutes=-5))
    for user in rng.sample(users, 10):
        record_read(user, rng.choice(stories))
    for story in rng.sample(stories, 2):
        targets("--article", story.pk, "--top", "60%", "--holdout", 20, "--mark-sent")
    rule("ban", rng.choice(stories))
    one, other = rng.sample(stories, 2)
    rule("apart", one, other_article=other)
    unsubscribes.add(rng.choice(users).email, "bounced")

    rows = downloaded_rows(marketer.get(campaign_url("download", campaign), {"format": "braze"}))
    titles = ([row["article_1_title"], row["article_2_title"]] for row in rows)
    expected = dict(zip(names(rows), titles, strict=True))
    answers = {user.username: service.titles(user) for user in users}
    assert 5 < len(expected) < len(users)
    # A file leaves out a reader with an empty slot, for whom a mail is only shorter.
    assert {name: each for name, each in answers.items() if len(each) == 2} == expected

"""A whole page view does each piece of work once, and skipping a repeat loses nothing."""

import re
from contextlib import ExitStack

import pytest
from django.db import connections
from django.http import HttpResponse
from django.test.utils import CaptureQueriesContext

from django_recsim.middleware import ReadMiddleware
from django_recsim.models import BoxView, Depth, Experiment, PendingView, Read
from django_recsim.recommend import strategies
from django_recsim.shortcuts import recommend, record_read
from django_recsim.storage import sql
from django_recsim.tasks import update
from tests.host import recsim as host
from tests.host.models import Story
from tests.newsroom import (
    ago,
    boxed,
    browser,
    build,
    cached_page,
    call,
    crowd_reads,
    id_of,
    open_page,
    publish,
    publish_many,
    reader,
    render,
    rule,
    script_payload,
    see_box,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def stories():
    stories = publish_many(30, subjects=15)
    crowd_reads(*stories[:20])
    build()
    return stories


def with_timing(response):
    """What the script sends from a page whose Server-Timing header it can read."""
    return {
        **script_payload(response),
        "fresh": response.get("Server-Timing", "").partition("=")[2],
    }


def view_whole_page(client, story):
    payload = with_timing(client.get(story.get_absolute_url()))
    answer, beacon = open_page(client, payload)
    seen = {"box": answer["tokens"][0] or payload["boxes"][0]}
    call(client, "beacon", {**beacon, "finished": True, "seen": [seen]})


@pytest.mark.django_db(transaction=True)  # Or savepoints would count.
@pytest.mark.every_database
@pytest.mark.parametrize(("is_signed_in", "statements"), [(False, 9), (True, 18)])
def test_a_whole_view_takes_few_statements(
    stories, is_signed_in, statements, django_assert_max_num_queries
):
    client = browser(reader("ann") if is_signed_in else None)
    view_whole_page(client, stories[0])  # A process loads the models once.
    with django_assert_max_num_queries(statements):
        view_whole_page(client, stories[1])
    assert Read.objects.filter(depth=Depth.FINISHED).count() == BoxView.objects.count() == 2


def test_spare_claimants_of_kept_slots_cost_no_second_load_of_articles():
    page, *_ = publish_many(40, subjects=5)
    publish_many(4, subjects=4, days_ago=0)
    build()
    with CaptureQueriesContext(connections["default"]) as queries:
        assert len(recommend(page)) == 5
    assert sum("host_story" in each["sql"] for each in queries) == 1


def test_a_page_that_is_no_article_writes_no_row(stories):
    client = browser()
    assert client.get("/").status_code == 200
    call(client, "view", {"url": "http://testserver/"})
    assert not PendingView.objects.exists()


def test_the_first_article_with_a_new_kind_of_url_keeps_its_reads(stories, configure, time_machine):
    configure(SOURCES=host.ALL_SOURCES)
    browser().get("/")
    video = host.Video.objects.create(code="x", title="Clip")
    time_machine.move_to(ago(seconds=-2), tick=False)
    browser().get("/videos/x")
    update()
    assert Read.objects.filter(article=id_of(video)).exists()


@pytest.mark.parametrize("earlier", [{"walled": True}, {"at": ago(hours=1)}])
def test_the_script_logs_a_view_that_adds_to_an_earlier_read(stories, earlier):
    ann = reader("ann")
    record_read(ann, stories[0], **earlier)
    open_page(browser(ann), cached_page(stories[0]))
    read = Read.objects.latest("pk")
    assert (read.depth, read.last_at) == (Depth.READ, int(ago().timestamp()))


CHANGES = {
    "hidden": lambda entry: Story.objects.filter(pk=entry.pk).update(draft=True),
    "retitled": lambda entry: Story.objects.filter(pk=entry.pk).update(title="Corrected"),
    "moved to a banned section": lambda entry: (
        rule("ban", section="Adverts"),
        Story.objects.filter(pk=entry.pk).update(section="Adverts"),
    ),
    "banned": lambda entry: rule("ban", entry),
    "outdone": lambda entry: (publish("Breaking", days_ago=0), update()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_cached_box_is_ranked_again_once_it_is_out_of_date(stories, change):
    payload = cached_page(stories[0])
    assert see_box(browser(), payload) is None
    CHANGES[change](boxed(stories[0])[0])
    assert see_box(browser(), payload) == [each.title for each in boxed(stories[0])]


def test_a_cached_box_follows_a_rule_that_starts_later(stories, time_machine):
    rule("pin", stories[29], starts=ago(seconds=-10))
    payload = cached_page(stories[0])
    time_machine.move_to(ago(seconds=-20), tick=False)
    assert see_box(browser(), payload)[0] == "Story29"


@pytest.mark.parametrize("change", ["consent", "sign-out", "sign-in"])
def test_a_beacon_counts_for_nobody_who_has_left_or_refused(stories, change):
    client = browser(reader("ann"))
    beacon = open_page(client, script_payload(client.get(stories[0].get_absolute_url())))[1]
    if change == "consent":
        client.cookies["consent"] = "none"
    elif change == "sign-out":
        client.logout()
    else:
        client.force_login(reader("bob"))
    call(client, "beacon", {**beacon, "finished": True})
    assert not Read.objects.filter(depth=Depth.FINISHED).exists()


@pytest.mark.parametrize("cache", ["another reader's", "the reader's own, later", "a fragment"])
def test_a_header_that_a_cache_has_kept_vouches_for_no_box(stories, cache, time_machine):
    client = browser()
    payload = with_timing(client.get(stories[0].get_absolute_url()))
    Story.objects.filter(pk=boxed(stories[0])[0].pk).update(draft=True)
    if cache == "another reader's":
        client = browser(address="198.51.100.7")
    elif cache == "a fragment":
        payload["fresh"] = with_timing(client.get(stories[0].get_absolute_url()))["fresh"]
    else:
        time_machine.move_to(ago(seconds=-4), tick=False)
    assert see_box(client, payload) == [each.title for each in boxed(stories[0])]


def test_a_fresh_box_still_takes_part_in_an_experiment(stories):
    Experiment.objects.create(name="Trial", placement="foot")
    view_whole_page(browser(), stories[0])
    assert BoxView.objects.get().experiment


def test_the_hosts_own_server_timing_is_kept(stories, rf):
    def view(request):
        html = render("{% read_next story %}", story=stories[0], request=request)
        return HttpResponse(html, headers={"Server-Timing": "db;dur=3"})

    assert ReadMiddleware(view)(rf.get("/"))["Server-Timing"].startswith("db;dur=3, recsim;desc=")


def test_a_second_box_under_an_article_is_not_ranked_again(stories, monkeypatch):
    first = recommend(stories[0])
    monkeypatch.setattr(strategies, "rank_by_probability", lambda *_: pytest.fail("Ranked again"))
    with ExitStack() as stack:
        databases = [connections[alias] for alias in {"default", sql.alias()}]
        captured = [stack.enter_context(CaptureQueriesContext(each)) for each in databases]
        assert recommend(stories[0]) == first
    assert sum(map(len, captured)) == 4  # The models' versions and visibility, within a savepoint.


def test_a_box_that_is_not_ranked_again_follows_what_is_visible(stories):
    full = boxed(stories[0], limit=3)
    hidden = Story.objects.exclude(pk__in=[stories[0].pk, stories[19].pk])
    hidden.update(draft=True)
    assert boxed(stories[0], limit=3) == [stories[19]]
    hidden.update(draft=False)
    assert boxed(stories[0], limit=3) == full


def test_a_page_stays_the_same_through_an_update_that_changes_no_box(stories):
    before = browser().get(stories[0].get_absolute_url()).content
    update()
    assert browser().get(stories[0].get_absolute_url()).content == before


def test_a_box_about_the_last_read_does_not_hide_the_read_of_its_own_page(stories):
    client = browser(reader("ann"))
    client.get(stories[0].get_absolute_url())
    boxes = cached_page(stories[0])["boxes"]
    open_page(client, {"url": cached_page(stories[25])["url"], "boxes": boxes})
    assert Read.objects.filter(article=id_of(stories[25])).exists()


def test_a_box_under_no_article_follows_the_read_that_the_script_has_just_logged(stories):
    payload = cached_page(stories[0])
    payload["boxes"] = re.findall('box="([^"]+)"', render('{% read_next strategy="similar" %}'))
    assert see_box(browser(reader("ann")), payload)


def test_no_box_is_kept_before_the_first_update():
    page, other = publish("Otters"), publish("Budget")
    assert boxed(page) == [other]
    Story.objects.filter(pk=page.pk).update(title="Derby")
    again = publish("Otters")
    assert set(boxed(Story.objects.get(pk=page.pk))) == {other, again}

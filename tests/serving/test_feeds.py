"""Feeds page by cursor with no repeat or gap."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from django_recsim.serving import feeds
from django_recsim.shortcuts import feed, record_read
from django_recsim.tasks import update
from tests.host.models import Story
from tests.newsroom import ago, api, browser, build, crowd_reads, prose, publish, publish_many, rule

pytestmark = pytest.mark.django_db


def pages(between=lambda: None, **options):
    cursor = None
    while True:
        page = feed(cursor=cursor, **options)
        yield [each.article for each in page.items]
        if not (cursor := page.next_cursor):
            return
        between()


def entries(**options):
    return [story for page in pages(**options) for story in page]


def many(count):
    """Three at a time share a date."""
    rows = (Story(title=f"Story{n}", published_at=ago(hours=30 + n // 3)) for n in range(count))
    Story.objects.bulk_create(rows)
    return list(Story.objects.order_by("pk"))


@pytest.mark.every_database
@pytest.mark.parametrize("strategy", ["blend", "latest"])
def test_every_article_comes_once_while_the_models_change(strategy, monkeypatch):
    monkeypatch.setattr(feeds, "MAX_REMEMBERED", 30)
    monkeypatch.setattr(feeds, "MAX_SCANNED", 25)
    chance, stories = random.Random(0), many(90)
    crowd_reads(*chance.sample(stories, 30))
    rule("pin", stories[70]), rule("boost", stories[80])
    build()

    def change():
        crowd_reads(*chance.sample(stories, 3), readers=9, name=f"{chance.random()}")
        publish(f"Breaking{chance.random()}", days_ago=0)
        update()

    *full, last = found = list(pages(change, reader="ann", strategy=strategy, limit=8))
    listed = [story for page in found for story in page]
    assert (len(listed), listed[0]) == (len(set(listed)), stories[70])
    assert set(stories) <= set(listed)
    assert {len(page) for page in full} == {8}
    assert len(last) < 8


@pytest.mark.slow
def test_the_last_page_of_a_long_feed_takes_no_more_queries_than_the_first(client):
    stories = many(700)
    crowd_reads(*stories[::5], readers=2)
    build()
    cursor, seen, queries = {}, [], []
    while cursor is not None:
        with CaptureQueriesContext(connection) as made:
            response = api(client, "get", "feed", **cursor)
        answer = response.json()
        assert len(response.wsgi_request.get_full_path()) < 4_000
        seen += [item["title"] for item in answer["items"]]
        queries.append(len(made))
        cursor = answer["next_cursor"] and {"cursor": answer["next_cursor"]}
    assert sorted(seen) == sorted(story.title for story in stories)
    assert max(queries[-10:]) <= queries[0]


def test_a_strategy_that_does_not_fill_ends_with_its_candidates():
    stories = many(30)
    crowd_reads(*stories[:13])
    build()
    assert sorted(entries(strategy="trending", limit=5), key=lambda s: s.pk) == stories[:13]


@pytest.mark.parametrize("is_built", [False, True])
def test_a_feed_keeps_to_its_options_and_to_what_is_visible_at_each_page(is_built):
    stories = [publish(f"Story{n}", section="ab"[n % 2], days_ago=2 + n) for n in range(30)]
    record_read("ann", stories[2])
    if is_built:
        build()

    def withdraw():
        Story.objects.filter(pk=stories[28].pk).update(draft=True)

    found = entries(between=withdraw, reader="ann", section="a", limit=4)
    assert sorted(found, key=lambda story: story.pk) == [stories[0], *stories[4:28:2]]
    assert entries(among=stories[:7], strategy="latest", limit=3) == stories[:7]


def test_a_long_run_of_hidden_articles_does_not_end_the_feed(monkeypatch):
    monkeypatch.setattr(feeds, "MAX_SCANNED", 6)
    stories = many(60)
    build()
    Story.objects.filter(pk__in=[each.pk for each in stories[3:54]]).update(draft=True)
    assert set(entries(strategy="latest", limit=3)) == {*stories[:3], *stories[54:]}


def test_a_copy_of_an_earlier_pages_entry_is_left_out():
    copies = {publish(f"Wire{n}", prose("wire", words=200), days_ago=1.5) for n in range(2)}
    publish_many(20)
    build()
    assert len(copies & set(entries(limit=3))) == 1


@pytest.mark.parametrize("other", [{"reader": "bob"}, {"section": "a"}, {"strategy": "latest"}])
def test_a_cursor_works_only_in_its_own_feed(other, client):
    many(9)
    build()
    cursor = feed(reader="ann", limit=2).next_cursor
    assert len(feed(reader="ann", limit=3, cursor=cursor).items) == 3
    with pytest.raises(ValueError, match="cursor is none that this feed gave out"):
        feed(**{"reader": "ann", **other}, cursor=cursor)
    assert api(client, "get", "feed", cursor=cursor).status_code == 400


def test_a_feed_goes_on_when_its_reader_gets_their_first_cookie():
    many(9)
    build()
    app = browser(consent="history")
    first = api(app, "get", "feed", reader="me", limit=5).json()
    assert "recsim" in api(app, "post", "views", {"token": first["token"]}).cookies
    second = api(app, "get", "feed", reader="me", cursor=first["next_cursor"]).json()
    assert len({each["article"] for each in first["items"] + second["items"]}) == 9


@pytest.mark.parametrize("strategy", ["blend", "latest", "trending"])
@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "at_most", "section": "Premium", "count": 1},
        {"kind": "apart", "section": "Premium", "other_section": "Premium"},
        {"kind": "bury", "section": "Premium"},
    ],
    ids=lambda fields: fields["kind"],
)
def test_a_rule_that_shapes_a_page_holds_articles_back_but_loses_none(
    strategy, fields, monkeypatch
):
    monkeypatch.setattr(feeds, "MAX_SCANNED", 12)
    stories = many(40)
    Story.objects.filter(pk__in=[each.pk for each in stories[::2]]).update(section="Premium")
    crowd_reads(*stories[:16])
    build()
    expected = entries(strategy=strategy, limit=6)
    rule(**fields)
    found = list(pages(strategy=strategy, limit=6))
    assert sorted(each.pk for page in found for each in page) == sorted(e.pk for e in expected)
    if fields["kind"] != "bury":
        assert max(sum(each.section == "Premium" for each in page) for page in found) == 1


def test_an_entry_that_is_given_an_earlier_date_does_not_come_again():
    stories = many(30)
    build()
    first = feed(strategy="latest", limit=5)
    second = feed(strategy="latest", limit=5, cursor=first.next_cursor)
    Story.objects.filter(pk=second.items[0].article.pk).update(published_at=ago(days=9))
    update()
    rest = feed(strategy="latest", limit=50, cursor=second.next_cursor)
    assert len(first.items + second.items + rest.items) == len(stories)

"""Boxes with no article, `trending` and newsletters each learn from the site's reads."""

import random

import pytest

from django_recsim import clock
from django_recsim.models import NewRead, Read
from django_recsim.shortcuts import recommend, record_read
from django_recsim.sources.refs import key_id
from tests.newsroom import (
    ago,
    boxed,
    build,
    crowd_reads,
    fans,
    id_of,
    publish,
    publish_many,
    run,
    scores_in,
    targets,
)

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("same_draws")]

HOUR = 3600


def store(rows):
    """Store reads of (reader's key, story, seconds ago)."""
    now = clock.now()
    first = {(who, story): now - int(ago) for who, story, ago in sorted(rows, key=lambda r: r[2])}
    reads = [NewRead(key_id(who), id_of(story), at, at, 2) for (who, story), at in first.items()]
    Read.objects.record(sorted(reads, key=lambda read: read.at))


def titles(row):
    return [row[name] for name in row if name.endswith("_title") and row[name]]


def test_on_a_busy_site_a_new_visit_starts_with_the_news_and_not_with_yesterdays_trail():
    read, followed, breaking = publish_many(3)
    crowd_reads(read, followed, readers=60, hours=20)
    crowd_reads(breaking, readers=40, name="now", minutes=5)
    record_read("ann", read, at=ago(hours=20))
    record_read("bob", read, at=ago(minutes=1))
    build()
    assert boxed(reader="ann") == boxed(exclude=[read]) == [breaking, followed]
    ann, bob = (recommend(reader=who)[1].score for who in ("ann", "bob"))
    assert bob > 2 * ann  # He is still on the visit in which he read the first part.


def test_a_box_with_no_article_learns_that_readers_come_back_for_their_section():
    chance = random.Random(0)
    stories = [publish(f"Story{n}", section=f"S{n % 4}", days_ago=3) for n in range(40)]
    store(
        (f"r{reader}", story, (visit + chance.random() / 2) * 2 * HOUR + HOUR)
        for reader in range(120)
        for visit, story in enumerate(chance.sample(stories[reader % 4 :: 4], 4))
    )
    unheard_of = publish("Unheard-of", section="S1", days_ago=3)
    record_read("ann", unheard_of, at=ago(hours=2))
    build()
    assert sum(each.section == "S1" for each in boxed(reader="ann")) < 4
    assert "no article: adopted" in build("blend")
    assert [each.section for each in boxed(reader="ann")] == ["S1"] * 5


@pytest.mark.parametrize(("hours_in_the_news", "expected"), [(0.25, "burst"), (60, "steady")])
def test_trending_finds_how_fast_its_site_moves(hours_in_the_news, expected):
    chance, span = random.Random(0), 12 * HOUR
    stories = [publish(f"Story{n}", days_ago=3) for n in range(80)]
    rows = []
    for number in range(700):
        seconds = chance.uniform(HOUR, span)
        lead = int(seconds / HOUR / hours_in_the_news)
        rows.append((f"r{number}", stories[(lead + int(chance.expovariate(0.2))) % 80], seconds))
    store(rows)
    assert "trending: a half-life of" in build("blend")
    steady, burst = publish("steady"), publish("burst")
    crowd_reads(steady, readers=100, name="steady", hours=3)
    crowd_reads(burst, readers=8, name="burst", minutes=1)
    build()
    assert next(e.title for e in boxed(strategy="trending") if e in (steady, burst)) == expected


def test_a_newsletter_has_what_is_much_read_now_and_says_why():
    old = publish("Old", days_ago=9)
    linked, fading, rising = (publish(title) for title in ("Linked", "Fading", "Rising"))
    publish("Unread")
    crowd_reads(old, linked, hours=20)
    crowd_reads(fading, readers=60, name="then", hours=20)
    crowd_reads(rising, readers=30, name="now", minutes=5)
    fans(old, "ann")
    [row] = targets("--per-reader", 3, "--format", "braze")
    assert titles(row) == ["Rising", "Linked", "Fading"]
    assert [row[f"article_{n}_why"] for n in "123"] == ["trending", "readers", "trending"]
    [exact] = targets("--per-reader", 5, "--strength", "cosine")
    assert titles(exact) == ["Linked"]


def test_a_newsletter_keeps_to_its_readers_language_and_leaves_out_what_they_read():
    old = publish("Alt", language="de", days_ago=9)
    read, linked, popular = (publish(each, language="de") for each in ("Gelesen", "Nah", "Beliebt"))
    crowd_reads(old, linked)
    crowd_reads(read, popular, readers=9, name="many")
    english = publish("English", language="en")
    crowd_reads(english, readers=50, name="english")
    crowd_reads(old, english, readers=1, name="bilingual")
    fans(publish("Anderes", language="de", days_ago=9), "bob")
    [ann] = fans(old, "ann")
    record_read(ann, read)
    rows = targets("--per-reader", 5, "--include-zero")
    assert [sorted(titles(row)) for row in rows] == [[], ["Beliebt", "Nah"]]


@pytest.mark.slow
def test_a_newsletter_learns_that_its_readers_wait_for_what_is_a_day_old():
    """A story is read by passers-by at once, and by the regulars only a day or two later."""
    chance, rows = random.Random(0), []
    for number in range(80):
        age = 3 * number * HOUR + 60
        story = publish(f"Story{number}", days_ago=age / 24 / HOUR)
        rows += [(f"once{number}-{n}", story, age - n) for n in range(6)]
        rows += [(f"r{n}", story, age - 50 * HOUR) for n in chance.sample(range(40), 8)]
    store(row for row in rows if row[2] > 0)
    fans(story, "ann")

    def ages_in_hours():
        [row] = targets("--per-reader", 5, "--include-zero")
        return [3 * int(title.removeprefix("Story")) for title in titles(row)]

    assert max(ages_in_hours()) < 24
    assert "newsletter: adopted" in build("blend")
    assert min(ages_in_hours()) > 24
    printed = run("recsim_evaluate", "--queries", 20)
    scores = scores_in(printed, "Newsletter")
    assert scores["blend"][0] > 1.5 * scores["popularity"][0]
    assert {"blend", "trending", "popularity"} < set(scores_in(printed, "First read"))

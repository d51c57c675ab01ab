"""The calls that are timed. The filters take turns, so that a slow moment hits each."""

import statistics
import time
from collections import defaultdict
from contextlib import contextmanager

import numpy as np
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from django_recsim.models import Read, Rule
from django_recsim.recommend import selection
from django_recsim.shortcuts import feed, recommend, record_view
from django_recsim.sources.refs import key_id
from example_site.news.models import Story

ROUNDS = 40
FEEDS = 9
FEED_PAGES = (1, 60)
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
BOX = "{% read_next story where=where without=without section=section strategy=strategy %}"
AMONG = "{% read_next story among=stories %}"
TEASERS = (
    '{% for each in stories %}<a href="{{ each.get_absolute_url }}">{{ each }}</a>{% endfor %}'
)
STRATEGIES = ("blend", "similar", "also_read", "trending")
RULES = [
    {"kind": "at_most", "attribute": "premium:true", "count": 2},
    {"kind": "at_least", "attribute": "region:3", "count": 1},
    {"kind": "shelf_life", "section": "Section 1", "days": 2},
]


class Table:
    """Collects milliseconds by row and interface, and prints their medians."""

    def __init__(self):
        self._times = defaultdict(lambda: defaultdict(list))

    @contextmanager
    def timing(self, row, interface):
        started = time.perf_counter()
        yield
        self._times[row][interface].append(1000 * (time.perf_counter() - started))

    def print(self):
        for row, interfaces in self._times.items():
            cells = (f"{name} {statistics.median(ms):5.1f} ms" for name, ms in interfaces.items())
            print(f"{row:34}", *cells, sep="   ", flush=True)


def client(user=None):
    made = Client(headers={"user-agent": BROWSER})
    if user:
        made.force_login(user)
    return made


def get(visitor, path, **query):
    response = visitor.get(path, query, REMOTE_ADDR=f"10.0.{time.time_ns() % 250}.1")
    assert response.status_code == 200, response.content
    return response


def filters(rng, articles):
    """Return the options of each row."""
    return {
        "No filter": {},
        "where, four in five match": {"where": ["premium:false"]},
        "where, one in 200 matches": {"where": [f"author:{rng.integers(200)}"]},
        "where, three match": {"where": [f"series:{rng.integers(1, articles // 3)}"]},
        "where, two names": {"where": ["premium:false", f"region:{rng.integers(8)}"]},
        "without": {"without": ["premium:true"]},
        "latest": {"strategy": "latest"},
        "Three sections": {"section": ["Section 1", "Section 2", "Section 3"]},
    }


def time_box(table, row, story, user, options):
    """Time a box. A process keeps a filter's matches until the next update, so the first pays."""
    selection._cached.clear()
    with table.timing(row, "first"):
        assert recommend(story, reader=user, **options)
    with table.timing(row, "Python"):
        assert recommend(story, reader=user, **options)
    anonymous, signed_in = client(), client(user)
    with table.timing(row, "tag"):
        get(anonymous, "/page/", template=BOX, story=story.pk, **options)
    with table.timing(row, "API"):
        get(signed_in, "/recsim/api/recommendations/", article=story.pk, reader="me", **options)


def time_among(table, story, user, keys):
    row, signed_in = f"among {len(keys)}", client(user)
    with table.timing(row, "Python"):
        assert recommend(story, reader=user, among=Story.objects.filter(pk__in=keys))
    with table.timing(row, "tag"):
        get(client(), "/page/", template=AMONG, story=story.pk, listed=keys)
    with table.timing(row, "API"):
        get(signed_in, "/recsim/api/recommendations/", article=story.pk, reader="me", among=keys)


def time_page(table, story):
    """Time a page whose teasers are those that its first box would have shown."""
    listed = [entry.article.pk for entry in recommend(story, limit=10)]
    for row, repeats in {
        "Four boxes, with repeats": True,
        "Four boxes and ten teasers": False,
    }.items():
        boxes = "".join(
            f'{{% read_next story strategy="{name}" allow_repeats={repeats} %}}'
            for name in STRATEGIES
        )
        with table.timing(row, "tag"):
            get(client(), "/page/", template=TEASERS + boxes, story=story.pk, listed=listed)


def time_feed(table, user, name, **options):
    signed_in, cursor, query = client(user), None, dict(options)
    for number in range(1, max(FEED_PAGES) + 1):
        row = f"{name}, page {number}" if number in FEED_PAGES else f"{name}, other pages"
        with table.timing(row, "Python"):
            page = feed(reader=user, limit=10, cursor=cursor, **options)
        with table.timing(row, "API"):
            answer = get(signed_in, "/recsim/api/feed/", reader="me", limit=10, **query).json()
        cursor, query["cursor"] = page.next_cursor, answer["next_cursor"]
    with table.timing("Reporting a click", "Python"):
        assert record_view(user, page.token, clicked=page.items[0].article)
    with table.timing("Reporting a click", "API"):
        report = {"token": answer["token"], "clicked": answer["items"][0]["article"]}
        assert signed_in.post("/recsim/api/views/", report, "application/json").json()["recorded"]


def print_all(recent_articles, articles):
    """Time boxes under recent stories, for readers who have a history."""
    rng, table = np.random.default_rng(0), Table()
    call_command("recsim_build", "update", verbosity=0)
    users = User.objects.order_by("pk")[: 10 * ROUNDS]
    users = [each for each in users if Read.objects.filter(reader=key_id(each.pk)).exists()]
    stories = Story.objects.filter(pk__lte=recent_articles).order_by("-pk")[: 2 * ROUNDS]
    for story, user in zip(stories[:ROUNDS], users, strict=False):
        for row, options in filters(rng, articles).items():
            time_box(table, row, story, user, options)
        time_among(table, story, user, (rng.choice(articles, 100, replace=False) + 1).tolist())
        time_page(table, story)
    for user in users[:FEEDS]:
        time_feed(table, user, "Feed")
        time_feed(table, user, "Filtered feed", where="premium:false")

    rules = [Rule.objects.create(**fields) for fields in RULES]
    for story, user in zip(stories[ROUNDS:], users, strict=False):
        time_box(table, "Two quotas and a shelf life", story, user, {})
    for rule in rules:
        rule.delete()
    table.print()

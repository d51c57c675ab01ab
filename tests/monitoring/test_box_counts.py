"""Which boxes count as ranked and as empty, and that counting costs a page nothing."""

import math

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started
from django.db import OperationalError
from django.test.utils import CaptureQueriesContext

from django_recsim.models import Total
from django_recsim.shortcuts import feed, recommend
from django_recsim.storage import sql, timeouts
from django_recsim.tracking import box_counts as counting
from django_recsim.tracking.box_counts import box_counts
from tests.live.services import wait_for
from tests.monitors import probe
from tests.newsroom import api, browser, cached_page, call, render, rule

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("stories")]


@pytest.fixture(autouse=True)
def only_at_the_end(monkeypatch):
    monkeypatch.setattr(counting, "FLUSH_SECONDS", 600)
    monkeypatch.setattr(counting, "LAST_SECONDS", 30)


def become_web_server():
    request_started.send(WSGIHandler, environ={})


def totals():
    """Stop as a web process does, and return how many boxes were ranked and were empty."""
    box_counts.finish()
    boxes = probe().json()["boxes"]
    return boxes["ranked"], boxes["empty"]


def ask_in_every_way(story, strategy):
    for tag in ("read_next story strategy=name", "recommendations story strategy=name as items"):
        render(f"{{% {tag} %}}", story=story, name=strategy)
    recommend(story, strategy=strategy)
    feed(story, strategy=strategy)
    for path in ("recommendations", "feed"):
        api(browser(), "get", path, article=f"host.story:{story.pk}", strategy=strategy)


@pytest.mark.every_database
def test_every_interface_counts_its_boxes_and_the_empty_ones(stories):
    become_web_server()
    ask_in_every_way(stories[5], "blend")
    ask_in_every_way(stories[5], "also_read")  # Nobody has read it.
    assert totals() == (12, 6)


def test_a_box_that_fails_counts_as_empty(stories, monkeypatch, logged_faults):
    become_web_server()
    monkeypatch.setattr(timeouts, "_paused_until", math.inf)
    ask_in_every_way(stories[0], "blend")
    assert logged_faults()
    assert totals() == (6, 6)


def test_the_script_counts_a_box_that_it_ranks_for_a_cached_page(stories):
    payload = cached_page(stories[0])
    become_web_server()
    call(browser(consent="history"), "view", payload)
    assert totals() == (1, 0)


def test_a_box_that_is_meant_to_be_empty_does_not_count(stories):
    rule("no_box", stories[0])
    cursor = feed(limit=2).next_cursor
    become_web_server()
    ask_in_every_way(stories[0], "blend")
    recommend(stories[1], limit=0)
    feed(limit=2, cursor=cursor)
    assert totals() == (0, 0)


def test_nothing_is_counted_for_a_test_client_or_without_tracking(stories, configure):
    browser().get(stories[0].get_absolute_url())
    become_web_server()
    configure(TRACKING=False)
    recommend(stories[0])
    assert totals() == (0, 0)


def test_counting_adds_no_query(stories):
    def queries():
        with CaptureQueriesContext(sql.connection()) as captured:
            recommend(stories[5], strategy="also_read")
            render("{% read_next story %}", story=stories[0])
        return [each["sql"] for each in captured]

    queries()  # The process now has the rules and the first candidates.
    without_counting = queries()
    become_web_server()
    assert queries() == without_counting
    assert totals() == (2, 1)


def test_counts_wait_out_an_outage(stories, monkeypatch):
    add, outcomes = Total.add, []

    def fail_at_first(counts):
        outcomes.append(counts)
        if len(outcomes) == 1:
            raise OperationalError("The table is locked.")
        add(counts)

    monkeypatch.setattr(Total, "add", fail_at_first)
    monkeypatch.setattr(counting, "FLUSH_SECONDS", 0.01)
    become_web_server()
    recommend(stories[0])
    wait_for(lambda: len(outcomes) == 2)
    assert totals() == (1, 0)


@pytest.mark.only_on("sqlite")
def test_a_tests_live_server_leaves_the_real_database_alone(stories, monkeypatch, tmp_path):
    become_web_server()
    recommend(stories[0])
    real = tmp_path / "real.sqlite3"
    with monkeypatch.context() as patch:
        patch.setitem(sql.connection().settings_dict, "NAME", str(real))
        box_counts.finish()
    assert not real.exists()

"""Which stories, boxes and campaigns editors see credited, and what they can't learn from it."""

import re
from itertools import count

import pytest
from django.contrib.auth.models import User
from django.test.utils import CaptureQueriesContext

from django_recsim.building.leases import Lease
from django_recsim.building.rekeying import move_articles
from django_recsim.models import CreditRollup
from django_recsim.shortcuts import (
    forget,
    reading_history,
    recommend,
    record_conversion,
    record_read,
    record_view,
)
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql
from tests.newsroom import (
    ago,
    api,
    build,
    crowd_reads,
    fans,
    id_of,
    latest_campaign,
    names,
    page_text,
    rows_of,
    run,
    targets,
)

pytestmark = pytest.mark.django_db

OVERVIEW = "/admin/django_recsim/overview/"
numbers = count()


def convert(story, readers, kind="subscribed", value=None, **when):
    """So many new readers meet the paywall on a story, and convert. Returns their keys."""
    keys = [f"reader{next(numbers)}" for _ in range(readers)]
    for key in keys:
        record_read(key, story, at=ago(**when), walled=True)
        record_conversion(key, kind, value, at=ago(**when))
    return keys


@pytest.fixture
def table(editor):
    def table(name, *columns, **query):
        run("recsim_build", "rollups")
        rows = api(editor, "get", "overview", **query).json()["tables"][name]
        return [tuple(row[column] for column in columns) for row in rows]

    return table


@pytest.fixture
def credit(table):
    return lambda **query: dict(table("converting_stories", "title", "conversions", **query))


def article_page(editor, story):
    return page_text(editor.get(f"/admin/django_recsim/article/{id_of(story)}/change/"))


@pytest.mark.every_database
def test_editors_see_which_stories_convert_for_each_kind(stories, editor, table):
    convert(stories[0], 3, value="0.10")
    convert(stories[1], 7, value="0.10")
    convert(stories[2], 12, "signed up")
    assert table("conversions", "kind", "conversions", "value", "waiting") == [
        ("signed up", 12, "0.00", 0),
        ("subscribed", 10, "1.00", 0),
    ]
    assert "Value Story1 7 0.70 Story0 3 0.30 Download" in page_text(editor.get(OVERVIEW))
    signed_up = editor.get(OVERVIEW, {"conversion": "signed up"})
    assert "Value Story2 12 – Download" in page_text(signed_up)
    assert "Kind Conversions Value subscribed 7 0.70" in article_page(editor, stories[1])
    assert "no credit for a sign-up" in article_page(editor, stories[3])
    rows = rows_of(editor.get(f"{OVERVIEW}converting_stories/csv/").content.decode("utf-8-sig"))
    assert [row["value"] for row in rows] == ["0.00", "0.70", "0.30"]


def test_no_figure_moves_for_one_reader_who_converts_or_is_erased(stories, table, credit):
    convert(stories[0], 9)
    convert(stories[1], 9, "signed up")
    assert (credit(), table("conversions", "waiting")) == ({}, [(9,), (9,)])
    [tenth] = convert(stories[1], 1)
    assert credit() == {"Story0": 9, "Story1": 1}
    assert reading_history(tenth)["conversions"][0]["credit"] is None
    convert(stories[2], 1)
    forget(tenth)
    assert credit() == {"Story0": 9, "Story1": 1}


def test_neither_a_date_nor_a_price_singles_a_reader_out(stories, table, credit):
    convert(stories[0], 1, value=100, days=20)
    convert(stories[1], 9, value=10, days=5)
    assert table("converting_stories", "title", "value") == [
        ("Story1", "171.00"),
        ("Story0", "19.00"),
    ]
    assert credit(days=2) == {}


def test_one_readers_repeats_make_no_group(stories, credit):
    for week in range(10):
        record_read("ann", stories[0], at=ago(days=8 * week))
        record_conversion("ann", "donated", at=ago(days=8 * week))
    assert credit() == {}


def test_a_backlog_is_credited_to_its_own_days_and_only_once(stories, credit, monkeypatch):
    monkeypatch.setattr(sql, "BATCH", 25)
    for story, days in zip(stories, (19, 18, 5, 4), strict=False):
        convert(story, 10, days=days)
    assert credit() == {"Story2": 10, "Story3": 10}
    assert sum(credit(days=30).values()) == 40


def test_a_story_that_turns_out_to_be_sensitive_loses_its_credit_at_once(stories, editor, credit):
    convert(stories[0], 6)
    convert(stories[1], 4)
    assert credit() == {"Story0": 6, "Story1": 4}
    stories[0].sensitive = True
    stories[0].save()
    assert credit() == {"Story1": 4}
    assert "subscribed" not in article_page(editor, stories[0])
    build()
    assert "A sensitive article gets no credit" in article_page(editor, stories[0])


@pytest.mark.every_database
def test_the_last_box_that_was_clicked_gets_the_credit(stories, table, time_machine):
    def click(key, placement, slot):
        items = recommend(reader=key, strategy="latest", placement=placement)
        record_view(key, items.token, clicked=items[slot].article if slot is not None else None)
        time_machine.shift(5)

    for number in range(10):
        click(key := f"clicker{number}", "foot", 0)
        click(key, "side", 1 if number < 3 else None)
        record_read(key, stories[7])
        record_conversion(key, "subscribed")
    assert table("converting_boxes", "placement", "conversions") == [("foot", 7), ("side", 3)]


@pytest.mark.parametrize("is_downloaded", [True, False])
@pytest.mark.every_database
def test_the_campaign_whose_article_was_last_opened_gets_the_credit(
    stories, table, time_machine, is_downloaded
):
    seed, first, second = stories[:3]
    crowd_reads(seed, first, second)
    users = fans(seed, *(f"fan{n}" for n in range(20)))
    rows = targets("--article", first.pk, "--name", "First", "--holdout", 25, "--mark-sent")
    if not is_downloaded:
        latest_campaign().downloads.all().delete()
    mailed = list(User.objects.filter(username__in=names(rows)))
    targets("--article", second.pk, "--name", "Second", "--mark-sent")
    targets("--article", stories[3].pk, "--name", "Never sent", "--include-all")
    held = [user for user in users if user not in mailed]
    for story, readers in [(first, mailed[:6] + held), (second, mailed[:2]), (stories[3], users)]:
        time_machine.shift(60)
        for user in readers:
            record_read(user, story)
    for user in users:
        record_conversion(user, "subscribed")
    time_machine.shift(60)
    record_read(mailed[-1], first)  # After converting
    assert table("converting_campaigns", "name", "conversions") == [("First", 4), ("Second", 2)]


def test_a_campaign_to_a_few_readers_gets_no_credit(stories, table):
    users = fans(stories[0], *(f"fan{n}" for n in range(9)))
    targets("--article", stories[1].pk, "--include-all", "--mark-sent")
    record_read(users[0], stories[1])
    record_conversion(users[0], "subscribed")
    convert(stories[2], 9)
    assert (table("conversions", "waiting"), table("converting_campaigns", "name")) == ([(0,)], [])


def test_credit_follows_an_article_to_its_new_key(stories, credit):
    convert(stories[0], 10)
    assert credit() == {"Story0": 10}
    convert(stories[0], 9)
    moves = {Ref.from_article(stories[0]): Ref.from_article(stories[1])}
    Lease("update", print).run(lambda lease: str(move_articles(lease, moves)))
    convert(stories[1], 1)
    assert credit() == {"Story1": 20}


def test_the_pages_ask_nothing_of_the_reads_and_old_credit_is_deleted(
    stories, editor, credit, time_machine
):
    convert(stories[0], 10)
    assert credit()
    with CaptureQueriesContext(sql.connection()) as queries:
        api(editor, "get", "overview/converting_stories/csv")
        api(editor, "get", "overview/conversions/csv")
    assert not [each for each in queries if re.search(r"recsim_read\b", each["sql"])]
    time_machine.move_to(ago(days=-92))
    run("recsim_build", "retention")
    assert not CreditRollup.objects.exists()

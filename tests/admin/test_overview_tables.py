"""The overview's tables, as CSV files from the page and in the API."""

import html
import re
from codecs import BOM_UTF8
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from django.utils import translation

from django_recsim import clock
from django_recsim.models import PlacementRollup
from django_recsim.shortcuts import record_conversion
from tests.newsroom import (
    ago,
    api,
    boxed,
    browser,
    build,
    cached_page,
    crowd_reads,
    page_text,
    rows_of,
    run,
    see_box,
    staff,
)

pytestmark = pytest.mark.django_db

OVERVIEW = "/admin/django_recsim/overview/"


@pytest.fixture
def clicked(stories, time_machine):
    """Four readers see Story0's box. Two click its first entry, and one of them finishes that."""
    page, first = cached_page(stories[0]), boxed(stories[0])[0]
    for number, outcome in enumerate([{}, {}, {"click": first}, {"click": first, "finish": True}]):
        see_box(browser(address=f"203.0.{number}.1"), page, **outcome)
    time_machine.move_to(ago(minutes=-1))
    run("recsim_build", "--due")


def downloaded(client, table, **query):
    return rows_of(client.get(f"{OVERVIEW}{table}/csv/", query).content.decode("utf-8-sig"))


def tables(client, **query):
    return api(client, "get", "overview", **query).json()["tables"]


def add_placement(name, seen, days_ago=0):
    hour = clock.seconds(ago(days=days_ago)) // 3600
    id_ = PlacementRollup.objects.count()
    PlacementRollup.objects.create(
        id=id_, hour=hour, placement=name, seen=seen, clicks=1, finished=0
    )


@pytest.mark.every_database
def test_the_tables_hold_the_pages_figures(editor, clicked, stories):
    found = tables(editor)
    assert found["boxes"] == [
        {"placement": "foot", "seen": 4, "clicks": 2, "click_percent": 50.0, "finished": 1}
    ]
    totals = {"reads": 6, "finished": 1, "boxes_seen": 4, "clicks": 2}
    assert {name: sum(row[name] for row in found["traffic"]) for name in totals} == totals
    assert found["traffic"][0]["click_percent"] is None
    [coverage] = found["coverage"]
    assert (coverage["published"], coverage["shown"], coverage["shown_percent"]) == (16, 5, 31.25)
    assert found["trending"][0]["article"] == f"host.story:{stories[0].pk}"
    published = datetime.fromisoformat(found["trending"][0]["published"])
    assert published == stories[0].published_at.replace(microsecond=0)
    titles = " ".join(row["title"] for row in found["unshown"])
    assert f"Not yet seen in any box {titles} Download CSV" in page_text(editor.get(OVERVIEW))


@pytest.mark.parametrize("days", [2, 30])
def test_the_page_links_to_every_table_and_each_file_equals_the_apis_rows(editor, clicked, days):
    record_conversion("ann", "subscribed", "9.99")
    markup = editor.get(OVERVIEW, {"days": days}).content.decode()
    links = re.findall(r'class="recsim-csv" href="([^"]+/(\w+)/csv/[^"]+)"', markup)
    found = tables(editor, days=days)
    assert {name for _url, name in links} == set(found)
    for url, name in links:
        response = editor.get(html.unescape(url))
        assert response["Content-Disposition"].endswith(f'-{days}-days-{name}.csv"')
        assert "no-store" in response["Cache-Control"]
        from_api = api(editor, "get", f"overview/{name}/csv", days=days).content
        assert response.content == BOM_UTF8 + from_api
        assert rows_of(from_api.decode()) == [
            {column: "" if value is None else str(value) for column, value in row.items()}
            for row in found[name]
        ]


def test_traffic_has_a_row_for_each_day_or_hour_of_the_period(editor, stories):
    crowd_reads(stories[0], readers=7, days=5)
    build()
    day = ago(days=5).astimezone(ZoneInfo("Europe/Berlin")).date()
    daily = downloaded(editor, "traffic")
    assert len(daily) == 14
    assert [
        (date.fromisoformat(row["date"]), row["hour"], row["reads"])
        for row in daily
        if row["reads"] != "0"
    ] == [(day, "", "7")]
    hours = [datetime.fromisoformat(row["hour"]) for row in downloaded(editor, "traffic", days=2)]
    assert len(set(hours)) == 48
    assert ago(days=2) < hours[0] < hours[-1] <= ago()


def test_the_file_has_every_placement_of_the_period(editor):
    for number in range(40):
        add_placement(f"box{number}", 100 - number)
    add_placement("old", 500, days_ago=20)
    assert "box39" not in page_text(editor.get(OVERVIEW))
    names = [f"box{number}" for number in range(40)]
    assert [row["placement"] for row in downloaded(editor, "boxes")] == names
    assert [row["placement"] for row in downloaded(editor, "boxes", days=30)] == ["old", *names]


def test_text_stays_text_and_numbers_stay_raw_in_any_language(editor, settings):
    settings.USE_THOUSAND_SEPARATOR = True
    name = '=HYPERLINK("ö";1),\n2'
    add_placement(name, 8000)
    with translation.override("de"):
        [row] = downloaded(editor, "boxes")
    assert (row["placement"], row["seen"], row["click_percent"]) == (f"'{name}", "8000", "0.0125")
    assert tables(editor)["boxes"][0]["placement"] == name


def test_a_new_site_gets_files_with_only_their_headings(editor):
    assert api(editor, "get", "overview/unshown/csv").content == (
        b"article,title,section,published\r\n"
    )
    assert [name for name, rows in tables(editor).items() if rows] == ["traffic"]


def test_only_those_who_may_see_the_page_get_its_figures():
    marketer = browser(staff("marketer", "export_targets"))
    assert marketer.get(f"{OVERVIEW}boxes/csv/").status_code == 403
    assert "/login/" in browser().get(f"{OVERVIEW}boxes/csv/").url
    for client in (marketer, browser()):
        for path in ("overview", "overview/boxes/csv"):
            response = api(client, "get", path)
            assert response.status_code == 403
            assert "view_article" in response.json()["detail"]


def test_the_periods_are_the_pages_and_end_with_retention(editor, configure):
    configure(RETENTION_DAYS=10)
    assert len(tables(editor)["traffic"]) == len(downloaded(editor, "traffic", days=90)) == 10
    for days in (14, 0, "", "soon"):
        response = api(editor, "get", "overview", days=days)
        assert response.status_code == 400
        assert response.json()["detail"].startswith("days: ")


def test_an_unknown_table_is_not_found(editor):
    assert editor.get(f"{OVERVIEW}readers/csv/").status_code == 404
    assert api(editor, "get", "overview/readers/csv").status_code == 404


def test_the_schema_gives_each_columns_type():
    schemas = api(browser(), "get", "schema").json()["components"]["schemas"]
    columns = schemas["Overview"]["properties"]["tables"]["properties"]["traffic"]["items"]
    assert columns["properties"]["date"] == {"type": "string", "format": "date", "nullable": True}
    assert columns["properties"]["reads"]["type"] == "integer"

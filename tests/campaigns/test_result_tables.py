"""A campaign's results, as CSV files from its page and in the API."""

import re
from codecs import BOM_UTF8

import pytest

from django_recsim.campaigns import lifecycle
from django_recsim.shortcuts import record_conversion, record_read
from tests.newsroom import (
    api,
    browser,
    campaign_url,
    fans,
    latest_campaign,
    names,
    page_text,
    rows_of,
    staff,
    targets,
)

pytestmark = pytest.mark.django_db


def results(client, path=""):
    return api(client, "get", f"campaigns/{latest_campaign().pk}/results{path}")


@pytest.fixture
def stored(seed, candidate, monkeypatch):
    """Gives a sent campaign these results, as the schedule would on a large site."""
    fans(seed, "ann")
    targets("--article", candidate.pk, "--mark-sent")
    monkeypatch.setattr(lifecycle, "SMALL_READS", 1)
    return lambda *lists: latest_campaign().change(results=list(lists))


@pytest.mark.every_database
def test_files_and_the_api_give_the_figures_of_the_page(seed, candidate, marketer):
    users = {user.username: user for user in fans(seed, *(f"fan{n}" for n in range(40)))}
    mailed = names(targets("--article", candidate.pk, "--holdout", 50, "--mark-sent"))
    for name in mailed[:8]:
        record_read(users[name], candidate)
    record_conversion(users[mailed[0]], "subscribed")

    answer = results(marketer).json()
    assert answer["measured"] < answer["ends"]
    targeted, holdout, difference = answer["tables"]["reads"]
    assert (targeted["title"], targeted["readers"], targeted["read"]) == (
        "Candidate",
        len(mailed),
        8,
    )
    assert (holdout["group"], holdout["readers"], holdout["read"]) == (
        "holdout",
        40 - len(mailed),
        0,
    )
    assert [
        (row["kind"], row["group"], row["converted"]) for row in answer["tables"]["conversions"]
    ] == [
        ("subscribed", "targeted", 1),
        ("subscribed", "holdout", 0),
        ("subscribed", "difference", None),
    ]
    page = marketer.get(campaign_url("change"))
    for sentence, row in [
        ("8 {percent:.1f}% {low_percent:.1f}–{high_percent:.1f}%", targeted),
        ("{percent:.1f} percentage points, with an interval from {low_percent:.1f}", difference),
    ]:
        assert sentence.format(**row) in page_text(page)

    links = re.findall(r'class="recsim-csv" href="([^"]+table=(\w+))"', page.text)
    assert [name for _url, name in links] == list(answer["tables"])
    for url, name in links:
        from_api = results(marketer, f"/{name}/csv").content
        assert marketer.get(url).content == BOM_UTF8 + from_api
        assert rows_of(from_api.decode()) == [
            {column: "" if value is None else str(value) for column, value in row.items()}
            for row in answer["tables"][name]
        ]


@pytest.mark.parametrize(
    ("targeted", "held_out", "groups"),
    [
        (9, 50, []),
        (10, 9, ["targeted"]),
        (10, 0, ["targeted"]),
        (10, 10, ["targeted", "holdout", "difference"]),
    ],
)
def test_a_group_that_the_page_hides_has_no_row(stored, marketer, targeted, held_out, groups):
    stored(["List", targeted, 3, 3, held_out, 0, [["subscribed", targeted, 1, held_out, 0]]])
    for rows in results(marketer).json()["tables"].values():
        assert [row["group"] for row in rows] == groups
    shown = re.findall(r"(Targeted|Holdout) \d", page_text(marketer.get(campaign_url("change"))))
    assert [each.lower() for each in shown] == groups[:2] * 2


def test_the_difference_compares_signed_in_reads_and_stays_a_number(stored, marketer):
    stored(["Small", 2, 1, 1, 0, 0], ["=1+1", 100, 60, 10, 100, 30])
    rows = rows_of(results(marketer, "/reads/csv").text)
    assert [(row["list"], row["title"], row["group"], row["read"]) for row in rows] == [
        ("2", "'=1+1", "targeted", "60"),
        ("2", "'=1+1", "targeted_signed_in", "10"),
        ("2", "'=1+1", "holdout", "30"),
        ("2", "'=1+1", "difference", ""),
    ]
    assert float(rows[-1]["percent"]) == pytest.approx(-20)


def test_until_the_first_figures_come_the_tables_are_empty(stored, marketer):
    answer = results(marketer).json()
    assert (answer["measured"], answer["tables"]) == (None, {"reads": [], "conversions": []})


def test_an_unsent_campaign_has_no_results(candidate, marketer):
    targets("--article", candidate.pk)
    for response in (results(marketer), results(marketer, "/reads/csv")):
        assert response.status_code == 409
        assert "has not been sent" in response.json()["detail"]
    page = marketer.get(campaign_url("results"), {"table": "reads"}, follow=True)
    assert "has not been sent" in page.text


def test_results_need_the_permission_and_a_known_table(stored, marketer):
    editor = browser(staff("editor", "view_article"))
    for client, table, status in [(editor, "reads", 403), (marketer, "emails", 404)]:
        assert client.get(campaign_url("results"), {"table": table}).status_code == status
        assert results(client, f"/{table}/csv").status_code == status
    assert results(editor).status_code == results(browser()).status_code == 403

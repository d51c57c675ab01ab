"""The contract that every export format keeps, and adding one as the docs say."""

import csv
import io
import json
import re
import sys
import zipfile
from pathlib import Path
from types import ModuleType

import openpyxl
import pytest
from django.core import checks
from django.core.management import CommandError
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from django_recsim.campaigns.files.formats import BUILT_IN, get_formats
from django_recsim.extensions import ExportFormat
from tests.campaigns.marketing import feed_of, newsletter
from tests.host.models import Story
from tests.newsroom import campaign_url, fans, latest_campaign, page_text, run, targets

pytestmark = pytest.mark.django_db

DOCS = Path(__file__).parents[2] / "docs" / "campaigns.md"
SPREADSHEETS = [name for name in BUILT_IN if name != "xlsx"]
EVERY_FORMAT = [*BUILT_IN, "crm", "jsonl"]


@pytest.fixture(autouse=True)
def documented_formats(settings, monkeypatch):
    """Run the two code blocks of "Adding an export format"."""
    section = DOCS.read_text().partition("## Adding an export format")[2]
    classes, setting = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    module = ModuleType("news.formats")
    exec(classes, vars(module))
    monkeypatch.setitem(sys.modules, "news.formats", module)
    recsim = dict(settings.RECSIM)
    exec(setting, {"RECSIM": recsim})
    settings.RECSIM = recsim


@pytest.fixture
def add_format(configure, monkeypatch, request):
    """Return a function that configures a format with the given attributes."""

    def add(name, **attributes):
        module = ModuleType(request.node.name)
        module.Format = type("Format", (ExportFormat,), attributes)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        configure(EXPORT_FORMATS={name: f"{module.__name__}.Format"})

    return add


def parse(name, content):
    """Return a file's rows, the headings first."""
    if name == "xlsx":
        return [list(row) for row in openpyxl.load_workbook(io.BytesIO(content)).active.values]
    text = content.decode("utf-8-sig")
    if name == "jsonl":
        rows = list(map(json.loads, text.splitlines()))
        return [list(rows[0]), *(list(row.values()) for row in rows)]
    delimiter = get_formats()[name].delimiter
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_format_gives_the_same_list_by_every_route(name, seed, candidate, marketer, saved):
    title = 'One, "two"; ü'
    Story.objects.filter(pk=candidate.pk).update(title=title)
    emails = [user.email for user in fans(seed, "ann", "bob")]
    page = newsletter(marketer, per_reader=1, repeat="daily")
    campaign = latest_campaign()
    assert f'name="format" value="{name}"' in page.text
    assert (feed_of(page, name) in page.text) == (name not in ("mailchimp", "klaviyo", "braze"))
    responses = [
        marketer.get(campaign_url("download"), {"format": name}),
        marketer.get(f"/recsim/api/campaigns/{campaign.pk}/files/{name}/"),
        Client().get(feed_of(page, name)),
    ]
    export_format = get_formats()[name]
    table = parse(name, saved("--campaign", campaign.pk, "--format", name).read())
    for response in responses:
        assert response["Content-Type"] == export_format.content_type
        assert response["Content-Disposition"].endswith(f'.{export_format.extension}"')
        assert parse(name, b"".join(response.streaming_content)) == table

    headings, *rows = table
    assert len(set(headings)) == len(headings)
    for row, email in zip(rows, emails, strict=True):
        assert len(row) == len(headings)
        assert {email, title} <= set(row)
        assert any(candidate.get_absolute_url() in str(cell) for cell in row)
    assert list(campaign.downloads.values_list("format", "rows")) == [(name, 2)] * 4


@pytest.mark.parametrize("name", [*SPREADSHEETS, "crm", "jsonl"])
def test_a_text_format_yields_before_it_has_read_every_row(name):
    export_format = get_formats()[name]
    rows = iter([[export_format.format_value("text")]] * 100)
    chunks = export_format.write(["heading"], rows)
    assert b"text" in next(chunks) + next(chunks)
    assert len(list(rows)) >= 98


@pytest.mark.parametrize("name", [*SPREADSHEETS, "crm"])
@given(
    text=st.text(st.sampled_from('=+-@\t\r\n ",;a1é\0') | st.characters()),
    times=st.sampled_from([1, 200]),
)
def test_any_text_is_one_cell_within_the_limit_that_is_no_formula(name, text, times):
    export_format = get_formats()[name]
    row = list(map(export_format.format_value, ["first", text * times, "last"]))
    _, [first, cell, last] = parse(name, b"".join(export_format.write(["a", "b", "c"], [row])))
    assert (first, last) == ("first", "last")
    is_number = not cell[1:].strip("0123456789 ().-")
    assert is_number or not cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    length = len(cell.encode() if name == "mailchimp" else cell)
    assert length <= getattr(export_format, "max_text_length", length)


def test_the_documented_formats_write_what_the_docs_say(seed, candidate):
    [ann] = fans(seed, "ann")
    options = ["recsim_targets", "--article", candidate.pk, "--strength", "cosine", "--format"]
    assert run(*options, "crm").startswith(
        "Customer;E-mail;strength;article_id;article_title;article_url\r\n"
        f"{ann.pk};ann@example.com;0.866025;"
    )
    row = json.loads(run(*options, "jsonl"))
    assert (row["rank"], row["strength"]) == (1, pytest.approx(0.866025))


def test_a_format_replaces_the_built_in_one_of_its_name(add_format, seed, candidate):
    add_format("csv", get_columns=lambda *_: ["article_1_why", "email", "email"])
    fans(seed, "ann")
    assert targets("--article", candidate.pk) == [
        {"article_1_why": "readers", "email": "ann@example.com", "email2": "ann@example.com"}
    ]


def test_a_format_that_asks_for_an_unknown_column_is_refused_with_its_name(add_format, candidate):
    add_format("mine", get_columns=lambda *_: ["article_2_title"])
    with pytest.raises(CommandError, match="article_2_title"):
        targets("--article", candidate.pk, "--format", "mine")


def test_a_format_with_no_header_is_split_without_repeating_a_row(
    add_format, seed, candidate, saved
):
    def write(self, headings, rows):
        return (f"{row[1]}\n".encode() for row in rows)

    add_format("txt", extension="txt", max_file_bytes=35, write=write)
    fans(seed, "ann", "bob", "eve")
    with zipfile.ZipFile(
        saved("--article", candidate.pk, "--format", "txt", "--name", "N")
    ) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            "n-part-1.txt": b"ann@example.com\nbob@example.com\n",
            "n-part-2.txt": b"eve@example.com\n",
        }


def test_the_record_still_names_a_format_that_was_removed(configure, seed, candidate, marketer):
    fans(seed, "ann")
    run("recsim_targets", "--article", candidate.pk, "--format", "crm")
    configure(EXPORT_FORMATS={})
    assert "recsim_targets crm 1" in page_text(marketer.get(campaign_url("change")))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (["news.formats.Crm"], "must be a dict"),
        ({"our crm": "news.formats.Crm"}, "the name 'our crm'"),
        ({"c" * 21: "news.formats.Crm"}, "1 to 20"),
        ({"crm": "news.formats.Missing"}, "can't import news.formats.Missing"),
        ({"crm": "tests.host.models.Story"}, "not a subclass of ExportFormat"),
        ({"crm": ExportFormat}, "takes dotted paths"),
    ],
)
def test_a_system_check_names_what_is_wrong_with_the_setting(configure, setting, cause):
    configure(EXPORT_FORMATS=setting)
    [error] = checks.run_checks(tags=["recsim"])
    assert error.id == "recsim.E020"
    assert cause in error.msg

"""A site that the released code filled and is serving, upgraded with `migrate` alone."""

import io
import json
import os
import re
import subprocess
import tarfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client

from django_recsim.models import BoxView, Experiment, Read
from django_recsim.reports.experiments import experiment_results
from django_recsim.shortcuts import is_profiled, reading_history, record_read
from django_recsim.sources.refs import key_id
from django_recsim.storage import sql
from tests.host.models import Story
from tests.live.services import ROOT, python_running, require
from tests.newsroom import (
    boxed,
    browser,
    downloaded_rows,
    follow_link,
    headlines,
    id_of,
    run,
    see_box,
)

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.every_database]

RELEASE = "fb744fb"
KIND_MASK, IMPORTED = 3, 3


@pytest.fixture
def released_code(tmp_path):
    if os.environ.get("RECSIM_TEST_ROUTER") == "replica":
        pytest.skip("the release did not work behind a replica")
    command = ["git", "archive", RELEASE, "django_recsim", "tests"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    require(archive.returncode == 0, f"commit {RELEASE} in the git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def without_our_tables():
    run("migrate", "django_recsim", "zero", "--database", sql.alias())
    yield
    run("migrate", "--database", sql.alias())


@pytest.mark.usefixtures("without_our_tables")
def test_a_site_of_the_first_release_upgrades_whole_while_it_serves_boxes(released_code):
    script = Path(__file__).with_name("released_site.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    own = {"cwd": released_code, "PYTHONPATH": str(released_code), "pipes": pipes}
    with python_running(script, **own) as released:
        stored = json.loads(released.stdout.readline())
        assert "Applying django_recsim.0002" in run("migrate", "--database", sql.alias())
        print("migrated", file=released.stdin)
        sizes = json.loads(released.stdout.readline())
        assert released.wait(60) == 0
    assert (len(sizes) > 1, set(sizes)) == (True, {5})

    check_tables(stored["tables"], reads_since=len(sizes))
    check_readers(stored)
    check_boxes(stored)
    check_experiment(stored)
    check_campaigns(stored)
    check_cached_page(stored["cached_page"])
    check_schedule()


def as_json(value):
    return json.loads(json.dumps(value, default=str))


def story(number):
    return Story.objects.get(title=f"Story{number}")


def by_reader(reads):
    """Return each reader's reads. Imported readers have new ids, so theirs are only grouped."""
    groups = defaultdict(list)
    for read in reads:
        is_imported = read["reader"] & KIND_MASK == IMPORTED and not read["crowd"]
        groups[read["reader"]].append(read | {"reader": None} if is_imported else read)
    return list(groups.values())


def stored_rows(table, names):
    """Return a table's rows, with their fields under the names that the release gave them."""
    [model] = (m for m in apps.get_models() if m._meta.db_table == table and not m._meta.proxy)
    fields = {field.column: field.attname for field in model._meta.fields}
    rows = model.objects.order_by("pk").values_list(*(fields[name] for name in names))
    return [dict(zip(names, row, strict=True)) for row in rows]


def check_tables(tables, reads_since):
    for name, before in tables.items():
        after = as_json(stored_rows(f"django_recsim_{name.lower()}", before[0]))
        if name == "Read":
            assert len(after) == len(before) + reads_since
            before, after = by_reader(before), by_reader(after[: len(before)])
        assert after == before, name


def check_readers(stored):
    ann, cy = (User.objects.get(username=name) for name in ("ann", "cy"))
    assert as_json(reading_history(ann)["reads"]) == stored["history"] != []
    record_read(cy, story(0))
    assert (is_profiled(cy), reading_history(cy)["reads"]) == (False, [])


def check_boxes(stored):
    """Before any build, the stored models and rules give the boxes that they gave."""
    for strategy, titles in stored["boxes"].items():
        assert [each.title for each in boxed(story(0), strategy=strategy)] == titles
        assert (titles[0], "Story12" in titles, len(titles)) == ("Story5", False, 5)
    page = browser(consent="none").get(story(0).get_absolute_url())
    assert headlines(page.content.decode()) == stored["boxes"]["blend"]


def figures():
    """Return the clicks and the boxes seen in each arm of the running experiment."""
    [result] = experiment_results(Experiment.objects.filter(stopped=None)).values()
    return [[int(column.sum()) for column in arm] for arm in result.clicks.arms]


def check_experiment(stored):
    assert figures() == stored["figures"]
    assert [sum(column) for column in zip(*figures(), strict=True)] == [3, 12]
    run("recsim_build", "rollups")
    assert [sum(column) for column in zip(*figures(), strict=True)] == [4, 16]


def check_campaigns(stored):
    def without_tokens(rows):
        """A token holds the time of its download."""
        return re.sub(r"recsim=[\w-]+", "", json.dumps(rows))

    marketer = browser(User.objects.get(username="marketer"))
    rows = stored["downloaded"]
    assert sorted(row["email"] for row in rows) == ["ann@example.com", "bob@example.com"]
    assert without_tokens(downloaded_rows(marketer.get(stored["download"]))) == without_tokens(rows)
    assert downloaded_rows(Client().get(stored["feed"])) == stored["fed"] != []

    for row in rows:
        recipient = User.objects.get(email=row["email"])
        article = Story.objects.get(title=row["article_1_title"])
        read = Read.objects.filter(reader=key_id(recipient.pk), article=id_of(article))
        assert not read.exists()
        follow_link(browser(), row["article_1_url"])
        assert read.exists()


def check_cached_page(page):
    """A page that a CDN has kept gets a personal box, and its box is counted."""
    before = BoxView.objects.count()
    personal = see_box(browser(User.objects.get(username="ann")), page)
    assert (len(personal), "Story6" in personal) == (5, False)
    see_box(browser(address="192.0.2.1"), page)
    assert BoxView.objects.count() == before + 2


def check_schedule():
    """The schedule carries on from the stored models, and finds none of them unreadable."""
    status = io.StringIO()
    with suppress(CommandError):
        call_command("recsim_status", stdout=status)
    assert "FAIL" not in status.getvalue()
    assert re.findall(r"^(\w+): ", run("recsim_build", "--due"), re.MULTILINE) == [
        "update",
        "rollups",
        "segments",
    ]
    assert len(boxed(story(0))) == 5

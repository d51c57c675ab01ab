"""Runs each management command that the README and the docs show, as it is written there."""

import io
import re
import shlex
import shutil
import signal
import textwrap
import time
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import call_command, get_commands
from django.test import override_settings

from django_recsim import schedule
from django_recsim.recommend.boxes import BoxToken
from django_recsim.tracking import box_views
from django_recsim.tracking.visitors import Visitor
from tests.databases import sqlite, using_databases
from tests.host.recsim import StorySource
from tests.moving import ROUTER
from tests.newsroom import (
    BROWSER,
    build_everything,
    fans,
    id_of,
    publish_many,
    run,
    simulated_log,
    write_log,
)

ROOT = Path(__file__).parent.parent
STORIES = 42  # The docs speak of story 42.

# This needs a project of another kind, so the test that runs it is named.
RUN_ELSEWHERE = {"demo": "tests/live/test_demo.py"}
# tests/live/ follows these pages step by step, in a project of their own.
FOLLOWED_ELSEWHERE = {"tutorial.md", "uninstalling.md"}
# What the text around a command has its reader do first.
NEEDS_ROUTER = {"migrate --database recsim", "recsim_move default"}
RUN_FIRST = {"recsim_move recsim": "recsim_move default"}
OUR_NAMES = {
    "news.story": "host.story",
    "makemigrations home": "makemigrations host",
    "/var/log/nginx/access.log*": "access.log",
}


def documented_commands():
    """Finds whatever follows `manage.py`, and inline code that is a command with arguments."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text() for page in pages if page.name not in FOLLOWED_ELSEWHERE)
    names = "|".join(get_commands())
    pattern = rf"(?:manage\.py +|`(?=(?:{names}) ))(\w[^`\n#>|&]*)"
    return sorted({found.strip() for found in re.findall(pattern, text.replace("\\\n", ""))})


def click_in_exploring_box(stories):
    entries = [id_of(story) for story in stories[:5]]
    options = {"strategy": "blend", "placement": "", "article": None}
    token = BoxToken(options, "", None, 0, entries, chances=[0.02] * 5)
    box_views.record(Visitor.from_key("cy"), 1, token, entries[0])


@pytest.fixture(scope="module")
def files(django_db_blocker, tmp_path_factory):
    """A built site's database, and the files that the commands name."""
    folder, start = tmp_path_factory.mktemp("site"), int(time.time()) - 8 * 3600
    log = [
        (who, 1 + article, at) for who, article, at in simulated_log(start, 80, articles=STORIES)
    ]
    with using_databases(django_db_blocker, default=sqlite(folder / "default")):
        run("migrate", "--run-syncdb")
        stories = publish_many(STORIES, days_ago=1)
        run("recsim_import", write_log(folder / "globo.csv", log))
        fans(stories[1], "ann", "bob")
        click_in_exploring_box(stories)
        build_everything()
    for name in ("boxes.csv", "mind.csv"):
        rows = [f"{who},{at},{article} other,{article}" for who, article, at in log]
        (folder / name).write_text("\n".join(["reader,time,shown,clicked", *rows]))
    write_log(folder / "reads.csv", [("ann@example.com", 3, start), *log])
    when = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(start))
    request = f"GET {stories[0].get_absolute_url()} HTTP/1.1"
    line = f'203.0.113.1 - - [{when}] "{request}" 200 9 "-" "{BROWSER}"'
    (folder / "access.log").write_text(line)
    [catalogue] = re.findall(r"(?s)```po\n(.*?)```", (ROOT / "docs/translating.md").read_text())
    (folder / "locale/de/LC_MESSAGES").mkdir(parents=True)
    (folder / "locale/de/LC_MESSAGES/django.po").write_text(textwrap.dedent(catalogue))
    return folder


@pytest.fixture
def site(files, django_db_blocker, tmp_path, monkeypatch, settings):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "site"))
    # So that `makemigrations` writes nothing into the repository.
    (tmp_path / tmp_path.name).mkdir()
    (tmp_path / tmp_path.name / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    settings.MIGRATION_MODULES = {"host": tmp_path.name}
    watch, handler = schedule.watch, signal.getsignal(signal.SIGTERM)

    def watch_briefly(report, stop):
        threads = watch(report, stop)
        stop.set()
        return threads

    monkeypatch.setattr(schedule, "watch", watch_briefly)
    with using_databases(django_db_blocker, default=sqlite("default"), recsim=sqlite("recsim")):
        yield
    signal.signal(signal.SIGTERM, handler)


class ArticleLabelled(StorySource):
    original_label = "news.article"


def labelled(label):
    paths = {
        "host.story": "tests.host.recsim.StorySource",
        "news.article": f"{__name__}.ArticleLabelled",
    }
    return override_settings(RECSIM={**settings.RECSIM, "SOURCES": [paths[label]]})


@contextmanager
def renamed_source(old, new):
    """The stories were catalogued under one label, and now have another."""
    with labelled(old):
        schedule.refresh_catalogue(print)
    with labelled(new):
        yield


def manage(line):
    routers = [ROUTER] if line in NEEDS_ROUTER else []
    for theirs, ours in OUR_NAMES.items():
        line = line.replace(theirs, ours)
    name, *arguments = shlex.split(line)
    with (
        override_settings(DATABASE_ROUTERS=routers),
        renamed_source(*arguments) if name == "recsim_rename" else nullcontext(),
        redirect_stdout(io.StringIO()),
    ):
        call_command(name, *arguments)


@pytest.mark.parametrize("line", documented_commands())
@pytest.mark.slow
def test_a_documented_command_runs(request, line):
    if test := RUN_ELSEWHERE.get(line):
        assert line.split()[0] in (ROOT / test).read_text()
        return
    request.getfixturevalue("site")
    if first := RUN_FIRST.get(line):
        manage(first)
    manage(line)

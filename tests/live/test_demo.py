"""The example site, started and used as the README says."""

import sqlite3
from contextlib import closing, contextmanager
from urllib.request import urlopen

import pytest

from tests.live.services import free_port, python_running, wait_for
from tests.newsroom import headlines, rows_of

# It simulates and learns before it serves, which takes minutes on a slow and busy machine.
DEMO_START_SECONDS = 600


@contextmanager
def demo_in(folder, *options):
    """Run the demo with its database in a folder, and yield its URL."""
    port, printed = free_port(), folder / "printed.txt"
    variables = {
        "DJANGO_SETTINGS_MODULE": "example_site.settings",
        "DEMO_DATABASE": str(folder / "demo.sqlite3"),
    }
    command = ["manage.py", "demo", "--port", port, *options]
    with printed.open("w") as out, python_running(*command, pipes={"stdout": out}, **variables):
        wait_for(lambda: "marketer" in printed.read_text(), DEMO_START_SECONDS)
        yield f"http://127.0.0.1:{port}"


def demo(tmp_path, capfd):
    """Run the demo for one test, whose `capfd` takes the server's log."""
    return demo_in(tmp_path)


class Paper:
    """A running demo that the tests of one module share."""

    def __init__(self, url, folder):
        self.url, self.database = url, folder / "demo.sqlite3"

    def values(self, sql, *params):
        """Return the first column of a query on the demo's database."""
        with closing(sqlite3.connect(self.database)) as connection:
            return [row[0] for row in connection.execute(sql, params)]

    def box_views(self, placement, *, clicked=False):
        """Return how many views of a placement are recorded, or how many of them had a click."""
        sql = "SELECT clicked FROM django_recsim_boxview WHERE placement = ?"
        return sum(bool(each) or not clicked for each in self.values(sql, placement))

    def sign_in(self, page, name="reader"):
        page.goto(f"{self.url}/sign-in/?next=/privacy/")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill("saltmere")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Sign out").wait_for()


def story_ids(links):
    """Return the key of the story that each of a locator's links leads to."""
    paths = links.evaluate_all("links => links.map(link => link.pathname)")
    return [int(path.split("/")[2]) for path in paths]


def test_the_demo_serves_real_articles_from_a_file(tmp_path):
    rows = [f"Headline {n},2026-01-0{n},Words about {n}" for n in range(1, 8)]
    (path := tmp_path / "articles.csv").write_text("\n".join(["Title,date,text", *rows]))
    with demo_in(tmp_path, "--articles", path) as site:
        page = urlopen(f"{site}/story/1/headline-1/").read().decode()
        front = urlopen(site).read().decode()
    assert (len(headlines(page)), "Fiction<" in page) == (5, False)
    assert front.split("<h2>")[1].startswith('<a href="/story/7/headline-7/">')
    assert ("Local:" in front, "Only for subscribers" in front) == (False, False)


def test_a_reader_a_marketer_and_an_editor_can_use_the_demo(tmp_path, chromium):
    with demo_in(tmp_path) as site:
        page = chromium()
        page.goto(f"{site}/privacy/")
        page.get_by_label("Remember what I read").check()
        page.get_by_role("button", name="Save").click()
        page.goto(site)
        with page.expect_response("**/recsim/view/"):
            page.locator(".lead article h2 a").first.click()
        page.wait_for_load_state("networkidle")
        assert page.locator(".recsim-link").count() == 5
        page.goto(f"{site}/privacy/")
        page.get_by_role("button", name="Erase my history").click()
        page.get_by_text("1 read was erased.").wait_for()

        for number in range(1, 7):
            page.goto(f"{site}/story/{number}/x/")
        assert page.get_by_role("link", name="Sign in to read on").is_visible()
        page.wait_for_load_state("networkidle")
        page.get_by_role("link", name="Sign in to read on").click()
        page.get_by_label("Username").fill("reader")
        page.get_by_label("Password").fill("saltmere")
        page.get_by_role("button", name="Sign in").click()
        assert not page.locator(".wall").count()
        reads = page.request.get(f"{site}/recsim/privacy/history/").json()["reads"]
        assert {f"news.story:{n}" for n in range(1, 7)} <= {read["article"] for read in reads}

        page = chromium()
        page.goto(f"{site}/admin/django_recsim/article/?q=ferry")
        page.get_by_label("Username").fill("marketer")
        page.get_by_label("Password:").fill("saltmere")
        page.get_by_role("button", name="Log in").click()
        page.locator(".action-select").first.check()
        page.locator("select[name=action]").select_option("target_readers")
        page.locator("button[name=index]").click()
        page.get_by_label("Name:").fill("Ferry news")
        page.get_by_label("Readers to keep").fill("25")
        page.get_by_label("Holdout").fill("20")
        page.get_by_role("button", name="Preview").click()
        assert "Cut at rank 25" in page.get_by_role("img", name="Strength by rank").text_content()
        with page.expect_download() as download:
            page.get_by_role("button", name="Plain CSV").click()
        rows = rows_of(download.value.path().read_text("utf-8-sig"))
        page.get_by_role("button", name="Mark as sent").click()
        assert page.get_by_role("row", name="Targeted 20 0 0.0%").is_visible()

        page = chromium()
        page.goto(f"{site}/admin/django_recsim/overview/")
        page.get_by_label("Username").fill("editor")
        page.get_by_label("Password:").fill("saltmere")
        page.get_by_role("button", name="Log in").click()
        page.get_by_text("Everything is working").wait_for()
        assert page.get_by_role("img", name="Box click-through").locator("circle").count() == 14
        page.get_by_role("link", name="Experiments").click()
        page.get_by_text("Blend gets more clicks").wait_for()
    assert [row["rank"] for row in rows] == [str(rank) for rank in range(1, 21)]


@pytest.mark.long
def test_the_demos_consent_belongs_to_the_person_who_gave_it(tmp_path, chromium):
    def sign_in(page):
        page.goto(f"{site}/sign-in/")
        page.get_by_label("Username").fill("reader")
        page.get_by_label("Password").fill("saltmere")
        page.get_by_role("button", name="Sign in").click()

    def choose(page, label):
        page.goto(f"{site}/privacy/")
        page.get_by_label(label).check()
        page.get_by_role("button", name="Save").click()
        page.get_by_text("Your choice is saved.").wait_for()

    def choice(page):
        page.goto(f"{site}/privacy/")
        return page.locator("[name=consent]:checked").input_value()

    with demo_in(tmp_path) as site:
        page, elsewhere = chromium(), chromium()
        choose(page, "Remember what I read")
        sign_in(page)
        page.get_by_role("button", name="Sign out").click()
        assert choice(page) == "count"

        sign_in(page)
        choose(page, "Record nothing")
        sign_in(elsewhere)
        assert choice(elsewhere) == "none"

        choose(page, "Remember what I read")
        page.get_by_role("button", name="stop profiling").click()
        page.locator("[value=none]:checked").wait_for()
        choose(page, "Remember what I read")
        page.locator("[name=reader]").wait_for(state="attached")
        assert (page.get_by_text("Profiling is off").count(), choice(elsewhere)) == (0, "history")

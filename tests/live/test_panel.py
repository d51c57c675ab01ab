"""The panel on an edit page, in Chromium: once in the Django admin, and once in Wagtail's."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from django_recsim.models import Rule
from tests.host.models import Story
from tests.live.services import (
    ROOT,
    free_port,
    listening,
    python_running,
    require_module,
    running,
    wait_for,
)
from tests.newsroom import build, prose, publish_many, reader

CLIPBOARD = ["clipboard-read", "clipboard-write"]


def strict_policy(get_response):
    def middleware(request):
        response = get_response(request)
        response["Content-Security-Policy"] = "default-src 'self'"
        return response

    return middleware


def sign_in(page, url, name):
    page.goto(url)
    page.fill("#id_username", name)
    page.fill("#id_password", "secret")
    page.keyboard.press("Enter")
    page.locator(".recsim-panel").wait_for()
    return page


def button(page, part, name):
    place = page.locator(f"[data-recsim-part={part}]")
    return place.get_by_role("button", name=name, exact=True)


def suggest(page):
    with page.expect_response(lambda response: "action=links" in response.url):
        page.get_by_role("button", name="Suggest links").click()
    page.locator("[data-recsim-part=links]:not([aria-busy])").wait_for()
    return sorted(page.locator("[data-recsim-part=links] a").all_inner_texts())


@pytest.mark.django_db(transaction=True)
def test_in_the_django_admin_an_editor_links_pins_and_bans_without_saving(
    chromium, live_server, settings
):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "tests.live.test_panel.strict_policy"]
    stories = publish_many(24, subjects=6)
    build()
    for name in ("editor", "second"):
        reader(name, is_staff=True, is_superuser=True)
    url = f"{live_server.url}/admin/host/story/{stories[0].pk}/change/"
    page = sign_in(chromium(permissions=CLIPBOARD), url, "editor")
    second = sign_in(chromium(viewport={"width": 375, "height": 700}), url, "second")

    draft = prose("subject1y", "draft")
    page.fill("#id_body", draft)
    assert suggest(page) == ["Story1", "Story13", "Story19", "Story7"]
    button(page, "links", "Copy link: Story7").click()
    page.locator(".recsim-panel-message", has_text="The link is copied.").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == live_server.url + stories[7].get_absolute_url()

    # By keyboard, the focus moves to the button that undoes it.
    button(page, "links", "Pin here: Story7").press("Enter")
    button(page, "box", "Unpin: Story7").wait_for()
    assert page.locator("[data-recsim-part=box] a").first.inner_text() == "Story7"
    page.keyboard.press("Enter")
    button(page, "links", "Pin here: Story7").wait_for()
    assert not Rule.objects.exists()

    # The second half of this double click lands on the entry that has moved up.
    button(page, "box", "Ban everywhere: Story6").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        button(page, "box", "Lift the ban: Story6").wait_for()
    button(second, "box", "Ban everywhere: Story6").click()
    button(second, "box", "Lift the ban: Story6").wait_for()
    assert list(map(str, Rule.objects.all())) == ["Never recommend “Story6”"]
    assert second.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.input_value("#id_body") == draft
    assert Story.objects.get(pk=stories[0].pk).modified_at == stories[0].modified_at

    page.goto(f"{live_server.url}/admin/")
    button(second, "box", "Lift the ban: Story6").click()
    button(second, "box", "Ban everywhere: Story6").wait_for()
    page.go_back(wait_until="commit")
    button(page, "box", "Ban everywhere: Story6").wait_for()

    page.context.clear_cookies()
    button(page, "box", "Ban everywhere: Story6").click()
    page.locator(".recsim-panel-message", has_text="still signed in").wait_for()
    assert not Rule.objects.exists()


@pytest.fixture
def wagtail_site(tmp_path):
    """Yields its URL, and a function that counts a table's rows."""
    require_module("wagtail")
    database, port = tmp_path / "site.sqlite3", free_port()

    def count(table):
        with closing(sqlite3.connect(database)) as connection:
            return connection.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0]

    command = sys.executable, "-m", "tests.contrib.wagtail_site.serve", database, port
    with running(*command, cwd=ROOT, stdout=subprocess.DEVNULL):
        wait_for(lambda: listening(port))
        yield f"http://127.0.0.1:{port}", count


def test_in_wagtail_an_editor_links_and_pins_without_making_a_revision(chromium, wagtail_site):
    site, count = wagtail_site
    first_ferry_page, home = 11, 2
    page = sign_in(chromium(), f"{site}/admin/pages/{first_ferry_page}/edit/", "editor")
    assert "Ferry strike, day 2" in suggest(page)
    button(page, "links", "Pin here: Ferry strike, day 4").dblclick()
    button(page, "box", "Unpin: Ferry strike, day 4").wait_for()
    page.wait_for_timeout(2000)  # By now, Wagtail would have saved a changed form by itself.
    page.get_by_role("button", name="Toggle status").click()
    button(page, "box", "Unpin: Ferry strike, day 4").click(trial=True)  # It is not covered.
    assert (count("django_recsim_rule"), count("wagtailcore_revision")) == (1, 0)

    page.goto(f"{site}/admin/pages/add/wagtail_site/articlepage/{home}/")
    page.get_by_text("appear once it is saved").wait_for()
    page.fill("#id_title", "Harbour ferry crews end their strike")
    if page.locator("[data-controller~=w-autosave]").count():
        # Wagtail begins to watch the form a while after it has loaded.
        box = page.get_by_text("Readers can’t see this article now")
        wait_for(lambda: page.locator("#id_title").press("!", delay=1000) or box.count())
    assert suggest(page) == [f"Ferry strike, day {day}" for day in range(1, 5)]


FIRST_CALL = """
import django, sys
django.setup()
from django_recsim.shortcuts import suggest_links
assert suggest_links(sys.argv[1])
assert not {"nltk", "sklearn", "scipy.stats"} & sys.modules.keys()
"""


@pytest.mark.django_db(transaction=True)
def test_a_web_worker_suggests_links_without_the_slowest_imports():
    publish_many(24, subjects=6)
    build()
    with python_running("-c", FIRST_CALL, prose("subject1y", "draft")) as worker:
        assert worker.wait() == 0

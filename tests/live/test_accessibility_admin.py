"""Our admin pages on the demo pass axe-core in both themes, and fit a tablet and a phone."""

import sqlite3
from contextlib import closing

import pytest

from tests.live.axe import serious_findings
from tests.live.test_demo import Paper, demo_in

TABLET, PHONE = {"width": 768, "height": 1024}, {"width": 375, "height": 700}
# The demo's first campaign has been sent, and its second repeats.
PAGES = [
    *("overview/", "article/", "article/{article}/change/", "map/", "member/"),
    *("rule/", "rule/add/", "rule/1/change/"),
    *("experiment/", "experiment/add/", "experiment/1/change/"),
    *("campaign/", "campaign/1/change/", "campaign/2/change/", "campaign/2/options/"),
    *("campaign/2/mail/", "campaign/2/send/", "campaign/2/act/?act=stop"),
    *("segment/", "segment/1/change/"),
    *("privacyrequest/?q=reader", "unsubscribe/?q=reader@example.com"),
]
# Returns what scrolls sideways or is cut off, once the tables have been fitted.
TOO_WIDE = """async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    const parts = "html, .module, .results, .form-row, .select2-selection__rendered, .recsim-panel";
    return [...document.querySelectorAll(parts)]
        .filter((each) => each.scrollWidth > each.clientWidth + 1 && !each.closest("#story_form"))
        .map((each) => `${each.tagName} ${each.innerText.slice(0, 40)}`);
}"""


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with demo_in(folder) as url:
        paper = Paper(url, folder)
        with closing(sqlite3.connect(paper.database, autocommit=True)) as connection:
            connection.execute("UPDATE auth_user SET is_superuser = 1 WHERE username = 'editor'")
        yield paper


@pytest.fixture
def page(paper, chromium):
    page = chromium(viewport=TABLET)
    paper.sign_in(page, "editor")
    return page


def faults(page, include=None):
    """Check the light theme on a tablet, and the dark one on a phone."""
    found = []
    for size, theme in ((TABLET, "light"), (PHONE, "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        found += page.evaluate(TOO_WIDE)
        page.wait_for_function("!document.getAnimations().some((each) => each.transitionProperty)")
        found += serious_findings(page, include)
    return [f"{page.url}: {each}" for each in found]


def test_every_page_is_accessible_and_fits_small_screens(paper, page):
    [article] = paper.values("SELECT under_article_id FROM django_recsim_rule WHERE id = 1")
    found = []
    for path in PAGES:
        url = f"{paper.url}/admin/django_recsim/{path.format(article=article)}"
        assert (page.goto(url).status, page.url) == (200, url)
        found += faults(page)

    [story] = paper.values("SELECT key FROM django_recsim_article WHERE id = ?", article)
    page.goto(f"{paper.url}/admin/news/story/{story}/change/")
    page.get_by_role("button", name="Suggest links").click()
    page.get_by_role("button", name="Copy link").first.wait_for()
    page.get_by_role("button", name="Unpin").first.wait_for()
    found += faults(page, ".recsim-panel")  # The form around it is the host's.
    assert not found, "\n".join(found)


def test_searching_is_comfortable_on_a_tablet(paper, page):
    page.goto(f"{paper.url}/admin/django_recsim/article/")
    assert page.locator("#searchbar").bounding_box()["width"] > 200
    page.goto(f"{paper.url}/admin/django_recsim/map/")
    page.get_by_label("Search the headlines").fill("harbour")
    assert page.locator("#recsim-map li").first.bounding_box()["y"] < TABLET["height"] / 2


def test_the_demo_suits_a_phone(paper, page):
    page.set_viewport_size(PHONE)
    for path in ("/", "/section/1/", "/story/1/any/"):
        page.goto(paper.url + path)
        links = page.get_by_role("navigation", name="Sections").get_by_role("link").all()
        assert min(link.bounding_box()["height"] for link in links) >= 44
        page.locator("main :is(h1, h2, p, a)").evaluate_all(
            "all => all.forEach((each) => each.append('Donaudampfschiff'.repeat(5)))"
        )
        assert page.evaluate(TOO_WIDE) == []

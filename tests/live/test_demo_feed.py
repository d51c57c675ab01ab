"""The demo's infinite scroll on the API, in a browser."""

from itertools import count

import pytest

from tests.live.services import wait_for
from tests.live.test_demo import Paper, demo_in, story_ids
from tests.newsroom import BROWSER

BUILDS = count()
FEED = "**/recsim/api/feed/*"
LINKS = "#feed article a"
PAGE_SIZE = 10
# A phone's screen is too short for the first page, so the second waits for a scroll.
PHONE = {"width": 390, "height": 700}
RECOMMENDABLE = (
    "SELECT id FROM news_story WHERE title NOT LIKE 'Sea fog%' AND title NOT LIKE 'No buses%'"
)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with demo_in(folder) as url:
        yield Paper(url, folder)


@pytest.fixture
def page(chromium):
    """A tab in a browser of its own, since equal browsers' views of one list count once."""
    return chromium(viewport=PHONE, user_agent=f"{BROWSER} Build/{next(BUILDS)}")


def shown(page):
    return story_ids(page.locator(LINKS))


def open_feed(page, paper):
    page.goto(f"{paper.url}/privacy/")
    page.get_by_role("link", name="Your feed").click()
    page.locator(LINKS).first.wait_for()


def scroll_until(page, condition):
    wait_for(lambda: condition() or page.evaluate("void scrollTo(0, document.body.scrollHeight)"))


def scroll_to_the_end(page):
    scroll_until(page, page.get_by_text("You have reached the end.").is_visible)


def come_back(page):
    """Go back to the feed, and return its stories. Playwright loses track of restored pages."""

    def links():
        try:
            return page.evaluate(
                "document.readyState === 'complete' && [...document.querySelectorAll("
                "'#feed-pages:not(.concealed) a')].map(link => +link.pathname.split('/')[2])"
            )
        except Exception as error:
            if "context" not in str(error) and "navigat" not in str(error):
                raise
            return None  # The page is being left.

    page.evaluate("history.back()")
    return wait_for(links)


def test_a_visitor_scrolls_through_every_free_story_once(paper, page):
    open_feed(page, paper)
    scroll_to_the_end(page)
    assert sorted(shown(page)) == sorted(paper.values(f"{RECOMMENDABLE} AND NOT premium"))
    assert not page.locator("#feed-more").is_visible()


def test_a_subscriber_scrolls_through_every_story_once(paper, page):
    paper.sign_in(page, "editor")
    open_feed(page, paper)
    given, answers = shown(page), []
    page.on("response", lambda each: "/api/feed/" in each.url and answers.append(each))
    scroll_to_the_end(page)
    assert sorted(shown(page)) == sorted(paper.values(RECOMMENDABLE))
    # The script would hide a repeat, so count what the API gave too.
    assert len(given) + sum(len(each.json()["items"]) for each in answers) == len(shown(page))


def test_a_page_is_reported_once_it_is_seen_and_so_is_a_click(paper, page):
    paper.sign_in(page, "marketer")
    views, clicks = paper.box_views("feed"), paper.box_views("feed", clicked=True)
    open_feed(page, paper)
    page.locator("#feed-more").dispatch_event("click")
    page.locator(LINKS).nth(PAGE_SIZE).wait_for()
    wait_for(lambda: paper.box_views("feed") > views)
    assert paper.box_views("feed") == views + 1

    page.locator(LINKS).nth(PAGE_SIZE + 2).scroll_into_view_if_needed()
    wait_for(lambda: paper.box_views("feed") == views + 2)
    page.locator(LINKS).nth(PAGE_SIZE + 2).dblclick()
    wait_for(lambda: paper.box_views("feed", clicked=True) == clicks + 1)


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda route: route.fulfill(status=503), "The site is busy just now."),
        (lambda route: route.abort(), "The stories could not be loaded."),
    ],
    ids=["busy", "offline"],
)
def test_a_failed_page_is_fetched_once_more_by_a_double_click(paper, page, fail, message):
    open_feed(page, paper)
    page.route(FEED, fail, times=1)
    scroll_until(page, page.get_by_text(message).is_visible)
    held = []
    page.route(FEED, lambda route: held.append(route))
    page.get_by_role("button", name="Try again").dblclick()
    page.wait_for_timeout(300)
    assert (len(held), len(shown(page))) == (1, PAGE_SIZE)
    held[0].continue_()
    wait_for(lambda: len(shown(page)) == 2 * PAGE_SIZE)


def test_a_headline_is_shown_as_text(paper, page):
    item = {"article": "a", "url": "/", "date": "2027-01-01", "attributes": [], "reason": ""}
    items = [{**item, "title": "<b>Bold</b> & true", "summary": "<i>"}]
    page.route(FEED, lambda route: route.fulfill(json={"items": items, "next_cursor": None}))
    open_feed(page, paper)
    assert page.locator(LINKS).text_content() == "<b>Bold</b> & true"


def test_back_returns_to_the_same_stories_and_the_same_place(paper, page):
    paper.sign_in(page)
    open_feed(page, paper)
    scroll_until(page, lambda: len(shown(page)) >= 3 * PAGE_SIZE)
    link = page.locator(LINKS).nth(PAGE_SIZE + 5)
    link.scroll_into_view_if_needed()
    before, place = shown(page), page.evaluate("scrollY")
    link.click()
    page.locator(".story .kicker").wait_for()

    assert come_back(page)[: len(before)] == before
    wait_for(lambda: abs(page.evaluate("scrollY") - place) < 5, 5)
    scroll_to_the_end(page)
    assert len(shown(page)) == len(set(shown(page))) > len(before)


def test_back_does_not_show_a_feed_to_the_next_person(paper, page):
    paper.sign_in(page)
    open_feed(page, paper)
    scroll_until(page, lambda: len(shown(page)) >= 4 * PAGE_SIZE)
    premium = set(paper.values("SELECT id FROM news_story WHERE premium"))
    assert page.locator("#feed .premium").count() == len(premium & set(shown(page))) > 0
    page.get_by_role("button", name="Sign out").click()
    page.locator(".lead").wait_for()
    assert premium.isdisjoint(come_back(page))


def test_the_feed_goes_on_after_a_sign_in_in_another_tab(paper, page):
    open_feed(page, paper)
    other = page.context.new_page()
    paper.sign_in(other, "support")
    other.close()
    scroll_to_the_end(page)
    assert sorted(shown(page)) == sorted(paper.values(f"{RECOMMENDABLE} AND NOT premium"))

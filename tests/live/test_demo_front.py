"""The demo's front page, in a browser."""

import pytest

from tests.live.services import wait_for
from tests.live.test_demo import Paper, demo_in, story_ids

STORY_LINKS = "main a[href^='/story/']"
FACTS = ".latest a, .most-read a"
BOXES = 8


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with demo_in(folder) as url:
        yield Paper(url, folder)


def open_front_page(page, paper):
    """Open the page, and return the HTML of the boxes that the script was given to swap in."""
    with page.expect_response(
        lambda response: (
            response.url.endswith("/recsim/view/")
            and len(response.request.post_data_json["boxes"]) == BOXES
        )
    ) as answer:
        page.goto(paper.url)
    swapped = [html for html in answer.value.json()["boxes"] if html]
    page.wait_for_load_state("networkidle")
    return swapped


def assert_no_repeats(page):
    """Only the two boxes that state facts may have a story that the rest of the page has."""
    own = story_ids(page.locator(f"{STORY_LINKS}:not({FACTS})"))
    assert len(own) == len(set(own)) >= 25
    giving_way = story_ids(page.locator(f"[data-recsim-box] a:not({FACTS})"))
    assert set(giving_way).isdisjoint(story_ids(page.locator(FACTS)))


@pytest.mark.parametrize("has_script", [False, True])
def test_an_anonymous_reader_sees_no_repeats(paper, chromium, has_script):
    page = chromium(java_script_enabled=has_script)
    if has_script:
        open_front_page(page, paper)
    else:
        page.goto(paper.url)
    assert page.locator("[data-recsim-box]:has(a)").count() == BOXES
    assert_no_repeats(page)


def test_a_subscriber_sees_no_repeats_after_the_swap(paper, chromium):
    page = chromium()
    paper.sign_in(page)
    open_front_page(page, paper)
    read = story_ids(page.locator(".for-you a"))[:3]
    for pk in read:
        with page.expect_response("**/recsim/view/"):
            page.goto(f"{paper.url}/story/{pk}/x/")

    assert open_front_page(page, paper)
    for_you = story_ids(page.locator(".for-you a"))
    assert (len(for_you), set(for_you) & set(read)) == (6, set())
    assert page.locator(".for-you .premium").count() <= 2
    assert_no_repeats(page)


def test_old_weather_and_an_expired_notice_go_but_an_old_guide_stays(paper, chromium):
    query = "where=format:weather&where=format:notice&where=format:guide&limit=20"
    answer = chromium().request.get(f"{paper.url}/recsim/api/recommendations/?{query}").json()
    titles = " ".join(item["title"] for item in answer["items"])
    subjects = ["Gales ease", "Sea fog", "swing bridge", "No buses", "tide table"]
    assert [each for each in subjects if each in titles] == subjects[::2]


def test_the_timeline_is_in_order_and_begins_with_the_live_blog(paper, chromium):
    page = chromium()
    page.goto(paper.url)
    times = page.locator(".latest time").evaluate_all("all => all.map(t => Date.parse(t.dateTime))")
    assert times == sorted(times, reverse=True)
    assert page.locator(".latest li").first.locator(".live").is_visible()


@pytest.mark.parametrize(("asked", "shown"), [("moors", "moors"), ("atlantis", "harbourside")])
def test_the_local_box_keeps_to_one_district(paper, chromium, asked, shown):
    page = chromium()
    page.goto(f"{paper.url}/?district={asked}")
    local = paper.values("SELECT id FROM news_story WHERE district = ?", shown)
    assert set() < set(story_ids(page.locator("#local .recsim-link"))) <= set(local)


def test_a_click_on_a_premium_story_is_recorded_and_meets_the_wall(paper, chromium):
    page, clicks = chromium(), paper.box_views("subscribers", clicked=True)
    open_front_page(page, paper)
    page.locator(".subscribers a").first.click()
    page.get_by_text("This story is for subscribers").wait_for()
    assert page.locator(".kicker .premium").is_visible()
    wait_for(lambda: paper.box_views("subscribers", clicked=True) == clicks + 1)

    premium = page.url
    page.goto(f"{paper.url}/story/1/x/")
    assert page.get_by_text("Free stories left this month: 4").is_visible()
    paper.sign_in(page, "editor")
    page.goto(premium)
    assert not page.locator(".wall").count()


def test_the_simulated_boxes_are_those_that_the_page_has(paper, chromium):
    # Simulated views are numbered from 1, and real ones have digests.
    sql = (
        "SELECT DISTINCT placement || ' ' || strategy FROM django_recsim_boxview "
        "WHERE article = 0 AND (id BETWEEN 1 AND 1000000) = ?"
    )
    page = chromium(viewport={"width": 1280, "height": 3000})
    open_front_page(page, paper)
    page.goto(f"{paper.url}/privacy/")
    wait_for(lambda: len(paper.values(sql, False)) == BOXES)
    assert set(paper.values(sql, False)) == set(paper.values(sql, True))

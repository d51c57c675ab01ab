"""An editor's work in Chromium, and what readers of a cached page then get."""

import pytest

from django_recsim.models import BoxView, Experiment
from tests.live.services import wait_for
from tests.newsroom import build_everything, publish_many, reader, rows_of, rule

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def stories(live_server):
    stories = publish_many(14, subjects=2)
    build_everything()
    return stories


@pytest.fixture
def editor(chromium, live_server, stories):
    reader("editor", is_staff=True, is_superuser=True)
    page, asked = chromium(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{live_server.url}/admin/")
    page.get_by_label("Username").fill("editor")
    page.get_by_label("Password:").fill("secret")
    page.get_by_role("button", name="Log in").click()
    yield page
    assert all(url.startswith(live_server.url) for url in asked)


@pytest.fixture
def cached_url(live_server, stories):
    """Story0 under `cache_page`, so that after a first visit only the script can change its box."""
    return f"{live_server.url}/cached/{stories[0].pk}/story/"


@pytest.fixture
def visit(chromium, cached_url):
    def visit():
        page = chromium()
        with page.expect_response("**/recsim/view/"):
            page.goto(cached_url)
        page.wait_for_load_state("networkidle")
        return page

    return visit


def box_of(page):
    return page.locator(".recsim-link").all_inner_texts()


def test_from_a_story_an_editor_pins_another_by_search_and_then_hides_the_box(
    editor, live_server, stories, visit
):
    assert "Story13" not in box_of(visit())
    editor.goto(f"{live_server.url}/admin/host/story/{stories[0].pk}/change/")
    editor.locator(".object-tools").get_by_role("link", name="Recommendations").click()
    ours = editor.url
    editor.get_by_role("link", name="Pin another under it").click()
    assert not editor.get_by_text("From the article:").first.is_visible()
    editor.locator(".field-article .select2").click()
    editor.keyboard.type("story13")
    editor.locator(".select2-results__option:only-child", has_text="Story13").click()
    editor.get_by_role("button", name="Save", exact=True).click()
    editor.get_by_text("was added successfully").wait_for()
    assert box_of(visit())[0] == "Story13"

    editor.goto(ours)
    assert editor.get_by_text("Editor’s pick").count() == 4
    editor.get_by_role("link", name="No box under it").click()
    editor.get_by_role("button", name="Save", exact=True).click()
    editor.get_by_text("was added successfully").wait_for()
    assert visit().locator(".recsim").count() == 0


def test_a_banned_entry_under_the_pointer_goes_once_the_pointer_does(
    chromium, cached_url, stories, visit
):
    first = box_of(visit())[0]
    rule("ban", next(story for story in stories if story.title == first))
    page, held = chromium(), []
    page.route("**/recsim/view/", lambda route: held.append(route))
    page.goto(cached_url)
    page.locator(".recsim-link").first.hover()
    with page.expect_response("**/recsim/view/"):
        held[0].continue_()
    page.wait_for_timeout(300)
    assert first in box_of(page)
    page.mouse.move(0, 0)
    page.get_by_role("link", name=first, exact=True).wait_for(state="detached")


def test_an_experiment_counts_the_box_that_a_reader_got_their_click_and_their_finish(
    editor, live_server, visit
):
    assert len(box_of(visit())) == 5
    editor.goto(f"{live_server.url}/admin/django_recsim/experiment/add/")
    editor.get_by_label("Name:").fill("Trial")
    editor.get_by_label("Placement:").fill("foot")
    editor.get_by_label("Strategy A:").select_option("trending")
    editor.get_by_role("button", name="Save", exact=True).click()
    editor.get_by_role("cell", name="No verdict").wait_for()
    Experiment.objects.update(first="latest")  # So that the test knows what every reader gets.

    page = visit()
    assert box_of(page) == [f"Story{n}" for n in range(1, 6)]
    page.clock.install()
    with page.expect_response("**/recsim/view/"):
        page.locator(".recsim-link").first.click()
    page.clock.fast_forward(11_000)
    page.locator(".recsim").scroll_into_view_if_needed()
    page.wait_for_timeout(200)
    page.goto("about:blank")
    wait_for(BoxView.objects.filter(finished=1, strategy="latest").exists)
    build_everything()
    editor.get_by_role("link", name="Trial").last.click()
    counts = editor.locator("tr:has(th[scope=row]) td.recsim-number:nth-child(3)")
    counts.first.wait_for()
    assert sorted(counts.all_inner_texts()) == ["0", "0", "1", "1"]


def test_the_map_can_be_searched_pointed_at_clicked_and_zoomed(editor, live_server):
    with editor.expect_response("**/points/") as response:
        editor.goto(f"{live_server.url}/admin/django_recsim/map/")
    x, y = next(point[3:] for point in response.value.json() if point[1] == "Story3")
    editor.get_by_label("Search the headlines").fill("STORY1")
    editor.get_by_role("heading", name="Headlines found: 5").wait_for()
    assert editor.locator("aside li").count() == 5

    canvas = editor.locator("canvas")
    frame = canvas.bounding_box()
    size = min(frame["width"], frame["height"]) - 42
    spot = {"x": frame["width"] / 2 + (x - 0.5) * size, "y": frame["height"] / 2 + (y - 0.5) * size}
    canvas.hover(position=spot)
    assert editor.get_by_role("tooltip").inner_text() == "Story3"
    before = canvas.screenshot()
    editor.mouse.wheel(0, -600)
    editor.wait_for_timeout(100)
    assert canvas.screenshot() != before
    with editor.expect_response("**/closest/**"):
        canvas.click(position=spot)  # Zooming keeps the point under the pointer.
    editor.locator("aside li").nth(5).wait_for()
    assert {int(each[5:]) % 2 for each in editor.locator("aside li a").all_inner_texts()[:6]} == {1}
    editor.get_by_role("link", name="Story3", exact=True).click()
    editor.get_by_role("heading", name="Also read").wait_for()


def test_a_slow_double_click_does_not_confirm_what_its_first_half_asked_about(editor, live_server):
    experiment = Experiment.objects.create(name="Trial", placement="foot")
    editor.goto(f"{live_server.url}/admin/django_recsim/experiment/{experiment.pk}/change/")
    editor.get_by_role("link", name="Stop the experiment").click()
    button = editor.get_by_role("button", name="Yes, stop it")
    button.wait_for()
    # Hold the page as it is half a second after it opens, however slow this machine is.
    editor.evaluate("""() => {
      const guarded = document.querySelector(".recsim-confirmation div");
      const copy = guarded.cloneNode(true);
      guarded.replaceWith(copy);
      copy.getAnimations().forEach((each) => { each.pause(); each.currentTime = 500; });
    }""")
    button.click(force=True)
    editor.evaluate("document.getAnimations().forEach((each) => each.finish())")
    assert Experiment.objects.get().stopped is None
    button.click()
    wait_for(Experiment.objects.exclude(stopped=None).exists)


def test_an_editor_downloads_the_charts_data_for_the_chosen_period(editor, live_server):
    editor.goto(f"{live_server.url}/admin/django_recsim/overview/")
    editor.get_by_role("link", name="30 days").click()
    with editor.expect_download() as started:
        editor.get_by_role("link", name="Download CSV: The charts’ data").click()
    assert started.value.suggested_filename.endswith("-30-days-traffic.csv")
    rows = rows_of(started.value.path().read_text("utf-8-sig"))
    assert [row["reads"] for row in rows] == ["0"] * 30
    assert editor.url.endswith("/overview/?days=30")

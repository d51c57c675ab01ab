"""The code blocks of docs/recipes.md. That for Wagtail runs with the Wagtail site's tests."""

import sys

import pytest

from django_recsim.models import BoxView, Depth, Read
from tests.contrib.recipes import code_blocks
from tests.host import models
from tests.newsroom import browser, build, crowd_reads, headlines, id_of, publish, reader, render

pytestmark = pytest.mark.django_db

BLOCKS = code_blocks("recipes.md")


@pytest.fixture
def stories():
    """Every other story is premium. A third are about sport, and a third are from the north."""
    stories = [
        publish(
            f"Story{n}",
            section="Sport" if n % 3 == 0 else "News",
            attributes={"region": "north" if n % 3 == 1 else "south", "premium": n % 2 == 0},
        )
        for n in range(45)
    ]
    crowd_reads(*stories[20:30])
    return stories


@pytest.mark.usefixtures("newsroom_source")
def test_the_home_page_fills_its_boxes_with_no_repeat(stories):
    build()
    home = BLOCKS["news/templates/news/home.html"].replace("top_stories", 'stories|slice:":4"')
    shown = headlines(browser().get("/page/", query_params={"template": home}).text)
    assert len({*shown, "Story0", "Story1", "Story2", "Story3"}) == 4 + 6 + 5 + 3 + 3


def test_the_apps_calls_record_two_views_and_a_finished_click(stories):
    build()
    app, names = browser(reader("ann")), {}
    for line in BLOCKS["calls.http"].splitlines()[1:]:
        for name, value in names.items():
            line = line.replace(name, value)
        method, path, *body = line.split(" ", 2)
        answer = app.generic(method, path, "".join(body), "application/json").json()
        if method == "POST":
            assert answer == {"recorded": True}
        else:
            names = {"TOKEN": answer["token"], "NEXT_CURSOR": answer["next_cursor"]}
            names["ARTICLE"] = answer["items"][0]["article"]
    clicked = models.Story.objects.get(pk=names["ARTICLE"].partition(":")[2])
    views = BoxView.objects.values_list("placement", "clicked", "finished")
    assert set(views) == {("app", 0, 0), ("app", id_of(clicked), 1)}
    assert Read.objects.get(from_box=1).depth == Depth.FINISHED


def test_the_box_at_the_wall_has_only_free_stories(stories, configure, monkeypatch):
    is_premium = property(lambda story: story.attributes["premium"])
    monkeypatch.setattr(models.Story, "is_premium", is_premium, raising=False)
    monkeypatch.setitem(sys.modules, "news.models", models)
    monkeypatch.setitem(sys.modules, "paywalled", module := type(sys)("paywalled"))
    exec(BLOCKS["news/recsim.py"], vars(module))
    configure(SOURCES=["paywalled.StorySource"])
    build()
    page = BLOCKS["news/templates/news/story.html"]
    at_the_wall = headlines(render(page, story=stories[0], is_walled=True))
    free = {each.title for each in stories if not each.is_premium}
    assert (len(at_the_wall), set(at_the_wall) <= free) == (5, True)

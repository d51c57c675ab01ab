"""Which pages are listed, where they are filed, and how they are read."""

import pytest
from django.core import checks
from django.db import connection
from django.test.utils import CaptureQueriesContext
from wagtail.images.models import Image
from wagtail.images.tests.utils import get_test_image_file

from django_recsim.models import Article
from django_recsim.shortcuts import recommend, record_read
from tests.contrib.wagtail_site.models import ArticlePage, Page, ReviewPage
from tests.contrib.wagtail_site.newsroom import (
    box,
    build,
    index,
    links,
    publish,
    reads,
    restrict,
    titles,
    update,
    visit,
)
from tests.contrib.wagtail_site.recsim import ArticlePageSource


def test_a_source_that_names_only_its_model_passes_the_checks(home):
    assert checks.run_checks(tags=["recsim"]) == []


def test_drafts_and_pages_of_no_site_are_left_out(home):
    publish(home, "Live")
    publish(home, "Draft", live=False)
    publish(home.get_parent(), "Stray")
    withdrawn = publish(home, "Withdrawn")
    build()
    withdrawn.unpublish()
    assert titles() == ["Live"]


@pytest.mark.parametrize("kind", ["password", "login", "groups"])
def test_a_restriction_hides_the_pages_below_it_at_once(home, kind):
    members = index(home, "Members")
    publish(index(members, "Deeper"), "Below")
    own = publish(home, "Own")
    publish(home, "Open")
    build()
    restrict(members, kind)
    restrict(own, kind)
    assert titles() == ["Open"]


def test_aliases_of_private_pages_are_private_too(home):
    members, story = index(home, "Members"), publish(home, "Story")
    publish(members.create_alias(update_slug="mirror"), "Below an alias")
    story.create_alias(update_slug="again").create_alias(update_slug="and-again")
    restrict(members)
    restrict(story)
    assert "password" in visit("/mirror/below-an-alias/").content.decode()
    assert "password" in visit("/and-again/").content.decode()
    assert titles() == []


def test_a_view_is_a_read_but_a_password_wall_is_not(home):
    story, walled = publish(home, "Story"), publish(home, "Walled")
    restrict(walled)
    build()
    assert [visit(path).status_code for path in ("/story/", "/walled/")] == [200, 200]
    update()
    assert (reads(story), reads(walled)) == (1, 0)


def test_a_subtype_with_a_source_of_its_own_is_catalogued_once(home):
    publish(home, "Review", model=ReviewPage)
    build()
    assert [each.source for each in Article.objects.all()] == ["wagtail_site.reviewpage"]


@pytest.mark.parametrize(
    ("depth", "expected"), [(1, [None, "Sport", "Sport"]), (2, [None, "Sport", "Rowing"])]
)
def test_the_section_is_the_page_that_many_levels_below_home(home, depth, expected):
    class Source(ArticlePageSource):
        section_depth = depth

    sport = index(home, "Sport")
    deep = index(index(sport, "Rowing"), "2026")
    pages = [publish(parent, "Story") for parent in (home, sport, deep)]
    listed = Source().get_queryset().in_bulk()
    assert [Source().get_section(page) for page in pages] == expected
    assert [Source().get_section(listed[page.pk]) for page in pages] == expected


@pytest.mark.parametrize("change", ["move", "slug"])
def test_a_page_keeps_its_reads_when_one_above_it_gets_a_new_url(
    home, change, monkeypatch, django_capture_on_commit_callbacks
):
    # As in a large archive, where no update would reach this page for hours.
    monkeypatch.setattr("django_recsim.building.catalogue._likely_changed", lambda *_: [])
    rowing, sport = index(home, "Rowing"), index(home, "Sport")
    story = publish(rowing, "Story")
    build()
    record_read("earlier", story)
    with django_capture_on_commit_callbacks(execute=True):
        rowing = Page.objects.get(pk=rowing.pk).specific
        if change == "move":
            rowing.move(sport, "last-child")
        else:
            rowing.slug = "boats"
            rowing.save_revision().publish()
    url = {"move": "/sport/rowing/story/", "slug": "/boats/story/"}[change]
    assert url in [entry.url for entry in recommend()]
    assert visit(url).status_code == 200
    update()
    assert reads(story) == 2


def count_queries(action):
    action()  # Renditions are made once, and so is what a process keeps in memory.
    with CaptureQueriesContext(connection) as queries:
        action()
    return len(queries)


def test_neither_a_box_nor_an_update_costs_a_query_for_each_page(home, monkeypatch):
    monkeypatch.setattr("django_recsim.contrib.wagtail.homes.FRESH_SECONDS", 1e9)

    def add(numbers):
        for number in numbers:
            picture = Image.objects.create(title="A", file=get_test_image_file())
            body = [
                {
                    "type": "image",
                    "value": {"image": picture.pk, "alt_text": "", "decorative": True},
                },
                {"type": "card", "value": {"page": home.pk}},
            ]
            model, section = [ArticlePage, ReviewPage][number % 2], index(home, f"S{number}")
            page = publish(section, f"T{number}", model=model, picture=picture, body=body)
            page.tags.add(f"tag{number}")
            page.save()
            restrict(index(home, f"Private{number}"))
        build()
        return count_queries(lambda: visit("/story/")), count_queries(update)

    publish(home, "Story", body=box(strategy="latest", limit=4))
    few = add(range(4))
    story = ArticlePage.objects.get(slug="story")
    story.body = box(strategy="latest", limit=16)
    story.save()
    assert add(range(4, 16)) == few
    assert len(links(visit("/story/"))) == 16


def test_exclude_takes_plain_pages_and_passes_over_those_that_are_no_articles(home):
    news = index(home, "News")
    otter = publish(news, "Otter seen")
    publish(news, "Bridge shut")
    build()
    assert titles(exclude=Page.objects.exclude(title="Bridge shut")) == ["Bridge shut"]
    assert titles(exclude=news, among=[news, Page.objects.get(pk=otter.pk)]) == ["Otter seen"]

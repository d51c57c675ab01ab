"""Sections that come from a page or a snippet, and their rules when either gets a new title."""

import sys
from datetime import UTC, datetime
from types import ModuleType, SimpleNamespace

import pytest

from django_recsim.models import Rule
from django_recsim.shortcuts import recommend
from tests.contrib.recipes import code_blocks
from tests.contrib.wagtail_site.models import Snippet, TopicPage
from tests.contrib.wagtail_site.newsroom import build, index, publish, titles, update


@pytest.mark.parametrize("slug", ["sponsored", "partners"])
def test_a_ban_follows_the_title_of_its_section(home, slug, django_capture_on_commit_callbacks):
    section = index(home, "Sponsored")
    publish(section, "Buy now")
    publish(index(home, "News"), "Otter seen")
    build()
    Rule.objects.create(kind="ban", section="Sponsored")
    section.refresh_from_db()
    section.title, section.slug = "Partners", slug
    with django_capture_on_commit_callbacks(execute=True):
        section.save_revision().publish()
    update()
    assert (titles(), Rule.objects.get().section) == (["Otter seen"], "Partners")


def test_the_recipe_takes_sections_from_a_snippet_and_an_optional_date(home, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "mysite.news.models", SimpleNamespace(ArticlePage=TopicPage))
    monkeypatch.setitem(sys.modules, "recipe", recipe := ModuleType("recipe"))
    exec(code_blocks("recipes.md")["mysite/news/recsim.py"], vars(recipe))
    settings.RECSIM = {"SOURCES": ["recipe.ArticlePageSource"]}
    ann, nature, ads = (Snippet.objects.create(title=each) for each in ("Ann", "Nature", "Ads"))
    long_ago = datetime(2018, 5, 1, tzinfo=UTC)
    publish(home, "Otter", model=TopicPage, topic=nature, author=ann, publication_date=long_ago)
    publish(home, "Buy now", model=TopicPage, topic=ads, author=ann)
    build()
    [otter] = recommend(section="Nature", where={"author": "Ann"})
    assert (otter.title, otter.date, otter.reason) == ("Otter", long_ago, "More from Nature")

    Rule.objects.create(kind="ban", section="Ads")
    Snippet.objects.filter(title="Ads").update(title="Partners")
    update()
    assert (titles(), Rule.objects.get().section) == (["Otter"], "Partners")

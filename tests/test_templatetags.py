import re
from datetime import UTC, datetime

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.template import TemplateDoesNotExist, TemplateSyntaxError
from django.test.utils import CaptureQueriesContext

from tests.host import recsim as host
from tests.newsroom import boxed, browser, build, call, headlines, publish, publish_many, render

pytestmark = pytest.mark.django_db


def test_the_tags_show_what_recommend_returns_and_write_nothing():
    story, *_ = publish_many(9, subjects=2)
    build()
    titles = [each.title for each in boxed(story, strategy="similar", limit=3)]
    with CaptureQueriesContext(connection) as queries:
        box = render("{% read_next story strategy='similar' limit=3 %}", story=story)
    assert headlines(box) == titles
    assert not [q for q in queries if q["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    own = "{% recommendations story strategy='similar' limit=3 as items %}"
    listed = render(
        own + "{% for item in items %}{{ item.article.title }} {% endfor %}", story=story
    )
    assert listed.split() == titles


def test_the_default_box_has_a_label_dates_and_reasons_and_escapes_text():
    story = publish('<img src=x onerror="alert(1)">', days_ago=0)
    box = render("{% read_next %}")
    assert '<nav class="recsim" aria-label="For you">' in box
    assert "<time datetime=" in box
    assert "Just published" in box
    assert f'href="{story.get_absolute_url()}"' in box
    assert "<img" not in box


def test_a_box_with_nothing_to_show_has_no_heading():
    assert "Read next" not in render("{% read_next story %}", story=publish("Alone"))


def test_a_template_replaces_the_box_and_sees_nothing_of_the_page(settings):
    own = {"own.html": "{{ placement }}:{{ items.0.title }}:{{ secret }}:"}
    loaders = [("django.template.loaders.locmem.Loader", own)]
    settings.TEMPLATES = [
        {**settings.TEMPLATES[0], "APP_DIRS": False, "OPTIONS": {"loaders": loaders}}
    ]
    publish("Only")
    assert "side:Only::" in render("{% read_next template='own.html' placement='side' %}", secret=1)


@pytest.mark.parametrize("tag", ["read_next reader=user", "recommendations reader=user as items"])
def test_the_tags_take_no_reader(tag):
    with pytest.raises(TemplateSyntaxError, match="reader"):
        render(f"{{% {tag} %}}")


MISTAKES = {
    "read_next strategy='best'": "strategy must be one of",
    "read_next template='missing.html'": "missing.html",
    "read_next limit=500": "limit must be",
    "recommendations limit=1000 as items": "limit must be",
    "track_read missing": "not a visible article",
}


def test_each_mistake_is_logged_once_and_the_page_goes_on(logged_faults):
    for tag, cause in MISTAKES.items():
        assert render(f"a{{% {tag} %}}{{% {tag} %}}b") == "ab"
        [message] = logged_faults()
        assert cause in message


@pytest.mark.parametrize(("tag", "cause"), MISTAKES.items())
def test_with_debug_on_a_mistake_raises(tag, cause, settings):
    settings.DEBUG = True
    with pytest.raises((ValueError, TemplateDoesNotExist), match=cause):
        render(f"{{% {tag} %}}")


def test_with_debug_on_a_hook_that_fails_raises(settings, monkeypatch):
    publish("Story")
    settings.DEBUG = True
    monkeypatch.setattr(host.StorySource, "get_url", lambda self, article: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        render("{% read_next %}")


@pytest.mark.every_database
def test_a_failed_query_does_not_spoil_the_hosts_transaction(monkeypatch, logged_faults):
    story = publish("Story")
    broken = type(story).objects.extra(where=["no_such_column"])
    monkeypatch.setattr(host.StorySource, "get_queryset", lambda self: broken)
    assert render("{% read_next %}") == ""
    story.refresh_from_db()
    assert len(logged_faults()) == 1


def test_one_faulty_article_spoils_neither_a_page_nor_a_box(monkeypatch, logged_faults):
    story, no_url, no_image, *_ = publish_many(7, subjects=1)
    build()
    url = lambda self, article: 1 / 0 if article == no_url else "/"  # noqa: E731
    image = lambda self, article: 1 / 0 if article == no_image else "/a.png"  # noqa: E731
    monkeypatch.setattr(host.StorySource, "get_url", url)
    monkeypatch.setattr(host.StorySource, "get_image_url", image)
    box = render("{% read_next story limit=9 %}", story=story)
    assert (len(headlines(box)), box.count("<img")) == (5, 4)
    own = "{% recommendations limit=9 as items %}{% for item in items %}{{ item.url }}{% endfor %}"
    assert render(own) == "/" * 6
    assert len(logged_faults()) == 2


def test_the_script_fills_the_box_of_an_async_view():
    story, *_ = publish_many(7)

    async def view():
        return render("{% read_next story %}", story=story)

    boxes = re.findall(r'data-recsim-box="([^"]+)"', async_to_sync(view)())
    [box] = call(browser(), "view", {"url": "/", "boxes": boxes}).json()["boxes"]
    assert len(headlines(box)) == 5


def test_a_day_is_in_the_language_and_zone_where_it_is_shown():
    story = publish("Story")
    story.published_at = datetime(2020, 3, 1, 20, tzinfo=UTC)
    story.save()
    shown = render(
        "{% load i18n tz %}{% recommendations as items %}"
        '{% language "de" %}{% timezone "Pacific/Kiritimati" %}'
        "{{ items.0.day.iso }} {{ items.0.day.text }}{% endtimezone %}{% endlanguage %}"
    )
    assert shown == "2020-03-02 2. März 2020"

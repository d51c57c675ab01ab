"""A box reaches each reader in the right language and direction."""

import re
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

import pytest
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from django.utils import translation

from tests.newsroom import browser, build, call, publish, render, script_payload

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def multilingual(settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.locale.LocaleMiddleware"]
    with translation.override("en"):  # The middleware leaves its language active.
        yield


@pytest.fixture
def story(time_machine):
    """An article whose box has one other, from 4 January."""
    time_machine.move_to(datetime(2027, 1, 7, 12, tzinfo=UTC), tick=False)
    publish("Otter has cubs", days_ago=3, section="Nature")
    story = publish("Budget passes")
    build()
    return story


def words(markup):
    box = re.search(r'<nav class="recsim".*</nav>', markup, re.DOTALL)[0]
    return [text.strip() for text in re.split(r"<[^>]*>", box) if text.strip()]


GERMAN = ["Lesen Sie auch", "Otter has cubs", "4. Januar 2027", "Mehr aus dem Ressort Nature"]
JAPANESE = ["あわせて読みたい", "Otter has cubs", "2027年1月4日", "「Nature」の記事"]


def test_one_process_serves_each_reader_the_box_in_their_language(story):
    for language, expected in [("de", GERMAN), ("ja", JAPANESE), ("de-at", GERMAN)]:
        page = browser().get(story.get_absolute_url(), headers={"Accept-Language": language})
        assert words(page.text) == expected


def test_a_swapped_box_has_the_pages_language_and_not_the_calls(story):
    page = browser().get(story.get_absolute_url(), headers={"Accept-Language": "de"})
    publish("Derby drawn", days_ago=0)
    build()
    answer = call(browser(), "view", script_payload(page), **{"Accept-Language": "ja"})
    assert set(words(answer.json()["boxes"][0])) >= {*GERMAN, "Derby drawn", "Gerade erschienen"}


@pytest.mark.parametrize("language", ["de", "en"])
def test_the_documented_override_replaces_a_heading(story, settings, tmp_path, language):
    guide = (Path(__file__).parents[2] / "docs/translating.md").read_text()
    catalogue = read_po(StringIO(re.search(r"```po\n(.*?)```", guide, re.DOTALL)[1]))
    folder = tmp_path / language / "LC_MESSAGES"
    folder.mkdir(parents=True)
    with (folder / "django.mo").open("wb") as file:
        write_mo(file, catalogue)
    settings.LOCALE_PATHS = [tmp_path]
    page = browser().get(story.get_absolute_url(), headers={"Accept-Language": language})
    assert words(page.text)[0] == "Das könnte dich interessieren"


@pytest.mark.parametrize(
    ("language", "title", "direction"),
    [
        ("ar", "افتتاح الميناء الجديد", "rtl"),
        ("ar", "iPhone 17 Pro Max يصل", "rtl"),
        ("ar", "Who runs the harbour?", "ltr"),
        ("en", "BBC: افتتاح الميناء الجديد", "rtl"),
        ("en", "שלום and other greetings", "ltr"),
        ("ja", "新しい港が開港", "ltr"),
    ],
)
def test_a_headline_has_its_own_direction(language, title, direction):
    publish(title)
    with translation.override(language):
        assert f'dir="{direction}">{title}</a>' in render("{% read_next %}")

"""Suggestions of links for unsaved work."""

import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from django_recsim.engine.text import languages, snowball
from django_recsim.shortcuts import suggest_links
from django_recsim.tasks import update
from tests.host.models import Note, Story, Tag, Video
from tests.host.recsim import ALL_SOURCES, StorySource
from tests.newsroom import ago, build, prose, publish, publish_many, rule

pytestmark = pytest.mark.django_db

DRAFT = prose("subject0y", "draft")


@pytest.fixture
def stories():
    """The four stories on the draft's subject, among others."""
    published = publish_many(40)
    build()
    return published[::10]


def linked(draft, **options):
    return {entry.article for entry in suggest_links(draft, **options)}


@pytest.mark.every_database
@pytest.mark.parametrize(
    "draft",
    [lambda: DRAFT, lambda: f"<p>{DRAFT}</p>", lambda: Story(title="New", body=DRAFT)],
    ids=["text", "HTML", "an unsaved row with tags among its text fields"],
)
def test_a_draft_finds_its_story_and_nothing_else(stories, draft):
    found = suggest_links(draft())
    assert {entry.article for entry in found} == set(stories)
    assert {entry.reason for entry in found} == {"On a similar subject"}
    assert [entry.score for entry in found] == sorted((e.score for e in found), reverse=True)
    assert suggest_links(draft(), limit=2) == found[:2]


def test_nothing_is_stored_and_the_draft_is_not_changed(stories):
    draft = Story(title="New", body=DRAFT)
    with CaptureQueriesContext(connection) as queries:
        suggest_links(draft)
    assert all(query["sql"].lstrip().startswith("SELECT") for query in queries)
    assert draft.pk is None


def test_a_headline_alone_finds_its_story():
    publish_many(30)
    story = publish("Harbour ferry strike ends", prose("ferries"))
    build()
    assert linked("Ferry crews strike again") == {story}


def test_an_edited_article_goes_by_its_new_text_and_never_suggests_itself(stories):
    assert linked(stories[0]) == set(stories[1:])
    other = Story.objects.get(title="Story1")
    other.body = DRAFT
    assert linked(other) == set(stories)


def test_a_story_from_after_the_build_is_found(stories):
    new = publish("Later", prose("subject0y", "later"))
    update()
    assert new in linked(DRAFT)


def test_an_old_story_is_found_beyond_the_recent_ones(stories, monkeypatch):
    monkeypatch.setattr("django_recsim.building.text_model.RECENT", 1)
    assert linked(DRAFT) == set(stories)


def test_a_headline_finds_an_old_story_that_leads_in_none_of_its_words(monkeypatch):
    monkeypatch.setattr("django_recsim.building.text_model.RECENT", 1)
    monkeypatch.setattr("django_recsim.reports.links.BEST_MATCHES", 0)
    story = publish("Ferry strike", prose("ferries", words=20), days_ago=100)
    for number, word in enumerate(["Ferry", "Strike"] * 12):
        publish(f"{word} brief{number}")
    publish_many(10)
    build()
    assert story in linked("Ferry strike", limit=30)


@pytest.mark.parametrize(
    "link",
    ['<a href="{}">it</a>', "<a href='https://testserver{}?a=1&amp;b=2#top'>it</a>", "[it]({})"],
)
def test_a_story_that_is_linked_already_is_left_out(stories, link):
    text = f"{DRAFT} {link.format(stories[0].get_absolute_url())} <a href='http://[bad'>x</a>"
    assert linked(text) == linked(Story(body=text)) == set(stories[1:])


def test_visibility_and_what_editors_forbid_hold(stories):
    Story.objects.filter(pk=stories[0].pk).update(draft=True)
    rule("ban", stories[1])
    rule("apart", stories[2], other_section="Courts")
    assert linked(DRAFT) == set(stories[2:])
    assert linked(Story(body=DRAFT, section="Courts")) == {stories[3]}


def test_the_rules_that_shape_a_box_do_not_apply(stories):
    rule("pin", Story.objects.get(title="Story1"))
    rule("no_box", stories[0])
    rule("boost", stories[1])
    rule("at_most", section="News", count=1)
    Story.objects.update(section="News")
    build()
    found = suggest_links(stories[0])
    assert {entry.article for entry in found} == set(stories[1:])
    assert {entry.reason for entry in found} == {"On a similar subject"}


def test_a_rule_that_names_an_attribute_of_the_draft_holds(stories, monkeypatch):
    monkeypatch.setattr(StorySource, "get_attributes", lambda _, a: a.attributes, raising=False)
    rule("apart", stories[0], other_attribute="desk:courts")
    assert linked(Story(body=DRAFT, attributes={"desk": "courts"})) == set(stories[1:])


def test_a_draft_keeps_to_its_language_and_site():
    publish_many(30)
    places = [("en", "a.example"), ("en", "b.example"), ("de", "a.example")]
    here, there, german = (
        publish(f"Report{n}", prose("floods", n), language=language, site=site)
        for n, (language, site) in enumerate(places)
    )
    build()
    text = prose("floods", "draft")
    assert linked(Story(body=text, language="en", site="a.example")) == {here}
    assert linked(text) == {here, there}
    with translation.override("de"):
        assert linked(text) == {german}


def test_boilerplate_ties_no_stories_together():
    note = prose("newsletter", words=120)
    for number in range(60):
        body = f"{prose(f'subject{number}y')}\n{note}" if number % 3 == 0 else prose(f"s{number}y")
        publish(f"Story{number}", body)
    build()
    assert linked(f"{prose('unheard')}\n{note}") == set()


def test_hooks_that_need_an_empty_field_do_not_stop_it(stories, monkeypatch):
    def needs_a_tag(self, article):
        return article.tags.get().name if article.title == "New" else ""

    monkeypatch.setattr(StorySource, "get_section", needs_a_tag)
    monkeypatch.setattr(StorySource, "get_text", needs_a_tag)
    Tag.objects.create(name="Unused")
    assert linked(Story(title="New", body=DRAFT)) == set(stories)


def test_keys_that_are_no_numbers_work(configure):
    configure(SOURCES=ALL_SOURCES)
    stories = publish_many(40)[::10]
    build()
    assert linked(Note(headline="New", text=DRAFT)) == set(stories)
    assert linked(Video(title=DRAFT)) == set(stories)


@pytest.mark.parametrize("text", ["", " ", "the of and", "<p></p>", "\0", "\ud83d", "unheard"])
def test_a_text_with_nothing_to_go_by_gets_nothing(stories, text):
    assert suggest_links(text) == []


def test_before_the_first_build_there_are_no_suggestions():
    publish_many(3)
    assert suggest_links(DRAFT) == []


def test_only_the_start_of_a_huge_text_counts(stories):
    assert linked(f"{DRAFT} {'the ' * 2_000_000}") == set(stories)
    assert linked(f"{'the ' * 6_000} {DRAFT}") == set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([None], "must be an article or a string, not NoneType"),
        ([b"text"], "must be an article or a string, not bytes"),
        ([Tag()], "Tag is not the model of any source"),
        (["text", -1], "limit must be a whole number"),
        (["text", "5"], "limit must be a whole number"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        suggest_links(*arguments)


def test_the_quickly_loaded_stemmers_are_nltks_own():
    from nltk.stem.snowball import SnowballStemmer

    words = ["running", "häuser", "nationalités", "книгами", "المدارس", "házakban", "generously"]
    for language in languages.SNOWBALL.values():
        ours = snowball.stemmer(language)
        assert type(ours.__self__) is not type(SnowballStemmer(language).stemmer)
        assert list(map(ours, words)) == list(map(SnowballStemmer(language).stem, words))
    assert sys.modules["nltk.stem.snowball"].SnowballStemmer is SnowballStemmer


def test_nltk_is_imported_as_usual_if_its_layout_changes(monkeypatch):
    monkeypatch.setattr(snowball, "_private_copy", lambda name: __import__("no_such_module"))
    assert snowball.stemmer("english")("running") == "run"


@pytest.mark.usefixtures("newsroom_source")
def test_a_story_past_its_shelf_life_is_still_suggested_but_not_one_that_has_expired(stories):
    rule("shelf_life", days=1)
    Story.objects.filter(pk=stories[0].pk).update(expires_at=ago(hours=1))
    assert linked(DRAFT) == set(stories[1:])

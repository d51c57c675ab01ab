"""An article's page tells what rules and experiments do to its boxes."""

import re

import pytest

from django_recsim.models import BoxView, Experiment
from tests.newsroom import (
    ago,
    boxed,
    browser,
    build,
    cached_page,
    id_of,
    page_text,
    rule,
    see_box,
)

pytestmark = pytest.mark.django_db


def page(editor, story):
    return editor.get(f"/admin/django_recsim/article/{id_of(story)}/change/")


def left_out(editor, story):
    """Return the titles that rules keep out of the box of similar articles, with those rules."""
    [box] = [each for each in page(editor, story).context["boxes"] if each.label == "Similar"]
    return {each.article.title: each.rules for each in box.left_out}


def test_a_pin_is_explained_by_its_rule_alone(stories, editor):
    rule("pin", boxed(stories[0])[2])
    for box in page(editor, stories[0]).context["boxes"]:
        assert (box.entries[0].signals, box.entries[0].parts) == (["Pinned by a rule"], [])


@pytest.mark.parametrize("kind", ["ban", "bury", "apart", "shelf_life"])
def test_a_rule_that_removed_an_entry_is_listed(stories, editor, kind):
    first = boxed(stories[0], strategy="similar")[0]
    more = {"apart": {"other_article": stories[0]}, "shelf_life": {"days": 1}}.get(kind, {})
    cause = rule(kind, first, **more)
    assert left_out(editor, stories[0]) == {first.title: [cause]}
    assert f"Left out by a rule {first.title} {cause}" in page_text(page(editor, stories[0]))


def test_a_ban_of_the_replacement_is_listed_and_one_that_changes_nothing_is_not(stories, editor):
    expected = {}
    for slot in (0, -1):
        entry = boxed(stories[0], strategy="similar")[slot]
        expected[entry.title] = [rule("ban", entry)]
    rule("ban", stories[1])  # It is on another subject.
    rule("ban", boxed(stories[0], strategy="similar")[0], starts=ago(days=-1))
    assert left_out(editor, stories[0]) == expected


def test_a_quota_that_removed_entries_is_listed(stories, editor):
    before = boxed(stories[0], strategy="similar")
    quota = rule("at_most", section="News", count=4)
    assert left_out(editor, stories[0])[before[-1].title] == [quota]


def test_a_running_experiment_is_mentioned_on_the_page_and_in_the_panel(stories, editor):
    see_box(browser(), cached_page(stories[0]))
    Experiment.objects.create(name="Elsewhere", placement="side")
    Experiment.objects.create(name="Newer", placement="foot", share=20)
    panel = f"/admin/host/story/{stories[0].pk}/recommendations/panel/?action=box"
    sentence = "“Newer” is running in this placement: 20% of readers get “Latest articles”"
    assert sentence in page(editor, stories[0]).text
    assert sentence in editor.get(panel).text
    Experiment.objects.filter(name="Newer").update(stopped=ago())
    assert "is running" not in page(editor, stories[0]).text + editor.get(panel).text


def test_only_placements_under_articles_have_a_tab(stories, editor):
    for number, placement in enumerate(["foot", "side", "front"]):
        see_box(browser(address=f"203.0.{number}.1"), cached_page(stories[number]))
        BoxView.objects.filter(article=id_of(stories[number])).update(placement=placement)
    BoxView.objects.filter(placement="front").update(article=0)
    build()
    assert re.findall(r"\?placement=(\w+)", page(editor, stories[0]).text) == ["foot", "side"]

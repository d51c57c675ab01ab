"""The panel on the edit page of the Django admin."""

import html
import re

import pytest
from django.contrib.admin.models import ADDITION, DELETION, LogEntry
from django.db import OperationalError
from django.test import Client

from django_recsim import clock, conf
from django_recsim.models import BoxView, Depth, NewRead, Read, Rule
from django_recsim.reports import panel
from django_recsim.sources.refs import key_id
from tests.host.admin import StoryAdmin
from tests.host.models import Story, Tag
from tests.host.recsim import StorySource
from tests.newsroom import (
    ago,
    boxed,
    browser,
    build,
    cached_page,
    crowd_reads,
    id_of,
    prose,
    publish,
    publish_many,
    rule,
    run,
    see_box,
    staff,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def stories():
    """Every sixth is on one subject."""
    published = publish_many(24, subjects=6)
    build()
    return published


def url(page, action):
    key = f"{page.pk}/" if page else ""
    return f"/admin/host/story/{key}recommendations/panel/?action={action}"


def change(client, action, page, story):
    return client.post(url(page, action), {"story": f"host.story:{story.pk}"})


def titles(response):
    return [html.unescape(each) for each in re.findall(r'noopener">([^<]*)<', response.text)]


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def test_the_edit_and_add_pages_load_it_for_those_who_may_edit(stories):
    edit, add = f"/admin/host/story/{stories[0].pk}/change/", "/admin/host/story/add/"
    writer = browser(staff("writer", "change_story", "add_story"))
    assert "panel.js" in writer.get(edit).text
    assert "panel.js" in writer.get(add).text
    assert "panel.js" not in writer.get(f"{add}?_popup=1").text
    assert "panel.js" not in browser(staff("viewer", "view_story", "view_article")).get(edit).text


def test_it_shows_the_box_that_readers_get(stories, editor):
    response = editor.get(url(stories[0], "box"))
    assert titles(response) == [story.title for story in boxed(stories[0])]
    assert "On a similar subject" in response.text
    assert "no-store" in response["Cache-Control"]


def test_each_placement_has_its_own_strategy_size_and_pins(stories, editor):
    rest = dict.fromkeys(["experiment", "bucket", "clicked", "finished", "counted", "pending"], 0)
    seen = [("under", "blend", 5, 1), ("under", "blend", 5, 1), ("side", "latest", 2, 1)]
    for key, (name, strategy, size, article) in enumerate([*seen, ("front", "blend", 5, 0)]):
        shape = {"placement": name, "strategy": strategy, "entries": bytes(8 * size)}
        BoxView.objects.create(id=key, at=clock.now(), article=article, **shape, **rest)
    rule("pin", stories[9], placement="side")
    response = editor.get(url(stories[0], "box"))
    assert re.findall(r'value="(\w+)" aria-pressed', response.text) == ["under", "side"]
    assert titles(editor.get(url(stories[0], "box&placement=side"))) == ["Story9", "Story1"]


@pytest.mark.every_database
def test_a_pin_is_made_once_is_in_the_history_and_can_be_undone(stories, editor):
    page, story = stories[0], stories[23]
    second = browser(staff("second", "change_story", "add_rule"))
    for client in (editor, editor, second):
        assert change(client, "pin", page, story).text == "“Story23” is pinned under this article."
    [pin] = Rule.objects.all()
    assert (boxed(page)[0], pin.under_article_id) == (story, id_of(page))
    assert "Added." in editor.get(f"/admin/django_recsim/rule/{pin.pk}/history/").text
    assert "Unpin: Story23" in editor.get(url(page, "box")).text

    elsewhere = rule("pin", story, under_article=stories[1])
    for _click in range(2):
        assert change(editor, "unpin", page, story).status_code == 200
    assert list(Rule.objects.all()) == [elsewhere]
    logged = LogEntry.objects.order_by("pk").values_list("action_flag", "object_repr")
    assert list(logged) == [(flag, "Pin “Story23” under “Story0”") for flag in (ADDITION, DELETION)]


@pytest.mark.every_database
def test_a_ban_holds_everywhere_and_stays_listed_until_it_is_lifted(stories, editor):
    page, story = stories[0], stories[6]
    rule("ban", story, ends=ago(days=1))
    for _click in range(2):
        assert "every box and campaign" in change(editor, "ban", page, story).text
    assert Rule.objects.count() == 2
    assert story not in boxed(stories[12])
    assert "Lift the ban: Story6" in editor.get(url(page, "box")).text
    change(editor, "unban", page, story)
    assert story in boxed(stories[12])
    assert Rule.objects.count() == 1


def test_a_pin_that_has_no_effect_says_why(stories, editor):
    change(editor, "pin", stories[0], stories[9])
    Story.objects.filter(pk=stories[9].pk).update(draft=True)
    assert "“Story9” is not published" in words(editor.get(url(stories[0], "box")))
    assert change(editor, "ban", stories[0], stories[9]).status_code == 409


def test_an_unpublished_article_can_get_its_pins(stories, editor):
    draft = publish("Embargoed", draft=True)
    change(editor, "pin", draft, stories[9])
    response = editor.get(url(draft, "box"))
    assert titles(response)[0] == "Story9"
    assert "Readers can’t see this article now" in response.text


def test_it_gives_the_figures(stories, editor):
    crowd_reads(stories[0], readers=3)
    crowd_reads(stories[0], readers=2, name="old", days=40)
    Read.objects.filter(pk=Read.objects.earliest("pk").pk).update(depth=Depth.FINISHED)
    # The click is the fourth read.
    see_box(browser(consent="history"), cached_page(stories[6]), click=stories[0])
    build()
    assert words(editor.get(url(stories[0], "figures"))).endswith(
        "Reads 4 Finished 1 Clicks in its boxes 0 of 0 seen Clicks on it in other boxes 1 of 1 seen"
    )


def test_a_large_site_estimates_the_reads_from_a_sample(stories, editor, monkeypatch):
    monkeypatch.setattr(panel, "MAX_COUNTED_READS", 5_000)
    monkeypatch.setattr(panel, "SAMPLED_READS", 2_000)
    rows = [
        NewRead(key_id(reader), id_of(story), at, at, Depth.READ if reader % 4 else Depth.FINISHED)
        for story, readers, at in [
            (stories[0], range(4_000), clock.now() - conf.DAY),
            (stories[0], range(4_000, 6_000), clock.now() - 40 * conf.DAY),
            (stories[1], range(2_000), clock.now() - conf.DAY),
        ]
        for reader in readers
    ]
    Read.objects.record(rows)
    run("recsim_build", "rollups")
    figures = words(editor.get(url(stories[0], "figures")))
    # Each is rounded to two digits.
    total, finished = re.search(r"Reads ≈ (\d,\d00) Finished ≈ ([\d,]+0) ", figures).groups()
    assert int(total.replace(",", "")) == pytest.approx(4_000, rel=0.1)
    assert int(finished.replace(",", "")) == pytest.approx(1_000, rel=0.2)


def test_links_come_from_the_unsaved_form_even_if_it_is_not_valid(stories):
    writer = browser(staff("writer", "change_story", "add_story"))
    link = f'<a href="{stories[1].get_absolute_url()}">Earlier</a>'
    form = {"title": "", "body": f"{prose('subject1y', 'new')} {link}", "published_at_0": "soon"}
    for page in (None, stories[0]):
        response = writer.post(url(page, "links"), form)
        assert sorted(titles(response)) == ["Story13", "Story19", "Story7"]
        assert f">http://testserver{stories[7].get_absolute_url()}<" in response.text
        assert "Pin here" not in response.text
    assert Story.objects.get(pk=stories[0].pk).body == stories[0].body
    assert Story.objects.count() == len(stories)


def test_the_tags_that_are_chosen_in_the_form_count_and_are_not_saved(stories, editor):
    tags = [Tag.objects.create(name=word).pk for word in prose("subject1y", words=6).split()]
    stories[1].tags.add(*tags)
    build()
    assert "Story1" in titles(editor.post(url(stories[0], "links"), {"tags": tags}))
    assert not stories[0].tags.exists()


def test_a_headline_stays_text(stories, editor):
    story = publish('<img src=x onerror="alert(1)">')
    assert change(editor, "pin", stories[0], story)["Content-Type"].startswith("text/plain")
    response = editor.get(url(stories[0], "box"))
    assert "<img" not in response.text
    assert titles(response)[0] == story.title


@pytest.mark.parametrize("action", ["frame", "box", "figures", "links", "pin", "unban"])
def test_only_someone_who_may_edit_that_very_article_is_answered(listed, monkeypatch, action):
    monkeypatch.setattr(
        StoryAdmin, "has_change_permission", lambda self, request, obj=None: obj != listed[0]
    )
    client = browser(staff("desk", "view_story", "view_article", "add_rule", "delete_rule"))
    method = "get" if action in ("frame", "box", "figures") else "post"

    def status(client, page):
        data = {"story": f"host.story:{listed[2].pk}"} if method == "post" else None
        return getattr(client, method)(url(page, action), data).status_code

    assert [status(client, listed[0]), status(client, None)] == [403, 403]
    assert status(browser(), listed[1]) == 302
    assert not Rule.objects.exists()
    assert status(client, listed[1]) == 200


def test_rules_need_their_own_permissions(listed):
    writer = browser(staff("writer", "change_story"))
    rule("ban", listed[2])
    for action in ("pin", "ban", "unpin", "unban"):
        assert change(writer, action, listed[0], listed[2]).status_code == 403
    assert "<button" not in writer.get(url(listed[0], "box")).text


def test_a_change_needs_a_post_with_its_token(listed, editor):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = editor.cookies
    assert change(strict, "pin", listed[0], listed[1]).status_code == 403
    assert editor.get(url(listed[0], "pin")).status_code == 405
    assert not Rule.objects.exists()


def test_a_request_that_makes_no_sense_is_refused(listed, editor):
    for story in ("", "host.story:x", "host.story:" + "9" * 30, f"host.story:{listed[0].pk}"):
        assert editor.post(url(listed[0], "pin"), {"story": story}).status_code == 400
    assert editor.get(url(listed[0], "other")).status_code == 400
    assert editor.get(url(Story(pk=10**9), "box")).status_code == 404
    assert editor.get(url(listed[0], "box&banned=%00&placement=%00")).status_code == 200
    assert editor.post(url(listed[0], "unpin&placement=%00"), {"story": "1"}).status_code < 500


@pytest.mark.parametrize(
    ("owner", "name"), [(StorySource, "get_section"), (panel, "placements_under_articles")]
)
def test_a_failure_stays_inside_the_panel(listed, editor, monkeypatch, logged_faults, owner, name):
    def fail(*arguments, **options):
        raise OperationalError("Gone")

    monkeypatch.setattr(owner, name, fail)
    assert editor.get(f"/admin/host/story/{listed[0].pk}/change/").status_code == 200
    assert editor.get(url(listed[0], "frame")).status_code == 200
    assert editor.get(url(listed[0], "box")).status_code == 503
    assert logged_faults() == ["The panel on an edit page failed: Gone"]


def test_a_model_without_a_source_gets_none(listed, editor, configure):
    configure(SOURCES=["tests.host.recsim.NoteSource"])
    assert "panel.js" not in editor.get(f"/admin/host/story/{listed[0].pk}/change/").text
    assert editor.get(url(listed[0], "box")).status_code == 404

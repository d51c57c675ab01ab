import pytest
from django.contrib.admin.models import LogEntry
from django.core.management import CommandError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from django_recsim.models import Rule
from django_recsim.shortcuts import recommend, record_read
from tests.host.admin import StoryAdmin
from tests.host.models import Story
from tests.newsroom import (
    ago,
    boxed,
    browser,
    build,
    cached_page,
    crowd_reads,
    fans,
    id_of,
    latest_campaign,
    page_text,
    publish,
    rule,
    see_box,
    staff,
    targets,
)

pytestmark = pytest.mark.django_db

STRATEGIES = ["blend", "similar", "also_read", "trending", "latest"]
RULES = "/admin/django_recsim/rule/"


@pytest.fixture
def read(stories):
    """So that every strategy has something to show."""
    crowd_reads(*stories)
    build()


@pytest.mark.usefixtures("read")
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_rule_holds_at_once_in(stories, strategy):
    def box(limit=5):
        return boxed(stories[0], strategy=strategy, limit=limit)

    first, second, third, *_, last = box(6)
    boost = rule("boost", third)
    assert box()[:3] == [third, first, second]
    boost.delete()
    rule("bury", first)
    assert (first in box(), box(100)[-1]) == (False, first)
    rule("ban", second)
    assert (second in box(100), len(box())) == (False, 5)
    rule("pin", last)
    entries = recommend(stories[0], strategy=strategy)
    assert (entries[0].article, entries[0].reason) == (last, "Editor’s pick")
    assert [each.score for each in entries] == sorted(
        (each.score for each in entries), reverse=True
    )
    rule("apart", stories[0], other_article=last)
    assert last not in box(100)
    rule("no_box", stories[0])
    assert box() == []


def test_a_pin_holds_only_where_it_says_and_the_narrowest_comes_first(stories):
    everywhere, placed, sectioned, single = stories[9:16:2]
    rule("pin", single, under_article=stories[0])
    rule("pin", sectioned, under_section="News")
    rule("pin", placed, placement="side")
    rule("pin", everywhere)

    def pins(*article, **options):
        return [
            each.article
            for each in recommend(*article, **options)
            if each.reason == "Editor’s pick"
        ]

    assert pins(stories[0], placement="side") == [single, sectioned, placed, everywhere]
    assert pins(stories[2]) == [sectioned, everywhere]
    assert pins(stories[1]) == pins() == [everywhere]
    assert pins(everywhere) == []


@pytest.mark.parametrize("obstacle", ["hidden", "banned", "section banned", "read"])
def test_a_pin_gives_way_when_its_article_is(stories, obstacle):
    rule("pin", pinned := stories[15])
    match obstacle:
        case "hidden":
            Story.objects.filter(pk=pinned.pk).update(draft=True)
        case "banned":
            rule("ban", pinned)
        case "section banned":
            rule("ban", section="Travel")
        case "read":
            record_read("ann", pinned)
    box = boxed(stories[0], reader="ann")
    assert (pinned in box, len(box)) == (False, 5)


def test_sections_kept_apart_meet_neither_on_a_page_nor_in_a_box(stories):
    rule("apart", section="News", other_section="Travel")
    breaking = publish("Crash", section="News", days_ago=0)
    for page in (stories[0], stories[1], breaking):
        assert {each.section for each in boxed(page, limit=20)} == {page.section}
    assert len({each.section for each in boxed(limit=20)}) == 1


def test_a_rule_holds_only_in_its_period(stories, time_machine):
    rule("no_box", section="News", starts=ago(hours=-1), ends=ago(hours=-2))
    sizes = []
    for _ in range(3):
        sizes.append(len(boxed(stories[0])))
        time_machine.move_to(ago(minutes=-61))
    assert sizes == [5, 0, 5]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["pin", "ban", "boost", "bury", "apart"]),
            st.integers(0, 15),
            st.integers(0, 15),
        ),
        max_size=12,
    )
)
def test_no_mix_of_rules_lets_through_what_one_forbids(stories, mix):
    Rule.objects.all().delete()
    for kind, one, other in mix:
        rule(kind, stories[one], other_article=stories[other] if kind == "apart" else None)
    box = [stories.index(each) for each in boxed(stories[0])]
    assert len(set(box)) == len(box) > 0
    for kind, one, other in mix:
        assert not (kind == "ban" and one in box)
        assert not (kind == "apart" and one != other and {one, other} <= {0, *box})


@pytest.mark.django_db(transaction=True)  # Or savepoints would count.
def test_rules_reach_a_cached_page_and_cost_no_query(stories, django_assert_max_num_queries):
    page = cached_page(stories[0])
    rule("pin", stories[15], placement="foot")
    assert see_box(browser(), page)[0] == "Story15"
    with django_assert_max_num_queries(3):
        recommend(stories[0], placement="foot")
    hiding = rule("no_box", stories[0])
    assert see_box(browser(), page) == ""
    page = cached_page(stories[0])
    hiding.delete()
    assert len(see_box(browser(), page)) == 5


def test_what_forbids_holds_in_campaigns_made_before_and_after(stories):
    seed, crash, offer, plain, other = (publish(f"T{n}", days_ago=0) for n in range(5))
    crowd_reads(seed, crash, offer, plain, other)
    fans(seed, "ann")
    build()

    def titles(*options):
        [row] = targets(*options)
        return [row[f"article_{slot}_title"] for slot in (1, 2)]

    assert titles("--per-reader", 2) == ["T1", "T2"]
    earlier = latest_campaign().pk
    rule("apart", offer, other_article=crash)
    rule("ban", plain)
    assert titles("--per-reader", 2) == ["T1", "T4"]
    assert titles("--campaign", earlier) == ["T1", "T4"]
    with pytest.raises(CommandError, match="banned"):
        targets("--article", plain.pk)


def test_an_editor_finds_an_article_by_search_and_the_rule_has_a_history(stories, editor):
    field = {"app_label": "django_recsim", "model_name": "rule", "field_name": "article"}
    [found] = editor.get("/admin/autocomplete/", {**field, "term": "story15"}).json()["results"]
    editor.post(f"{RULES}add/", {"kind": "pin", "article": found["id"], "under_section": "News"})
    assert boxed(stories[0])[0] == stories[15]
    assert "Pin “Story15” under the section News In force" in page_text(editor.get(RULES))
    url = f"{RULES}{Rule.objects.get().pk}/"
    editor.post(f"{url}change/", {"kind": "ban", "article": found["id"]})
    assert "Changed Rule" in page_text(editor.get(f"{url}history/"))
    assert stories[15] not in boxed(stories[1], limit=20)
    editor.post(
        RULES,
        {"action": "delete_selected", "_selected_action": Rule.objects.get().pk, "post": "yes"},
    )
    assert (stories[15] in boxed(stories[1], limit=20), LogEntry.objects.count()) == (True, 3)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "pin", "section": "News"}, "Choose the article"),
        ({"kind": "ban"}, "an article, a section or an attribute"),
        ({"kind": "apart", "section": "News"}, "an article, a section or an attribute"),
        (
            {
                "kind": "ban",
                "section": "News",
                "starts_0": "2027-01-02",
                "starts_1": "9:00",
                "ends_0": "2027-01-01",
                "ends_1": "9:00",
            },
            "after the start",
        ),
    ],
)
def test_a_rule_that_could_do_nothing_is_refused(stories, editor, fields, cause):
    assert cause in page_text(editor.post(f"{RULES}add/", fields))


def test_a_draft_can_have_rules_before_any_update_has_seen_it(stories, editor):
    draft = publish("Embargoed", draft=True)
    assert "Recommendations" in page_text(editor.get(f"/admin/host/story/{draft.pk}/change/"))
    page = editor.get(f"/admin/host/story/{draft.pk}/recommendations/", follow=True)
    assert "Readers can’t see this article now" in page_text(page)
    editor.post(f"{RULES}add/", {"kind": "pin", "article": id_of(draft)})
    assert draft not in boxed(stories[0])
    Story.objects.update(draft=False)
    assert boxed(stories[0])[0] == draft


def test_marketers_and_editors_do_not_get_each_others_pages(stories, editor):
    marketer = browser(staff("marketer", "export_targets", "view_story"))
    ours = "/admin/django_recsim/"
    editors = [
        "overview/",
        "map/",
        "map/points/",
        "map/search/",
        "rule/",
        "experiment/",
        f"article/{id_of(stories[0])}/change/",
    ]
    for client, allowed, refused in [
        (editor, editors, ["campaign/", "member/"]),
        (marketer, ["campaign/"], editors),
    ]:
        assert {client.get(ours + page).status_code for page in allowed} == {200}
        assert {client.get(ours + page).status_code for page in refused} == {403}
    assert marketer.get(f"/admin/host/story/{stories[0].pk}/recommendations/").status_code == 403


def test_a_date_that_no_database_could_give_back_is_refused(stories, editor, settings):
    settings.TIME_ZONE = "America/New_York"
    sent = {"kind": "ban", "section": "News", "ends_0": "9999-12-31", "ends_1": "23:59"}
    assert "Choose a year from 2000" in page_text(editor.post(f"{RULES}add/", sent))
    assert editor.get(f"{RULES}add/?article=abc").status_code == 200


def test_what_does_not_forbid_stays_out_of_campaigns(stories):
    seed, offer = (publish(title, section="News") for title in ("Seed", "Offer"))
    crowd_reads(seed, offer)
    fans(seed, "ann")
    build()
    options = ["--per-reader", 3, "--section", "News", "--format", "klaviyo", "--name", "Same"]
    [before] = targets(*options)
    rule("pin", stories[14])
    rule("no_box", section="News")
    [after] = targets(*options)
    assert {**after, "recsim_campaign": ""} == {**before, "recsim_campaign": ""}


def test_rules_hold_on_the_cached_page_of_an_article_that_no_box_may_list(stories):
    unlisted = publish("Sponsored", draft=True, section="Sponsored")
    page = cached_page(unlisted)
    rule("no_box", section="Sponsored")
    assert see_box(browser(), page) == ""


def test_a_section_rule_goes_by_the_section_that_an_article_has_now(stories):
    rule("apart", section="News", other_section="Travel")
    moved = boxed(stories[0])[0]
    Story.objects.filter(pk=moved.pk).update(section="Travel")
    assert moved not in boxed(stories[0], limit=20)


@pytest.mark.parametrize("strategy", ["blend", "latest"])
def test_a_forbidden_section_costs_no_search_through_it(
    stories, strategy, django_assert_max_num_queries
):
    Story.objects.bulk_create(Story(title=f"Wire{n}", section="Wire") for n in range(300))
    build()
    rule("ban", section="Wire")
    rule("bury", section="News")
    boxed()
    assert len(boxed(strategy=strategy, section="News")) == 5
    with django_assert_max_num_queries(8):
        assert [each.section for each in boxed(strategy=strategy, limit=1)] == ["Travel"]


def test_a_pin_may_have_the_headline_of_its_page():
    today, yesterday = publish("Morning briefing"), publish("Morning briefing")
    build()
    rule("pin", yesterday, under_article=today)
    assert boxed(today) == [yesterday]


def test_a_draft_with_no_address_yet_has_a_page_that_follows_its_title(editor, monkeypatch):
    monkeypatch.setattr(Story, "get_absolute_url", lambda story: 1 / 0)
    url = f"/admin/host/story/{publish('First', draft=True).pk}/recommendations/"
    editor.get(url)
    Story.objects.update(title="Second")
    assert "Second" in page_text(editor.get(url, follow=True))


def test_the_link_joins_the_hosts_own_edit_page(stories, editor, monkeypatch, settings):
    own = {
        "own.html": '{% extends "admin/change_form.html" %}'
        "{% block form_top %}Ours too{% endblock %}"
    }
    loaders = [
        ("django.template.loaders.locmem.Loader", own),
        "django.template.loaders.app_directories.Loader",
    ]
    [usual] = settings.TEMPLATES
    settings.TEMPLATES = [
        {**usual, "APP_DIRS": False, "OPTIONS": {**usual["OPTIONS"], "loaders": loaders}}
    ]
    monkeypatch.setattr(StoryAdmin, "change_form_template", "own.html")
    text = page_text(editor.get(f"/admin/host/story/{stories[0].pk}/change/"))
    assert ("Ours too" in text, "Recommendations History" in text) == (True, True)


@pytest.mark.usefixtures("newsroom_source")
@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        (
            {"kind": "at_most", "attribute": " premium: True", "count": 2},
            "At most 2 from articles with premium:true in a box In force",
        ),
        (
            {"kind": "at_least", "section": "News", "count": 1, "placement": "side"},
            "At least 1 from the section News in “side” Unconfirmed",
        ),
        (
            {"kind": "shelf_life", "section": "News", "days": 2},
            "Recommend the section News for 2 days In force",
        ),
        (
            {"kind": "shelf_life", "attribute": "premium:true"},
            "Recommend articles with premium:true at any age In force",
        ),
        ({"kind": "shelf_life", "days": 1}, "Recommend other articles for one day In force"),
        (
            {"kind": "ban", "attribute": "premium:ture"},
            "No effect now: no article has the attribute premium:ture",
        ),
    ],
)
def test_an_editor_sets_quotas_and_shelf_lives(editor, fields, sentence):
    publish("Inside the deal", section="News", attributes={"premium": True})
    build()
    assert editor.post(f"{RULES}add/", fields).status_code == 302
    assert sentence in page_text(editor.get(RULES))


@pytest.mark.usefixtures("newsroom_source")
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "at_most", "attribute": "premium:true"}, "Say how many"),
        ({"kind": "at_most", "attribute": "premium", "count": 1}, "a name and a value"),
        ({"kind": "at_least", "count": 1}, "Choose a section or an attribute"),
        ({"kind": "shelf_life"}, "needs a number of days"),
        ({"kind": "ban", "attribute": "premium:true", "days": 2}, "has no use for this"),
    ],
)
def test_an_incomplete_quota_or_shelf_life_is_refused(editor, fields, cause):
    assert cause in page_text(editor.post(f"{RULES}add/", fields))
    assert not Rule.objects.exists()

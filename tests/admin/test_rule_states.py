"""A rule that can do nothing says why."""

import pytest

from django_recsim.models import Article, catalogue
from django_recsim.tasks import update
from tests.host.models import Story
from tests.newsroom import (
    browser,
    build_everything,
    cached_page,
    id_of,
    page_text,
    rule,
    run,
    see_box,
)

pytestmark = pytest.mark.django_db

RULES = "/admin/django_recsim/rule/"


@pytest.mark.parametrize(
    ("obstacle", "state"),
    [
        ("draft", "No effect now: “Story15” is not published."),
        ("deleted", "No effect now: “Story15” has been deleted."),
        ("page deleted", "No effect now: “Story0” has been deleted."),
        ("banned", "No effect now: another rule bans “Story15”."),
        ("apart", "No effect now: another rule keeps “Story15” from that page."),
        ("no box", "No effect now: another rule shows no box there."),
        ("language", "No effect now: “Story15” is in another language, or on another site."),
        ("source gone", "No effect now: the site no longer recommends articles of the kind"),
    ],
)
def test_a_pin_says_what_stops_it(listed, editor, configure, obstacle, state):
    page, pinned = listed[0], listed[15]
    rule("pin", pinned, under_article=page)
    ours, article_page = "under “Story0” ", f"/admin/django_recsim/article/{id_of(page)}/change/"
    assert f"{ours}In force" in page_text(editor.get(RULES))
    match obstacle:
        case "draft":
            Story.objects.filter(pk=pinned.pk).update(draft=True)
        case "deleted":
            pinned.delete()
        case "page deleted":
            page.delete()
        case "banned":
            rule("ban", section="Travel")
        case "apart":
            rule("apart", section="News", other_section="Travel")
        case "no box":
            rule("no_box", page)
        case "language":
            Story.objects.update(language="en")
            Story.objects.filter(pk=pinned.pk).update(language="de")
            update()
        case "source gone":
            configure(SOURCES=["tests.host.recsim.VideoSource"])
    for url in (RULES, article_page):
        assert ours + state in page_text(editor.get(url))


def test_a_pin_in_a_placement_that_nobody_has_seen_is_flagged_when_it_is_saved(listed, editor):
    see_box(browser(), cached_page(listed[0]))
    update()
    for placement in ("foot", "Foot"):
        sent = {"kind": "pin", "article": id_of(listed[3]), "placement": placement}
        response = editor.post(f"{RULES}add/", sent, follow=True)
    warning = "Unconfirmed: no box has been seen in “Foot” for 7 days. Check its spelling."
    assert warning in map(str, response.context["messages"])
    assert "in “foot” In force" in page_text(response)


def test_a_box_stays_hidden_on_the_page_of_an_article_that_is_not_listed(listed, editor):
    rule("no_box", listed[0])
    Story.objects.filter(pk=listed[0].pk).update(draft=True)
    assert "“Story0” In force" in page_text(editor.get(RULES))


def test_a_ban_of_a_section_that_was_merged_into_another_says_so(listed, editor):
    rule("ban", section="Travel")
    Story.objects.update(section="News")
    update()
    assert "No effect now: no article is in the section Travel." in page_text(editor.get(RULES))
    build_everything()
    status = run("recsim_status")
    assert "WARN No article is in these sections, so their rules forbid nothing: Travel" in status


@pytest.mark.every_database
def test_every_section_is_listed(listed):
    names = [*(f"Town {number}" for number in range(1_100)), "news", "Nëws"]
    model = Article.objects.values().first()
    Article.objects.bulk_create(
        Article(**{**model, "id": number, "section": name}) for number, name in enumerate(names)
    )
    assert sorted(catalogue.sections()) == sorted([*names, "News", "Travel"])


def test_a_minimum_says_that_a_maximum_overrules_it(listed, editor):
    rule("at_least", section="News", count=3)
    rule("at_most", section="News", count=1)
    assert "in a box Partly overruled: another rule allows at most 1" in page_text(
        editor.get(RULES)
    )

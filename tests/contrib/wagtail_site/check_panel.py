import html
import json
import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.test import Client
from django.urls import reverse
from taggit.models import Tag
from wagtail.models import GroupPagePermission, Revision
from wagtail.test.utils.form_data import nested_form_data, rich_text, streamfield

from django_recsim.models import Rule
from django_recsim.reports.links import suggest_links
from tests.contrib.wagtail_site.models import ArticlePage, IndexPage, Page
from tests.contrib.wagtail_site.newsroom import (
    FERRY_DRAFT,
    FERRY_TITLES,
    build,
    index,
    publish,
    publish_ferry_stories,
    restrict,
    second_site,
    titles,
)


@pytest.fixture
def news(home):
    return index(home, "News")


@pytest.fixture
def ferries(news):
    pages = publish_ferry_stories(news)
    build()
    return pages


@pytest.fixture
def writer(news, client):
    """May add and edit under News, and write rules. Is no staff of the Django admin."""
    group = Group.objects.create(name="News desk")
    codenames = ["access_admin", "add_rule", "delete_rule"]
    group.permissions.set(Permission.objects.filter(codename__in=codenames))
    of_pages = Permission.objects.filter(content_type=ContentType.objects.get_for_model(Page))
    for verb in ("add_", "change_"):
        permission = of_pages.get(codename__startswith=verb)
        GroupPagePermission.objects.create(group=group, page=news, permission=permission)
    user = User.objects.create_user("writer")
    user.groups.add(group)
    client.force_login(user)
    return user


def editing(page):
    return reverse("wagtailadmin_pages:edit", args=[page.pk])


def adding(parent, model="articlepage"):
    return reverse("wagtailadmin_pages:add", args=["wagtail_site", model, parent.pk])


def panel(editor, action="frame"):
    return reverse("recsim_panel", query={"editor": editor, "action": action})


def shown(response):
    return sorted(map(html.unescape, re.findall(r'noopener">([^<]*)<', response.text)))


def form(*blocks, **fields):
    return nested_form_data({"title": "", "body": streamfield(blocks), **fields})


def suggested(draft):
    return sorted(entry.title for entry in suggest_links(draft))


def test_an_unsaved_page_finds_its_story_without_the_pages_that_it_links_to(ferries):
    assert suggested(ArticlePage(body=[("paragraph", FERRY_DRAFT)])) == FERRY_TITLES
    by_key = f'<a linktype="page" id="{ferries[0].pk}">Earlier</a>'
    body = [
        {"type": "paragraph", "value": f"<p>{FERRY_DRAFT} {by_key}</p>"},
        {"type": "card", "value": {"page": ferries[1].pk}},
        {"type": "html", "value": f'<a href="{ferries[2].url}">Earlier</a>'},
    ]
    assert suggested(ArticlePage(body=json.dumps(body))) == FERRY_TITLES[3:]


def test_a_private_page_is_never_suggested(ferries):
    restrict(ferries[0])
    assert suggested(FERRY_DRAFT) == FERRY_TITLES[1:]


@pytest.mark.parametrize("urls", ["urls", "urls_without_django_admin"])
def test_the_editor_has_the_panel_and_it_pins(ferries, news, writer, client, settings, urls):
    settings.ROOT_URLCONF = f"tests.contrib.wagtail_site.{urls}"
    page, other = ferries[0], ArticlePage.objects.get(title="Recipe 3")
    assert "panel.js" in client.get(editing(page)).text
    assert "panel.js" in client.get(adding(news)).text
    assert set(shown(client.get(panel(editing(page), "box")))) < set(titles(page))
    client.post(panel(editing(page), "pin"), {"story": f"wagtail_site.articlepage:{other.pk}"})
    assert "Unpin: Recipe 3" in client.get(panel(editing(page), "box")).text
    assert LogEntry.objects.get().get_edited_object() == Rule.objects.get()
    assert "Reads" in client.get(panel(editing(page), "figures")).text


def test_links_come_from_an_unfinished_form_and_nothing_is_saved(ferries, news, writer, client):
    unfinished = ("read_next", {"strategy": "", "limit": "many"})
    data = form(("paragraph", rich_text(FERRY_DRAFT)), unfinished, tags="brand-new")
    assert shown(client.post(panel(adding(news), "links"), data)) == FERRY_TITLES
    assert shown(client.post(panel(editing(ferries[0]), "links"), data)) == FERRY_TITLES[1:]
    assert not Revision.objects.exists()
    assert not Tag.objects.exists()


def test_a_new_page_gets_links_from_its_own_site(home, ferries, admin_client):
    elsewhere = second_site(home)
    publish(elsewhere, "Ferry elsewhere", body=[("paragraph", f"{FERRY_DRAFT} Or so they say.")])
    build()
    data = form(("paragraph", rich_text(FERRY_DRAFT)))
    response = admin_client.post(panel(adding(elsewhere), "links"), data)
    assert shown(response) == ["Ferry elsewhere"]
    assert ">https://sport.example/ferry-elsewhere/<" in response.text


def test_a_page_that_is_no_article_gets_none(news, writer, client):
    assert client.get(panel(editing(news))).status_code == 204
    assert client.get(panel(adding(news, IndexPage._meta.model_name))).status_code == 204


def test_only_someone_who_may_edit_that_page_is_answered(home, news, writer, client, admin_user):
    outside, own = publish(home, "Outside"), publish(news, "Own")
    locked = publish(news, "Locked", locked=True, locked_by=admin_user)
    script = {"X-Requested-With": "XMLHttpRequest"}
    for editor in (editing(outside), adding(home), editing(locked)):
        assert client.get(panel(editor), headers=script).status_code == 403
        assert client.post(panel(editor, "links"), headers=script).status_code == 403
    assert Client().get(panel(editing(own)), headers=script).status_code == 403
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(writer)
    assert strict.get(panel(editing(own))).status_code == 200
    assert strict.post(panel(editing(own), "links")).status_code == 403


def test_a_url_that_is_no_page_editor_is_not_found(news, writer, client):
    for editor in ("", "/admin/", "\0", editing(Page(pk=10**30)), adding(news, "nothing")):
        assert client.get(panel(editor)).status_code == 404

import pytest
from asgiref.sync import async_to_sync
from django.test import AsyncClient

from django_recsim.shortcuts import record_read
from tests.newsroom import (
    browser,
    build,
    crowd_reads,
    download,
    downloaded_rows,
    publish_many,
    reader,
    staff,
)

pytestmark = pytest.mark.django_db

OURS, STORIES, USERS = "/admin/django_recsim/article/", "/admin/host/story/", "/admin/auth/user/"


@pytest.fixture
def stories():
    stories = publish_many(3)
    crowd_reads(*stories)
    build()
    return stories


@pytest.fixture
def fans(stories):
    users = [reader(name) for name in ("ann", "bob")]
    for user in users:
        record_read(user, stories[0])
    return users


@pytest.fixture
def marketer():
    return browser(staff("marketer", "export_targets", "view_story", "view_user"))


def test_the_permission_alone_opens_our_article_list(stories):
    client = browser(staff("marketer", "export_targets"))
    assert OURS in client.get("/admin/").content.decode()
    page = client.get(OURS, {"q": "Story1"}).content.decode()
    assert ("Story1" in page, "Story2" in page, "target_readers" in page) == (True, False, True)


@pytest.mark.parametrize(
    ("url", "action"),
    [(OURS, "target_readers"), (STORIES, "target_articles"), (USERS, "target_members")],
)
def test_staff_without_the_permission_can_neither_see_nor_run_an_action(fans, url, action):
    editor = browser(staff("editor", "view_article", "change_story", "change_user"))
    assert action not in editor.get(url).content.decode()
    sent = {"action": action, "_selected_action": 1, "select_across": 1, "download": 1}
    assert not editor.post(url, {**sent, "top": "5", "per_reader": 5}).streaming


def test_the_hosts_article_admin_downloads_a_list_for_each_article(stories, fans, marketer):
    response = download(marketer, STORIES, "target_readers", [s.pk for s in stories[1:]], top="1")
    assert response["Content-Disposition"].startswith('attachment; filename="readers-')
    assert "no-store" in response["Cache-Control"]
    assert {(row["email"], row["article_url"]) for row in downloaded_rows(response)} == {
        ("ann@example.com", f"http://testserver{story.get_absolute_url()}") for story in stories[1:]
    }


def test_select_all_reaches_past_the_page_but_not_past_the_audience(fans, marketer):
    def emails(**options):
        response = download(
            marketer, USERS, "target_members", [fans[1].pk], per_reader=2, **options
        )
        return [row["email"] for row in downloaded_rows(response)]

    assert emails() == ["bob@example.com"]
    assert emails(select_across=1, include_all="on") == ["ann@example.com", "bob@example.com"]


def test_mistakes_are_told_on_the_page(configure, stories, marketer):
    wrong = download(marketer, STORIES, "target_readers", [stories[0].pk], top="lots")
    assert "share up to 100%" in wrong.content.decode()
    empty = download(marketer, STORIES, "target_readers", [stories[0].pk], top="5")
    assert "The list is empty" in marketer.get(empty.url).content.decode()
    configure(AUDIENCE=None)
    sent = {"action": "target_readers", "_selected_action": stories[0].pk}
    assert "who may be mailed" in marketer.post(STORIES, sent, follow=True).content.decode()


def test_a_download_streams_under_asgi_and_opens_in_excel(stories, fans):
    client = AsyncClient()
    client.force_login(staff("marketer", "export_targets", "view_story"))

    async def fetch():
        sent = {"action": "target_readers", "_selected_action": stories[1].pk}
        response = await client.post(STORIES, {**sent, "download": 1, "top": "5"})
        assert response.is_async
        return b"".join([chunk async for chunk in response.streaming_content])

    content = async_to_sync(fetch)()
    assert content.startswith("\ufeffreader_id,email,rank,strength".encode())
    assert content.count(b"@example.com") == 2

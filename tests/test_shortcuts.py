"""`record_read` and `forget`. `recommend` is tested in serving/."""

import asyncio

import pytest
from django.contrib.auth.models import AnonymousUser, Group, User
from django.core.exceptions import SynchronousOnlyOperation
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext
from rest_framework.request import Request

from django_recsim.models import Depth, PendingView, Read
from django_recsim.shortcuts import forget, record_read
from django_recsim.storage import sql
from tests.host.recsim import ActiveUsers, StorySource
from tests.newsroom import ago, boxed, browser, build, id_of, publish, reader

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]


def test_a_user_their_key_and_their_request_are_one_reader():
    ann, story = reader("ann"), publish("Story")
    request = RequestFactory().get("/")
    request.user = ann
    wrapped = Request(RequestFactory().get("/"))
    wrapped.user = ann
    for same in (ann, ann.pk, str(ann.pk), request, wrapped):
        record_read(same, story)
        assert boxed(reader=same) == []
    assert Read.objects.count() == 1


def test_a_path_names_an_article_while_only_one_site_has_it(monkeypatch):
    monkeypatch.setattr(StorySource, "get_url", lambda self, article: f"/{article.title}")
    for title, site in [("tide", "north.example"), ("ferry", "south.example")]:
        story = publish(title, site=site)
        build()
        record_read(title, f"/{title}")
        assert Read.objects.latest("pk").article == id_of(story)
    with CaptureQueriesContext(sql.connection()) as queries:
        record_read("ann", "/tide")
    assert not [query for query in queries if "DISTINCT" in query["sql"]]  # It reads the archive.

    publish("tide", site="east.example")
    build()
    with pytest.raises(ValueError, match="not a visible article"):
        record_read("ann", "/tide")


def test_a_read_keeps_its_first_and_last_time_and_stays_finished(time_machine):
    time_machine.move_to(2_000_000_000, tick=False)
    story = publish("Story")
    record_read("ann", story, at=ago(seconds=50), finished=True)
    record_read("ann", story, at=ago(seconds=90))
    record_read("ann", story, at=ago(days=-9))
    stored = Read.objects.values_list("at", "last_at", "depth").get()
    assert stored == (2_000_000_000 - 90, 2_000_000_000, Depth.FINISHED)


def test_record_read_honours_a_requests_consent_and_needs_somebody():
    story = publish("Story")
    record_read(RequestFactory().get("/", HTTP_COOKIE="consent=none"), story)
    with pytest.raises(ValueError, match="Pass the request"):
        record_read(AnonymousUser(), story)
    assert not Read.objects.exists()


def test_forget_erases_all_that_a_request_is_known_by_and_nobody_else():
    url = publish("Story").get_absolute_url()
    build()
    client = browser(consent="count")
    client.get(url)
    client.cookies.load({"consent": "history", "recsim": "a" * 32})
    client.get(url)
    client.force_login(reader("ann"))
    client.get(url)
    client.get("/")
    browser(reader("bob")).get(url)

    client.cookies["consent"] = "none"
    assert forget(client.get("/").wsgi_request) == 1  # The hash's is erased, but not told of.
    assert (Read.objects.count(), PendingView.objects.count()) == (1, 0)


def test_a_member_whose_key_is_a_foreign_key_is_that_user(monkeypatch):
    ann, story = reader("ann"), publish("Story")
    member = User.groups.through.objects.create(user=ann, group=Group.objects.create(name="Paid"))
    monkeypatch.setattr(ActiveUsers, "get_queryset", lambda self: type(member).objects.all())
    monkeypatch.setattr(ActiveUsers, "key_field", "user")
    record_read(ann, story)
    assert forget(member) == 1


def test_a_read_that_cannot_be_recorded_from_async_code_says_so(rf):
    story = publish("Story")

    async def view():
        return record_read(rf.get("/"), story)

    with pytest.raises(SynchronousOnlyOperation):
        asyncio.run(view())

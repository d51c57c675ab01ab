import re
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core import checks

from django_recsim import checks as our_checks
from django_recsim.storage import sql
from tests.host import recsim as host
from tests.host.models import Note, Story


def found(**options):
    messages = checks.run_checks(tags=["recsim"], **options)
    assert all(message.hint for message in messages)
    return [message.id.removeprefix("recsim.") for message in messages]


def test_a_right_set_up_passes(configure):
    assert found() == []
    configure(SOURCES=host.ALL_SOURCES)
    configure(AUDIENCE="tests.host.recsim.Subscribers", READERS="tests.host.recsim.Paywall")
    assert found() == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"SOURCE": []}, "E002"),
        ({"WINDOW_DAYS": "30"}, "E003"),
        ({"WINDOW_DAYS": 100}, "E003"),
        ({"CONTENT": {"weighting": "bm25"}}, "E004"),
        ({"CONTENT": {"ngram": 2}}, "E004"),
        ({"SITE_URL": "example.com"}, "E016"),
        ({"PROXY_COUNT": -1}, "E019"),
        ({"PROXY_COUNT": "1"}, "E019"),
        ({"STRATEGIES": ["tests.host.extensions.Oldest"]}, "E021"),
        ({"STRATEGIES": {"x" * 51: "tests.host.extensions.Oldest"}}, "E021"),
        ({"STRATEGIES": {"own": "tests.host.extensions.Unfinished"}}, "E021"),
        ({"STRATEGIES": {"own": "tests.host.extensions.Meddling"}}, "E021"),
        ({"FILTERS": "tests.host.extensions.Meddling"}, "E022"),
        ({"FILTERS": ["tests.host.extensions.Missing"]}, "E022"),
        ({"MONITORING_TOKEN": True}, "E026"),
        ({"MONITORING_TOKEN": "0123456789abcdef" * 2 + "\n"}, "E026"),
        ({"MONITORING_TOKEN": [b"0123456789abcdef" * 2]}, "E026"),
        ({"MONITORING_TOKEN": "0123456789abcdef"}, "W006"),
        ({"MONITORING_TOKEN": ["0123456789abcdef" * 2, "ab" * 20]}, "W006"),
        ({"SOURCES": []}, "E005"),
        ({"SOURCES": "tests.host.recsim.StorySource"}, "E005"),
        ({"SOURCES": [host.StorySource]}, "E005"),
        ({"SOURCES": ["tests.host.recsim.Missing"]}, "E005"),
        ({"SOURCES": ["tests.host.models.Story"]}, "E005"),
        ({"SOURCES": ["django_recsim.sources.ArticleSource"]}, "E005"),
        ({"SOURCES": ["tests.host.recsim.StorySource"] * 2}, "E005"),
        ({"READERS": "tests.host.recsim.ActiveUsers"}, "E010"),
        ({"AUDIENCE": "nowhere.Audience"}, "E011"),
        ({"AUDIENCE": "django_recsim.sources.Audience"}, "E011"),
    ],
)
def test_a_wrong_setting_is_named(configure, values, expected):
    configure(**values)
    assert found() == [expected]


@pytest.mark.parametrize(
    ("owner", "name", "value", "expected"),
    [
        (host.StorySource, "get_queryset", lambda self: Note.objects.all(), "E006"),
        (host.StorySource, "get_queryset", lambda self: Story.objects.all()[:9], "E006"),
        (host.StorySource, "get_queryset", lambda self: Story.objects.filter(live=1), "E006"),
        (host.StorySource, "text_fields", ["title"], "E007"),
        (host.StorySource, "text_fields", {"tags__label": 1}, "E007"),
        (host.StorySource, "date_field", "title", "E008"),
        (host.StorySource, "date_field", "published_at__date", "E008"),
        (host.StorySource, "modified_field", "edited", "E008"),
        (host.ActiveUsers, "email_field", "mail", "E012"),
        (host.ActiveUsers, "key_field", "username", "E013"),
    ],
)
def test_a_wrong_hook_is_named(monkeypatch, owner, name, value, expected):
    monkeypatch.setattr(owner, name, value)
    assert found() == [expected]


def test_an_audience_keyed_by_its_own_ids_would_get_other_peoples_reads(configure, monkeypatch):
    configure(AUDIENCE="tests.host.recsim.Subscribers")
    monkeypatch.setattr(host.Subscribers, "key_field", "pk")
    assert found() == ["E013"]


def test_an_audience_may_point_at_users(monkeypatch):
    memberships = User.groups.through.objects.all()
    monkeypatch.setattr(host.ActiveUsers, "get_queryset", lambda self: memberships)
    monkeypatch.setattr(host.ActiveUsers, "email_field", "user__email")
    for key_field in ("user", "user_id", "user__pk"):
        monkeypatch.setattr(host.ActiveUsers, "key_field", key_field)
        assert found() == []


def test_an_article_needs_a_url(monkeypatch):
    monkeypatch.delattr(Story, "get_absolute_url")
    assert found() == ["E009"]


urlpatterns = []


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("RECSIM", None, "E001"),
        ("MIDDLEWARE", [], "W001"),
        ("MIDDLEWARE", [our_checks.CACHE_MIDDLEWARE, our_checks.MIDDLEWARE], "W002"),
        ("TEMPLATES", [], "W003"),
        ("ROOT_URLCONF", __name__, "E014"),
        ("STATIC_URL", None, "E015"),
    ],
)
def test_missing_wiring_is_named(settings, name, value, expected):
    setattr(settings, name, value)
    assert found() == [expected]


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["W004"]),
        ({"init_command": "PRAGMA journal_mode=WAL"}, []),
        ({"init_command": "PRAGMA journal_mode=WAL", "transaction_mode": "DEFERRED"}, ["W004"]),
    ],
)
def test_deploying_on_sqlite_that_blocks_is_warned_of(monkeypatch, options, expected):
    monkeypatch.setitem(sql.connection().settings_dict, "OPTIONS", options)
    assert found(include_deployment_checks=True) == expected


def test_the_docs_list_every_check():
    calls = re.findall(r"_(e|w)(?:rror|arning)\(\s*(\d+)", Path(our_checks.__file__).read_text())
    calls += [("e", number) for number in our_checks._SETTINGS]
    page = (Path(__file__).parent.parent / "docs" / "checks.md").read_text()
    assert set(re.findall(r"recsim\.(\w\d+)", page)) == {f"{k.upper()}{n:0>3}" for k, n in calls}

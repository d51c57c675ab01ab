"""Every admin page survives nonsense in its query string, and forms explain what is wrong."""

import itertools
from datetime import time
from urllib.parse import urlencode

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from django_recsim.models import Rule
from tests.newsroom import (
    browser,
    campaign_url,
    id_of,
    page_text,
    rule,
    submit_options,
)

pytestmark = pytest.mark.django_db

ADMIN = "/admin/django_recsim"
HUGE = "9" * 23
NONSENSE = ["tomorrow", HUGE, "a\0b", "²", "9999-12-31T23:59-12:00"]
LISTS = "q p o id__in section source kind__exact starts__gte"


@pytest.fixture
def chief():
    return browser(User.objects.create_superuser("chief", "chief@example.com"))


@pytest.mark.every_database
@pytest.mark.slow
def test_no_page_fails_on_nonsense_in_its_query_string(stories, chief):
    pin = rule("pin", stories[0])
    submit_options(chief, chief.get(f"{ADMIN}/campaign/add/").url, name="Some", hours=0)
    panel = f"/admin/host/story/{stories[0].pk}/recommendations/panel/?action=box"
    picker = "/admin/autocomplete/?app_label=django_recsim&model_name=rule&field_name=article"
    parameters = {
        **{f"{ADMIN}/{each}/": LISTS for each in ("article", "rule", "experiment", "campaign")},
        f"{ADMIN}/member/": "q p o",
        f"{ADMIN}/rule/add/": "kind article under_article section days count starts ends version",
        f"{ADMIN}/rule/{pin.pk}/history/": "p",
        f"{ADMIN}/experiment/add/": "placement share first started running_in",
        f"{ADMIN}/overview/": "days conversion",
        f"{ADMIN}/overview/traffic/csv/": "days",
        f"{ADMIN}/article/{id_of(stories[0])}/change/": "placement",
        f"{ADMIN}/privacyrequest/": "q",
        f"{ADMIN}/privacyrequest/act/?act=erase": "key",
        f"{ADMIN}/unsubscribe/": "q",
        campaign_url("download"): "list format",
        campaign_url("results"): "table",
        campaign_url("act"): "act",
        panel: "placement banned",
        picker: "term page",
    }
    chief.raise_request_exception = False
    failures = [
        (url, name, value)
        for url, names in parameters.items()
        for name, value in itertools.product(names.split(), NONSENSE)
        if chief.get(with_parameter(url, name, value)).status_code >= 500
    ]
    assert failures == []


def with_parameter(url, name, value):
    return url + ("&" if "?" in url else "?") + urlencode({name: value})


@pytest.mark.every_database
def test_no_page_fails_on_a_huge_id(chief):
    for page in ("article", "rule", "experiment", "campaign", "segment"):
        for step in ("change", "delete", "history"):
            assert chief.get(f"{ADMIN}/{page}/{HUGE}/{step}/").status_code in (302, 404)


def test_a_new_rules_form_takes_the_valid_values_of_its_url(listed, editor):
    query = {"kind": "ban", "article": id_of(listed[0]), "starts": "2031-02-03", "ends": "later"}
    response = editor.get(f"{ADMIN}/rule/add/", query)
    form = response.context["adminform"].form
    assert (form["kind"].value(), form["ends"].value()) == ("ban", None)
    assert 'value="2031-02-03"' in response.text
    assert f'<option value="{id_of(listed[0])}" selected>Story0' in response.text


@pytest.mark.parametrize("article", [HUGE, "tomorrow", "a\0b"])
def test_a_rule_about_no_article_is_refused(editor, article):
    response = editor.post(f"{ADMIN}/rule/add/", {"kind": "ban", "article": article})
    assert "article" in response.context["adminform"].form.errors


def test_a_list_keeps_its_own_filters_and_drops_others(listed, editor):
    rule("pin", listed[0])
    rule("ban", listed[1])
    assert editor.get(f"{ADMIN}/rule/?kind__exact=ban").context["cl"].result_count == 1
    assert editor.get(f"{ADMIN}/article/?section=News").context["cl"].result_count == 8
    assert editor.get(f"{ADMIN}/rule/?id__in={HUGE}", follow=True).context["cl"].result_count == 2


def test_a_date_with_no_time_includes_the_whole_day(listed, editor):
    day = {"starts_0": "2031-02-03", "ends_0": "2031-02-03"}
    editor.post(f"{ADMIN}/rule/add/", {"kind": "ban", "section": "News", **day})
    times = map(timezone.localtime, Rule.objects.values_list("starts", "ends").get())
    assert [(each.day, each.time()) for each in times] == [(3, time(0)), (3, time(23, 59, 59))]


def test_a_time_with_no_date_is_refused(listed, editor):
    sent = {"kind": "ban", "section": "News", "ends_1": "9:00"}
    assert "Enter a valid date" in page_text(editor.post(f"{ADMIN}/rule/add/", sent))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"urls": "/no-such/"}, "No published article was found at “/no-such/”. Open the article"),
        ({"urls": HUGE}, f"No published article was found at “{HUGE}”."),
        ({"where": "north"}, "“north” is not an attribute. Write a name and a value"),
        ({"hours": 1}, "No article from the last 1 hour can be sent."),
        ({"hours": 2}, "No article from the last 2 hours can be sent."),
    ],
)
def test_a_marketer_is_told_what_is_wrong_in_plain_words(
    newsroom_source, stories, chief, changes, expected
):
    form_url = chief.get(f"{ADMIN}/campaign/add/").url
    assert expected in page_text(submit_options(chief, form_url, name="Some", **changes))

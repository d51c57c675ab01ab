"""Experiments that are judged on conversions."""

import pytest
from django.contrib.auth import login

from django_recsim.models import Assignment, Experiment, GoalRollup
from django_recsim.reports.experiments import experiment_results
from django_recsim.shortcuts import record_conversion
from tests.newsroom import (
    ago,
    browser,
    cached_page,
    page_text,
    reader,
    request_from,
    run,
    see_box,
)

pytestmark = pytest.mark.django_db

EXPERIMENTS = "/admin/django_recsim/experiment/"
FORM = {"name": "Test", "placement": "foot", "first": "similar", "second": "latest", "share": 50}


@pytest.fixture
def page(stories, editor):
    page = cached_page(stories[0])
    editor.post(f"{EXPERIMENTS}add/", {**FORM, "goal": "subscribed"})
    return page


def counts():
    """Returns how many readers entered, and how many of them converted."""
    run("recsim_build", "rollups")
    [result] = experiment_results(Experiment.objects.all()).values()
    arms = result.conversions.arms
    return sum(arm.seen.sum() for arm in arms), sum(arm.hits.sum() for arm in arms)


@pytest.mark.slow
def test_anonymous_readers_conversions_decide_an_experiment(page, editor):
    url = f"{EXPERIMENTS}{Experiment.objects.get().pk}/change/"
    text = page_text(editor.get(url))
    assert "No verdict on conversions: there are too few" in text
    assert "recorded no conversion named “subscribed”" in text
    latest, winners = [f"Story{n}" for n in range(1, 6)], 0
    for number in range(140):
        client = browser(address=f"203.0.{number}.1")
        if see_box(client, page) == latest:
            record_conversion(request_from(client), "subscribed")
            winners += 1
    assert counts() == (140, winners)
    text = page_text(editor.get(url))
    assert "Latest articles gets more conversions." in text
    assert f"Latest articles {winners} {winners} 100.00%" in text
    assert "gets more conversions" in page_text(editor.get(EXPERIMENTS))
    editor.post(url.replace("change", "delete"), {"post": "yes"})
    assert not GoalRollup.objects.exists()


@pytest.mark.parametrize("consent", [None, "history"])
@pytest.mark.parametrize("by_webhook", [False, True])
@pytest.mark.every_database
def test_a_reader_who_signs_up_on_the_way_counts_once(page, consent, by_webhook, time_machine):
    time_machine.move_to(ago(days=-1).replace(hour=9))
    see_box(client := browser(consent=consent), page)
    see_box(client, page)
    assert counts() == (1, 0)
    login(request := request_from(client), ann := reader("ann"))
    if by_webhook:
        see_box(browser(ann), page)
    record_conversion(ann if by_webhook else request, "subscribed")
    assert counts() == (1, 1)
    time_machine.move_to(ago(days=-8))
    see_box(browser(ann, address="192.0.2.1"), page)
    record_conversion(ann, "subscribed")
    assert counts() == (1, 1)


def test_only_the_goal_counts_and_only_between_entering_and_the_stop(page):
    ann, bob, cy, dee = users = [reader(name) for name in ("ann", "bob", "cy", "dee")]
    record_conversion(ann, "subscribed")
    for user in users:
        see_box(browser(user), page)
    record_conversion(ann, "subscribed")  # Delivered again
    record_conversion(bob, "signed up")
    record_conversion(cy, "subscribed", at=ago(hours=1))
    record_conversion("a stranger", "subscribed")
    Experiment.objects.update(stopped=ago())
    record_conversion(dee, "subscribed")
    run("recsim_build", "retention")
    assert counts() == (4, 0)
    run("recsim_build", "retention")
    assert not Assignment.objects.exists()


def test_an_arm_under_the_daily_hash_is_kept_for_a_day(page, time_machine):
    see_box(browser(), page)
    see_box(browser(reader("ann"), address="192.0.2.1"), page)
    time_machine.move_to(ago(hours=-25))
    run("recsim_build", "rollups", "retention")
    assert (Assignment.objects.count(), counts()) == (1, (2, 0))


def test_without_a_goal_no_anonymous_readers_arm_is_stored(stories, editor):
    page = cached_page(stories[0])
    refused = editor.post(f"{EXPERIMENTS}add/", {**FORM, "goal": "Subscribed"})
    assert "in lower case" in page_text(refused)
    editor.post(f"{EXPERIMENTS}add/", FORM)
    see_box(browser(), page)
    assert (Experiment.objects.count(), Assignment.objects.count()) == (1, 0)

"""What a client says of a box counts only if the server issued it, and only up to a bound."""

import re

import numpy as np
import pytest

from django_recsim.building import contributors
from django_recsim.engine.experiments import BUCKETS
from django_recsim.engine.ids import digest
from django_recsim.models import (
    Assignment,
    BoxView,
    Experiment,
    ExperimentRollup,
    PlacementRollup,
    Read,
    ReadRollup,
)
from django_recsim.reports.experiments import experiment_results
from django_recsim.shortcuts import forget, set_profiled
from django_recsim.tasks import update
from tests.newsroom import (
    BROWSER,
    ago,
    boxed,
    browser,
    build,
    cached_page,
    call,
    headlines,
    id_of,
    open_page,
    publish_many,
    reader,
    render,
    run,
    see_box,
    staff,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def stories():
    stories = publish_many(12, subjects=2)
    build()
    return stories


@pytest.fixture
def page(stories):
    return cached_page(stories[0])


@pytest.fixture
def experiment():
    return Experiment.objects.create(name="Test", placement="foot", first="similar")


def with_agent(number, **options):
    client = browser(**options)
    client.defaults["HTTP_USER_AGENT"] = f"{BROWSER}.{number}"
    return client


def arm_of(client, page):
    answer, beacon = open_page(client, page)
    BoxView.objects.all().delete()
    call(client, "beacon", {**beacon, "seen": [{"box": answer["tokens"][0]}]})
    return BoxView.objects.get().strategy


def test_a_box_that_the_server_did_not_issue_is_not_counted(stories, page, time_machine):
    beacon, own = open_page(browser(), page)[1], page["boxes"][0]
    for client, sent in [
        (browser(), {"url": page["url"], "seen": [{"box": own, "id": "invented"}]}),
        (browser(), {**beacon, "seen": [{"box": own, "number": 1}]}),
        (browser(), {**beacon, "seen": [{"box": cached_page(stories[1])["boxes"][0]}]}),
        (browser(reader("ann")), {**beacon, "seen": [{"box": own}]}),
    ]:
        assert call(client, "beacon", sent).status_code == 204
    time_machine.move_to(ago(days=-2))
    call(browser(), "beacon", {**beacon, "seen": [{"box": own}]})
    assert not BoxView.objects.exists()


def test_a_click_on_what_was_not_in_the_box_is_no_click(stories, page):
    outside = next(story for story in stories[1:] if story not in boxed(stories[0]))
    see_box(browser(), page, click=outside)
    assert BoxView.objects.get().clicked == 0
    assert not Read.objects.filter(article=id_of(outside)).exists()


def test_a_click_that_came_before_the_receipt_is_still_known_to_be_from_a_box(stories, page):
    entry = boxed(stories[0])[0]
    seen = {"box": page["boxes"][0], "clicked": entry.get_absolute_url()}
    call(browser(), "beacon", {"url": page["url"], "seen": [seen]})
    assert Read.objects.values_list("article", "from_box").get() == (id_of(entry), 1)


@pytest.mark.every_database
def test_one_networks_part_in_the_figures_is_bounded(stories, page, monkeypatch):
    monkeypatch.setattr("django_recsim.building.read_rollups.ALLOWED_READS_AN_HOUR", 10)
    monkeypatch.setattr(contributors, "ALLOWED_BOXES_A_DAY", 8)
    monkeypatch.setattr(contributors, "ALLOWED_CLICKS_A_DAY", 3)
    entry = boxed(stories[0])[0]
    for number in range(12):
        see_box(with_agent(number, address="203.0.113.1"), page, click=entry)
        see_box(with_agent(number, address=f"198.51.100.{number}"), page)
        if number % 5 == 0:
            update()
    see_box(browser(address="192.0.2.1"), page, click=entry)
    update()
    assert PlacementRollup.objects.values_list("seen", "clicks").get() == (3 + 8 + 1, 3 + 1)
    assert ReadRollup.objects.get().reads == 10 + 10 + 2
    assert set(BoxView.objects.values_list("contributor", flat=True)) == {0}


@pytest.mark.slow
def test_one_client_cannot_decide_an_experiment_even_with_no_daily_bound(
    stories, page, experiment, monkeypatch
):
    """Beside 40,000 simulated views of two equal arms, it clicks every box of one arm."""
    monkeypatch.setattr(contributors, "ALLOWED_BOXES_A_DAY", 10**6)
    monkeypatch.setattr(contributors, "ALLOWED_CLICKS_A_DAY", 10**6)
    clicks = np.random.default_rng(0).binomial(200, 0.01, BUCKETS).tolist()
    ExperimentRollup.objects.bulk_create(
        ExperimentRollup(digest(str(experiment.pk), str(n)), 200, clicks[n], 0, experiment.pk, n)
        for n in range(BUCKETS)
    )
    box = render('{% read_next story placement="foot" allow_repeats=True %}', story=stories[0])
    several = {**page, "boxes": re.findall('box="([^"]+)"', box) * 6}
    for number in range(100):
        client = with_agent(number)
        answer, beacon = open_page(client, several)
        is_latest = "Story1" in headlines(answer["boxes"][0] or "")
        clicked = stories[1].get_absolute_url() if is_latest else ""
        seen = [
            {"box": box, "number": n, "clicked": clicked} for n, box in enumerate(answer["tokens"])
        ]
        call(client, "beacon", {**beacon, "seen": seen})
    update()
    result = experiment_results([experiment])[experiment.pk]
    assert result.clicks.arms[1].hits.sum() >= sum(clicks[:100]) + 100
    assert result.verdicts == ["No verdict: the difference could be chance."]


@pytest.mark.parametrize("consent", ["count", "history"])
def test_a_reader_keeps_their_arm_through_signing_in_and_on_other_devices(
    page, experiment, consent, time_machine
):

    for number in range(12):
        client, user = with_agent(number, consent=consent), staff(f"user{number}")
        arm = arm_of(client, page)
        client.cookies["consent"] = "history"
        if consent == "history":
            time_machine.move_to(ago(days=-1))  # The cookie outlasts the day's hash.
        client.post("/admin/login/", {"username": user.username, "password": "secret"})
        assert arm_of(client, page) == arm
        assert arm_of(browser(user, address="192.0.2.1"), page) == arm


@pytest.mark.every_database
def test_a_readers_arm_is_erased_with_them_and_with_the_end_of_the_experiment(page, experiment):
    ann, bob, cy = (reader(name) for name in ("ann", "bob", "cy"))
    set_profiled(cy, False)
    for user in (ann, bob, cy):
        open_page(browser(user), page)
    forget(ann)
    assert Assignment.objects.count() == 1
    experiment.stopped = ago()
    experiment.save()
    run("recsim_build")
    assert not Assignment.objects.exists()


def test_a_box_under_no_article_stays_out_of_an_experiment_that_needs_one(stories, experiment):
    token = render("{% read_next placement='foot' %}").split('"')[1]
    for number in range(8):
        answer = open_page(with_agent(number), {"url": "/", "boxes": [token]})[0]
        assert (answer["boxes"], answer["tokens"]) == ([None], [None])

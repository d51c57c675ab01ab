"""Boxes learn from what they showed, where it stood, and what was clicked and finished."""

import random
import re
from collections import Counter
from statistics import fmean

import numpy as np
import pytest

from django_recsim.models import Artifact, ArtifactKind, BoxView
from django_recsim.recommend.boxes import BoxToken
from tests.audience import Audience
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
    render,
    rule,
    run,
    scores_in,
    see_box,
)

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("same_draws")]


@pytest.fixture
def stories():
    """Unrelated stories. Readers of the first went on to the next five, most to the second."""
    stories = publish_many(14, subjects=14)
    for number, story in enumerate(stories[1:6]):
        crowd_reads(stories[0], story, readers=14 - 2 * number, name=f"crowd{number}-")
    build()
    return stories


@pytest.fixture
def audience(time_machine):
    return Audience(time_machine)


def test_the_scripts_reports_move_an_entry_that_nobody_clicks_out_of_the_box(stories):
    page, ignored, *_ = stories
    payload, shown = cached_page(page), boxed(page)
    assert shown[0] == ignored
    for number in range(60):
        client = browser(address=f"198.51.{number}.1")
        see_box(client, payload, click=shown[1 + number % 4], finish=True)
    run("recsim_build", "rollups")
    assert ignored not in boxed(page)
    assert set(shown[1:]) < set(boxed(page))


def test_a_headline_that_is_clicked_and_abandoned_does_not_win(stories, audience):
    page, bait, *_ = stories
    audience.see(
        [page],
        500,
        appeal=lambda page, entry: 0.5 if entry == bait else 0.1,
        finishes=lambda entry: entry != bait,
    )
    assert bait not in boxed(page)


def test_an_entry_is_not_blamed_for_its_slot(stories, audience):
    page, *_ = stories
    underrated = boxed(page)[-1]
    clicks = audience.see(
        [page], 60, lambda page, entry: 0.9 if entry == underrated else 0.3, rounds=1
    )
    assert clicks.most_common(1)[0][0] != underrated
    audience.see([page], 400, lambda page, entry: 0.6 if entry == underrated else 0.2)
    assert boxed(page)[0] == underrated


def test_an_entry_that_fails_under_one_page_stays_under_another(stories, audience):
    page, entry, *_, other = stories
    crowd_reads(other, entry, readers=14, name="others")
    build()
    audience.see([page, other], 700, lambda p, e: 0 if (p, e) == (page, entry) else 0.2)
    assert (entry in boxed(page), entry in boxed(other)) == (False, True)


def test_an_entry_gets_another_chance_once_its_feedback_has_faded(stories, audience, time_machine):
    page, ignored, *_ = stories
    audience.see([page], 300, lambda page, entry: 0 if entry == ignored else 0.3)
    assert ignored not in boxed(page)
    time_machine.move_to(ago(days=-14), tick=False)
    build()
    assert ignored in boxed(page)


def test_one_client_cannot_push_an_entry_up(stories, audience):
    page, *_ = stories
    audience.see([page], 90, lambda page, entry: 0.1, rounds=1)
    payload, pushed = cached_page(page), boxed(page)[-1]
    for _ in range(20):
        see_box(browser(), payload, click=pushed, finish=True)
    run("recsim_build", "rollups")
    assert BoxView.objects.filter(is_repeat=1).count() == 18
    assert pushed not in boxed(page)[:2]


def test_a_tenth_of_reported_boxes_explore_with_the_chances_that_they_record(stories, audience):
    page, *_ = stories
    audience.see([page], 100, lambda page, entry: 0, rounds=1)
    assert set(BoxView.objects.values_list("chances", flat=True)) == {None}
    audience.see([page], 10, lambda page, entry: 0, rounds=1)
    BoxView.objects.all().delete()
    usual = [id_of(each) for each in boxed(page)]

    audience.see([page], 600, lambda page, entry: 0, rounds=1)
    seen, chance_of = Counter(), {}
    for view in BoxView.objects.all():
        entries = np.frombuffer(view.entries, "<i8").tolist()
        seen[entries == usual] += 1
        assert len(set(entries) - set(usual)) <= 1
        for entry, chance in zip(entries, np.frombuffer(view.chances, "<f4"), strict=True):
            chance_of[entries == usual, entry in usual] = float(chance)
    assert 35 < seen[False] < 85
    # Eight articles just miss the box, and an exploring box has five orders.
    expected = {(True, True): 0.9, (False, True): 0.1 / 5, (False, False): 0.1 / 5 / 8}
    assert chance_of == pytest.approx(expected, rel=0.01)
    assert [id_of(each) for each in boxed(page)] == usual  # A list that reports nothing.


def test_exploring_leaves_pins_and_bans_alone_and_is_the_same_for_every_page_load(
    stories, audience, time_machine
):
    page, *_, pinned, banned = stories
    rule("pin", pinned)
    rule("ban", banned)
    audience.see([page], 120, lambda page, entry: 0, rounds=1)
    boxes = set()
    for _ in range(60):
        time_machine.move_to(ago(minutes=-10), tick=False)
        html, again = (render("{% read_next page %}", page=page) for _ in "12")
        token = re.search(r'data-recsim-box="([^"]+)"', html)[1]
        entries = BoxToken.unsign(token).entries
        assert (html, entries[0], id_of(banned) in entries) == (again, id_of(pinned), False)
        boxes.add(tuple(entries))
    assert len(boxes) > 1


def test_an_unnamed_footer_that_nobody_clicks_does_not_count_against_the_blend(stories, audience):
    page, *_ = stories
    best = boxed(page, limit=3)
    audience.see([page], 150, lambda page, entry: 0.4 if entry in best else 0.3, rounds=1)
    before = boxed(page)
    audience.see(stories[6:], 300, lambda page, entry: 0, rounds=1, strategy="trending")
    assert boxed(page) == before


def test_a_newcomer_that_nobody_clicks_gives_its_slot_back(stories, audience):
    page, *_ = stories
    new = publish("New", prose("new"), days_ago=0.2)
    build()
    assert boxed(page)[-1] == new
    audience.see([page], 300, lambda page, entry: 0 if entry == new else 0.3)
    assert new not in boxed(page)


def test_feedback_that_cannot_be_read_starts_afresh(stories, audience, logged_faults):
    page, ignored, *_ = stories
    audience.see([page], 200, lambda page, entry: 0 if entry == ignored else 0.3, rounds=1)
    Artifact.objects.filter(kind=ArtifactKind.FEEDBACK).update(data=b"other")
    Artifact.objects.filter(kind=ArtifactKind.FEEDBACK_VERSION).update(data=b"other")
    assert boxed(page)[0] == ignored
    assert len(logged_faults()) == 1
    audience.see([page], 200, lambda page, entry: 0 if entry == ignored else 0.3, rounds=1)
    assert ignored not in boxed(page)


@pytest.mark.slow
@pytest.mark.full_fit
def test_the_daily_fit_learns_what_is_clicked_and_the_site_can_be_scored_on_it(audience):
    chance = random.Random(0)
    stories = [publish(f"Story{n}", section=f"S{n % 3}", days_ago=2) for n in range(60)]
    for number in range(100):
        crowd_reads(*chance.sample(stories, 3), readers=1, name=f"crowd{number}-")
    build()
    audience.see(stories, 1600, lambda page, entry: 0.7 if page.section == entry.section else 0.05)
    unseen = [publish(f"Unseen{n}", section=f"S{n}", days_ago=3) for n in range(3)]
    build()

    def from_own_section():
        return [sum(each.section == page.section for each in boxed(page)) for page in unseen]

    assert fmean(from_own_section()) <= 2
    assert "clicks under an article: adopted" in build("blend")
    assert min(from_own_section()) >= 4

    printed = run("recsim_evaluate", "--boxes")
    scores = scores_in(printed, "Clicks")
    assert scores["blend"] > scores["popularity"]
    # Of the last quarter's clicks, only those in exploring boxes are scored.
    scored = int(re.search(r"(\d+) boxes with a click", printed)[1])
    assert 0.03 < scored / (BoxView.objects.exclude(clicked=0).count() / 4) < 0.2

import numpy as np
import pytest

from django_recsim.engine.experiments import BUCKETS, Counts, compare, is_second
from django_recsim.models import BoxView, Experiment
from tests.newsroom import boxed, browser, build, cached_page, page_text, reader, rule, see_box

EXPERIMENTS = "/admin/django_recsim/experiment/"


def has_verdict_at_any_look(seed, lift, readers, share=50, looks=100, goal=None):
    """Simulated readers who come back: a few see most boxes, and each has their own click rate.

    With a `goal`, which is each arm's usual rate of conversion, that is a third measure. Returns
    the sign of the first verdict on any measure, or 0.
    """
    chance = np.random.default_rng(seed)
    bucket, keenness = chance.integers(BUCKETS, size=readers), chance.beta(0.5, 6, readers)
    activity = np.cumsum(chance.lognormal(0, 1.5, readers))
    who = np.searchsorted(activity, chance.random(10 * readers) * activity[-1])
    clicked = chance.random(len(who)) < keenness[who] * np.where(
        is_second(bucket[who], share), lift, 1
    )
    finished = clicked & (chance.random(len(who)) < 0.5)
    cell = np.arange(len(who)) * looks // len(who) * BUCKETS + bucket[who]

    def so_far(cells):
        return np.bincount(cells, minlength=looks * BUCKETS).reshape(looks, -1).cumsum(axis=0)

    seen, *measures = (so_far(cell[which]) for which in (slice(None), clicked, finished))
    rates = [(hits, seen) for hits in measures]
    if goal:
        # A reader enters at their first box, and the keen convert more, some looks later.
        entrants, first = np.unique(who, return_index=True)
        usual = np.where(is_second(bucket[entrants], share), goal[1], goal[0])
        converts = chance.random(len(first)) < usual * keenness[entrants] / keenness.mean()
        later = cell[first] + BUCKETS * chance.geometric(0.2, len(first)) - BUCKETS
        rates.append((so_far(later[converts & (later < looks * BUCKETS)]), so_far(cell[first])))
    second = is_second(np.arange(BUCKETS), share)
    for look in range(looks):
        for hits, total in rates:
            arms = [arm & (total[look] > 0) for arm in (~second, second)]
            counts = (Counts(hits[look, arm], total[look, arm]) for arm in arms)
            found = compare(*counts, len(rates))
            if found and found.is_decided:
                return np.sign(found.gap.value)
    return 0


@pytest.mark.parametrize(
    ("readers", "share"),
    [
        (300, 50),
        pytest.param(5000, 50, marks=pytest.mark.long),
        pytest.param(5000, 10, marks=pytest.mark.long),
    ],
)
@pytest.mark.slow
def test_equal_strategies_get_a_verdict_at_most_once_in_twenty_however_often_one_looks(
    readers, share
):
    verdicts = [has_verdict_at_any_look(seed, 1, readers, share) for seed in range(200)]
    assert np.count_nonzero(verdicts) <= 200 / 20


def test_a_real_difference_is_found():
    verdicts = [has_verdict_at_any_look(seed, 1.4, 20_000) for seed in range(20)]
    assert (verdicts.count(1) >= 18, verdicts.count(-1)) == (True, 0)


@pytest.mark.parametrize(
    ("readers", "share", "rate"),
    [
        (1500, 50, 0.1),
        pytest.param(5000, 10, 0.02, marks=pytest.mark.long),
        pytest.param(20_000, 10, 0.005, marks=pytest.mark.long),
        pytest.param(20_000, 50, 0.05, marks=pytest.mark.long),
    ],
)
@pytest.mark.slow
def test_with_a_goal_too_equal_strategies_get_a_verdict_at_most_once_in_twenty(
    readers, share, rate
):
    goal = (rate, rate)
    verdicts = [has_verdict_at_any_look(seed, 1, readers, share, goal=goal) for seed in range(200)]
    assert np.count_nonzero(verdicts) <= 200 / 20


@pytest.mark.slow
def test_a_real_difference_in_conversions_alone_is_found():
    verdicts = [has_verdict_at_any_look(seed, 1, 20_000, goal=(0.02, 0.035)) for seed in range(20)]
    assert (verdicts.count(1) >= 18, verdicts.count(-1)) == (True, 0)


@pytest.fixture
def start(editor):
    def start(**fields):
        usual = {
            "name": "Test",
            "placement": "foot",
            "first": "similar",
            "second": "latest",
            "share": 50,
        }
        return editor.post(f"{EXPERIMENTS}add/", usual | fields)

    return start


@pytest.mark.django_db
@pytest.mark.slow
def test_readers_of_a_cached_page_are_split_counted_and_get_a_verdict(stories, editor, start):
    page = cached_page(stories[0])
    start()
    rule("ban", stories[1])
    latest = [f"Story{n}" for n in range(2, 7)]
    similar = boxed(stories[0], strategy="similar")
    url, arms = f"{EXPERIMENTS}{Experiment.objects.get().pk}/change/", []
    assert "No verdict: too few" in page_text(editor.get(url))
    for number in range(160):
        client = browser(address=f"203.0.{number}.1")
        arms.append(see_box(client, page) == latest)
        clicks = not arms[-1] or number % 20 == 0
        again = see_box(client, page, click=similar[0] if clicks else None, finish=clicks)
        assert (again == latest) == arms[-1]
    build()
    text = page_text(editor.get(url))
    assert "Similar gets more clicks and more finished reads" in text
    assert f"Similar {2 * arms.count(False)} {arms.count(False)} 50.0%" in text
    assert "Similar gets more clicks" in page_text(editor.get(EXPERIMENTS))

    editor.post(url.replace("change", "stop"))
    assert "Stopped." in page_text(editor.get(url.replace("change", "history")))
    assert all(see_box(browser(address=f"203.1.{n}.1"), page) != latest for n in range(10))


@pytest.mark.django_db
def test_other_placements_and_readers_who_refuse_counting_take_no_part(stories, start):
    page = cached_page(stories[0])
    start(placement="side", first="trending")
    assert see_box(browser(reader("ann")), page) is None
    start(first="trending")
    assert see_box(browser(consent="none"), page) is None
    assert list(BoxView.objects.values_list("experiment")) == [(0,)]


@pytest.mark.django_db
def test_an_experiment_that_could_tell_nothing_is_refused(start):
    assert "two different strategies" in page_text(start(second="similar"))
    assert "greater than or equal to 10" in page_text(start(share=0))
    start()
    assert "“Test” is running in this placement" in page_text(start(name="Second"))


@pytest.mark.django_db
def test_an_empty_box_counts_in_its_arm_but_not_in_the_overview(stories, editor, start):
    page = cached_page(stories[0])
    start(first="also_read", second="trending")
    Experiment.objects.update(second="also_read")
    assert see_box(browser(), page) == ""
    build()
    url = f"{EXPERIMENTS}{Experiment.objects.get().pk}/change/"
    assert "Also read 1 0 0.0%" in page_text(editor.get(url))
    assert "No box has been seen" in page_text(editor.get("/admin/django_recsim/overview/"))


@pytest.mark.django_db
def test_stopping_an_experiment_is_asked_about_first_and_done_once(editor, start):
    start()
    url = f"{EXPERIMENTS}{Experiment.objects.get().pk}/"
    editor.post(f"{url}change/")
    assert "Stop the experiment “Test”?" in page_text(editor.get(f"{url}stop/"))
    assert Experiment.objects.get().stopped is None
    assert "was stopped" in editor.post(f"{url}stop/", follow=True).text
    stopped = Experiment.objects.get().stopped
    assert "stopped already" in editor.post(f"{url}stop/", follow=True).text
    assert Experiment.objects.get().stopped == stopped

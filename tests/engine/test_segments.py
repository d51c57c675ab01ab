"""The counts behind segments, and the model of who stops reading."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from django_recsim.engine import churn
from django_recsim.engine.segments import DAY, Activity, Periods, Stages

MIDNIGHT = 1_000 * DAY
NOW = MIDNIGHT + DAY // 3
READERS = 4
ages = st.integers(0, 90 * DAY) | st.sampled_from([0, DAY // 3, DAY, 30 * DAY])
logs = st.lists(st.tuples(st.integers(0, READERS - 1), ages, ages), max_size=60)


def activity_of(rows, readers=READERS):
    """Each row is a reader, and the ages of two views of one article."""
    reader, one, other = np.array(rows, np.int64).reshape(-1, 3).T
    times = NOW - np.maximum(one, other), NOW - np.minimum(one, other)
    return Activity(readers, reader, *times, NOW, MIDNIGHT)


@given(logs, st.integers(1, 90))
def test_the_counts_agree_with_a_plain_loop(rows, days):
    activity = activity_of(rows)
    for reader in range(READERS):
        reads = [views for who, *views in rows if who == reader]
        recent = [age for views in reads for age in views if age <= days * DAY]
        assert activity.articles_read(days)[reader] == sum(min(v) <= days * DAY for v in reads)
        assert activity.days_read(days)[reader] == len({(NOW - age) // DAY for age in recent})
        assert activity.days_away[reader] == min(map(min, reads), default=np.inf) / DAY


@given(logs, st.integers(1, 400))
def test_stages_that_contradict_each_other_share_no_reader(rows, retention_days):
    activity = activity_of(rows)
    activity = activity.where(activity.last_at >= NOW - retention_days * DAY)
    stages = Stages(activity, retention_days, Periods.from_retention(retention_days))
    assert (sum([stages.loyal * 1, stages.fading, stages.lapsed]) <= 1).all()
    assert not (stages.new & stages.lapsed).any()
    at_any = stages.new | stages.loyal | stages.fading | stages.lapsed
    assert set(np.flatnonzero(at_any)) <= set(activity.reader)


def test_the_past_holds_nothing_that_came_after_it():
    past = activity_of([(0, 40 * DAY, DAY), (1, 2 * DAY, DAY)]).days_ago(30)
    assert past.days_away.tolist() == [10, np.inf, np.inf, np.inf]


def test_the_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(2, 1, (5_000, 3))
    stopped = rng.random(5_000) < 1 / (1 + np.exp(-features @ [1.5, -2, 0]))
    expected = LogisticRegression(tol=1e-8).fit(features, stopped).coef_[0]
    assert churn.fit(features, stopped) == pytest.approx(expected, abs=0.01)


def test_the_fit_needs_both_outcomes_and_survives_a_feature_that_separates_them():
    features = np.column_stack([np.linspace(0, 4, 100_000), np.ones(100_000)])
    assert churn.fit(features, features[:, 0] < 0.0001) is None
    slope, constant = churn.fit(features, features[:, 0] > 3)
    assert 0 < slope < np.inf
    assert constant == pytest.approx(0)


def test_fading_finds_more_who_stop_than_the_time_away_does_where_light_readers_leave():
    rng, readers = np.random.default_rng(0), 20_000
    rate = rng.uniform(0.02, 0.3, (readers, 1))
    day = np.arange(-90, 30)
    leaves = -90 + rng.exponential(1_000 * rate)
    reader, column = np.nonzero((rng.random((readers, len(day))) < rate) & (day < leaves))
    age = -day[column] * DAY - rng.integers(1, DAY, len(column))
    activity = activity_of(np.column_stack([reader, age, age])[age > 0], readers)
    stages = Stages(activity, 90, Periods(30))
    stops = ~np.isin(np.arange(readers), reader[age <= 0])
    with_habit = stages.risk[0]
    overdue = with_habit[activity.days_away[with_habit] >= 10]
    assert stages.fading.sum() == pytest.approx(len(overdue), abs=2)
    assert stops[stages.fading].mean() > stops[overdue].mean()


def test_fading_is_the_plain_rule_where_that_found_everyone_who_stopped():
    # Each reads daily up to some day, and those who go on miss none.
    last_days = [1] * 300 + [41] * 100 + [12] * 20 + [7] * 20
    rows = [
        (n, day * DAY, day * DAY) for n, last in enumerate(last_days) for day in range(last, 90)
    ]
    activity = activity_of(rows, len(last_days))
    stages = Stages(activity, 90, Periods(30))
    readers, risk = stages.risk
    assert risk.tolist() == activity.days_away[readers].tolist()
    assert stages.fading.tolist() == [last == 12 for last in last_days]

"""The counts of what happened in boxes, on random box views."""

import numpy as np
import pytest

from django_recsim.engine import feedback
from django_recsim.engine.feedback import IMPRESSION, NO_FEEDBACK, Feedback

NOW = 1_800_000_000
ARTICLES = np.arange(1, 13)


def random_views(seed, count, attention, appeal=lambda article: 0.2, *, shuffled=True):
    """Boxes of five under three pages, each in a random order, or else by id."""
    rng = np.random.default_rng(seed)
    entries = rng.permuted(np.tile(ARTICLES, (count, 1)), axis=1)[:, :5]
    rows = np.zeros((count, 5), IMPRESSION)
    rows["view"], rows["page"] = np.arange(count)[:, None], rng.integers(20, 23, (count, 1))
    rows["at"] = np.sort(NOW - rng.integers(0, 7200, count))[:, None]
    rows["article"] = entries if shuffled else np.sort(entries)
    rows["slot"], rows["has_random_slot"], rows["seen"] = np.arange(5), shuffled, 1
    rows["clicks"] = rng.random((count, 5)) < np.multiply(attention, appeal(rows["article"]))
    rows["finished"] = rows["clicks"] * (rng.random((count, 5)) < 0.5)
    return rows.ravel()


@pytest.mark.parametrize("attention", [[1, 0.5, 0.3, 0.2, 0.1], [1] * 5, [0.3, 0.5, 1, 0.5, 0.3]])
def test_random_orders_measure_the_slots_so_that_lifts_show_appeal_and_not_position(attention):
    def appeal(article):
        return np.where(article == 12, 0.4, 0.2)

    explored = feedback.update(NO_FEEDBACK, random_views(0, 5000, attention, appeal), NOW)
    one_box = random_views(0, 1, attention)
    assert explored.attention(one_box) == pytest.approx(
        np.divide(attention, sum(attention)), abs=0.03
    )

    slots_only = Feedback(NOW, placements=explored.placements)
    in_order = random_views(1, 20_000, attention, appeal, shuffled=False)
    lifts = feedback.update(slots_only, in_order, NOW).lifts(None, ARTICLES).clicks[-1]
    assert lifts / np.median(lifts) == pytest.approx(appeal(ARTICLES) / 0.2, rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_clicks_decay_alike_in_one_update_or_many_and_through_storage(seed):
    views = random_views(seed, 400, [1, 0.5, 0.3, 0.2, 0.1])
    stepwise = NO_FEEDBACK
    for part in np.split(views, 8):
        stepwise = feedback.update(Feedback.unpack(stepwise.pack()), part, int(part["at"][-1]))
    counts = feedback.update(stepwise, views[:0], NOW).articles.get(ARTICLES)
    for column, half_life in enumerate(feedback.HALF_LIVES.values()):
        left = 0.5 ** ((NOW - views["at"]) / half_life)
        for name, row in {"clicks": feedback.CLICKS, "finished": feedback.FINISHED}.items():
            slow = [(views[name] * left)[views["article"] == each].sum() for each in ARTICLES]
            assert counts[:, row, column] == pytest.approx(slow, rel=1e-4)


def test_the_tables_stay_within_their_limit_and_keep_what_is_shown_most(monkeypatch):
    monkeypatch.setattr(feedback, "MAX_KEYS", 10)
    views = random_views(0, 500, [1] * 5)
    views["article"][::5] = 99
    found = feedback.update(NO_FEEDBACK, views, NOW)
    assert max(len(found.articles.keys), len(found.routes.keys)) <= 10
    assert 99 in found.articles.keys

"""The ranker's named features, and stored weights that were fitted on other ones."""

import numpy as np
import pytest

from django_recsim.engine import formats, packing
from django_recsim.engine.blend import candidates, features, targets
from django_recsim.engine.blend.candidates import find_candidates
from django_recsim.engine.blend.features import Feature, compute_features, feature_names
from django_recsim.engine.blend.ranker import rank_by_probability
from django_recsim.engine.blend.weights import TARGETS, Surface
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.pool import CandidatePool, Listing
from django_recsim.engine.ranking import History, PastRead, Snapshot
from django_recsim.engine.reads import Reads
from django_recsim.engine.scope import Scope
from django_recsim.engine.trends import State, update

NOW = 1_800_000_000
ANONYMOUS = History(1)
PERSONAL = History(1, (PastRead(2, NOW - 60), PastRead(3, NOW - 9000, finished=True)))


@pytest.fixture
def snapshot():
    pairs = [(r, a) for r in range(40) for a in range(1, 13) if (r * r + a * a) % (2 + a % 3)]
    reader, article = np.array(pairs).T
    at = NOW - 400 * reader - 130 * ((article * (reader + 1)) % 17)
    state = update(State(), Reads.unweighted(reader, article, at), now=NOW)
    listing = Listing.from_entries({a: (NOW - 1500 * a, ("", "", f"S{a % 2}")) for a in range(14)})
    pool = CandidatePool.from_listing(NOW, state.popularity, listing)
    text = {a: Neighbours(np.arange(4, 9) + a, np.float32(0.5) ** np.arange(1, 6)) for a in (1, 2)}
    return Snapshot(pool, pool.scoped_pool(Scope()), state.covisitation, {}, text)


def unnamed_weights(width):
    """Return weights as release 0.1.0 stored them."""
    shapes = {"linear": width, "hidden": (width, 8), "bias": 8, "output": 8}
    arrays = {
        name: np.sin(np.arange(np.prod(shape)) ** 2, dtype=float).reshape(shape) / 8
        for name, shape in shapes.items()
    }
    return packing.pack(**{name: array.astype(np.float32) for name, array in arrays.items()})


def scores(snapshot, stored, history):
    ranking = rank_by_probability(snapshot._replace(learned=formats.read_weights(stored)), history)
    return dict(zip(ranking.articles.tolist(), ranking.scores.tolist(), strict=True))


@pytest.mark.parametrize("target", TARGETS)
def test_no_two_features_have_the_same_name(target):
    assert len(set(targets.feature_names(target))) == len(targets.feature_names(target))


@pytest.mark.parametrize("history", [PERSONAL, History(None, PERSONAL.earlier)])
def test_each_name_has_a_column_of_finite_values(snapshot, history):
    found, names = find_candidates(snapshot, history), feature_names(history.surface)
    values = compute_features(found, history)
    assert values.shape == (len(found.articles), len(names))
    is_finite = dict(zip(names, np.isfinite(values).all(axis=0), strict=True))
    assert [name for name in is_finite if not is_finite[name]] == []
    if history.surface == Surface.ARTICLE:
        assert list(values[:, names.index("same_section")]) == list(found.articles % 2)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (ANONYMOUS, {5: 0.346736, 11: 0.0916225, 7: 0.0894918, 10: 0.0880602}),
        (PERSONAL, {5: 0.347253, 6: 0.114135, 7: 0.106883, 10: 0.0968599}),
    ],
)
def test_weights_of_the_first_release_give_the_scores_that_it_gave(
    snapshot, monkeypatch, history, expected
):
    monkeypatch.setattr(candidates, "NEWNESS_SMOOTHING", 1)  # As in its default scores.
    found = scores(snapshot, unnamed_weights(120), history)
    assert {article: found[article] for article in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("history", [ANONYMOUS, PERSONAL])
def test_adding_and_reordering_features_changes_no_score(snapshot, monkeypatch, history):
    unnamed = unnamed_weights(120)
    named = formats.read_weights(unnamed).pack(targets.feature_names)
    expected = pytest.approx(scores(snapshot, unnamed, history), rel=1e-5)
    added = Feature("added", lambda x: x.log_age)
    monkeypatch.setattr(features, "FEATURES", [added, *reversed(features.FEATURES)])
    assert scores(snapshot, named, history) == expected
    assert scores(snapshot, unnamed, history) == expected


def test_weights_that_need_a_feature_that_is_gone_are_refused(monkeypatch):
    stored = formats.read_weights(unnamed_weights(120)).pack(targets.feature_names)
    monkeypatch.setattr(features, "FEATURES", features.FEATURES[1:])
    with pytest.raises(formats.FormatError, match="default_score"):
        formats.read_weights(stored)

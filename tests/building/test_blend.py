import re
from pathlib import Path

import pytest
from django.test import RequestFactory

from django_recsim import clock
from django_recsim.engine import packing
from django_recsim.engine.blend import features, learning
from django_recsim.engine.blend.weights import Surface
from django_recsim.models import Artifact, ArtifactKind
from django_recsim.shortcuts import record_read
from tests.newsroom import ago, boxed, build, publish, run, simulated_log

pytestmark = pytest.mark.django_db


def site_read_by_section(visits, **how):
    stories = [publish(f"Story{n}", section=f"S{n % 6}", days_ago=2) for n in range(48)]
    for who, number, at in simulated_log(clock.now() - 7 * 3600, visits):
        record_read(who, stories[number], at=clock.moment(at), **how)


def own_section_in_a_box_with_no_other_evidence():
    story = publish("Unheard-of", section="S1", days_ago=3)
    run("recsim_build", "--due")
    return sum(each.section == "S1" for each in boxed(story))


@pytest.mark.parametrize(
    "fit", ["quick", pytest.param("full", marks=[pytest.mark.full_fit, pytest.mark.long])]
)
def test_the_schedule_learns_a_feature_that_the_defaults_ignore(fit):
    site_read_by_section(400)
    assert "adopted weights fitted on" in run("recsim_build", "--due")
    assert own_section_in_a_box_with_no_other_evidence() == 5


def test_a_site_with_few_reads_keeps_the_defaults():
    site_read_by_section(100)
    assert "too few reads to learn from" in build("blend")
    assert own_section_in_a_box_with_no_other_evidence() < 4


def test_clicks_in_our_own_box_teach_nothing():
    site_read_by_section(400, from_box=True)
    assert "too few reads to learn from" in build("blend")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda weights: weights,
        pytest.param(lambda w: w._replace(linear=-w.linear), marks=pytest.mark.long),
    ],
)
@pytest.mark.slow
def test_weights_that_are_no_better_on_later_reads_are_not_adopted(
    monkeypatch, time_machine, spoil
):
    site_read_by_section(400)
    build("blend")
    in_use = list(Artifact.objects.filter(kind=ArtifactKind.WEIGHTS).values())
    fit = learning.fit
    monkeypatch.setattr(learning, "fit", lambda *arguments: spoil(fit(*arguments)))
    time_machine.move_to(ago(days=-1))
    assert "kept the current weights" in run("recsim_build", "--due")
    assert list(Artifact.objects.filter(kind=ArtifactKind.WEIGHTS).values()) == in_use != []


@pytest.mark.parametrize("one", ["reader", "network"])
def test_one_reader_or_network_cannot_set_the_weights(one, time_machine):
    time_machine.move_to(2_000_000_000, tick=False)
    stories = [publish(f"Story{n}") for n in range(400)]
    for number, story in enumerate(stories * 2):
        request = RequestFactory().get("/", headers={"User-Agent": f"Browser {number // 8}"})
        record_read("ann" if one == "reader" else request, story, at=ago(seconds=9000 - 8 * number))
    assert "too few reads to learn from" in build("blend")


def stored_weights():
    return packing.unpack(bytes(Artifact.objects.get(kind=ArtifactKind.WEIGHTS).data))


@pytest.mark.slow
def test_the_documented_feature_is_fitted_and_removing_it_makes_the_job_due(monkeypatch):
    methods = (Path(__file__).parents[2] / "docs/methods.md").read_text()
    recipe = methods.partition("### Adding a ranker feature")[2]
    entry = re.search(r"^ *(Feature\(.*\)),$", recipe, re.MULTILINE)[1]
    added = eval(entry, vars(features))
    site_read_by_section(400)
    with monkeypatch.context() as patch:
        patch.setattr(features, "FEATURES", [*features.FEATURES, added])
        assert "adopted" in run("recsim_build", "--due")
        weights = stored_weights()
        assert list(weights["linear"][weights["features"] == added.names[0]] != 0) == [True]
        assert own_section_in_a_box_with_no_other_evidence() == 5
        assert "blend:" not in run("recsim_build", "--due")
    assert "beat the defaults" in run("recsim_build", "--due")
    assert list(stored_weights()["features"]) == features.feature_names(Surface.ARTICLE)

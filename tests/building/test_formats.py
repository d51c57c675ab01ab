"""Stored models that another release left behind."""

import io
import re
from contextlib import suppress

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from django_recsim import schedule
from django_recsim.engine import packing
from django_recsim.models import Artifact, ArtifactKind, Job
from django_recsim.storage.artifacts import STORED_MODELS
from tests.newsroom import boxed, crowd_reads, publish_many, rule, run

pytestmark = pytest.mark.django_db
MODELS = ["update", "text", "cosine", "map", "blend"]


@pytest.fixture
def stories():
    stories = publish_many(12, subjects=6)
    crowd_reads(*stories[:3])
    schedule.build_now([*MODELS, "rollups", "results", "retention"], print)
    return stories


def failures():
    """Return the jobs that `recsim_status` names as failing."""
    out = io.StringIO()
    with suppress(CommandError):
        call_command("recsim_status", stdout=out)
    return re.findall(r"^FAIL .* \((\w+): ", out.getvalue(), re.MULTILINE)


def boxes(story):
    return [boxed(story, strategy=name) for name in ("blend", "similar", "also_read", "trending")]


def store_weights(width):
    shapes = {"linear": width, "hidden": (width, 8), "bias": 8, "output": 8}
    weights = packing.pack(**{name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    Job.objects.filter(name="blend").update(generation=7)
    Artifact.objects.write(7, ArtifactKind.WEIGHTS, [(0, weights)])
    Artifact.objects.write(7, ArtifactKind.WEIGHTS_VERSION, [(0, str(width).encode())])


def test_weights_of_another_width_give_way_to_the_defaults(stories, logged_faults):
    by_default = boxed(stories[0])
    store_weights(119)
    assert boxed(stories[0]) == by_default != []
    assert len(logged_faults()) == 1
    assert failures() == ["blend"]
    assert "blend: too few reads" in run("recsim_build", "--due")
    assert failures() == []
    assert "blend:" not in run("recsim_build", "--due")


def narrower(name):
    def spoil(data):
        arrays = packing.unpack(data)
        return packing.pack(**arrays | {name: arrays[name][:, 1:]})

    return spoil


@pytest.mark.parametrize(
    ("job", "kind", "spoil"),
    [
        ("update", ArtifactKind.POOL, narrower("heat")),
        ("update", ArtifactKind.PROGRESS, narrower("counts")),
        ("update", ArtifactKind.COVISITATION, lambda data: data + bytes(4)),
        ("text", ArtifactKind.TEXT, lambda data: data + bytes(4)),
        ("text", ArtifactKind.TEXT_HEAD, lambda data: data.replace(b"centre", b"mean")),
        ("cosine", ArtifactKind.COSINE, lambda data: data[:-4]),
        ("map", ArtifactKind.MAP, lambda data: b"\x93NUMPY"),
    ],
)
def test_rows_of_another_shape_are_left_out_and_built_again(
    job, kind, spoil, stories, logged_faults
):
    before = boxes(stories[0])
    for row in Artifact.objects.filter(kind=kind):
        Artifact.objects.write(row.generation, kind, [(row.item, spoil(bytes(row.data)))])
    Artifact.objects.filter(kind=ArtifactKind.POOL_VERSION).update(data=kind.name.encode())
    assert len(boxes(stories[0])[0]) == 5
    assert all("without part of a model" in message for message in logged_faults())
    assert failures() == [job]
    run("recsim_build", "--due")
    assert (failures(), boxes(stories[0])) == ([], before)


@pytest.mark.every_database
def test_models_of_another_format_are_never_read_and_are_built_again(stories):
    rule("ban", stories[1])
    before = boxes(stories[0])
    Artifact.objects.exclude(kind=ArtifactKind.RULES_VERSION).update(data=b"?")
    Job.objects.update(format=0)
    box = boxed(stories[0])
    assert (len(box), stories[1] in box) == (5, False)
    assert sorted(failures()) == ["cosine", "map", "text", "update"]
    run("recsim_build", "--due")
    assert (failures(), boxes(stories[0])) == ([], before)


def test_every_kind_of_row_has_a_format():
    versioned = [kind for model in STORED_MODELS.values() for kind in model.kinds]
    in_place = ArtifactKind.RULES_VERSION, ArtifactKind.FEEDBACK, ArtifactKind.FEEDBACK_VERSION
    assert sorted([*versioned, *in_place]) == sorted(ArtifactKind)

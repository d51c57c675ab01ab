"""Keeps the feedback up to date: the counts from which boxes learn what works in them."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from django_recsim import clock
from django_recsim.building.leases import Lease
from django_recsim.engine import feedback, formats
from django_recsim.engine.arrays import ints, positions_in_runs
from django_recsim.engine.exploration import EXPLORING_SHARE
from django_recsim.engine.feedback import IMPRESSION, NO_FEEDBACK, Feedback, Impressions
from django_recsim.engine.trends import HOUR
from django_recsim.models import Artifact, ArtifactKind, BoxView, Job

# The feedback is changed in place, so it stays in one generation. The rules have generation 1.
_GENERATION = 2


def add(lease: Lease, views: Sequence[BoxView]) -> None:
    """Add what the rollups have yet to count of these views. Call it in the same transaction."""
    new = impressions(views)
    # `counted` says how many of these steps are in the counts already.
    counted = ints(view.counted for view in views)[new["view"]]
    for step, column in enumerate(["seen", "clicks", "finished"]):
        new[column] *= counted <= step
    now = clock.now()
    stored = feedback.update(_load(), new, now).pack()
    Job.objects.bulk_create([Job(name="feedback", generation=_GENERATION)], ignore_conflicts=True)
    Artifact.objects.write(_GENERATION, ArtifactKind.FEEDBACK, [(0, stored)])
    Artifact.objects.write(
        _GENERATION, ArtifactKind.FEEDBACK_VERSION, [(0, secrets.token_bytes(8))]
    )
    lease.notes["feedback_at"] = now


def fade(lease: Lease) -> None:
    """Let the counts decay on a site whose boxes have stopped reporting."""
    if clock.now() - lease.notes.get("feedback_at", clock.now()) >= HOUR:
        with lease.transaction():
            add(lease, [])


def impressions(views: Sequence[BoxView]) -> Impressions:
    """Return a row for each entry of these views. Its `view` is a position in `views`."""
    sizes = ints(len(view.entries) // 8 for view in views)
    number = np.arange(len(views)).repeat(sizes)
    placement_id = cache(feedback.placement_id)
    fields = (
        (
            view.at,
            placement_id(view.placement, view.strategy, has_page=bool(view.article)),
            view.article,
            view.clicked,
            view.finished,
            view.own_story,
        )
        for view in views
    )
    at, placement, page, clicked, finished, own_story = np.fromiter(fields, (np.int64, 6))[number].T
    certain = np.ones(1, "<f4").tobytes()
    chances = b"".join(
        view.chances or certain * size for view, size in zip(views, sizes.tolist(), strict=True)
    )

    rows = np.zeros(len(number), IMPRESSION)
    rows["view"], rows["at"], rows["placement"], rows["page"] = number, at, placement, page
    rows["article"] = np.frombuffer(b"".join(view.entries for view in views), "<i8")
    rows["slot"] = positions_in_runs(number)
    rows["has_random_slot"] = np.frombuffer(chances, "<f4") < EXPLORING_SHARE
    rows["is_own_story"] = own_story >> rows["slot"] & 1
    rows["seen"] = 1
    rows["clicks"] = rows["article"] == clicked
    rows["finished"] = rows["clicks"] * finished
    return rows


def _load() -> Feedback:
    """Return the stored feedback. It starts afresh if this release can't read it."""
    with suppress(formats.FormatError):
        for stored in Artifact.objects.read(_GENERATION, ArtifactKind.FEEDBACK, [0]).values():
            return formats.read_feedback(stored)
    return NO_FEEDBACK

"""Stored models: their kinds of artifact, and the format in which each is stored.

An artifact is a row of packed numbers. A job writes a whole model under a new generation, and
publishes it by naming that generation in its own row. `models.builds` has the two tables.
"""

from collections.abc import Callable
from typing import NamedTuple

from django.db.models import IntegerChoices

from django_recsim.engine import formats


class ArtifactKind(IntegerChoices):
    """What an artifact's bytes hold. Its item is an article's id, unless noted."""

    COSINE = 1
    TEXT = 2
    TEXT_VECTOR = 3
    TEXT_TERM = 4  # The item is a term.
    TEXT_BOILERPLATE = 15  # The items are numbered from 0.
    COVISITATION = 6

    # There is one of each of these, with item 0.
    TEXT_HEAD = 5
    PROGRESS = 7  # Decayed popularity, and which reads are counted in it
    POOL = 8
    POOL_VERSION = 9
    WEIGHTS = 10
    WEIGHTS_VERSION = 11
    RULES_VERSION = 12
    MAP = 13
    FEEDBACK = 16
    FEEDBACK_VERSION = 17

    # Never use 14: during an upgrade, an earlier release still reads it as a ready-made box.


#: The bytes of artifacts, by kind and item.
type Artifacts = dict[tuple[int, int], bytes]


class StoredModel(NamedTuple):
    """The kinds of artifact that are published together, and the version of their layout."""

    kinds: list[ArtifactKind]
    format: int


#: By the job that publishes each. Raise a format when an artifact changes in layout or meaning.
#: What is stored in another format counts as missing, and its job becomes due.
STORED_MODELS = {
    "update": StoredModel(
        [
            ArtifactKind.COVISITATION,
            ArtifactKind.PROGRESS,
            ArtifactKind.POOL,
            ArtifactKind.POOL_VERSION,
        ],
        format=1,
    ),
    "text": StoredModel(
        [
            ArtifactKind.TEXT,
            ArtifactKind.TEXT_VECTOR,
            ArtifactKind.TEXT_TERM,
            ArtifactKind.TEXT_BOILERPLATE,
            ArtifactKind.TEXT_HEAD,
        ],
        format=1,
    ),
    "cosine": StoredModel([ArtifactKind.COSINE], format=1),
    "blend": StoredModel([ArtifactKind.WEIGHTS, ArtifactKind.WEIGHTS_VERSION], format=1),
    "map": StoredModel([ArtifactKind.MAP], format=1),
}
JOB_BY_KIND = {kind: job for job, model in STORED_MODELS.items() for kind in model.kinds}
# This artifact is random bytes with no format, and ignoring it would lift every ban.
JOB_BY_KIND[ArtifactKind.RULES_VERSION] = "rules"
# The rollups job changes these in place. They are no model of its own, as it can't rebuild them.
JOB_BY_KIND |= dict.fromkeys([ArtifactKind.FEEDBACK, ArtifactKind.FEEDBACK_VERSION], "feedback")

READERS: dict[ArtifactKind, Callable[[bytes], object]] = {
    ArtifactKind.COSINE: formats.read_neighbours,
    ArtifactKind.TEXT: formats.read_neighbours,
    ArtifactKind.TEXT_HEAD: formats.read_text_head,
    ArtifactKind.COVISITATION: formats.read_covisitation,
    ArtifactKind.PROGRESS: formats.read_progress,
    ArtifactKind.POOL: formats.read_pool,
    ArtifactKind.WEIGHTS: formats.read_weights,
    ArtifactKind.MAP: formats.read_json,
}

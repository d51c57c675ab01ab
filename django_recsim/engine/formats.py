"""Unpacks stored model rows, and refuses those whose shape is not this release's."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any
from zipfile import BadZipFile

from numpy.typing import NDArray

from django_recsim.engine import packing
from django_recsim.engine.blend.targets import feature_names
from django_recsim.engine.blend.weights import Learned
from django_recsim.engine.feedback import Feedback
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.pool import CandidatePool
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.trends import POPULARITY_HALF_LIVES, Covisitation


class FormatError(Exception):
    """A stored row does not have the shape that this release reads."""


def _checked[T](read: Callable[[bytes], T]) -> Callable[[bytes], T]:
    """Make `read` raise FormatError, whichever way a row fails to fit."""

    @wraps(read)
    def checked(data: bytes) -> T:
        try:
            return read(data)
        except (ValueError, TypeError, LookupError, EOFError, BadZipFile) as error:
            # numpy, json and our own constructors raise these on bytes of another layout.
            raise FormatError(f"{read.__name__}() failed: {error}") from error

    return checked


def _expect(found: object, expected: object) -> None:
    if found != expected:
        raise ValueError(f"found a shape of {found} where {expected} was expected")


@_checked
def read_neighbours(data: bytes) -> Neighbours:
    neighbours = Neighbours.unpack(data)
    _expect(len(data), neighbours.articles.nbytes + neighbours.scores.nbytes)
    return neighbours


@_checked
def read_covisitation(data: bytes) -> Covisitation:
    covisitation = Covisitation.unpack(data)
    _expect(len(covisitation.counts), len(covisitation.articles))
    return covisitation


@_checked
def read_pool(data: bytes) -> CandidatePool:
    pool = CandidatePool.unpack(data)
    _expect(pool.popularity.shape, (len(pool.articles), len(POPULARITY_HALF_LIVES)))
    return pool


@_checked
def read_progress(data: bytes) -> dict[str, NDArray[Any]]:
    """Return the arrays in which an update saves popularity, and which reads it has counted."""
    saved = packing.unpack(data)
    _expect(saved["counts"].shape, (len(saved["articles"]), len(POPULARITY_HALF_LIVES)))
    _expect(saved["times"].shape, saved["ids"].shape)
    _expect([saved[name].ndim for name in ("at", "floor", "complete_since")], [0, 0, 0])
    return saved


@_checked
def read_weights(data: bytes) -> Learned:
    """Return stored weights for today's features. Weights that need any other are refused."""
    return Learned.unpack(data, feature_names)


@_checked
def read_feedback(data: bytes) -> Feedback:
    return Feedback.unpack(data)


@_checked
def read_text_head(data: bytes) -> Head:
    head = Head.unpack(data)
    TextOptions(**head.options)
    return head


@_checked
def read_json(data: bytes) -> Any:
    return json.loads(data)

"""The tables in which an evaluation reports each surface."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from django_recsim.engine.replay.baselines import Method

FITTED_SHARE = 0.75
BLEND, NO_HISTORY, UNFITTED = "blend", "blend, no reader history", "blend, default weights"

#: Takes one line about an evaluation's progress.
type Report = Callable[[str], None]


class Score(NamedTuple):
    """How one method did at one setting."""

    method: str
    setting: str
    figures: Sequence[float]


class Table(NamedTuple):
    """How each method did on one surface. `scope` says what was scored."""

    title: str
    scope: str
    columns: Sequence[str]
    scores: list[Score]


def at_best_settings(
    figures: Mapping[Method, Sequence[float]], quality: Callable[[Sequence[float]], float] = sum
) -> list[Score]:
    """Return a score for each method, at the setting whose figures have the highest quality."""
    best: dict[str, Score] = {}
    for (method, setting), found in figures.items():
        if method not in best or quality(found) > quality(best[method].figures):
            best[method] = Score(method, setting, found)
    return list(best.values())

"""Fits a site's weights to its timeline, and tests them on later queries before they are used."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from django_recsim.engine.blend import clicks, learning
from django_recsim.engine.blend.learning import Examples
from django_recsim.engine.blend.weights import TARGETS, Learned, Surface, Target, Weights
from django_recsim.engine.replay import mailings
from django_recsim.engine.replay.baselines import describe_span
from django_recsim.engine.replay.examples import BoxExamples
from django_recsim.engine.replay.timeline import Timeline

MIN_EXAMPLES = 300
VALIDATION_SHARE = 0.1


class Model(NamedTuple):
    """What a summary calls one target, and the size of its hidden layer."""

    label: str
    hidden_units: int


MODELS = {
    Target(Surface.ARTICLE): Model("next read", 64),
    Target(Surface.NO_ARTICLE): Model("no article", 64),
    Target(Surface.NEWSLETTER): Model("newsletter", 16),
    Target(Surface.ARTICLE, clicks=True): Model("clicks under an article", 0),
    Target(Surface.NO_ARTICLE, clicks=True): Model("clicks with no article", 0),
}


def train(
    timeline: Timeline,
    current: Learned,
    keep_alive: Callable[[], None],
    targets: Sequence[Target] = TARGETS,
) -> tuple[Learned, list[str]]:
    """Return what the site should use from now on, and a line about each part that was fitted.

    A target keeps its `current` weights unless new ones beat them.
    """
    if len(timeline.reads) < MIN_EXAMPLES:
        return current, []
    weights, half_life, summary = dict(current.weights), current.trending_half_life, []
    # On products this small, threads gain little, and on a busy machine they wait for each other.
    with threadpool_limits(1):
        boxes = BoxExamples(timeline, keep_alive)
        for target in targets:
            if target.surface == Surface.NEWSLETTER:
                examples = mailings.examples(timeline, keep_alive)
            else:
                examples = boxes.pop(target)
            if len(examples) < MIN_EXAMPLES:
                continue
            if target.clicks:
                _add_read_correction(examples, weights.get(Target(target.surface)))
            new, outcome = _fit(examples, MODELS[target], weights.get(target), keep_alive)
            weights |= {target: new} if new else {}
            summary.append(outcome)
    if boxes.half_lives.queries >= MIN_EXAMPLES:
        half_life = boxes.half_lives.best()
        summary.append(f"trending: a half-life of {describe_span(half_life)}")
    return Learned(weights, half_life), summary


def _fit(
    examples: Examples, model: Model, current: Weights | None, keep_alive: Callable[[], None]
) -> tuple[Weights | None, str]:
    """Return new weights if they beat the `current` ones, or else None, and a summary."""
    cut = round(len(examples) * (1 - VALIDATION_SHARE))
    weights = learning.fit(examples[:cut], model.hidden_units, keep_alive)
    in_use = "the current weights" if current else "the defaults"
    fitted, later = f"weights fitted on {cut:,} examples", f"{len(examples) - cut:,} later ones"
    if learning.beats(weights, current, examples[cut:]):
        return weights, f"{model.label}: adopted {fitted}, which beat {in_use} on {later}"
    return None, f"{model.label}: kept {in_use}, as {fitted} were not surely better on {later}"


def _add_read_correction(examples: Examples, for_reads: Weights | None) -> None:
    """Bring the read scores in examples of clicks up to date with the weights for reads."""
    correction = learning.corrections(
        for_reads, examples.features[..., len(clicks.FEATURE_NAMES) :]
    )
    examples.features[..., clicks.READ_SCORE] += correction
    examples.log_scores[...] += clicks.READ_POWER * correction

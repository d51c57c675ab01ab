"""The results of experiments so far, and the verdict on each."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from django_recsim.engine.arrays import Ints
from django_recsim.engine.experiments import USUAL_MEASURES, Comparison, Counts, compare, is_second
from django_recsim.extensions.recommending import strategy_label
from django_recsim.models import Experiment, ExperimentRollup, GoalRollup


class Metric(NamedTuple):
    """One rate in both arms. `comparison` is None while there is too little data."""

    label: str
    arms: tuple[Counts, Counts]
    comparison: Comparison | None


class ExperimentResult(NamedTuple):
    experiment: Experiment
    clicks: Metric
    finished: Metric
    #: None unless the experiment has a goal.
    conversions: Metric | None = None

    @property
    def verdicts(self) -> list[str]:
        """Return the main verdict. One on a goal is followed by any on clicks or finished reads."""
        if self.conversions is None:
            return [self._verdict_on_boxes()]
        verdicts = [self._verdict_on_goal(self.conversions)]
        if self._winner(self.clicks) or self._winner(self.finished):
            verdicts.append(self._verdict_on_boxes())
        return verdicts

    def _verdict_on_goal(self, conversions: Metric) -> str:
        if winner := self._winner(conversions):
            return _("%s gets more conversions.") % winner
        if not conversions.comparison:
            return _("No verdict on conversions: there are too few.")
        return _("No verdict on conversions: the difference could be chance.")

    def _verdict_on_boxes(self) -> str:
        clicks, finished = self._winner(self.clicks), self._winner(self.finished)
        if clicks and clicks == finished:
            return _("%s gets more clicks and more finished reads.") % clicks
        if clicks and finished:
            message = _("%(one)s gets more clicks, but %(other)s gets more finished reads.")
            return message % {"one": clicks, "other": finished}
        if clicks:
            return _("%s gets more clicks. Finished reads show no clear difference.") % clicks
        if finished:
            return _("%s gets more finished reads. Clicks show no clear difference.") % finished
        if not self.clicks.comparison:
            return _("No verdict: too few readers and clicks.")
        return _("No verdict: the difference could be chance.")

    def _winner(self, metric: Metric) -> str:
        if not (metric.comparison and metric.comparison.is_decided):
            return ""
        is_ahead = metric.comparison.gap.value > 0
        return strategy_label(self.experiment.second if is_ahead else self.experiment.first)


def experiment_results(experiments: Iterable[Experiment]) -> dict[int, ExperimentResult]:
    """Return each experiment's result by its primary key, in two queries at most."""
    by_key = {each.pk: each for each in experiments}
    with_goals = [key for key, each in by_key.items() if each.goal]
    boxes = _table(ExperimentRollup, by_key, "seen", "clicks", "finished")
    readers = _table(GoalRollup, with_goals, "readers", "converted")
    found = {}
    for key, experiment in by_key.items():
        bucket, seen, clicks, finished = boxes[1:, boxes[0] == key]
        metrics = [
            _metric(experiment, _("Clicks per box seen"), bucket, seen, clicks),
            _metric(experiment, _("Finished reads per box seen"), bucket, seen, finished),
        ]
        if experiment.goal:
            label = _("Conversions per reader: %s") % experiment.goal
            metrics.append(_metric(experiment, label, *readers[1:, readers[0] == key]))
        found[key] = ExperimentResult(experiment, *metrics)
    return found


def _table(
    model: type[ExperimentRollup | GoalRollup], experiments: Iterable[int], *counts: str
) -> Ints:
    """Return an array for the rollups' experiment, for their bucket, and for each of `counts`."""
    rollups = model.objects.filter(experiment__in=experiments, **{f"{counts[0]}__gt": 0})
    rows = rollups.values_list("experiment", "bucket", *counts)
    return np.array(list(rows), np.int64).reshape(-1, 2 + len(counts)).T


def _metric(experiment: Experiment, label: str, bucket: Ints, seen: Ints, hits: Ints) -> Metric:
    second = np.asarray(is_second(bucket, experiment.share))
    arms = Counts(hits[~second], seen[~second]), Counts(hits[second], seen[second])
    return Metric(label, arms, compare(*arms, USUAL_MEASURES + bool(experiment.goal)))

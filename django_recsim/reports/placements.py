"""Finds the site's placements. They are names in its templates, so we know only those seen."""

from typing import NamedTuple

from django.db.models import Max, Sum
from django.utils.translation import gettext as _

from django_recsim import clock
from django_recsim.engine.trends import HOUR
from django_recsim.extensions.recommending import strategy_label
from django_recsim.models import Experiment, PlacementRollup, RouteRollup

DAYS = 7
MAX_SUGGESTED = 50


class RunningExperiment(NamedTuple):
    id: int
    description: str


def known_placements(limit: int | None = MAX_SUGGESTED) -> list[str]:
    """Return the placements in which a box was seen lately, with the busiest first."""
    recent = PlacementRollup.objects.filter(hour__gt=clock.now() // HOUR - 24 * DAYS)
    totals = recent.values_list("placement").annotate(total=Sum("seen")).order_by("-total")
    return [name for name, _total in totals[:limit]]


def has_no_article(placement: str) -> bool:
    """Return whether boxes were seen in this placement lately, and none under an article."""
    recent = RouteRollup.objects.filter(last_day__gt=clock.day(clock.now()) - DAYS)
    return bool(recent.filter(placement=placement).aggregate(top=Max("under"))["top"] == 0)


def running_experiment(placement: str) -> RunningExperiment | None:
    """Return the experiment that decides which strategy fills this placement, if there is one."""
    if not (found := Experiment.objects.filter(stopped=None, placement=placement).first()):
        return None
    message = _(
        "The experiment “%(name)s” is running in this placement: %(share)d%% of readers get "
        "“%(second)s”, and the others get “%(first)s”."
    )
    arms = {"first": strategy_label(found.first), "second": strategy_label(found.second)}
    return RunningExperiment(found.pk, message % {"name": found.name, "share": found.share, **arms})

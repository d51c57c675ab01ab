"""The admin pages on which editors start, read and stop experiments."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from django_recsim.admin.base import CustomPagesAdmin
from django_recsim.admin.saving import NoDuplicatesAdmin
from django_recsim.admin.suggestions import ConversionKindInput, PlacementInput
from django_recsim.engine.intervals import Interval
from django_recsim.extensions.recommending import get_strategy, strategy_choices, strategy_label
from django_recsim.models import Conversion, Experiment, ExperimentRollup, GoalRollup
from django_recsim.reports.experiments import Metric, experiment_results
from django_recsim.reports.placements import has_no_article, known_placements

# In the units of the template's SVG.
BAR_MARGIN = 5
BAR_WIDTH = 190
# The decimal places of a percentage. Conversions are rarer than clicks.
RATE_PLACES, CONVERSION_RATE_PLACES = 1, 2


class ExperimentForm(forms.ModelForm):  # type: ignore[type-arg]
    first = forms.ChoiceField(label=_("Strategy A"), choices=strategy_choices, initial="blend")
    second = forms.ChoiceField(label=_("Strategy B"), choices=strategy_choices, initial="latest")

    def clean(self) -> dict[str, Any] | None:
        values = self.cleaned_data
        chosen = [name for name in ("first", "second") if name in values]
        arms = [name for name in chosen if get_strategy(values[name]).needs_article]
        if arms and "placement" in values and has_no_article(values["placement"]):
            message = gettext(
                "The boxes of this placement are under no article, so this would leave them empty."
            )
            raise ValidationError(dict.fromkeys(arms, message))
        return super().clean()

    class Meta:
        widgets = {"placement": PlacementInput, "goal": ConversionKindInput}
        help_texts = {
            "placement": _(
                "The boxes to try it in. Leave it empty for those that have no placement."
            ),
            "share": _("It starts when you save, and can’t be changed after that."),
            "goal": _(
                "A kind of conversion to judge it on too, such as “subscribed”. "
                "Leave it empty to compare only clicks and finished reads."
            ),
        }


class ExperimentAdmin(NoDuplicatesAdmin, CustomPagesAdmin):
    form = ExperimentForm
    fields = ("name", "placement", "first", "second", "goal", "share")
    list_display = (
        "name",
        "placement",
        "strategy_a",
        "strategy_b",
        "started",
        "stopped",
        "verdict",
    )
    list_per_page = 20
    ordering = ("-started",)

    @admin.display(description=_("strategy A"), ordering="first")
    def strategy_a(self, experiment: Experiment) -> str:
        return strategy_label(experiment.first)

    @admin.display(description=_("strategy B"), ordering="second")
    def strategy_b(self, experiment: Experiment) -> str:
        return strategy_label(experiment.second)

    @admin.display(description=pgettext_lazy("of an experiment", "verdict"))
    def verdict(self, experiment: Any) -> str:
        return " ".join(experiment.result.verdicts)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        for result in experiment_results(changelist.result_list).values():
            vars(result.experiment)["result"] = result
        return changelist

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        busiest = next(iter(known_placements()), "")
        return {"placement": busiest, **super().get_changeform_initial_data(request)}

    def get_possible_copies(self) -> QuerySet[Experiment]:
        return Experiment.objects.filter(stopped=None)

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<int:pk>/change/", "change", self._page),
            self.route("<int:pk>/stop/", "stop", self._stop, "django_recsim.change_experiment"),
            *self.default_urls("changelist", "add", "history", "delete"),
        ]

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_queryset(request, Experiment.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        for rollups in (ExperimentRollup.objects, GoalRollup.objects):
            rollups.filter(experiment__in=[each.pk for each in queryset]).delete()
        queryset.delete()

    def _page(self, request: HttpRequest, pk: int) -> HttpResponse:
        experiment = get_object_or_404(Experiment, pk=pk)
        result = experiment_results([experiment])[pk]
        measures = [_table(experiment, each) for each in (result.clicks, result.finished)]
        if result.conversions:
            goal = {"is_per_reader": True, "places": CONVERSION_RATE_PLACES}
            measures.insert(0, _table(experiment, result.conversions) | goal)
        return self.page(
            request,
            "experiment",
            title=experiment.name,
            experiment=experiment,
            second=strategy_label(experiment.second),
            verdicts=result.verdicts,
            has_boxes=any(len(arm.seen) for arm in result.clicks.arms),
            measures=measures,
            is_goal_unknown=experiment.goal
            and not Conversion.objects.filter(kind=experiment.goal).exists(),
            may_stop=not experiment.stopped and self.has_change_permission(request),
            may_delete=self.has_delete_permission(request),
        )

    def _stop(self, request: HttpRequest, pk: int) -> HttpResponse:
        experiment = get_object_or_404(Experiment, pk=pk)
        if request.method != "POST" and not experiment.stopped:
            return self.page(
                request,
                "confirmation",
                title=gettext("Stop the experiment “%s”?") % experiment.name,
                consequences=[
                    gettext("Every reader gets the strategy that the site’s template names."),
                    gettext("Its figures are kept, but it can’t be started again."),
                ],
                button=gettext("Yes, stop it"),
                back_url=self.url("change", pk),
            )
        if Experiment.objects.filter(pk=pk, stopped=None).update(stopped=timezone.now()):
            self.log_change(request, experiment, gettext("Stopped."))
            self.message_user(request, gettext("The experiment was stopped."))
        else:
            self.message_user(request, gettext("The experiment has been stopped already."))
        return HttpResponseRedirect(self.url("change", pk))


def _table(experiment: Experiment, measure: Metric) -> dict[str, Any]:
    """Return the context for one measure's table, with a row and an interval bar for each arm."""
    names = strategy_label(experiment.first), strategy_label(experiment.second)
    intervals = measure.comparison[:2] if measure.comparison else (None, None)
    widest = max((each.high for each in intervals if each), default=0) or 1

    def bar_positions(interval: Interval | None) -> list[str] | None:
        return interval and [f"{BAR_MARGIN + BAR_WIDTH * each / widest:.1f}" for each in interval]

    rows = [
        (
            name,
            int(arm.seen.sum()),
            int(arm.hits.sum()),
            100 * arm.rate,
            interval and interval.in_percent(),
            bar_positions(interval),
        )
        for name, arm, interval in zip(names, measure.arms, intervals, strict=True)
    ]
    table: dict[str, Any] = {"label": measure.label, "rows": rows, "places": RATE_PLACES}
    if measure.comparison:
        value, low, high = gap = measure.comparison.gap.in_percent()
        table |= {
            "leader": names[value > 0],
            "gap": gap if value > 0 else Interval(abs(value), -high, -low),
        }
    return table

"""The editors' overview page, and its tables as CSV files."""

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from django_recsim import clock
from django_recsim.admin import conversions
from django_recsim.admin.base import SinglePageAdmin
from django_recsim.admin.charts import Series
from django_recsim.reports import health, overview
from django_recsim.reports.overview_tables import TABLES, file_stem

PLACEMENTS_SHOWN = 30


class OverviewAdmin(SinglePageAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), self.route("<slug:table>/csv/", "csv", self._csv_view)]

    def page_view(self, request: HttpRequest) -> HttpResponse:
        span = _chosen_span(request)
        findings = health.findings()
        return self.page(
            request,
            "overview",
            title=_("Overview"),
            spans=overview.span_choices(),
            days=span.days,
            csv_urls={name: f"{self.url('csv', name)}?days={span.days}" for name in TABLES},
            charts=_charts(span.periods, span.is_hourly),
            problems=[each for each in findings if each.level != "ok"],
            fine=[each for each in findings if each.level == "ok"],
            checked=clock.moment(clock.now()),
            counted=overview.counted_at(),
            trending=overview.trending(),
            coverage=overview.coverage(),
            placements=overview.placements(span.start)[:PLACEMENTS_SHOWN],
            conversions=conversions.get_context(request, span),
        )

    def _csv_view(self, request: HttpRequest, table: str) -> HttpResponse:
        if table not in TABLES:
            raise Http404
        span = _chosen_span(request)
        return TABLES[table].csv_response(span, file_stem(span), in_admin=True)


def _chosen_span(request: HttpRequest) -> overview.Span:
    chosen = (each for each in overview.span_choices() if str(each) == request.GET.get("days"))
    return overview.Span(next(chosen, overview.default_days()))


def _charts(periods: list[overview.Period], is_hourly: bool) -> list[Series]:
    labels = [
        date_format(each.start, "MONTH_DAY_FORMAT") + (f", {each.start:%H:%M}" if is_hourly else "")
        for each in periods
    ]
    reads = [each.reads for each in periods]
    finish_rates = [overview.finish_rate([each]) for each in periods]
    click_rates = [overview.click_rate([each]) for each in periods]
    return [
        Series(_("Reads"), sum(reads), labels, reads),
        Series(_("Finish rate"), overview.finish_rate(periods), labels, finish_rates, is_rate=True),
        Series(
            _("Box click-through"), overview.click_rate(periods), labels, click_rates, is_rate=True
        ),
    ]

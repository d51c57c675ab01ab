"""The operations that give the figures of the editors' overview."""

from typing import Any

from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request

from django_recsim.api.base import BaseView, Operation
from django_recsim.api.fields import LazyChoiceField, Serializer
from django_recsim.api.policies import CanSeeOverview
from django_recsim.api.tables import tables_field
from django_recsim.reports import overview
from django_recsim.reports.overview_tables import TABLES, file_stem


class OverviewQuery(Serializer):
    days = LazyChoiceField(
        overview.span_choices,
        required=False,
        help_text="One of the periods that the overview offers. By default, the one it opens with.",
    )


class OverviewTablePath(Serializer):
    table = serializers.ChoiceField(list(TABLES))


class Overview(Serializer):
    days = serializers.IntegerField()
    tables = tables_field(TABLES)


class _OverviewView(BaseView):
    permission_classes = (CanSeeOverview,)

    def get_span(self) -> overview.Span:
        return overview.Span(self.params.get("days") or overview.default_days())


class OverviewView(_OverviewView):
    @Operation("getOverview", Overview, query=OverviewQuery)
    def get(self, request: Request) -> dict[str, Any]:
        """Return every table of the editors' overview."""
        span = self.get_span()
        return {"days": span.days, "tables": TABLES.rows(span)}


class OverviewCsvView(_OverviewView):
    @Operation(
        "downloadOverviewTable",
        None,
        path=OverviewTablePath,
        query=OverviewQuery,
        errors={404: "There is no such table."},
    )
    def get(self, request: Request, **kwargs: str) -> HttpResponse:
        """Return one table of the editors' overview as CSV."""
        span = self.get_span()
        return TABLES[self.params["table"]].csv_response(span, file_stem(span))

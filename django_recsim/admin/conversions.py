"""The conversions on the editors' overview."""

from itertools import islice
from typing import Any

from django.http import HttpRequest

from django_recsim.campaigns.reports import MIN_GROUP_SIZE
from django_recsim.models.conversions import CREDIT_DAYS
from django_recsim.reports import conversions
from django_recsim.reports.overview import Span

ROWS_SHOWN = 10


def get_context(request: HttpRequest, span: Span) -> dict[str, Any]:
    """Return each kind's totals, and the credit for the chosen kind, or else the most valuable."""
    since = span.start.date()
    if not (totals := conversions.totals(since)):
        return {}
    chosen = (each for each in totals if each.kind == request.GET.get("conversion"))
    kind = next(chosen, max(totals, key=lambda each: each.value)).kind
    return {
        "totals": totals[:ROWS_SHOWN],
        "kind": kind,
        "stories": list(islice(conversions.stories(since, kind=kind), ROWS_SHOWN)),
        "boxes": list(islice(conversions.boxes(since, kind=kind), ROWS_SHOWN)),
        "campaigns": list(islice(conversions.campaigns(since, kind=kind), ROWS_SHOWN)),
        "credit_days": CREDIT_DAYS,
        "min_group_size": MIN_GROUP_SIZE,
    }

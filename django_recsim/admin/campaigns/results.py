"""A campaign's results as CSV files."""

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from django_recsim.models import Campaign
from django_recsim.reports.campaign_results import TABLES, file_stem, prepare_tables


@require_safe
def results_csv(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    if not (table := TABLES.get(request.GET.get("table", ""))):
        raise Http404
    prepare_tables(campaign)
    return table.csv_response(campaign, file_stem(campaign), in_admin=True)

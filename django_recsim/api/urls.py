"""The API's routes."""

from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from django_recsim.api import campaigns, conversions, overview, readers, recipients, recommendations
from django_recsim.api.base import BaseView
from django_recsim.api.errors import error_response
from django_recsim.views.guards import standalone

ROUTES: dict[str, type[BaseView]] = {
    "recommendations/": recommendations.RecommendationsView,
    "recommendations/batch/": recommendations.BatchView,
    "feed/": recommendations.FeedView,
    "reads/": readers.ReadsView,
    "views/": readers.ViewsView,
    "conversions/": conversions.ConversionsView,
    "history/": readers.HistoryView,
    "history/reads/": readers.HistoryReadsView,
    "profiling/": readers.ProfilingView,
    "overview/": overview.OverviewView,
    "overview/<table>/csv/": overview.OverviewCsvView,
    "campaigns/": campaigns.CampaignListView,
    "campaigns/<id>/": campaigns.CampaignDetailView,
    "campaigns/<id>/files/<format_name>/": campaigns.DownloadView,
    "campaigns/<id>/sent/": campaigns.SentView,
    "campaigns/<id>/results/": campaigns.ResultsView,
    "campaigns/<id>/results/<table>/csv/": campaigns.ResultsCsvView,
    "campaigns/<id>/articles/": recipients.RecipientView,
}


@standalone
@require_safe
def openapi(request: HttpRequest) -> JsonResponse:
    """Serve the OpenAPI document."""
    # REST framework has deprecated its generator. If it goes, only this view should break.
    from django_recsim.api import schema

    return JsonResponse(schema.generate(ROUTES, request.path.removesuffix("/schema/")))


@standalone
@csrf_exempt
def not_found(request: HttpRequest) -> JsonResponse:
    """Answer any other path under the API in JSON, and not with the host's 404 page."""
    return error_response(404, "There is no such operation. See schema/.")


urlpatterns = [
    *(
        path(route, standalone(view.as_view()), name=getattr(view, "url_name", None))
        for route, view in ROUTES.items()
    ),
    path("schema/", openapi, name="schema"),
    re_path(r"^(?:[\s\S]*/)?\Z", not_found),
]

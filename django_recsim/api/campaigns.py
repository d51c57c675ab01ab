"""The operations that list and download campaigns, mark them as sent and give their results."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from rest_framework import exceptions, serializers
from rest_framework.request import Request

from django_recsim import clock
from django_recsim.api.base import BaseView, Operation
from django_recsim.api.errors import error_response
from django_recsim.api.fields import IsoDateTimeField, LazyChoiceField, Serializer
from django_recsim.api.policies import CanExportTargets
from django_recsim.api.tables import tables_field
from django_recsim.campaigns import rechecks, results
from django_recsim.campaigns.files.export import Export
from django_recsim.campaigns.files.formats import get_formats
from django_recsim.campaigns.files.responses import streamed
from django_recsim.campaigns.options import CampaignError, Kind, Options
from django_recsim.models import Campaign, State
from django_recsim.reports import campaign_results

MAX_LISTED = 100
MAX_ID = 2**53 - 1
_NOT_FOUND = {404: "There is no such campaign."}
_NOT_READY = {
    **_NOT_FOUND,
    409: "The list is not made yet, failed, has expired or has nobody left.",
}
_NOT_SENT = {**_NOT_FOUND, 409: "The campaign has not been sent."}


def _id_field(help_text: str, **kwargs: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=MAX_ID, help_text=help_text, **kwargs)


class CampaignPath(Serializer):
    id = _id_field("The campaign's id.")


class DownloadPath(CampaignPath):
    format_name = LazyChoiceField(get_formats)


class ResultsTablePath(CampaignPath):
    table = serializers.ChoiceField(list(campaign_results.TABLES))


class CampaignListQuery(Serializer):
    series = _id_field("Only the editions of this repeating campaign.", required=False)
    before = _id_field("Only lower ids: pass the last one for the next page.", required=False)
    limit = serializers.IntegerField(min_value=1, max_value=MAX_LISTED, default=20)


class CampaignDetail(CampaignPath):
    name = serializers.CharField()
    kind = serializers.ChoiceField(Kind.values)
    state = serializers.ChoiceField([each for each in State.values if each != State.DRAFT])
    message = serializers.CharField(help_text="The step under way, or why it failed.")
    recipients = serializers.IntegerField()
    author = serializers.CharField()
    series = _id_field("The first edition, if this is a later one.", allow_null=True)
    made = IsoDateTimeField(allow_null=True)
    expires = IsoDateTimeField(allow_null=True)
    sent = IsoDateTimeField(allow_null=True)


class CampaignList(Serializer):
    campaigns = CampaignDetail(many=True)


class CampaignResults(CampaignPath):
    measured = IsoDateTimeField(allow_null=True, help_text="Null until the first figures come.")
    ends = IsoDateTimeField(help_text="Figures that were measured after this are final.")
    tables = tables_field(campaign_results.TABLES)


class _CampaignView(BaseView):
    permission_classes = (CanExportTargets,)

    def get_campaign(self) -> Campaign:
        if not (campaign := _campaigns().filter(pk=self.params["id"]).first()):
            raise exceptions.NotFound(_NOT_FOUND[404])
        return campaign

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, CampaignError | ImproperlyConfigured):
            return error_response(409, str(exc))
        return super().handle_exception(exc)


class CampaignListView(_CampaignView):
    @Operation("listCampaigns", CampaignList, query=CampaignListQuery)
    def get(self, request: Request) -> dict[str, Any]:
        """List the campaigns, newest first."""
        campaigns = _campaigns().defer("report", "results").order_by("-pk")
        if series := self.params.get("series"):
            campaigns = campaigns.filter(Q(pk=series) | Q(series=series), is_edition=True)
        if before := self.params.get("before"):
            campaigns = campaigns.filter(pk__lt=before)
        return {"campaigns": [_serialize(each) for each in campaigns[: self.params["limit"]]]}


class CampaignDetailView(_CampaignView):
    @Operation("getCampaign", CampaignDetail, path=CampaignPath, errors=_NOT_FOUND)
    def get(self, request: Request, **kwargs: str) -> dict[str, Any]:
        """Return one campaign."""
        return _serialize(self.get_campaign())


class DownloadView(_CampaignView):
    http_method_names = ["get"]  # A HEAD would be recorded as a download.

    @Operation("downloadCampaign", None, path=DownloadPath, errors=_NOT_READY)
    def get(self, request: Request, **kwargs: str) -> HttpResponseBase:
        """Stream the list, checking it again on the way, and record the download."""
        rechecks.check_not_mailed(campaign := self.get_campaign())
        export = Export(campaign, self.params["format_name"])
        export.refuse_if_emptied()
        return streamed(self.http_request, export, export.chunks(request.user.get_username()))


class SentView(_CampaignView):
    @Operation("markCampaignSent", CampaignDetail, path=CampaignPath, errors=_NOT_READY)
    def post(self, request: Request, **kwargs: str) -> dict[str, Any]:
        """Mark a campaign as sent. Doing so twice changes nothing."""
        campaign = self.get_campaign()
        results.mark_sent(campaign, request.user.get_username())
        return _serialize(campaign)


class ResultsView(_CampaignView):
    @Operation("getCampaignResults", CampaignResults, path=CampaignPath, errors=_NOT_SENT)
    def get(self, request: Request, **kwargs: str) -> dict[str, Any]:
        """Return the tables of a campaign's results, without any group that is too small."""
        campaign = self.get_campaign()
        campaign_results.prepare_tables(campaign)
        return {
            "id": campaign.pk,
            "measured": _iso_time(campaign.measured),
            "ends": _iso_time(results.ends(campaign)),
            "tables": campaign_results.TABLES.rows(campaign),
        }


class ResultsCsvView(_CampaignView):
    @Operation("downloadCampaignResults", None, path=ResultsTablePath, errors=_NOT_SENT)
    def get(self, request: Request, **kwargs: str) -> HttpResponseBase:
        """Return one table of a campaign's results as CSV."""
        campaign = self.get_campaign()
        campaign_results.prepare_tables(campaign)
        table = campaign_results.TABLES[self.params["table"]]
        return table.csv_response(campaign, campaign_results.file_stem(campaign))


def _iso_time(at: int) -> str | None:
    return clock.moment(at).isoformat() if at else None


def _campaigns() -> QuerySet[Campaign]:
    return Campaign.objects.exclude(state=State.DRAFT)


def _serialize(campaign: Campaign) -> dict[str, Any]:
    times = {
        "made": campaign.made,
        "expires": campaign.made and campaign.expires,
        "sent": campaign.sent,
    }
    return {
        "id": campaign.pk,
        "name": campaign.name,
        "kind": Options(**campaign.options).kind,
        "state": State.CLEARED if campaign.has_expired else campaign.state,
        "message": campaign.message,
        "recipients": campaign.recipients,
        "author": campaign.author,
        "series": campaign.series_id,
        **{name: _iso_time(at) for name, at in times.items()},
    }

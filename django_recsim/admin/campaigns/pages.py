"""The list of campaigns, and each one's form, page, downloads and buttons."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import URLPattern
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET

from django_recsim import clock
from django_recsim.admin.base import ReadOnlyAdmin
from django_recsim.admin.campaigns import buttons, mail_status, preview
from django_recsim.admin.campaigns.form import OptionsForm
from django_recsim.admin.campaigns.mail import MailPages
from django_recsim.admin.campaigns.results import results_csv
from django_recsim.admin.search import FoldedSearch
from django_recsim.campaigns import edits, lifecycle, links, repeats
from django_recsim.campaigns.files.export import Export
from django_recsim.campaigns.files.responses import streamed
from django_recsim.campaigns.mail import mailings
from django_recsim.campaigns.options import MAX_LISTS, CampaignError, Kind, Options
from django_recsim.models import Campaign, MailingState, State
from django_recsim.views import guards

REFRESH_SECONDS = 3

type View = Callable[[HttpRequest, Campaign], HttpResponseBase]


class CampaignAdmin(FoldedSearch, ReadOnlyAdmin):
    """The admin for campaigns. They are changed only through our own form and buttons."""

    list_display = ("name", "status", "recipients", "repeats", "author", "made_on")
    list_title = _("Campaigns")
    search_fields = ("name", "author")
    ordering = ("-created",)
    actions = None

    @admin.display(description=pgettext_lazy("status", "state"))
    def status(self, campaign: Campaign) -> str:
        return preview.status(campaign)

    @admin.display(description=_("repeats"))
    def repeats(self, campaign: Campaign) -> str:
        return preview.repetition(campaign)

    @admin.display(description=_("made"), ordering="created")
    def made_on(self, campaign: Campaign) -> datetime:
        return clock.moment(campaign.created)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Campaign]:
        return (
            Campaign.objects.exclude(state=State.DRAFT)
            .select_related("series", "mailing")
            .defer("report", "results", "series__report", "series__results")
        )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_urls(self) -> list[URLPattern]:
        mail = MailPages(self)
        views: dict[str, View] = {
            "change": self._page,
            "options": self._options,
            "download": require_GET(self._download),
            "act": self._act,
            "results": results_csv,
            "mail": mail.write,
            "sample": require_GET(mail.sample),
            "send": mail.send,
            "missed": require_GET(mail.missed),
        }
        routes = {
            name: self.route(f"<int:pk>/{name}/", name, self._with_campaign(view))
            for name, view in views.items()
        }
        # A test mail waits for the mail server, and must hold no lock meanwhile.
        routes["mail"].callback = guards.non_atomic(routes["mail"].callback)
        return [*routes.values(), *self.default_urls("changelist", "add")]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> Any:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return self.start(request, Kind.PERSONAL)

    def start(self, request: HttpRequest, kind: Kind, **selection: Any) -> HttpResponse:
        """Create a draft for a selection of articles or readers, and redirect to its options.

        The selection stays on the server, so it may be of any size.
        """
        if kind == Kind.EACH and len(selection["articles"]) > MAX_LISTS:
            kind = Kind.STRONGEST
        options = Options(kind.value, top="100%" if kind == Kind.PERSONAL else "10%")
        try:
            campaign = lifecycle.draft(request.user.get_username(), options, **selection)
        except ImproperlyConfigured as error:
            self.message_user(request, str(error), messages.ERROR)
            return HttpResponseRedirect(self.url("changelist"))
        return HttpResponseRedirect(self.url("options", campaign.pk))

    def _with_campaign(self, view: View) -> Any:
        """Wrap a view so that it gets the campaign, and its errors become admin messages."""

        def wrapper(request: HttpRequest, pk: int) -> Any:
            back_url = self.url("changelist") if view == self._page else self.url("change", pk)
            try:
                return view(request, Campaign.objects.get(pk=pk))
            except Campaign.DoesNotExist:
                message = gettext("Campaign %d was discarded, or was a draft that expired.") % pk
                back_url = self.url("changelist")
            except (CampaignError, ImproperlyConfigured) as error:
                message = str(error)
            self.message_user(request, message, messages.ERROR)
            return HttpResponseRedirect(back_url)

        return wrapper

    def _options(self, request: HttpRequest, campaign: Campaign) -> HttpResponse:
        first = repeats.first_of(campaign)
        latest = repeats.latest_of(first)
        edits.check_editable(latest)
        if request.method != "POST":
            is_resuming = "resume" in request.GET
            if latest != campaign:
                query = "?resume" if is_resuming else ""
                return HttpResponseRedirect(self.url("options", latest.pk) + query)
            form = OptionsForm(campaign)
            if is_resuming:
                form.initial["repeat"] = repeats.last_period(first)
            return self._options_page(request, form)
        form = OptionsForm(campaign, request.POST, request.FILES)
        if not form.is_valid():
            return self._options_page(request, form)
        was_approved = mail_status.is_approved(latest)
        try:
            saved = form.save(request.user.get_username(), links.site_url(request))
        except edits.ConflictError:
            form.add_conflict_errors()
            return self._options_page(request, form)
        if saved != latest and not saved.series_id:
            message = gettext("The earlier list was already given out, so this is a new campaign.")
            self.message_user(request, message, messages.INFO)
            if latest.is_mailed() and mailings.of_campaign(latest).state == MailingState.STOPPED:
                message = gettext("Its suppression list has those who had the stopped mail.")
                self.message_user(request, message, messages.INFO)
        if was_approved and not mail_status.is_approved(saved):
            message = gettext("The list has changed, so sending must be confirmed again.")
            self.message_user(request, message, messages.WARNING)
        if lifecycle.is_small():
            lifecycle.generate(saved)
        return HttpResponseRedirect(self.url("change", saved.pk))

    def _options_page(self, request: HttpRequest, form: OptionsForm) -> HttpResponse:
        first = repeats.first_of(form.campaign)
        return self.page(
            request,
            "campaign_options",
            title=_("Campaign options"),
            form=form,
            fieldsets=form.as_admin_form(),
            media=self.media + form.media,
            makes_copy=form.campaign.has_gone_out(),
            is_series=bool(first.next_edition),
            is_stopped=repeats.is_stopped(first),
        )

    def _page(self, request: HttpRequest, campaign: Campaign) -> HttpResponse:
        if campaign.state == State.DRAFT:
            return HttpResponseRedirect(self.url("options", campaign.pk))
        mail = mail_status.get_context(campaign, request)
        context = preview.get_context(campaign, request)
        response = self.page(request, "campaign", title=campaign.name, mail=mail, **context)
        if campaign.state == State.WAITING or mail["is_leaving"]:
            response["Refresh"] = str(REFRESH_SECONDS)
        return response

    def _download(self, request: HttpRequest, campaign: Campaign) -> HttpResponseBase:
        only = request.GET.get("list", "")
        if only and not (only.isascii() and only.isdigit() and len(only) < 10):
            raise Http404
        format_name = request.GET.get("format", "csv")
        export = Export(campaign, format_name, only=int(only) if only else None)
        export.refuse_if_emptied()
        return streamed(request, export, export.chunks(request.user.get_username(), in_admin=True))

    def _act(self, request: HttpRequest, campaign: Campaign) -> HttpResponse:
        """Do what a button asks. One that needs confirming leads to a page that asks first."""
        act = request.POST.get("act") or request.GET.get("act", "")
        page_url = self.url("change", campaign.pk)
        button = buttons.find(act, campaign)
        if button.question and not request.POST.get("confirmed"):
            return self.page(
                request,
                "confirmation",
                title=button.question % campaign.name,
                consequences=[button.consequence],
                button=button.answer,
                back_url=page_url,
                fields={"act": act},
            )
        if request.method != "POST":
            return HttpResponseRedirect(page_url)
        self.message_user(request, button.press(campaign, request.user.get_username()))
        return HttpResponseRedirect(self.url("changelist") if act == "discard" else page_url)

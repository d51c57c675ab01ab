"""The list of segments, and each one's form with its live count."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from django_recsim import clock, conf
from django_recsim.admin.base import ReadOnlyAdmin
from django_recsim.admin.campaigns.pages import CampaignAdmin
from django_recsim.campaigns import lifecycle
from django_recsim.campaigns.mail import mailings
from django_recsim.campaigns.options import CampaignError, Options
from django_recsim.campaigns.segments import criteria, edits
from django_recsim.campaigns.segments.counts import Counter
from django_recsim.campaigns.segments.criteria import Criteria
from django_recsim.campaigns.segments.forms import CriteriaForm, SegmentForm
from django_recsim.models import Campaign, Segment, catalogue
from django_recsim.models.rules import editing

_FIELDSETS: list[tuple[Any, list[str]]] = [
    (None, ["name", "stage"]),
    (_("What they read"), ["sections", "where"]),
    (_("How often"), ["min_articles", "max_articles", "min_days"]),
    (_("How lately"), ["days", "quiet_days"]),
]


class SegmentAdmin(ReadOnlyAdmin):
    """The admin for segments. They are changed only through our own form."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(conf.setting("AUDIENCE")) and super().has_view_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_urls(self) -> list[URLPattern]:
        views: list[tuple[str, str, Callable[..., HttpResponse]]] = [
            ("add/", "add", self._form),
            ("count/", "count", require_POST(self._count)),
            ("campaign/", "campaign", require_POST(self._start_campaign)),
            ("<int:pk>/change/", "change", self._form),
            ("<int:pk>/count/", "count", require_POST(self._count)),
            ("<int:pk>/delete/", "delete", self._delete),
        ]
        routes = (self.route(path, name, self._reporting(view)) for path, name, view in views)
        return [self.route("", "changelist", self._list), *routes]

    def _reporting(self, view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        """Wrap a view so that its errors become admin messages."""

        def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            try:
                return view(request, **kwargs)
            except Segment.DoesNotExist:
                message = gettext("This segment has been deleted.")
            except (CampaignError, ImproperlyConfigured) as error:
                message = str(error)
            return self._back_to_list(request, message, messages.ERROR)

        return wrapper

    def _list(self, request: HttpRequest) -> HttpResponse:
        counter, sections = Counter(), set(catalogue.sections())
        keys = dict(Segment.objects.values_list("name", "pk"))
        try:
            rows = [
                {
                    "name": name,
                    "label": criteria.label_of(name),
                    "url": self.url("change", keys[name]) if name in keys else "",
                    "empty_sections": [one for one in each.sections if one not in sections],
                    **_summary(each, counter),
                }
                for name, each in criteria.by_name().items()
            ]
        except ImproperlyConfigured as error:
            self.message_user(request, str(error), messages.ERROR)
            rows = []
        return self.page(
            request,
            "segments/list",
            title=_("Segments"),
            rows=rows,
            add_url=self.url("add"),
            campaign_url=self.url("campaign"),
        )

    def _form(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        if request.method != "POST":
            return self._form_page(request, SegmentForm(_segment(pk)))
        with editing():
            form = SegmentForm(_segment(pk), request.POST)
            if form.is_valid() and not request.user.has_perm(mailings.PERMISSION):
                try:
                    edits.check_not_mailed(form.segment, form.criteria)
                except CampaignError as error:
                    form.add_error(None, str(error))
            if form.is_valid():
                name = form.cleaned_data["name"]
                edits.save(form.segment, name, form.criteria, request.user.get_username())
        if form.errors:
            return self._form_page(request, form)
        if "_campaign" in request.POST:
            return self._draft(request, name)
        return self._back_to_list(request, gettext("The segment “%s” was saved.") % name)

    def _form_page(self, request: HttpRequest, form: SegmentForm) -> HttpResponse:
        segment = form.segment
        shown = {field.name for field in form.visible_fields()}
        if not getattr(form.fields["sections"], "choices", None):
            shown.remove("sections")
        fieldsets: Any = [
            (title, {"fields": [name for name in names if name in shown]})
            for title, names in _FIELDSETS
        ]
        any_form: Any = form
        campaign_admin = CampaignAdmin(Campaign, self.admin_site)
        using = edits.campaigns_using(segment.name) if segment.pk else []
        return self.page(
            request,
            "segments/form",
            title=segment.name or _("Add segment"),
            form=form,
            fieldsets=AdminForm(any_form, fieldsets, {}),
            campaigns=[(each.name, campaign_admin.url("change", each.pk)) for each in using],
            count_url=self.url("count", *filter(None, [segment.pk])),
            delete_url=self.url("delete", segment.pk) if segment.pk else "",
        )

    def _count(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        """Return the piece of the form's page that has the count, for criteria not yet saved."""
        form = CriteriaForm(_segment(pk), request.POST)
        if form.is_valid():
            context: dict[str, Any] = {"row": _summary(form.criteria, Counter())}
        else:
            name, errors = next(iter(form.errors.items()))
            context = {"field": form[name].label, "error": errors[0]}
        return HttpResponse(render_to_string("django_recsim/admin/segments/live.html", context))

    def _delete(self, request: HttpRequest, pk: int) -> HttpResponse:
        segment = _segment(pk)
        if request.method == "POST":
            edits.delete(segment)
            return self._back_to_list(request, gettext("The segment “%s” was deleted.") % segment)
        edits.check_unused(segment)
        return self.page(
            request,
            "confirmation",
            title=gettext("Delete the segment “%s”?") % segment,
            consequences=[_("Lists that were made from it stay as they are.")],
            button=_("Yes, delete it"),
            back_url=self.url("change", pk),
        )

    def _start_campaign(self, request: HttpRequest) -> HttpResponse:
        if (name := request.POST.get("segment", "")) not in criteria.by_name():
            raise Segment.DoesNotExist
        return self._draft(request, name)

    def _draft(self, request: HttpRequest, name: str) -> HttpResponse:
        """Create a campaign that is limited to a segment, and redirect to its options."""
        campaign = lifecycle.draft(request.user.get_username(), Options(segments=[name]))
        campaign.change(name=criteria.label_of(name))
        options_url = CampaignAdmin(Campaign, self.admin_site).url("options", campaign.pk)
        return HttpResponseRedirect(options_url)

    def _back_to_list(
        self, request: HttpRequest, message: str, level: int = messages.SUCCESS
    ) -> HttpResponse:
        self.message_user(request, message, level)
        return HttpResponseRedirect(self.url("changelist"))


def _segment(pk: int | None) -> Segment:
    return Segment() if pk is None else Segment.objects.get(pk=pk)


def _summary(segment: Criteria, counter: Counter) -> dict[str, Any]:
    """Return what a page says of a segment. It holds no raw count, which may be of one person."""
    summary: dict[str, Any] = {"description": segment.describe()}
    if count := counter.count(segment):
        summary |= {
            "count": count.describe(),
            "is_estimate": count.is_estimate,
            "as_of": count.stored_at and clock.moment(count.stored_at),
            "caveat": criteria.caveat(segment, count.recorded_days),
        }
    return summary

"""Admin actions that download a target list."""

from typing import Any, ClassVar

import django
from django.contrib import admin, messages
from django.contrib.admin import helpers
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from django_recsim.admin.downloads import csv_download
from django_recsim.admin.forms import ArticlesForm, ListForm, ReadersForm
from django_recsim.campaigns import csv_lists
from django_recsim.campaigns.targets import TargetError, Targeting
from django_recsim.models import Article
from django_recsim.sources import configured
from django_recsim.sources.refs import Ref

PERMISSION = "django_recsim.export_targets"
NAMES_SHOWN = 10

Options = dict[str, Any]
# The chosen articles and the chosen readers' keys, with None for all.
Selection = tuple[list[Ref] | None, list[Any] | None]


class _TargetActions(admin.ModelAdmin):  # type: ignore[type-arg]
    target_actions: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.actions = [*(self.actions or ()), *self.target_actions]

    def has_export_targets_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(PERMISSION)

    def _selection(self, chosen: QuerySet[Any]) -> Selection:
        raise NotImplementedError

    def _ask_then_download(
        self,
        request: HttpRequest,
        queryset: QuerySet[Any],
        form_class: type[ListForm],
    ) -> HttpResponseBase | None:
        form = form_class(request.POST if "download" in request.POST else None)
        try:
            configured.audience()
            if form.is_valid():
                return _download_list(request, form.cleaned_data, *self._selection(queryset))
        except (ImproperlyConfigured, TargetError) as error:
            self.message_user(request, str(error), messages.ERROR)
            return None
        context = {
            **self.admin_site.each_context(request),
            "title": _("Download a target list"),
            "opts": self.opts,
            "form": form,
            "crumbs_are_a_list": django.VERSION >= (6, 1),
            "names": queryset[:NAMES_SHOWN],
            "more": max(0, queryset.count() - NAMES_SHOWN),
            # With "select all", these are one page's rows, however many are meant.
            "selected": request.POST.getlist(helpers.ACTION_CHECKBOX_NAME),
            "select_across": request.POST.get("select_across", "0"),
            "action": request.POST.getlist("action")[int(request.POST.get("index", 0))],
        }
        request.current_app = self.admin_site.name
        return TemplateResponse(request, "django_recsim/admin/target_list.html", context)


class ArticleActions(_TargetActions):
    """For the admin of any model in `SOURCES`."""

    target_actions = ("target_readers", "target_articles")

    @admin.action(
        description=_("Download the readers to target with each selected article"),
        permissions=["export_targets"],
    )
    def target_readers(self, request: HttpRequest, chosen: QuerySet[Any]) -> Any:
        return self._ask_then_download(request, chosen, ReadersForm)

    @admin.action(
        description=_("Download each reader’s best of the selected articles"),
        permissions=["export_targets"],
    )
    def target_articles(self, request: HttpRequest, chosen: QuerySet[Any]) -> Any:
        return self._ask_then_download(request, chosen, ArticlesForm)

    def _selection(self, chosen: QuerySet[Any]) -> Selection:
        rows = chosen.iterator(2_000)
        return [row.ref if isinstance(row, Article) else Ref.of(row) for row in rows], None


class ReaderActions(_TargetActions):
    """For the admin of the audience's model."""

    target_actions = ("target_members",)

    @admin.action(
        description=_("Download the best articles for each selected reader"),
        permissions=["export_targets"],
    )
    def target_members(self, request: HttpRequest, chosen: QuerySet[Any]) -> Any:
        return self._ask_then_download(request, chosen, ArticlesForm)

    def _selection(self, chosen: QuerySet[Any]) -> Selection:
        audience = configured.audience()
        model: type[Model] = audience.get_queryset().model
        if chosen.model._meta.concrete_model is not model._meta.concrete_model:
            raise ImproperlyConfigured(
                f"ReaderActions belongs on the admin of {model._meta.label}, "
                "the model of RECSIM['AUDIENCE']."
            )
        return None, list(chosen.values_list(audience.key_field, flat=True))


def _download_list(
    request: HttpRequest, options: Options, refs: list[Ref] | None, keys: list[Any] | None
) -> HttpResponseBase:
    base_url = request.build_absolute_uri("/")
    targeting = Targeting(base_url, keys=keys, include_all=options["include_all"])
    if count := options.get("per_reader"):
        lists = targeting.articles_for(refs, count)
        rows, name, chunks = len(lists), "articles-per-reader", csv_lists.articles_csv(lists, count)
    else:
        targets = targeting.readers_for(refs or [], options["top"])
        rows, name, chunks = len(targets), "readers", csv_lists.readers_csv(targets)
    if not rows:
        raise TargetError(
            _(
                "The list is empty. It takes readers who may be mailed and have not read an "
                "article, but have read others that its readers also read."
            )
        )
    return csv_download(request, name, chunks)

"""Admin actions that download a target list."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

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


class _TargetActions(admin.ModelAdmin):  # type: ignore[type-arg]
    target_actions: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.actions = [*(self.actions or ()), *self.target_actions]

    def has_export_targets_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(PERMISSION)

    def _ask_then_download(
        self,
        request: HttpRequest,
        queryset: QuerySet[Any],
        form_class: type[ListForm],
        make: Callable[[Options], Iterator[str]],
    ) -> HttpResponseBase | None:
        form = form_class(request.POST if "download" in request.POST else None)
        try:
            configured.audience()
            if form.is_valid():
                name = "readers" if form_class is ReadersForm else "articles-per-reader"
                return csv_download(request, name, make(form.cleaned_data))
        except (ImproperlyConfigured, TargetError) as error:
            self.message_user(request, str(error), messages.ERROR)
            return None
        context = {
            **self.admin_site.each_context(request),
            "title": _("Download a target list"),
            "opts": self.opts,
            "form": form,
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
        def make(options: Options) -> Iterator[str]:
            targeting = Targeting(include_all=options["include_all"])
            targets = targeting.readers_for(_refs(chosen), options["top"])
            return csv_lists.readers_csv(targets, request.build_absolute_uri("/"))

        return self._ask_then_download(request, chosen, ReadersForm, make)

    @admin.action(
        description=_("Download each reader’s best of the selected articles"),
        permissions=["export_targets"],
    )
    def target_articles(self, request: HttpRequest, chosen: QuerySet[Any]) -> Any:
        def make(options: Options) -> Iterator[str]:
            return _articles_csv(request, options, refs=_refs(chosen))

        return self._ask_then_download(request, chosen, ArticlesForm, make)


class ReaderActions(_TargetActions):
    """For the admin of the audience's model."""

    target_actions = ("target_members",)

    @admin.action(
        description=_("Download the best articles for each selected reader"),
        permissions=["export_targets"],
    )
    def target_members(self, request: HttpRequest, chosen: QuerySet[Any]) -> Any:
        def make(options: Options) -> Iterator[str]:
            audience = configured.audience()
            model: type[Model] = audience.get_queryset().model
            if chosen.model._meta.concrete_model is not model._meta.concrete_model:
                raise ImproperlyConfigured(
                    f"ReaderActions belongs on the admin of {model._meta.label}, "
                    "the model of RECSIM['AUDIENCE']."
                )
            keys = list(chosen.values_list(audience.key_field, flat=True))
            return _articles_csv(request, options, keys=keys)

        return self._ask_then_download(request, chosen, ArticlesForm, make)


def _articles_csv(
    request: HttpRequest,
    options: Options,
    *,
    refs: list[Ref] | None = None,
    keys: list[Any] | None = None,
) -> Iterator[str]:
    count = options["per_reader"]
    lists = Targeting(keys=keys, include_all=options["include_all"]).articles_for(refs, count)
    return csv_lists.articles_csv(lists, count, request.build_absolute_uri("/"))


def _refs(chosen: QuerySet[Any]) -> list[Ref]:
    return [row.ref if isinstance(row, Article) else Ref.of(row) for row in chosen.iterator(2_000)]

"""The list of all sources' articles, which campaigns start from, and each article's page."""

from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern
from django.utils.formats import date_format
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from django_recsim import clock, error_log
from django_recsim.admin.actions import ArticleCampaignActions
from django_recsim.admin.base import EDITORS, MARKETERS, ReadOnlyAdmin
from django_recsim.admin.charts import Series
from django_recsim.admin.search import HeadlineSearch
from django_recsim.models import Article, Attribute, Rule, RuleKind, catalogue
from django_recsim.models.rules import ARTICLE_FIELDS
from django_recsim.reports import articles, conversions, explanations, panel
from django_recsim.reports.placements import running_experiment
from django_recsim.reports.rules import states
from django_recsim.sources import configured
from django_recsim.sources.hooks import visible
from django_recsim.storage import sql

RULES_SHOWN = 30
# Each button's label, and the start of its query string, which the article's id completes.
RULE_BUTTONS = (
    ("kind=pin&under_article", _("Pin another under it")),
    ("kind=pin&article", _("Pin it")),
    ("kind=boost&article", _("Boost it")),
    ("kind=bury&article", _("Bury it")),
    ("kind=ban&article", _("Never recommend it")),
    ("kind=apart&article", _("Keep it apart")),
    ("kind=no_box&article", _("No box under it")),
)


class _Filter(admin.SimpleListFilter):
    """Filters by one field. The default filter would read the whole table for its choices."""

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        return queryset.filter(**{str(self.parameter_name): self.value()})


class SectionFilter(_Filter):
    title = pgettext_lazy("part of a site", "section")
    parameter_name = "section"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(each, each) for each in catalogue.sections()]


class SourceFilter(_Filter):
    title = pgettext_lazy("model that articles come from", "source")
    parameter_name = "source"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        found = [(k, each.model._meta.verbose_name) for k, each in configured.sources().items()]
        return found if len(found) > 1 else []


class ArticleAdmin(HeadlineSearch, ArticleCampaignActions, ReadOnlyAdmin):
    # The rule form's autocomplete searches this list, so those who write rules must see it.
    view_permissions = (EDITORS, MARKETERS, "django_recsim.add_rule", "django_recsim.change_rule")
    list_display = ("title", "section", "published_on", "campaign_note")
    list_title = _("Articles")
    list_filter = (SectionFilter, SourceFilter)
    ordering = ("-published",)
    show_full_result_count = False

    @admin.display(description=_("published"), ordering="published")
    def published_on(self, article: Article) -> datetime | None:
        return clock.moment(article.published) if article.published else None

    @admin.display(description=_("campaigns"), ordering="sensitive")
    def campaign_note(self, article: Article) -> str:
        return gettext("Left out: sensitive") if article.sensitive else ""

    def get_list_display_links(self, request: HttpRequest, list_display: Any) -> Any:
        return ("title",) if request.user.has_perm(EDITORS) else None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Article]:
        return Article.objects.filter(listed=True).order_by(*self.ordering)

    def get_urls(self) -> list[URLPattern]:
        return [
            *self.default_urls("changelist"),
            self.route("<int:pk>/change/", "change", self._detail_view, EDITORS),
        ]

    def _detail_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        article = get_object_or_404(Article, pk=pk)
        placements = panel.placements_under_articles()
        chosen = (each for each in placements if each.name == request.GET.get("placement"))
        placement = next(chosen, placements[0])
        host_article = visible([article.ref]).get(article.ref)
        boxes = None
        with error_log.reported("An article's boxes could not be explained"), sql.contained():
            boxes = explanations.boxes(host_article, placement) if host_article else None
        clicks = articles.clicks(pk)
        return self.page(
            request,
            "article",
            title=article.title,
            article=article,
            published=self.published_on(article),
            is_visible=host_article is not None,
            boxes=boxes,
            placements=placements,
            placement=placement,
            experiment=running_experiment(placement.name),
            clicks=clicks,
            charts=_charts(clicks),
            credit=list(conversions.stories(min(clicks.days), article=pk)),
            routes=articles.routes(pk),
            rules=states(_rules_about(article)),
            rule_buttons=RULE_BUTTONS,
        )


def _charts(clicks: articles.Clicks) -> list[Series]:
    labels = [date_format(day, "MONTH_DAY_FORMAT") for day in clicks.days]
    days = clicks.days.values()
    total = clicks.as_entry
    return [
        Series(gettext("Seen in boxes"), total.seen, labels, [day.seen for day in days]),
        Series(gettext("Clicks on it"), total.clicks, labels, [day.clicks for day in days]),
    ]


def _rules_about(article: Article) -> QuerySet[Rule]:
    """Return the current rules that name an article, its section or attributes, or pin anywhere."""
    about = Q(article=article) | Q(under_article=article) | Q(other_article=article)
    about |= Q(kind=RuleKind.PIN, under_article=None, under_section="", under_attribute="")
    own = list(
        Attribute.objects.filter(id__in=article.attribute_ids).values_list("text", flat=True)
    )
    about |= Q(attribute__in=own) | Q(under_attribute__in=own) | Q(other_attribute__in=own)
    if name := article.section:
        about |= Q(section=name) | Q(under_section=name) | Q(other_section=name)
    current = Rule.objects.not_ended().filter(about)
    return current.select_related(*ARTICLE_FIELDS).order_by("-pk")[:RULES_SHOWN]

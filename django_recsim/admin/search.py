"""Searches for the admin that ignore case, accents and the shape of quotes, on every database."""

import json
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from django_recsim.engine import folding
from django_recsim.models import Article
from django_recsim.reports import search


class FoldedSearch(admin.ModelAdmin):  # type: ignore[type-arg]
    """Searches the `search_fields` of a small table, by reading all of its rows."""

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (terms := folding.search_terms(search_term)):
            return queryset, False
        rows = queryset.order_by().values_list("pk", *self.search_fields)
        texts = {key: " ".join(filter(None, fields)) for key, *fields in rows}
        keys = [key for key, text in texts.items() if folding.has_terms(text, terms)]
        return queryset.filter(pk__in=keys), False


class HeadlineSearch(admin.ModelAdmin):  # type: ignore[type-arg]
    """Searches the catalogue through its index, and says so if older matches were left out."""

    search_fields = ("title",)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if terms := folding.search_terms(search_term):
            ids = search.find_articles(queryset, terms)
        elif request.resolver_match and request.resolver_match.url_name == "autocomplete":
            # A picker that has just been opened would count the whole archive.
            ids = list(queryset.values_list("id", flat=True)[: search.MAX_RESULTS])
        else:
            return queryset, False
        # These have passed the filters, which would only tempt the database to a slower index.
        return Article.objects.filter(id__in=ids).order_by(*queryset.query.order_by), False

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        is_full = changelist.result_count == search.MAX_RESULTS
        if is_full and request.method == "GET" and folding.search_terms(changelist.query):
            self.message_user(request, limit_notice(), messages.WARNING)
        return changelist


def limit_notice() -> str:
    """Return what to tell someone whose search has stopped at the limit."""
    message = _(
        "The search stopped at the newest %(limit)s matches. Add a word to find older ones."
    )
    return message % {"limit": number_format(search.MAX_RESULTS, force_grouping=True)}


class FoldedPicker(FilteredSelectMultiple):
    """The admin's two lists to pick from, with filters that match as our searches do."""

    class Media:
        js = ("admin/js/SelectBox.js", "django_recsim/picker.js")

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        rules = {
            "ignored": folding.IGNORED.pattern,
            "replacements": folding.REPLACEMENTS,
            "term": folding.TERM.pattern,
        }
        return super().get_context(
            name, value, {**(attrs or {}), "data-folding": json.dumps(rules)}
        )

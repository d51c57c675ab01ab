"""The operations that recommend articles."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import Model
from django.http import JsonResponse
from django.utils import translation
from django.utils.cache import patch_cache_control
from rest_framework import exceptions, serializers
from rest_framework.request import Request

from django_recsim import error_log
from django_recsim.api import fields
from django_recsim.api.base import BaseView, Operation
from django_recsim.api.fields import AttributeField, LazyChoiceField, NameField, Serializer
from django_recsim.extensions.recommending import strategy_paths
from django_recsim.models.catalogue import find_refs
from django_recsim.models.rules import MAX_PLACEMENT_LENGTH
from django_recsim.recommend.arguments import get_article, make_query
from django_recsim.recommend.query import MAX_LIMIT, Query
from django_recsim.recommend.results import Recommendation
from django_recsim.serving import feeds, lists
from django_recsim.serving.lists import Recommendations
from django_recsim.sources.refs import Ref
from django_recsim.storage import timeouts
from django_recsim.tracking.box_counts import box_counts
from django_recsim.tracking.visitors import Visitor, find_visitor

CACHE_SECONDS = 60
MAX_ARTICLES = 20
MAX_REPEATS = 100
MAX_CURSOR_LENGTH = 4_000
MAX_DAYS = 36_500
NOT_FOUND = "No visible article has that name."


def _repeated(child: NameField) -> serializers.ListField:
    """Return a parameter that may be given several times."""
    return serializers.ListField(child=child, max_length=MAX_REPEATS, required=False)


class OptionsQuery(Serializer):
    reader = fields.reader(required=False)
    strategy = LazyChoiceField(strategy_paths, default="blend")
    limit = serializers.IntegerField(min_value=0, max_value=MAX_LIMIT, default=5)
    section = _repeated(NameField("Only these sections."))
    where = _repeated(AttributeField("`name:value`. Every name must match, by any of its values."))
    without = _repeated(AttributeField("`name:value`. No entry has any of these."))
    language = NameField("By default the article's, else the request's.", required=False)
    site = NameField("By default the article's, else the request's.", required=False)
    exclude = _repeated(fields.article())
    among = _repeated(fields.article())
    max_age_days = serializers.FloatField(min_value=0, max_value=MAX_DAYS, required=False)
    placement = NameField(
        "The box's name, by which editors count, pin and experiment.",
        MAX_PLACEMENT_LENGTH,
        required=False,
    )


class RecommendationsQuery(OptionsQuery):
    article = fields.article(required=False)


class FeedQuery(RecommendationsQuery):
    limit = serializers.IntegerField(min_value=1, max_value=MAX_LIMIT, default=20)
    cursor = NameField("The last page's `next_cursor`.", MAX_CURSOR_LENGTH, required=False)


class BatchQuery(OptionsQuery):
    article = serializers.ListField(child=fields.article(), min_length=1, max_length=MAX_ARTICLES)


class Item(Serializer):
    article = serializers.CharField(help_text="`app.model:pk`")
    title = serializers.CharField()
    url = serializers.CharField(help_text="As the source gives it, so it may be a path.")
    date = serializers.CharField(allow_null=True, help_text="An ISO 8601 date, or date and time.")
    updated = serializers.CharField(allow_null=True, help_text="A live blog's latest news.")
    attributes = serializers.ListField(
        child=serializers.CharField(),
        help_text="Those that the site makes public, as `name:value`.",
    )
    summary = serializers.CharField()
    image_url = serializers.CharField()
    score = serializers.FloatField(help_text="Comparable within one list only.")
    reason = serializers.CharField()


class Items(Serializer):
    items = Item(many=True)
    heading = serializers.CharField(required=False, help_text="A heading that suits the strategy.")
    token = serializers.CharField(
        required=False, help_text="For reporting views and clicks. An empty list may have none."
    )


class Page(Items):
    next_cursor = serializers.CharField(allow_null=True, help_text="Null on the last page.")


class Result(Items):
    article = serializers.CharField(help_text="As it was asked for.")
    found = serializers.BooleanField(help_text="False, with no items, unless it is visible.")


class Results(Serializer):
    results = Result(many=True)


class _RecommendView(BaseView):
    @cached_property
    def visitor(self) -> Visitor | None:
        return find_visitor(self.get_reader()) if "reader" in self.params else None

    @cached_property
    def list_options(self) -> dict[str, Any]:
        """Return the arguments of `make_query`."""
        options = {k: v for k, v in self.params.items() if k not in ("article", "reader", "cursor")}
        for name in options.keys() & {"exclude", "among"}:
            # A name that matches no article leaves nothing out and adds nothing, so it is no error.
            refs = find_refs(options[name])
            options[name] = [str(refs[each]) for each in options[name] if each in refs]
        return options

    @contextmanager
    def query(self, article: Model | None) -> Iterator[Query]:
        """Yield the query for an article, with its language active. A wrong argument gives 400."""
        reader = self.visitor.as_reader() if self.visitor else None
        try:
            query = make_query(article, self.http_request, reader, **self.list_options)
            with translation.override(_supported_language(query.language)):
                yield query
        except ValueError as error:
            raise exceptions.ValidationError(str(error)) from error

    def recommend(self, article: Model | None) -> dict[str, Any]:
        with self.query(article) as query:
            return _serialize_list(lists.serve(query, self.visitor))

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, error_log.UNAVAILABLE):
            box_counts.count_failure()
        return super().handle_exception(exc)

    def get_article(self) -> Model | None:
        return get_article_or_404(name) if (name := self.params.get("article")) else None

    def json_response(self, **data: Any) -> JsonResponse:
        """Return a response that caches may share, unless `reader` made it personal."""
        response = JsonResponse(data)
        if "reader" not in self.params:
            patch_cache_control(response, public=True, max_age=CACHE_SECONDS)
        return response


class RecommendationsView(_RecommendView):
    @Operation("recommend", Items, query=RecommendationsQuery, errors={404: NOT_FOUND})
    def get(self, request: Request) -> JsonResponse:
        """Recommend what to read after an article, or what a reader may like."""
        with timeouts.reading():
            return self.json_response(**self.recommend(self.get_article()))


class FeedView(_RecommendView):
    @Operation("feed", Page, query=FeedQuery, errors={404: NOT_FOUND})
    def get(self, request: Request) -> JsonResponse:
        """Return a page of a long list. Repeat the call with `cursor` for the next."""
        with timeouts.reading(), self.query(self.get_article()) as query:
            page = feeds.get_page(query, self.visitor, self.params.get("cursor"))
            return self.json_response(**_serialize_list(page.items), next_cursor=page.next_cursor)


class BatchView(_RecommendView):
    @Operation("recommendForEach", Results, query=BatchQuery)
    def get(self, request: Request) -> JsonResponse:
        """Recommend what to read after each of several articles."""
        names = self.params["article"]
        with timeouts.reading():
            found = {name: each for name in set(names) if (each := _find_article(name)) is not None}
            answers = {name: self.recommend(article) for name, article in found.items()}
        results = [
            {"article": n, "found": n in found, **answers.get(n, {"items": []})} for n in names
        ]
        return self.json_response(results=results)


def get_article_or_404(name: str) -> Model:
    """Return a visible article. A draft gets the same 404 as an article that does not exist."""
    if (article := _find_article(name)) is None:
        raise exceptions.NotFound(NOT_FOUND)
    return article


def _find_article(name: str) -> Model | None:
    try:
        return get_article(name)
    except ValueError:
        return None


def _supported_language(language: str) -> str:
    """Return the site's closest language. Django keeps a catalogue for each one it is given."""
    try:
        return translation.get_supported_language_variant(language)
    except LookupError:
        return translation.get_language() or settings.LANGUAGE_CODE


def _serialize_list(items: Recommendations) -> dict[str, Any]:
    serialized: dict[str, Any] = {"items": list(map(_serialize, items))}
    if items.box.is_reportable:
        serialized |= {"heading": items.heading, "token": items.token}
    return serialized


def _serialize(entry: Recommendation) -> dict[str, Any]:
    return {
        "article": str(Ref.from_article(entry.article)),
        "title": str(entry.title),
        "url": str(entry.url),
        "date": entry.date and entry.date.isoformat(),
        "updated": entry.updated and entry.updated.isoformat(),
        "attributes": entry.attributes,
        "summary": str(entry.summary),
        "image_url": str(entry.image_url),
        "score": entry.score,
        "reason": entry.reason,
    }

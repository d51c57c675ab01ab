"""The operations that record reads and views, fetch or erase a history, and opt a reader out."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest
from rest_framework import serializers
from rest_framework.request import Request

from django_recsim import conf, shortcuts
from django_recsim.api import fields
from django_recsim.api.base import BaseView, Operation
from django_recsim.api.fields import ME, BodySerializer, IsoDateTimeField, Serializer
from django_recsim.api.policies import CanHandlePrivacy
from django_recsim.api.recommendations import NOT_FOUND, get_article_or_404
from django_recsim.models import Depth, Outcome, UnsubscribeCause
from django_recsim.privacy import history_pages
from django_recsim.storage import timeouts
from django_recsim.tracking import robots, start_time
from django_recsim.tracking.visitors import Visitor

MAX_TOKEN_LENGTH = 8_000


class ReaderQuery(Serializer):
    reader = fields.reader(default=ME)


class NewRead(BodySerializer, ReaderQuery):
    article = fields.article()
    at = IsoDateTimeField(required=False, help_text="By default now. A time to come counts as now.")
    finished = serializers.BooleanField(default=False)
    walled = serializers.BooleanField(default=False, help_text="A paywall stopped this view.")
    from_box = serializers.BooleanField(default=False, help_text="Reached by our recommendation.")


class NewView(BodySerializer, ReaderQuery):
    token = fields.NameField("The `token` that came with the list.", MAX_TOKEN_LENGTH)
    clicked = fields.article(required=False)


class Recorded(Serializer):
    recorded = serializers.BooleanField(
        help_text="False for a bot, for want of consent, or for a token that no longer counts."
    )


class Profiling(BodySerializer):
    profiled = serializers.BooleanField()


class Erased(Serializer):
    erased = serializers.IntegerField(help_text="The number of reads.")


class HistoryArticle(Serializer):
    article = serializers.CharField(allow_null=True)
    title = serializers.CharField(allow_null=True, help_text="Null once it is withdrawn.")
    url = serializers.CharField(allow_null=True)


class HistoryRead(HistoryArticle):
    first_read = IsoDateTimeField()
    last_read = IsoDateTimeField()
    depth = serializers.ChoiceField([name.lower() for name in Depth.names])
    recommended = serializers.BooleanField()


class HistoryList(Serializer):
    made = IsoDateTimeField()
    sent = IsoDateTimeField(allow_null=True)
    held_out = serializers.BooleanField()
    mail = serializers.ChoiceField(
        [name.lower() for name in Outcome.names],
        allow_null=True,
        help_text="What became of their mail, if the site has begun to send it.",
    )
    articles = HistoryArticle(many=True)


class HistoryCredit(HistoryArticle):
    placement = serializers.CharField(allow_null=True, help_text="Of the last box clicked.")


class HistoryConversion(Serializer):
    kind = serializers.CharField()
    at = IsoDateTimeField()
    value = serializers.CharField(allow_null=True, help_text="A decimal number.")
    credit = HistoryCredit(allow_null=True, help_text="Null once it is in the editors' figures.")


class HistoryUnsubscribe(Serializer):
    cause = serializers.ChoiceField(UnsubscribeCause.values)
    at = IsoDateTimeField()


class History(Serializer):
    profiled = serializers.BooleanField()
    reads = HistoryRead(many=True)
    conversions = HistoryConversion(many=True)
    lists = HistoryList(many=True)
    unsubscribes = HistoryUnsubscribe(many=True)


class HistoryPageQuery(ReaderQuery):
    page = serializers.IntegerField(
        min_value=1, default=1, help_text="A page beyond the end gives the last page."
    )
    limit = serializers.IntegerField(
        min_value=1, max_value=history_pages.MAX_LIMIT, default=history_pages.DEFAULT_LIMIT
    )


class HistoryEntry(HistoryArticle):
    id = serializers.CharField(help_text="Pass it as `article` to remove this entry.")
    language = serializers.CharField(allow_blank=True, help_text="Empty if the site names none.")
    last_read = IsoDateTimeField()


class HistoryPage(Serializer):
    items = HistoryEntry(many=True)
    count = serializers.IntegerField(help_text="The number of entries on all pages.")
    page = serializers.IntegerField()
    pages = serializers.IntegerField()


class RemovalQuery(ReaderQuery):
    article = fields.NameField(
        "An entry's `id`, `app.model:pk`, a URL or a path.", fields.MAX_REF_LENGTH
    )


class _RecordView(BaseView):
    def record(self, write: Callable[[object], bool]) -> dict[str, Any]:
        """Call `write` with the reader, unless tracking is off or the caller is a bot."""
        reader = self.get_reader()
        is_caller = isinstance(reader, HttpRequest)
        if not conf.is_tracking() or (is_caller and robots.is_crawling_browser(self.http_request)):
            return {"recorded": False}
        if is_caller:
            Visitor.from_uncached_request(self.http_request)
        with timeouts.writing():
            start_time.note()
            return {"recorded": write(reader)}


class ReadsView(_RecordView):
    @Operation("recordRead", Recorded, body=NewRead, errors={404: NOT_FOUND})
    def post(self, request: Request) -> dict[str, Any]:
        """Record a read. Doing so twice counts once."""
        self.get_reader()  # A missing permission comes before a missing article.
        article = get_article_or_404(self.params["article"])
        options = {k: v for k, v in self.params.items() if k not in ("article", "reader")}
        return self.record(lambda reader: shortcuts.record_read(reader, article, **options))


class ViewsView(_RecordView):
    @Operation("recordView", Recorded, body=NewView, errors={404: NOT_FOUND})
    def post(self, request: Request) -> dict[str, Any]:
        """Record that a list was seen, and which entry was clicked. Doing so twice counts once."""
        token, name = self.params["token"], self.params.get("clicked")
        clicked = get_article_or_404(name) if name else None
        try:
            return self.record(lambda reader: shortcuts.record_view(reader, token, clicked=clicked))
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from error


class HistoryView(BaseView):
    permission_classes = (CanHandlePrivacy,)

    @Operation("getHistory", History, query=ReaderQuery)
    @timeouts.longer()
    def get(self, request: Request) -> dict[str, Any]:
        """Return everything that is stored about a reader."""
        return shortcuts.reading_history(self.get_reader())

    @Operation("eraseHistory", Erased, query=ReaderQuery)
    @timeouts.longer()
    def delete(self, request: Request) -> dict[str, Any]:
        """Erase a reader's reads, conversions and lines in campaigns."""
        return {"erased": shortcuts.forget(self.get_reader())}


class HistoryReadsView(BaseView):
    permission_classes = (CanHandlePrivacy,)

    @Operation("listReads", HistoryPage, query=HistoryPageQuery)
    @timeouts.longer()
    def get(self, request: Request) -> dict[str, Any]:
        """Return one page of the articles that a reader has read, with the latest first."""
        number, limit = self.params["page"], self.params["limit"]
        page = shortcuts.history_page(self.get_reader(), number, limit=limit)
        return {
            "items": [each._asdict() | {"last_read": each.last_read.isoformat()} for each in page],
            "count": page.paginator.count,
            "page": page.number,
            "pages": page.paginator.num_pages,
        }

    @Operation("eraseRead", Erased, query=RemovalQuery)
    @timeouts.longer()
    def delete(self, request: Request) -> dict[str, Any]:
        """Remove one article from a reader's history. If it is not there, `erased` is 0."""
        return {"erased": int(shortcuts.forget_read(self.get_reader(), self.params["article"]))}


class ProfilingView(BaseView):
    permission_classes = (CanHandlePrivacy,)

    @Operation("getProfiling", Profiling, query=ReaderQuery)
    @timeouts.longer()
    def get(self, request: Request) -> dict[str, Any]:
        """Return whether a reader may be profiled."""
        return {"profiled": shortcuts.is_profiled(self.get_reader())}

    @Operation("setProfiling", Erased, query=ReaderQuery, body=Profiling)
    @timeouts.longer()
    def put(self, request: Request) -> dict[str, Any]:
        """Opt a reader in or out. Opting out erases them, and keeps them out of logs and lists."""
        return {"erased": shortcuts.set_profiled(self.get_reader(), self.params["profiled"])}

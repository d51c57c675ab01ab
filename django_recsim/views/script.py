"""The two endpoints that our script calls."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from django_recsim import clock, conf, error_log
from django_recsim.models import ArticleUrl, Depth
from django_recsim.recommend.boxes import MAX_LISTED_ENTRIES, BoxToken
from django_recsim.recommend.query import Reader
from django_recsim.serving.links import linked_articles
from django_recsim.serving.swaps import PageOfBoxes, Swap
from django_recsim.sources.urls import Location, request_sites
from django_recsim.storage import timeouts
from django_recsim.tracking import box_views, cookies, pages, robots
from django_recsim.tracking.page_views import PageView
from django_recsim.tracking.pages import Page
from django_recsim.tracking.receipts import Receipt
from django_recsim.tracking.retry_queue import retry_queue
from django_recsim.tracking.visitors import Visitor
from django_recsim.views import guards
from django_recsim.views.payloads import BeaconPayload, SeenBox, ViewPayload


def _endpoint(handler: Callable[[HttpRequest], HttpResponse]) -> guards.View:
    """Guard a view, and keep a failure in it from becoming a server error."""

    @guards.guarded(guards.json_error)
    @require_POST
    @wraps(handler)
    def endpoint(request: HttpRequest) -> HttpResponse:
        with error_log.mistakes_reported("A call from the script failed", (guards.RefusedError,)):
            return handler(request)
        # The page keeps the box that it has, and the admins get one mail, not thousands.
        return JsonResponse({"boxes": []})

    return endpoint


@_endpoint
def view(request: HttpRequest) -> HttpResponse:
    """Log a page view, set the cookie, and answer with a receipt and any better boxes."""
    sent = ViewPayload.from_json(guards.read_json(request))
    if robots.is_automatic(request):
        return JsonResponse({"boxes": []})
    visitor = Visitor.from_uncached_request(request)
    # Without `track_read` there is no paywall to know of, and the first box names the article.
    page = sent.page or Page(Depth.READ, next((box.ref for box in sent.boxes if box.ref), None))
    reader = visitor.as_reader()
    page_view = PageView.from_request(request, visitor, sent.url, page, sent.appended)
    fresh = ""
    if page_view and sent.counts and conf.is_tracking():
        if _is_logged(page_view, reader):
            fresh = sent.fresh  # Otherwise a cache has replayed the header.
        else:
            retry_queue.submit(page_view.log)
            reader = visitor.as_reader()  # Their latest reads have changed.
        if visitor.account is not None:  # Logging has handed over what the account may have.
            cookies.drop_name(request)

    receipt = None
    with timeouts.reading():
        swaps = _swaps(request, sent, visitor, reader, fresh) if sent.boxes else []
        if visitor.is_tracked:
            versions = [
                [token.fingerprint() for token in (box, swap.token) if token]
                for box, swap in zip(sent.boxes, swaps, strict=True)
            ]
            receipt = Receipt.issue(request, visitor, page, versions).sign()
    response = JsonResponse(
        {
            "boxes": [swap.html for swap in swaps],
            "tokens": [swap.token and swap.token.sign() for swap in swaps],
            "receipt": receipt,
        }
    )
    cookies.send_change(request, response)
    return response


@_endpoint
def beacon(request: HttpRequest) -> HttpResponse:
    """Record that a person is there or has finished, and which boxes they saw and clicked."""
    sent = BeaconPayload.from_json(guards.read_json(request))
    if robots.is_automatic(request):
        return HttpResponse(status=204)
    receipt = sent.receipt
    may_add_read = sent.present or any(seen.clicked for seen in sent.seen)
    if receipt and not may_add_read:
        visitor = receipt.find_visitor(request)
    else:
        visitor = Visitor.from_request(request)
    if not visitor.is_tracked:
        return HttpResponse(status=204)
    if receipt and not receipt.is_valid_for(visitor):
        receipt = None
    if receipt and (
        page_view := PageView.from_request(request, visitor, sent.url, receipt.page, sent.appended)
    ):
        if sent.present:
            retry_queue.submit(partial(page_view.credit_link, receipt.issued))
        if sent.finished and receipt.page.depth != Depth.WALLED:
            retry_queue.submit(partial(page_view.finish, receipt.logged_id, receipt.issued))
    # A click can come before its page's receipt does.
    shown_at = sent.receipt.issued if sent.receipt else clock.now()
    for seen in sent.seen:
        if seen.token.is_reportable:
            sites = request_sites(request)
            retry_queue.submit(partial(_record_box, visitor, receipt, seen, sites, shown_at))
    return HttpResponse(status=204)


def _swaps(
    request: HttpRequest, sent: ViewPayload, visitor: Visitor, reader: Reader | None, fresh: str
) -> list[Swap]:
    """Return each box as it should be for this reader now."""
    came_from = ArticleUrl.objects.at(sent.referrer, request_sites(request))

    def find_shown() -> set[int]:
        own = {sent.page.article.id} if sent.page and sent.page.article else set()
        return own | linked_articles(request, sent.links)

    def is_current(box: BoxToken) -> bool:
        is_for_everyone = reader is None and came_from not in box.entries
        return is_for_everyone and pages.is_fresh(fresh, box.fingerprint())

    return PageOfBoxes(sent.boxes, find_shown, visitor, reader, came_from).swaps(is_current)


def _is_logged(page_view: PageView, reader: Reader | None) -> bool:
    """Return whether the middleware has just logged the view. If that can't be told, it has not."""
    with suppress(*error_log.UNAVAILABLE), timeouts.reading():
        return page_view.is_logged(reader or Reader(page_view.visitor.logged_id()))
    return False


def _record_box(
    visitor: Visitor, receipt: Receipt | None, seen: SeenBox, sites: tuple[str, ...], shown_at: int
) -> None:
    view_id = receipt.box_view_id(seen.number, seen.token.fingerprint()) if receipt else None
    clicked = _clicked_entry(seen.token, seen.clicked, sites)
    box_views.record(visitor, view_id, seen.token, clicked, shown_at)


def _clicked_entry(box: BoxToken, url: Location | None, sites: tuple[str, ...]) -> int:
    """Return the article at `url` if the box can have held it, and otherwise 0."""
    article = ArticleUrl.objects.at(url, sites) or 0
    # The token of a long box lists only its first entries.
    return article if article in box.entries or len(box.entries) == MAX_LISTED_ENTRIES else 0

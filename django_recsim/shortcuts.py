"""The Python API."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, Self

from django.core.paginator import Page
from django.db.models import Model
from django.http import HttpRequest

from django_recsim import clock, error_log
from django_recsim.campaigns import unsubscribes
from django_recsim.models import Depth, NewRead, OptOut, Read
from django_recsim.privacy import erasing, history, history_pages
from django_recsim.privacy.history_pages import HistoryEntry
from django_recsim.recommend.arguments import Articles, get_article, make_query
from django_recsim.recommend.query import Query, Reader
from django_recsim.recommend.results import Recommendation
from django_recsim.reports.links import suggest_links
from django_recsim.serving import feeds, lists
from django_recsim.serving.feeds import FeedPage
from django_recsim.serving.lists import ListToken, Recommendations
from django_recsim.sources.attributes import Attributes
from django_recsim.sources.refs import Ref, known_reader_id
from django_recsim.storage import sql, timeouts
from django_recsim.tracking import conversions, cookies, sign_ins
from django_recsim.tracking.announcing import announce_read
from django_recsim.tracking.box_counts import box_counts
from django_recsim.tracking.retry_queue import retry_queue
from django_recsim.tracking.visitors import Visitor, find_visitor

__all__ = [
    "FeedPage",
    "HistoryEntry",
    "Query",
    "Recommendation",
    "Recommendations",
    "feed",
    "forget",
    "forget_read",
    "history_page",
    "is_profiled",
    "reading_history",
    "recommend",
    "record_conversion",
    "record_read",
    "record_view",
    "resubscribe",
    "set_profiled",
    "suggest_links",
    "unsubscribe",
]

_NOBODY = "The reader is anonymous, or has no key. Pass the request instead."


class _NobodyError(ValueError):
    """The caller's mistake, which must be raised where our own failures are only logged."""


def recommend(
    article: Model | str | None = None,
    *,
    reader: object = None,
    strategy: str = "blend",
    limit: int = 5,
    section: str | Iterable[str] | None = None,
    language: str | None = None,
    site: str | None = None,
    exclude: Articles = (),
    among: Articles = None,
    where: Attributes = None,
    without: Attributes = None,
    max_age_days: float | None = None,
    placement: str = "",
) -> Recommendations:
    """Return the best articles to read after `article`, or the best ones for `reader`.

    With neither, it returns a list for a front page. The list is empty while the app's tables are
    locked or unreachable. It is also empty if a strategy or a filter fails, unless `DEBUG` is on.

    Args:
        article: The article that is being read, as an object, "app.model:pk" or its URL.
        reader: A user, a reader's key or a request. A request gets a personal list only with
            "history" consent. Keep a personal list out of shared caches.
        strategy: "blend", "similar", "also_read", "trending", "latest" or a name from
            `RECSIM["STRATEGIES"]`.
        limit: The greatest number of articles to return, up to 100.
        section: The section, or the sections, that the articles must be in.
        language: The articles' language. By default it is that of `article` or of the request.
        site: The articles' site. By default it is that of `article` or of the request.
        exclude: Articles or earlier recommendations to leave out.
        among: Rank only these articles, such as the results of a search.
        where: Attributes that each article must have, such as `{"premium": False}`. Of a list of
            values for one name, it must have at least one.
        without: Attributes that no article may have, in the same form as `where`.
        max_age_days: Leave out articles that are older than this.
        placement: A name for this list's place on the site, such as "sidebar". Editors use it for
            statistics, pins and experiments.

    Raises:
        ValueError: If an argument has a wrong value.
    """
    request = _as_request(reader)
    visitor = find_visitor(request or reader)
    with _report_if_unavailable("recommend()"), timeouts.reading():
        query = make_query(
            article,
            request,
            visitor.as_reader() if visitor else None,
            strategy=strategy,
            limit=limit,
            section=section,
            language=language,
            site=site,
            exclude=exclude,
            among=among,
            where=where,
            without=without,
            max_age_days=max_age_days,
            placement=placement,
        )
        return lists.serve(query, visitor)
    box_counts.count_failure()
    return Recommendations()


def feed(
    article: Model | str | None = None,
    *,
    reader: object = None,
    limit: int = 20,
    cursor: str | None = None,
    **options: Any,
) -> FeedPage:
    """Return one page of a long list of recommendations, as for infinite scroll.

    While the app's tables are locked or unreachable, the page is empty and its `next_cursor` is
    the cursor that you passed.

    Args:
        article: As for `recommend`.
        reader: As for `recommend`.
        limit: The greatest number of articles on this page.
        cursor: The `next_cursor` of the previous page, or None for the first page. It works only
            with the reader and the options of that page.
        **options: Any other arguments of `recommend`.
    """
    request = _as_request(reader)
    visitor = find_visitor(request or reader)
    with _report_if_unavailable("feed()"), timeouts.reading():
        known = visitor.as_reader() if visitor else None
        query = make_query(article, request, known, limit=limit, **options)
        return feeds.get_page(query, visitor, cursor)
    box_counts.count_failure()
    return FeedPage(Recommendations(), cursor)


def record_view(reader: object, token: str, *, clicked: Model | str | None = None) -> bool:
    """Record that a reader saw a list from `recommend` or `feed`, or clicked one of its entries.

    When the reader gets to the end of the clicked article, call `record_read` with `finished=True`.

    Args:
        reader: A user, a reader's key or a request.
        token: The list's `token`.
        clicked: The article that the reader clicked, if any.

    Returns:
        False if nothing was recorded. That happens if the reader's consent forbids it, if the token
        is over a day old, or if the list was made for another reader.

    Raises:
        ValueError: If the token is not valid, or `clicked` was not in the list.
    """
    if (visitor := find_visitor(_as_request(reader) or reader)) is None:
        raise ValueError(_NOBODY)
    parsed = ListToken.unsign(token)
    article = 0 if clicked is None else Ref.from_article(get_article(clicked)).id
    lists.check_click(parsed, article)
    if counts := lists.may_count(parsed, visitor):
        retry_queue.write_or_postpone(partial(lists.record, parsed, visitor, article))
    return counts


def record_read(
    reader: object,
    article: Model | str,
    *,
    at: datetime | None = None,
    finished: bool = False,
    from_box: bool = False,
    walled: bool = False,
) -> bool:
    """Record a read that the middleware can't see, such as a read in a mobile app.

    Args:
        reader: A user, a reader's key or a request. In a view, pass the request.
        article: An object, "app.model:pk" or the article's URL.
        at: When it was read. The default is now, and a time in the future counts as now.
        finished: Whether the reader got to the end.
        from_box: Whether the reader followed a recommendation. Such a read is not counted as
            popularity, so that the recommendations don't reinforce themselves.
        walled: Whether a paywall stopped the reader. The article can then still be recommended.

    Returns:
        False if nothing was recorded, as when the reader's consent or an opt-out forbids it.
    """
    ref = Ref.from_article(get_article(article))
    # A read dated ahead would never fade or expire.
    when = clock.now() if at is None else min(clock.now(), clock.seconds(at))
    depth = Depth.WALLED if walled else Depth.FINISHED if finished else Depth.READ
    if request := _as_request(reader):
        return _record_visit(Visitor.from_request(request), ref, when, depth, from_box)
    if (known := Reader.from_user_or_key(reader)) is None:
        raise ValueError(_NOBODY)
    if OptOut.has(known.id):
        return False
    read = NewRead(known.id, ref.id, when, when, depth, from_box=from_box)
    if not Read.objects.record_one(read):
        return False
    announce_read(ref, known.key, finished=depth == Depth.FINISHED)
    return True


def record_conversion(
    reader: object,
    kind: str,
    value: Decimal | float | str | None = None,
    at: datetime | None = None,
) -> bool:
    """Record that a reader did something that the site values, such as subscribing.

    The last story, box and campaign before the conversion get the credit for it. If the reader
    repeats it within a week, it counts once. Inside a transaction, it is stored at the commit.

    A wrong argument raises `TypeError` or `ValueError`. Any other failure is only logged, unless
    `DEBUG` is on, so that it can't break a checkout.

    Args:
        reader: A user, a reader's key or a request. Pass the request if you have one, since it
            also tells what the person read before signing in.
        kind: Your name for what they did, in lower case, such as "subscribed".
        value: What it is worth in money.
        at: When it happened. The default is now.

    Returns:
        False if nothing was recorded, as when the reader's consent or an opt-out forbids it.
    """
    new = conversions.NewConversion.from_arguments(kind, value, at)
    with error_log.mistakes_reported("A conversion was lost", unless=(_NobodyError,)):
        request = _as_request(reader)
        with sql.contained():
            visitor = find_visitor(request or reader)
        if visitor is None:
            raise _NobodyError(_NOBODY)
        return conversions.record(visitor, new, request)
    return False


def reading_history(reader: object) -> dict[str, Any]:
    """Return what is stored about a reader, as a dict that is ready for JSON.

    `reader` is a user, a reader's key or a request. The dict has their reads, their conversions,
    the campaigns that they were in and their unsubscribes. It leaves out anonymous reads that are
    known only by IP address and browser, since several people may share those.
    """
    ids = _Identity.from_reader(reader).own_ids
    return {"profiled": is_profiled(reader), **history.export(ids)}


def forget(reader: object) -> int:
    """Erase a reader's history, and return the number of reads that were erased.

    `reader` is a user, a reader's key or a request. Their reads and conversions are deleted, and
    they are taken off campaigns' lists. For a request, today's anonymous reads from its IP address
    and browser are erased too. The result leaves those out, as they may be someone else's.
    """
    who = _Identity.from_reader(reader)
    if who.visitor:
        erasing.erase([who.visitor.hash_id(), who.visitor.anonymous_conversion_id()])
    return erasing.erase(who.own_ids)


def history_page(
    reader: object, page: int | str | None = 1, *, limit: int = history_pages.DEFAULT_LIMIT
) -> Page[HistoryEntry]:
    """Return one page of the articles that a reader has read, with the latest first.

    The result is a Django `Page` of `HistoryEntry` objects, with at most `limit` of them. If `page`
    is not a number you get the first page, and if it is out of range you get the last.
    """
    return history_pages.get_page(_Identity.from_reader(reader).own_ids, page, limit)


def forget_read(reader: object, article: Model | str) -> bool:
    """Remove one article from a reader's history, and return whether it was there.

    `article` is an object, "app.model:pk", a URL or the `id` of a `HistoryEntry`. It may be one
    that the site has withdrawn. The read no longer shapes the reader's boxes, feeds or campaigns.
    """
    who = _Identity.from_reader(reader)
    if (article_id := history_pages.find_article_id(article)) is None or not who.own_ids:
        return False
    if who.visitor:  # They may also have opened it today before they signed in or agreed.
        for other_id in (who.visitor.hash_id(), who.visitor.anonymous_conversion_id()):
            erasing.erase_read(other_id, article_id)
    return erasing.erase_read(who.own_ids[0], article_id)


def is_profiled(reader: object) -> bool:
    """Return False if the reader has opted out of profiling, and True otherwise.

    `reader` is a user, a reader's key or a request. A known reader's opt-out holds on every device.
    An anonymous reader's is kept in a cookie, so it holds only in that browser.
    """
    account, request, _ = _Identity.from_reader(reader)
    if request and account is None:
        return cookies.value(request) != cookies.OPTED_OUT
    return not OptOut.has(account)


def set_profiled(reader: object, profiled: bool) -> int:
    """Opt a reader in to profiling or out of it, and return the number of reads that were erased.

    `reader` is a user, a reader's key or a request. If `profiled` is False, their history is
    erased, their reads are no longer recorded, and they are left out of campaigns.
    """
    account, request, _ = _Identity.from_reader(reader)
    if account is None and request is None:
        raise ValueError(_NOBODY)
    if account is not None:
        (erasing.opt_in if profiled else erasing.opt_out)(account)
    erased = 0 if profiled else forget(reader)
    if request and (not profiled or cookies.value(request) == cookies.OPTED_OUT):
        cookies.change(request, "" if profiled else cookies.OPTED_OUT)
    return erased


def unsubscribe(email: str, cause: str = "unsubscribed") -> bool:
    """Keep an email address out of all campaigns and their files from now on.

    `cause` is "unsubscribed", "bounced" or "complained". The result is False if the address was
    already unsubscribed.
    """
    return unsubscribes.add(email, cause)


def resubscribe(email: str) -> bool:
    """Let an email address get campaigns again, whatever the cause of its unsubscribe was.

    The result is False if the address was not unsubscribed.
    """
    return unsubscribes.remove(email)


@contextmanager
def _report_if_unavailable(name: str) -> Iterator[None]:
    """Log the error and leave the block if our tables can't be reached."""
    try:
        yield
    except error_log.UNAVAILABLE as error:
        error_log.report(f"{name} failed", error)


def _record_visit(visitor: Visitor, ref: Ref, at: int, depth: Depth, from_box: bool) -> bool:
    """Log a request's read. A page is waiting, so this waits no longer than a page view does."""
    is_allowed = visitor.consent != "none"
    now = clock.now()

    def write() -> None:
        nonlocal is_allowed
        if is_allowed := visitor.may_be_logged():
            sign_ins.hand_over_visit(visitor, now)
            read = visitor.new_read(ref.id, at, depth, from_box=from_box)
            is_allowed = Read.objects.record_one(read)
        if is_allowed:
            announce_read(ref, visitor.personal_key, finished=depth == Depth.FINISHED)

    if is_allowed:
        retry_queue.write_or_postpone(write)
    return is_allowed


class _Identity(NamedTuple):
    """Who a user, a key or a request is."""

    account: int | None
    request: HttpRequest | None = None
    visitor: Visitor | None = None

    @classmethod
    def from_reader(cls, reader: object) -> Self:
        if request := _as_request(reader):
            visitor = Visitor.from_request(request)
            return cls(visitor.account, request, visitor)
        return cls(known_reader_id(reader))

    @property
    def own_ids(self) -> list[int]:
        """Return the account's id, or else the cookie's, which may be another person's."""
        reader = self.account or (self.visitor.cookie_id if self.visitor else None)
        return [] if reader is None else [reader]


def _as_request(reader: object) -> HttpRequest | None:
    request = getattr(reader, "_request", reader)  # REST framework wraps Django's.
    return request if isinstance(request, HttpRequest) else None

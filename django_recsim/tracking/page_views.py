"""Turns a page view into a read: at once if its URL is known, or else after the next update."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from django.db.models import Model
from django.http import HttpRequest

from django_recsim import clock
from django_recsim.models import ArticleUrl, Depth, NewRead, PendingView, Read
from django_recsim.recommend.query import Reader
from django_recsim.sources import configured, hooks
from django_recsim.sources.urls import Location, request_sites
from django_recsim.tracking import link_tokens, pending_views, proxies, robots, sign_ins, start_time
from django_recsim.tracking.announcing import announce_read
from django_recsim.tracking.link_tokens import Recipient
from django_recsim.tracking.pages import Page
from django_recsim.tracking.visitors import Visitor

# A read that is this fresh is taken to be from the view that the script now reports.
JUST_LOGGED_SECONDS = 30
# A read under the day's hash moves to a new cookie only if it is this fresh.
SAME_VIEW_SECONDS = 300


class _Target(NamedTuple):
    """The article that was viewed, if it is known, and the ids that its URL could have."""

    article: int | None
    url_ids: list[int]


@dataclass(frozen=True)
class PageView:
    """One visitor's view of one URL."""

    visitor: Visitor
    url: Location
    sites: tuple[str, ...]
    page: Page
    at: int
    #: Infinite scroll added the article, so the URL may be that of the one above it.
    is_appended: bool
    link_token: str
    #: Kept only with a token, so that the policy can be asked once the recipient is known.
    link_request: HttpRequest | None

    @classmethod
    def from_request(
        cls,
        request: HttpRequest,
        visitor: Visitor,
        url: Location,
        page: Page,
        is_appended: bool = False,
    ) -> Self | None:
        """Return the view of `url`, or None for one that doesn't count."""
        if visitor.consent == "none" or robots.is_preview(request, url):
            return None
        token = dict(url.query).get(link_tokens.PARAMETER, "")
        link_request = request if token else None
        sites = request_sites(request)
        return cls(visitor, url, sites, page, clock.now(), is_appended, token, link_request)

    def is_logged(self, reader: Reader) -> bool:
        """Return whether the reader's latest reads show that logging would add nothing."""
        article = self.page.article
        if article is None or self.link_token or self.visitor.is_new or self.visitor.may_hand_over:
            return False
        if not any(
            read.article == article.id
            and read.depth >= self.page.depth
            and read.last_at >= self.at - JUST_LOGGED_SECONDS
            for read in reader.latest_reads
        ):
            return False
        # Without `track_read`, the page may be another article's, with a box about this one.
        return self.page.is_certain or article.id == ArticleUrl.objects.at(self.url, self.sites)

    def log(self) -> None:
        """Store the view as a read, or as a pending view if its URL is not known yet."""
        visitor = self.visitor
        start_time.note()
        proxies.sample(visitor)
        sign_ins.hand_over_visit(visitor, self.at)
        if not visitor.may_be_logged() or not (target := self._find_target()):
            return
        if self._find_recipient(target) is None:
            self._log_for_visitor(target)
        elif visitor.account is not None:
            # Anyone else may be a mail scanner, until the script reports a person.
            self.credit_link()

    def credit_link(self, opened_at: int | None = None) -> None:
        """Store the view as a read by the member to whom the campaign's link was sent.

        The script's report passes `opened_at`, since it may come long after the page was opened.
        """
        if (target := self._find_target()) and (recipient := self._find_recipient(target)):
            article = self._linked_article(target)
            read = NewRead(recipient.id, article, self.at, self.at, self.page.depth, from_box=1)
            read = read._replace(by_link=int(self.visitor.account is None))
            if Read.objects.record_one(read, opened_at):
                self._announce(article, recipient.key)

    def finish(self, logged_id: int, opened_at: int) -> None:
        """Mark the read as finished. It adds none, so one that was erased stays erased.

        The read keeps the time at which the page was opened. The report comes when the page is
        left, which may be hours later, and by another person who is about to sign in.
        """
        key = self.visitor.personal_key
        # Where `track_read` has named the article, the URL need not be looked up.
        named = self.page.article if self.page.is_certain and not self.link_token else None
        if named and self._finish(logged_id, key, named.id, opened_at):
            return
        if not (target := self._find_target()):
            return
        if recipient := self._find_recipient(target):
            self._finish(recipient.id, recipient.key, self._linked_article(target), opened_at)
        elif target.article is not None:
            self._finish(logged_id, key, target.article, opened_at)
        else:
            pending_views.at_urls(target.url_ids, reader=logged_id).update(depth=Depth.FINISHED)

    def _finish(self, reader: int, key: str | None, article: int, at: int) -> bool:
        if is_marked := Read.objects.finish(reader, article, at):
            self._announce(article, key, finished=True)
        return is_marked

    def _announce(self, article: int, key: str | None, *, finished: bool = False) -> None:
        ref = self.page.article
        announce_read(ref if ref and ref.id == article else article, key, finished=finished)

    def _find_target(self) -> _Target | None:
        """Find what was viewed. Return None for an editor's look at a draft."""
        named = self.page.article
        url_ids = ArticleUrl.objects.candidates(self.url, self.sites)
        article = ArticleUrl.objects.article_at(url_ids, listed_only=True)
        if named and named.id != article:
            # The catalogue may be behind: the article is new, or its URL is.
            found = hooks.visible([named]).get(named)
            is_certain = self.page.is_certain or (self.is_appended and article is not None)
            if found is not None and (is_certain or _is_at(found, url_ids)):
                article = named.id
            elif found is None and (article is None or is_certain):
                return None
        return _Target(article, url_ids)

    def _linked_article(self, target: _Target) -> int:
        """Return the article that a campaign's link must have been made for, or 0."""
        return target.article or (self.page.article.id if self.page.article else 0)

    def _find_recipient(self, target: _Target) -> Recipient | None:
        """Return the member whom the link's token names, if this view may count as theirs."""
        if self.link_request is None:
            return None
        if not (found := link_tokens.recipient(self.link_token, self._linked_article(target))):
            return None
        was_passed_on = self.visitor.account is not None and self.visitor.personal_id != found.id
        if was_passed_on or not link_tokens.may_credit(self.link_request, found.key):
            return None
        return found

    def _log_for_visitor(self, target: _Target) -> None:
        """Store the view under the visitor's own account, cookie or daily hash."""
        visitor = self.visitor
        if visitor.is_new:
            self._move_to_new_cookie(target)
        if target.article is not None:
            if Read.objects.record_one(visitor.new_read(target.article, self.at, self.page.depth)):
                self._announce(target.article, self.visitor.personal_key)
        elif pending_views.could_be_article(self.url):
            PendingView.objects.create(
                reader=visitor.logged_id(),
                url_ids=target.url_ids,
                network=visitor.network(),
                at=self.at,
                depth=self.page.depth,
            )

    def _move_to_new_cookie(self, target: _Target) -> None:
        """Take over this view from the day's hash, under which the middleware logged it."""
        reader = self.visitor.logged_id()
        recent = {"reader": self.visitor.hash_id(), "at__gte": self.at - SAME_VIEW_SECONDS}
        if target.article is not None:
            reads = Read.objects.filter(article=target.article)
            if not reads.filter(reader=reader).exists():
                reads.filter(**recent).update(reader=reader)
        pending_views.at_urls(target.url_ids, **recent).update(reader=reader)


def _is_at(article: Model, url_ids: list[int]) -> bool:
    """Return whether the article's own URL has one of these ids."""
    source = configured.source_of(article)
    url = Location.parse(str(source.get_url(article)))
    host = url.host or hooks.metadata(source, article).site
    # With a fragment it may be a part of another article's page.
    return not url.fragment and url.id(host, url.parameters) in url_ids

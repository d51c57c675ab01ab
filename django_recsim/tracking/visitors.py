"""Finds out who is behind a request, as far as their consent lets us know."""

from dataclasses import dataclass, field, replace
from typing import Self, get_args

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest

from django_recsim import conf
from django_recsim.engine.ids import ReaderKind, digest, reader_id
from django_recsim.engine.influence import network_key
from django_recsim.models import Depth, NewRead, OptOut
from django_recsim.recommend.query import Reader
from django_recsim.sources import Consent, ReaderPolicy, configured, ips
from django_recsim.sources.readers import consent_with_key, proxy_chain
from django_recsim.sources.refs import key_id, key_of
from django_recsim.tracking import cookies, hashes


@dataclass(frozen=True)
class Visitor:
    """The person behind one request."""

    consent: Consent
    #: What `ReaderPolicy.get_key` returned, as text.
    key: str | None = field(repr=False)
    cookie: str | None = field(repr=False)
    #: The IP address that limits are counted by, since the client can't choose it.
    ip: str = field(repr=False)
    #: The IP address that tells readers apart, also behind a CDN that the site has not declared.
    claimed_ip: str = field(repr=False)
    browser: str = field(repr=False)
    #: Someone is signed in, and both they and the cookie's reader have agreed to a history.
    may_hand_over: bool = False
    #: This request earned the cookie, so the view that led to it was logged under the hash.
    is_new: bool = False
    #: The cookie that came with the request, if it has since been dropped by signing in.
    former_cookie: str = field(default="", repr=False)

    @classmethod
    def from_request(cls, request: HttpRequest, policy: ReaderPolicy | None = None) -> Self:
        policy = policy or configured.reader_policy()
        consent = policy.get_consent(request)
        found = policy.get_key(request)
        key = None if found in (None, "") else str(found)
        if consent not in get_args(Consent):
            raise ImproperlyConfigured(
                f"get_consent() must return 'history', 'count' or 'none', not {consent!r}."
            )
        if (cookie := cookies.value(request)) == cookies.OPTED_OUT:
            consent, cookie = "none", ""
        ip = policy.get_address(request)
        has_own_address_hook = configured.overrides(policy, ReaderPolicy, "get_address")
        return cls(
            consent,
            key,
            cookie or None,
            ip,
            ip if has_own_address_hook else ips.claimed_ip(*proxy_chain(request)),
            request.META.get("HTTP_USER_AGENT", ""),
            may_hand_over=(
                bool(cookie and key)
                and consent == consent_with_key(policy, request, None) == "history"
            ),
            former_cookie="" if cookie else cookies.name_sent(request),
        )

    @classmethod
    def from_key(cls, key: str) -> Self:
        """Return a known reader for whom the host acts, and whose consent it answers for."""
        # The key stands in for the address, so that each reader has a hash of their own.
        return cls("history", key, cookie=None, ip="", claimed_ip=key, browser="")

    @classmethod
    def from_uncached_request(cls, request: HttpRequest) -> Self:
        """Return the visitor, and set or renew their cookie. No cache may keep the response."""
        visitor = cls.from_request(request)
        if cookies.value(request) == cookies.OPTED_OUT:
            cookies.change(request, cookies.OPTED_OUT)
        elif visitor.consent == "history" and visitor.account is None and conf.is_tracking():
            visitor = replace(
                visitor, cookie=visitor.cookie or cookies.new_name(), is_new=not visitor.cookie
            )
            cookies.change(request, visitor.cookie or "")
        return visitor

    @property
    def is_tracked(self) -> bool:
        return conf.is_tracking() and self.consent != "none"

    @property
    def account(self) -> int | None:
        """Return the reader id of a known reader."""
        return None if self.key is None else key_id(self.key)

    @property
    def personal_id(self) -> int | None:
        """Return whose history may shape a box. It is never the hash, since people share IPs."""
        if self.consent != "history":
            return None
        return self.cookie_id if self.account is None else self.account

    @property
    def personal_key(self) -> str | None:
        return self.key if self.consent == "history" else None

    @property
    def cookie_id(self) -> int | None:
        return reader_id(ReaderKind.COOKIE, self.cookie) if self.cookie else None

    def as_reader(self) -> Reader | None:
        """Return the reader for a personal query, or None if they have not agreed to a history."""
        return None if self.personal_id is None else Reader(self.personal_id, self.key)

    def may_be_logged(self) -> bool:
        return self.consent != "none" and not OptOut.has(self.account)

    def hash_id(self) -> int:
        return reader_id(ReaderKind.DAILY_HASH, hashes.todays_salt(), self.claimed_ip, self.browser)

    def anonymous_conversion_id(self) -> int:
        """Return today's id for the conversions of a visitor who has not agreed to a history.

        It is not the id of their reads, since a payment's time and price could tell whose it is.
        """
        who = [self.claimed_ip, self.browser] if self.key is None else [self.key]
        return reader_id(ReaderKind.DAILY_HASH, hashes.todays_salt(), "conversion", *who)

    def network(self) -> int:
        """Return today's digest of an anonymous visitor's network, or 0 for an account.

        Browsers and cookies cost nothing to invent. Accounts do, and an office has many real ones.
        """
        return hashes.network(hashes.todays_salt(), self.ip) if self.account is None else 0

    def contributor(self) -> int:
        """Return today's name for the account or network, whose part in the figures is bounded."""
        return self.network() or digest(hashes.todays_salt(), str(self.account))

    def all_ids(self) -> set[int]:
        """Return every id that this person may have read under, also before they signed in.

        Others may have used the same browser or address, so never show the person those reads.
        """
        ids = {self.hash_id(), self.logged_id()}
        if self.consent == "history" and (name := self.cookie or self.former_cookie):
            ids.add(reader_id(ReaderKind.COOKIE, name))
        return ids

    def logged_id(self) -> int:
        return self.hash_id() if self.personal_id is None else self.personal_id

    def new_read(self, article: int, at: int, depth: Depth, *, from_box: bool = False) -> NewRead:
        network = network_key(self.network(), article)
        return NewRead(self.logged_id(), article, at, at, depth, network, from_box)


def find_visitor(reader: object) -> Visitor | None:
    """Return who is behind a request, a user or a key, or None for nobody."""
    if isinstance(reader, HttpRequest):
        return Visitor.from_request(reader)
    return None if (key := key_of(reader)) is None else Visitor.from_key(key)

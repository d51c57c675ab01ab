"""Who is behind a request, as far as their consent lets us know."""

import re
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_network
from typing import Self, get_args

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponseBase

from django_recsim import clock, conf
from django_recsim.engine.ids import ReaderKind, digest, reader_id
from django_recsim.engine.influence import crowd
from django_recsim.models import Depth, NewRead, Salt
from django_recsim.sources import Consent, configured
from django_recsim.sources.refs import key_id

COOKIE = "recsim"
_COOKIE_VALUE = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Visitor:
    consent: Consent
    account: int | None
    cookie: str | None = field(repr=False)
    address: str = field(repr=False)
    browser: str = field(repr=False)

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        policy = configured.reader_policy()
        consent, key = policy.get_consent(request), policy.get_key(request)
        if consent not in get_args(Consent):
            raise ImproperlyConfigured(
                f"get_consent() must return 'history', 'count' or 'none', not {consent!r}."
            )
        cookie = request.COOKIES.get(COOKIE, "")
        return cls(
            consent,
            None if key in (None, "") else key_id(key),
            cookie if _COOKIE_VALUE.fullmatch(cookie) else None,
            policy.get_address(request),
            request.META.get("HTTP_USER_AGENT", ""),
        )

    @property
    def personal_id(self) -> int | None:
        """Whose history may shape a box. Never the hash, since people share addresses."""
        if self.consent != "history":
            return None
        return self.cookie_id if self.account is None else self.account

    @property
    def cookie_id(self) -> int | None:
        return reader_id(ReaderKind.COOKIE, self.cookie) if self.cookie else None

    @property
    def may_have_cookie(self) -> bool:
        return self.consent == "history" and self.account is None

    def hash_id(self) -> int:
        return reader_id(ReaderKind.DAILY_HASH, _todays_salt(), self.address, self.browser)

    def network(self) -> int:
        """Today's name for the block of addresses that one person could use; 0 for an account.

        Browsers and cookies cost nothing to invent. Accounts do, and an office has many real ones.
        """
        if self.account is not None:
            return 0
        try:
            block = ip_network((self.address, 48 if ":" in self.address else 24), strict=False)
        except ValueError:
            return digest(_todays_salt(), self.address)
        return digest(_todays_salt(), str(block))

    def logged_id(self) -> int:
        return self.hash_id() if self.personal_id is None else self.personal_id

    def read_of(self, article: int, at: int, depth: Depth, *, from_box: bool = False) -> NewRead:
        among = crowd(self.network(), article)
        return NewRead(self.logged_id(), article, at, at, depth, among, from_box)


def new_cookie() -> str:
    return secrets.token_hex(16)


def set_cookie(request: HttpRequest, response: HttpResponseBase, value: str) -> None:
    response.set_cookie(
        COOKIE,
        value,
        max_age=conf.retention_seconds(),
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )


def destroy_old_salts() -> None:
    Salt.objects.filter(day__lt=clock.now() // conf.DAY).delete()


def _todays_salt() -> str:
    return _salt(clock.now() // conf.DAY)


@lru_cache(maxsize=1)
def _salt(day: int) -> str:
    Salt.objects.bulk_create([Salt(day=day, value=secrets.token_hex(32))], ignore_conflicts=True)
    destroy_old_salts()
    return Salt.objects.get(day=day).value

"""Who is behind a request, as far as their consent lets us know."""

import re
import secrets
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self, get_args

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponseBase

from django_recsim import clock, conf
from django_recsim.engine.ids import ReaderKind, reader_id
from django_recsim.models import Salt
from django_recsim.sources import Consent, configured
from django_recsim.sources.refs import key_id

COOKIE = "recsim"
_COOKIE_VALUE = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Visitor:
    consent: Consent
    account: int | None
    cookie: str | None = field(repr=False)
    address_and_browser: str = field(repr=False)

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
            address_and_browser(request),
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
        salt = _salt(clock.now() // conf.DAY)
        return reader_id(ReaderKind.DAILY_HASH, salt, self.address_and_browser)

    def logged_id(self) -> int:
        return self.hash_id() if self.personal_id is None else self.personal_id


def address_and_browser(request: HttpRequest) -> str:
    address = configured.reader_policy().get_address(request)
    return f"{address} {request.META.get('HTTP_USER_AGENT', '')}"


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


@lru_cache(maxsize=1)
def _salt(day: int) -> str:
    Salt.objects.bulk_create([Salt(day=day, value=secrets.token_hex(32))], ignore_conflicts=True)
    destroy_old_salts()
    return Salt.objects.get(day=day).value

"""Reads and sets our one cookie. It holds a random name, or records an opt-out."""

import re
import secrets

from django.http import HttpRequest, HttpResponseBase

from django_recsim import conf

NAME = "recsim"
OPTED_OUT = "off"
OPT_OUT_DAYS = 400  # The longest that browsers allow
_READERS_NAME = re.compile(r"[0-9a-f]{32}")


def value(request: HttpRequest) -> str:
    """Return the cookie as it will be after this request, or "" if there is none."""
    found: str = vars(request).get("_recsim_cookie", request.COOKIES.get(NAME, ""))
    return found if found == OPTED_OUT or _READERS_NAME.fullmatch(found) else ""


def name_sent(request: HttpRequest) -> str:
    """Return the name that the browser sent, even if signing in has just dropped it, or ""."""
    found = request.COOKIES.get(NAME, "")
    return found if _READERS_NAME.fullmatch(found) else ""


def new_name() -> str:
    return secrets.token_hex(16)


def change(request: HttpRequest, new: str) -> None:
    """Have the response set the cookie, or delete it for ""."""
    vars(request)["_recsim_cookie"] = new


def drop_name(request: HttpRequest) -> None:
    """Have the response delete the cookie, unless it records an opt-out."""
    if value(request) not in ("", OPTED_OUT):
        change(request, "")


def send_change(request: HttpRequest, response: HttpResponseBase) -> None:
    """Apply to the response whatever `change` has asked for."""
    if new := vars(request).get("_recsim_cookie"):
        seconds = OPT_OUT_DAYS * conf.DAY if new == OPTED_OUT else conf.retention_seconds()
        secure = request.is_secure()
        response.set_cookie(NAME, new, seconds, secure=secure, httponly=True, samesite="Lax")
    elif new is not None:
        response.delete_cookie(NAME, samesite="Lax")

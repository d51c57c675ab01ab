"""The class with which a site says who a reader is, and what they have agreed to."""

from copy import copy
from typing import Any, Literal, cast

from django.apps import apps
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject, empty
from django.utils.module_loading import import_string
from python_ipware import IpWare

from django_recsim.sources import ips

Consent = Literal["history", "count", "none"]

_IPWARE = IpWare()


class ReaderPolicy:
    """Says who is behind a request, and what may be recorded about them.

    Name your subclass in `RECSIM["READERS"]`. For a page view, the hooks run after the response has
    gone out. If a cache answered, no other middleware has seen the request, so call
    `self.get_user(request)` instead of reading `request.user`.
    """

    def get_key(self, request: HttpRequest) -> object | None:
        """Return what identifies a known reader, such as a customer id, or None for anyone else.

        The default is the primary key of the signed-in user.
        """
        user = self.get_user(request)
        return None if user is None else user.pk

    def get_consent(self, request: HttpRequest) -> Consent:
        """Return what may be recorded about this reader.

        "history" keeps their reads under their key or a cookie, and gives them personal boxes.
        "count" records their reads anonymously. "none" records nothing. The default is "history"
        for a known reader who does not send the header `Sec-GPC`, and "count" for everyone else.
        """
        if request.headers.get("Sec-GPC") != "1" and self.get_key(request) not in (None, ""):
            return "history"
        return "count"

    def may_credit_link(self, request: HttpRequest) -> bool:
        """Return whether a visit by a campaign's link may be recorded as its recipient's read.

        Unless you override this, the recipient also needs "history" consent. With the consent
        "none", nothing is recorded in any case.
        """
        return request.headers.get("Sec-GPC") != "1"

    def get_address(self, request: HttpRequest) -> str:
        """Return the reader's IP address, as the site's own proxies saw it. It is never stored."""
        return ips.verified_ip(*proxy_chain(request))

    def get_user(self, request: HttpRequest) -> Any | None:
        """Return the signed-in user or None, without changing the session."""
        user = getattr(request, "user", None)
        # Loading Django's lazy user could change the session. `_wrapped` tells if it has been.
        if user is None or (isinstance(user, SimpleLazyObject) and user._wrapped is empty):
            if "_recsim_user" not in vars(request):
                vars(request)["_recsim_user"] = _user_in_session(request)
            user = vars(request)["_recsim_user"]
        return user if user is not None and user.is_authenticated else None


# Where a proxy names the client if it sends no X-Forwarded-For, such as X-Real-IP.
_IP_HEADERS = [name for name in _IPWARE.engine.precedence if name.startswith("HTTP_")]


def proxy_chain(request: HttpRequest) -> tuple[str, str]:
    """Return the IP that connected to the server, and those that it forwards for."""
    if not (forwarded_for := request.META.get("HTTP_X_FORWARDED_FOR", "")):
        headers = {name: request.META[name] for name in _IP_HEADERS if name in request.META}
        forwarded_for = str(_IPWARE.get_client_ip(headers)[0] or "") if headers else ""
    return request.META.get("REMOTE_ADDR", ""), forwarded_for


def consent_with_key(
    policy: ReaderPolicy, request: HttpRequest, key: object, user: Any | None = None
) -> Consent:
    """Return the consent that the policy would give if the reader with `key` were signed in.

    With None for `key`, it is the consent that this browser would have with nobody signed in.
    """
    stand_in = copy(policy)
    vars(stand_in).update(get_key=lambda request: key, get_user=lambda request: user)
    return stand_in.get_consent(request)


def with_user_key(policy: ReaderPolicy, key: str) -> ReaderPolicy:
    """Return a copy of the policy that knows the user's primary key without loading the user."""
    pk = auth.get_user_model()._meta.pk.to_python(key)
    known = copy(policy)
    vars(known).update(get_key=lambda request: pk)
    return known


class _SessionCopy(dict[str, Any]):
    """A session that ignores changes, since a new session key would never reach the browser."""

    def cycle_key(self) -> None:
        pass

    def flush(self) -> None:
        pass


def _user_in_session(request: HttpRequest) -> Any | None:
    if not apps.is_installed("django.contrib.auth"):
        return None
    session = getattr(request, "session", None)
    if session is None:
        if not (key := request.COOKIES.get(settings.SESSION_COOKIE_NAME)):
            return None
        session = import_string(f"{settings.SESSION_ENGINE}.SessionStore")(key)
    if auth.SESSION_KEY not in session:
        return None
    stand_in = HttpRequest()
    stand_in.session = cast("Any", _SessionCopy(session.items()))
    return auth.get_user(stand_in)

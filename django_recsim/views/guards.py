"""The checks that a request to our own endpoints must pass before it costs a query.

Two of these endpoints are called on every page view, so no check uses a cache or the database.
"""

import json
import time
from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import IO, Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from django_recsim.sources import configured, ips

type View = Callable[[HttpRequest], HttpResponse]

MAX_BODY_BYTES = 64 * 1024
BODY_TOO_LARGE = f"The body is larger than {MAX_BODY_BYTES} bytes."
# For one IP address, in each web process.
MAX_CALLS_A_MINUTE = 600

# Holds only the current minute, with the number of calls from each client.
_calls: dict[int, Counter[int]] = {}


class RefusedError(Exception):
    """Refuses a request with an HTTP status and a message for the caller."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def json_error(status: int, message: str) -> HttpResponse:
    return JsonResponse({"error": message}, status=status)


def text_error(status: int, message: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return HttpResponse(message, "text/plain; charset=utf-8", status, headers=headers)


def standalone[AnyView: Callable[..., Any]](view: AnyView) -> AnyView:
    """Exempt a view from the host's LoginRequiredMiddleware and ATOMIC_REQUESTS."""
    return login_not_required(non_atomic(view))


def non_atomic[AnyView: Callable[..., Any]](view: AnyView) -> AnyView:
    """Exempt a view from ATOMIC_REQUESTS, on every database."""
    for alias in settings.DATABASES:
        view = transaction.non_atomic_requests(alias)(view)
    return view


def guarded(error_response: Callable[[int, str], HttpResponse]) -> Callable[[View], View]:
    """Return a decorator for a view that the site's own pages call from the browser.

    The view is standalone, never cached and rate limited, and only this site may POST to it.
    `error_response` renders a refusal, including any `RefusedError` that the view raises.
    """

    def decorate(view: View) -> View:
        @standalone
        @csrf_exempt
        @never_cache
        @wraps(view)
        def guarded_view(request: HttpRequest) -> HttpResponse:
            if request.method == "POST" and _is_cross_origin(request):
                return error_response(403, _("Only this site’s own pages may ask this."))
            if exceeds_rate_limit(request):
                return error_response(429, _("Too many requests. Try again in a minute."))
            try:
                return view(request)
            except RefusedError as error:
                return error_response(error.status, str(error))

        return guarded_view

    return decorate


def exceeds_rate_limit(request: HttpRequest) -> bool:
    """Count this call, and return whether its client has made too many in this minute."""
    minute = int(time.time() // 60)
    if minute not in _calls:
        _calls.clear()
    # A hash, so that no IP address stays in memory.
    client = hash(ips.client_block(configured.reader_policy().get_address(request)))
    calls = _calls.setdefault(minute, Counter())
    calls[client] += 1
    return calls[client] > MAX_CALLS_A_MINUTE


def read_json(stream: HttpRequest | IO[bytes]) -> Any:
    """Parse a request's body as JSON. Raise `RefusedError` if it is too large or malformed."""
    body = stream.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        raise RefusedError(413, BODY_TOO_LARGE)
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise RefusedError(400, "The body is not JSON, or is nested too deeply.") from error


def _is_cross_origin(request: HttpRequest) -> bool:
    """Return whether the browser says that another site made the request.

    This replaces the CSRF token, which a cached page can't hold.
    """
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    # Browsers send that header only over HTTPS.
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.get_host()

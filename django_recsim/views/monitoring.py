"""The addresses that load balancers, uptime monitors and Prometheus call, with a token."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps

from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.utils.log import log_response
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from django_recsim import conf
from django_recsim.reports.health.status import Status, get_status
from django_recsim.storage import sql
from django_recsim.views import guards

_CLOSED = "This address is closed, since RECSIM['MONITORING_TOKEN'] is not set.\n"
_MISCONFIGURED = "This address is closed. Run `manage.py check` to see why.\n"
_NO_TOKEN = (
    'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN", as the password '
    'of HTTP Basic authentication, or by adding "?token=TOKEN" to the address.\n'
)
# Some clients send a password only after the server has asked for one.
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="recsim", Bearer realm="recsim"'}


def _probe(view: Callable[[HttpRequest], HttpResponse]) -> guards.View:
    """Close a view to everyone who lacks the token, and keep it out of caches."""

    @guards.standalone
    @csrf_exempt
    @never_cache
    @require_safe
    @wraps(view)
    def closed_view(request: HttpRequest) -> HttpResponse:
        try:
            tokens = conf.monitoring_tokens()
        except ImproperlyConfigured:
            return guards.text_error(403, _MISCONFIGURED)
        if not tokens:
            return guards.text_error(403, _CLOSED)
        if not any(constant_time_compare(sent, own) for sent in _sent(request) for own in tokens):
            return guards.text_error(401, _NO_TOKEN, _CHALLENGE)
        return view(request)

    return closed_view


@_probe
def health(request: HttpRequest) -> HttpResponse:
    """Tell a load balancer whether this server should get readers.

    A stale model or a locked table is the same on every server, and pages go out despite it. So
    the answer is 503 only if this server can't reach the database that the site's pages need too.
    """
    status = get_status()
    is_cut_off = status.database == "unreachable" and sql.alias() == DEFAULT_DB_ALIAS
    return _json_response(request, status, is_failing=is_cut_off)


@_probe
def strict_health(request: HttpRequest) -> HttpResponse:
    """Tell an uptime monitor whether any health check fails."""
    status = get_status()
    return _json_response(request, status, is_failing=status.level == "fail")


@_probe
def metrics(request: HttpRequest) -> HttpResponse:
    """Answer a scrape by Prometheus."""
    from django_recsim.reports.health.metrics import CONTENT_TYPE, render

    return HttpResponse(render(get_status()), CONTENT_TYPE)


def _sent(request: HttpRequest) -> Iterator[str]:
    """Yield whatever the request offers as a token."""
    # No token has a space, so a space is a "+" that the caller did not escape.
    yield request.GET.get("token", "").replace(" ", "+")
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        yield credentials.strip()
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(credentials).decode().partition(":")[2]


def _json_response(request: HttpRequest, status: Status, *, is_failing: bool) -> HttpResponse:
    response = JsonResponse(status.as_json(), status=503 if is_failing else 200)
    if is_failing:
        # Django would log it as an error, and so mail the admins at every probe.
        message = "The recommender needs attention: %s"
        log_response(message, request.path, response=response, request=request, level="warning")
    return response

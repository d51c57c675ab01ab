"""Takes repeats out of a page's boxes, and logs a read after the response has gone out.

It also answers monitors itself. A load balancer calls a server by its IP address and without TLS,
which the site's other middleware would refuse or redirect.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase
from django.urls import is_valid_path
from django.utils import translation

from django_recsim import conf, error_log
from django_recsim.serving import repeats
from django_recsim.sources.urls import Location
from django_recsim.tracking import cookies, pages, robots, shutdown
from django_recsim.tracking.page_views import PageView
from django_recsim.tracking.retry_queue import retry_queue
from django_recsim.tracking.visitors import Visitor

# The names of the monitoring views, and how their paths end.
_PROBES = {"health": "/health/", "strict_health": "/health/strict/", "metrics": "/metrics/"}
_PROBE_ENDINGS = tuple(_PROBES.values())


class ReadMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self.is_async = iscoroutinefunction(get_response)
        self._is_prepared = False
        if self.is_async:
            markcoroutinefunction(self)

    def __call__(self, request: HttpRequest) -> HttpResponseBase | Awaitable[HttpResponseBase]:
        if self.is_async:
            return self._call_async(request)
        if request.path_info.endswith(_PROBE_ENDINGS) and (answer := _answer_probe(request)):
            return answer
        # Above a middleware that is only synchronous, we are too, even under ASGI.
        if not self._is_prepared and isinstance(request, ASGIRequest):
            async_to_sync(self._prepare)()
        response = self.get_response(request)
        if repeats.may_have_repeats(response):
            repeats.remove_repeats(request, response)
        return _log_on_close(request, response)

    async def _call_async(self, request: HttpRequest) -> HttpResponseBase:
        may_be_probe = request.path_info.endswith(_PROBE_ENDINGS)
        if may_be_probe and (answer := await sync_to_async(_answer_probe)(request)):
            return answer
        if not self._is_prepared:
            await self._prepare()
        response = await self.get_response(request)
        if repeats.may_have_repeats(response):
            await sync_to_async(repeats.remove_repeats)(request, response)
        return _log_on_close(request, response)

    async def _prepare(self) -> None:
        self._is_prepared = True
        await shutdown.prepare()


def _answer_probe(request: HttpRequest) -> HttpResponseBase | None:
    """Return the response of a monitoring view, or None if the path is one of the site's own."""
    # `i18n_patterns` match only in their language, and LocaleMiddleware has not run.
    language = translation.get_language_from_path(request.path_info) or settings.LANGUAGE_CODE
    with translation.override(language):
        match = is_valid_path(request.path_info)
        if not (match and "django_recsim" in match.app_names and match.url_name in _PROBES):
            return None
        request.resolver_match = match
        response: HttpResponseBase = match.func(request)
        return response


def _log_on_close(request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
    """Have the response log a page view once it has been sent, if it is a page."""
    cookies.send_change(request, response)  # After signing in or out. A page view changes none.
    pages.send_fresh_boxes(request, response)
    is_page = response.status_code == 200 and "html" in response.get("Content-Type", "")
    # A 304 has no type, but a browser asks for HTML only when it wants a page.
    is_unchanged_page = response.status_code == 304 and "html" in request.headers.get("Accept", "")
    if isinstance(response.close, _LogThenClose):
        return response  # Wagtail's previews pass through the middleware twice.
    if request.method == "GET" and (is_page or is_unchanged_page) and conf.is_tracking():
        response.close = _LogThenClose(request, response)  # type: ignore[method-assign]
    return response


class _LogThenClose:
    """Stands in for `response.close`, which both WSGI and ASGI call once the page is sent.

    The log comes first because closing ends the request, and with it the database connection.
    """

    def __init__(self, request: HttpRequest, response: HttpResponseBase) -> None:
        self._request, self._response, self._close = request, response, response.close

    def __call__(self) -> None:
        # Also ends the cycle of references, which would keep the page in memory.
        del self._response.close
        try:
            _log(self._request)
        except Exception as error:
            error_log.report("A page view was not logged", error)
        finally:
            self._close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A page cache that pickles the response gets a plain `close`, and no request."""
        return partial, (type(self._response).close, self._response)


def _log(request: HttpRequest) -> None:
    if robots.is_automatic(request):
        return
    url = Location.parse(f"//{request.get_host()}{request.get_full_path()}")
    visitor = Visitor.from_request(request)
    if page_view := PageView.from_request(request, visitor, url, pages.Page.from_request(request)):
        retry_queue.submit(page_view.log)

"""What every call from the script must pass before it costs a query."""

import json
import time
from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from rest_framework.serializers import Serializer

from django_recsim import faults
from django_recsim.sources import configured

MOST_BYTES = 64 * 1024
# For one address and browser, in each web process.
MOST_CALLS_A_MINUTE = 600

Handler = Callable[[HttpRequest, dict[str, Any]], HttpResponse]
View = Callable[[HttpRequest], HttpResponse]

_calls: dict[int, Counter[int]] = {}


def endpoint(payload: type[Serializer[Any]]) -> Callable[[Handler], View]:
    """A cached page has no CSRF token, so the browser's own word on the origin stands in."""

    def decorate(handler: Handler) -> View:
        @csrf_exempt
        @never_cache
        @require_POST
        @wraps(handler)
        def view(request: HttpRequest) -> HttpResponse:
            if _is_from_elsewhere(request):
                return _refusal(403, "Only this site's own pages may call.")
            if _is_too_frequent(request):
                return _refusal(429, f"More than {MOST_CALLS_A_MINUTE} calls in a minute.")
            if len(body := request.read(MOST_BYTES + 1)) > MOST_BYTES:
                return _refusal(413, f"The body is larger than {MOST_BYTES} bytes.")
            try:
                checked = payload(data=json.loads(body))
            except (ValueError, RecursionError):
                return _refusal(400, "The body is not JSON, or is nested too deeply.")
            if not checked.is_valid():
                return _refusal(400, checked.errors)
            try:
                return handler(request, checked.validated_data)
            except Exception as error:
                # The page keeps the box that it has, and the admins get one mail, not thousands.
                faults.report("A call from the script failed", error)
                return JsonResponse({"boxes": []})

        vars(view)["login_required"] = False  # For LoginRequiredMiddleware.
        for alias in settings.DATABASES:
            transaction.non_atomic_requests(alias)(view)
        return view

    return decorate


def _refusal(status: int, cause: object) -> JsonResponse:
    return JsonResponse({"error": cause}, status=status)


def _is_from_elsewhere(request: HttpRequest) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    # Browsers send that header only over HTTPS.
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.get_host()


def _is_too_frequent(request: HttpRequest) -> bool:
    minute = int(time.time() // 60)
    if minute not in _calls:
        _calls.clear()
    caller = hash(
        (configured.reader_policy().get_address(request), request.headers.get("User-Agent"))
    )
    calls = _calls.setdefault(minute, Counter())
    calls[caller] += 1
    return calls[caller] > MOST_CALLS_A_MINUTE

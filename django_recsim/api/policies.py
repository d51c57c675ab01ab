"""The API's parser, permissions and throttle, as REST framework's policy classes."""

from typing import IO, Any

from rest_framework.parsers import BaseParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from django_recsim import privacy
from django_recsim.api.fields import ME
from django_recsim.campaigns import options
from django_recsim.reports import overview
from django_recsim.views import guards

ACT_FOR_READERS = "django_recsim.act_for_readers"
RETRY_SECONDS = 60


class LimitedJsonParser(BaseParser):
    """Accepts only JSON, which a form on another site can't send.

    For a subclass of `JSONParser`, REST framework would read the whole body first, however large.
    """

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        return guards.read_json(stream)


class CanExportTargets(BasePermission):
    """Lets only marketers see campaigns."""

    message = f"This needs the permission {options.PERMISSION}."

    def has_permission(self, request: Request, view: Any) -> bool:
        return _has_perm(request, options.PERMISSION)


class CanSeeOverview(BasePermission):
    """Lets only editors see the overview's figures."""

    message = f"This needs the permission {overview.PERMISSION}."

    def has_permission(self, request: Request, view: Any) -> bool:
        return _has_perm(request, overview.PERMISSION)


class CanActForReader(BasePermission):
    """Lets callers act for themselves, and with a permission for others. The object is a key."""

    permission = ACT_FOR_READERS

    def has_object_permission(self, request: Request, view: Any, obj: str) -> bool:
        self.message = f"This needs the permission {self.permission}."
        return obj == ME or _has_perm(request, self.permission)


class CanActForAnyReader(BasePermission):
    """Lets in only the site's own servers, for what a reader must not say of themselves."""

    message = f"This needs the permission {ACT_FOR_READERS}."

    def has_permission(self, request: Request, view: Any) -> bool:
        return _has_perm(request, ACT_FOR_READERS)


class CanHandlePrivacy(CanActForReader):
    permission = privacy.PERMISSION


class IpThrottle(BaseThrottle):
    """Applies the rate limit of our other endpoints, except to the site's own front end.

    `SimpleRateThrottle` counts in the cache, so it would fail in a cache outage, and would
    limit nothing with `DummyCache`.
    """

    def allow_request(self, request: Request, view: Any) -> bool:
        is_over_limit = guards.exceeds_rate_limit(view.http_request)
        return not is_over_limit or _has_perm(request, ACT_FOR_READERS)

    def wait(self) -> int:
        return RETRY_SECONDS


def _has_perm(request: Request, permission: str) -> bool:
    # The host's authentication may give any object as the user, or None.
    has_perm = getattr(request.user, "has_perm", None)
    return bool(has_perm and has_perm(permission))

"""What the template tags know about a page, passed on to the middleware and the script."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from django.core import signing
from django.http import HttpRequest, HttpResponseBase

from django_recsim import clock
from django_recsim.models import Depth
from django_recsim.sources.refs import Ref

# How long a page may take to reach the reader and start its script, for its boxes to be fresh.
FRESH_SECONDS = 3
# As many as the script looks after on one page.
MAX_BOXES = 20

_SALT = "django_recsim.page.1"


class Page(NamedTuple):
    """What the tags have said of a page. On a cache hit no tag runs, and nothing is known."""

    depth: Depth = Depth.OPENED
    #: The article that a tag was given.
    article: Ref | None = None
    #: Whether `track_read` says that this is that article's page, whatever its URL.
    is_certain: bool = False

    @classmethod
    def from_request(cls, request: HttpRequest) -> Page:
        return getattr(request, "_recsim_page", cls())

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        depth, article, is_certain = fields
        return cls(Depth(depth), article and Ref(*article), is_certain)

    @classmethod
    def unsign(cls, token: str) -> Self:
        """Read a token, or raise BadSignature."""
        return cls.from_json(signing.Signer(salt=_SALT).unsign_object(token))

    def sign(self) -> str:
        return signing.Signer(salt=_SALT).sign_object(self)


def note(request: HttpRequest, page: Page) -> None:
    """Keep `page` on the request, unless another tag has been more certain."""
    if page.is_certain or not Page.from_request(request).is_certain:
        vars(request)["_recsim_page"] = page


def note_fresh_box(request: HttpRequest, fingerprint: int) -> None:
    """Note a box that was ranked for this request, and did not come from a cached fragment."""
    vars(request).setdefault("_recsim_fresh", []).append(fingerprint)


def replace_fresh_box(request: HttpRequest, old: int, new: int) -> None:
    """Note that a box was ranked again. It is fresh now if it was before."""
    fingerprints = vars(request).get("_recsim_fresh", [])
    fingerprints[:] = [new if each == old else each for each in fingerprints]


def send_fresh_boxes(request: HttpRequest, response: HttpResponseBase) -> None:
    """Name the fresh boxes and the time in Server-Timing, the one header that a script can read.

    The script passes that on, so that its call need not check those boxes again. That saves a tenth
    of an anonymous page view. In the HTML, the time would change the page's ETag every second.
    """
    if fingerprints := vars(request).pop("_recsim_fresh", None):
        ours = f"recsim;desc={'-'.join(map(str, [clock.now(), *fingerprints[:MAX_BOXES]]))}"
        theirs = response.get("Server-Timing")
        response["Server-Timing"] = f"{theirs}, {ours}" if theirs else ours


def is_fresh(description: str, fingerprint: int) -> bool:
    """Return whether the header that `send_fresh_boxes` wrote names this box, and is recent."""
    sent, *fingerprints = description.split("-")
    recent = (str(clock.now() - seconds) for seconds in range(FRESH_SECONDS + 1))
    return str(fingerprint) in fingerprints and sent in recent

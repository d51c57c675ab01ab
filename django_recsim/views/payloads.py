"""Reads the JSON bodies that our script sends, and refuses a wrong one with its cause.

These are on every page view, where forms or serializers would cost a tenth of the whole time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

from django.core.signing import BadSignature

from django_recsim.recommend.boxes import BoxToken
from django_recsim.serving.links import MAX_LINKS
from django_recsim.sources.urls import Location
from django_recsim.tracking.pages import MAX_BOXES, Page
from django_recsim.tracking.receipts import Receipt
from django_recsim.views.guards import RefusedError

MAX_URL_LENGTH = 8_000


class ViewPayload(NamedTuple):
    """What the script sends when a page view starts."""

    url: Location
    appended: bool
    page: Page | None
    referrer: Location | None
    boxes: list[BoxToken]
    #: False for a page that Back has restored, which is no new read.
    counts: bool
    #: Our part of the page's Server-Timing header. See `pages.send_fresh_boxes`.
    fresh: str
    #: The URLs that the page links to outside these boxes, other than from running text.
    links: list[str]

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(
            url=_url(data, "url"),
            appended=_field(data, "appended", bool, False),
            page=_unsign(Page.unsign, data["page"]) if data.get("page") else None,
            referrer=_url(data, "referrer") if data.get("referrer") else None,
            boxes=[_unsign(BoxToken.unsign, each) for each in _list(data, "boxes")],
            counts=_field(data, "counts", bool, True),
            fresh=_field(data, "fresh", str, ""),
            links=[str(each)[:MAX_URL_LENGTH] for each in _list(data, "links", MAX_LINKS)],
        )


class SeenBox(NamedTuple):
    """A box that has scrolled into view. `number` is its place among the page's boxes."""

    token: BoxToken
    number: int
    clicked: Location | None

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(
            token=_unsign(BoxToken.unsign, _field(data, "box", str)),
            number=_field(data, "number", int, 0),
            clicked=_url(data, "clicked") if data.get("clicked") else None,
        )


class BeaconPayload(NamedTuple):
    """What the script sends when there is something to report of a page view."""

    url: Location
    appended: bool
    receipt: Receipt | None
    #: A person has moved or scrolled, which a mail scanner does not.
    present: bool
    finished: bool
    seen: list[SeenBox]

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(
            url=_url(data, "url"),
            appended=_field(data, "appended", bool, False),
            receipt=_unsign(Receipt.unsign, data["receipt"]) if data.get("receipt") else None,
            present=_field(data, "present", bool, False),
            finished=_field(data, "finished", bool, False),
            seen=[SeenBox.from_json(each) for each in _list(data, "seen")],
        )


def _field[T](data: Any, name: str, kind: type[T], default: T | None = None) -> T:
    if not isinstance(data, dict):
        raise RefusedError(400, f"An object with {name!r} was expected.")
    value = data.get(name, default)
    if not isinstance(value, kind):
        raise RefusedError(400, f"{name!r} must be of type {kind.__name__}.")
    return value


def _list(data: Any, name: str, limit: int = MAX_BOXES) -> list[Any]:
    items = _field(data, name, list, [])
    if len(items) > limit:
        raise RefusedError(400, f"{name!r} may have at most {limit} entries.")
    return items


def _url(data: Any, name: str) -> Location:
    url = _field(data, name, str)
    if not 0 < len(url) <= MAX_URL_LENGTH:
        raise RefusedError(400, f"{name!r} must have 1 to {MAX_URL_LENGTH} characters.")
    try:
        return Location.parse(url)
    except ValueError as error:
        raise RefusedError(400, f"{name!r}: Not a URL.") from error


def _unsign[T](unsign: Callable[[str], T], token: object) -> T:
    try:
        return unsign(str(token))
    except (BadSignature, UnicodeError) as error:
        raise RefusedError(400, "The signature of a token does not match.") from error

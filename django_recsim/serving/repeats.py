"""Keeps a page's boxes from repeating each other, and the stories that the page shows.

A tag knows only the boxes before it. So the middleware looks at the finished HTML, and ranks again
any box that repeats something: a later box, a cached fragment, or one of the host's own links.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from django.core.signing import BadSignature
from django.http import HttpRequest, HttpResponseBase
from selectolax.lexbor import LexborHTMLParser

from django_recsim import clock, conf
from django_recsim.error_log import mistakes_reported
from django_recsim.recommend.boxes import BoxToken
from django_recsim.serving import responses
from django_recsim.serving.links import linked_articles
from django_recsim.serving.swaps import PageOfBoxes
from django_recsim.storage import timeouts
from django_recsim.tracking import pages

# These match what the tags write.
_BOX = re.compile(
    rb'<div data-recsim-box="(?P<token>[^"]+)" data-recsim-article="\d*">'
    rb"(?P<html>.*?)</div><script defer src=",
    re.DOTALL,
)
_ARTICLE = re.compile(rb' data-recsim-article="(\d+)"')
_LINK_PATH = re.compile(rb"""<a\s[^>]*?href=["']?(?:(?:https?:)?//[^/"'\s]*)?([^"'\s>]+)""")

# A page that a cache has served is put right once a minute, and each process keeps this many.
MAX_CACHED_PAGES = 100
_cached: dict[tuple[str, int, int], list[_Edit]] = {}


class _Edit(NamedTuple):
    """New bytes for a span of the page."""

    start: int
    end: int
    content: bytes


def shown_so_far(page: object) -> set[int]:
    """Return the articles that tags have shown for a request, for the next tag to add to."""
    shown: set[int] = vars(page).setdefault("_recsim_shown", set())
    return shown


def may_have_repeats(response: HttpResponseBase) -> bool:
    """Return whether `remove_repeats` could have anything to do. This makes no query."""
    content = responses.get_html(response)
    boxes = list(_BOX.finditer(content))
    if len(boxes) != 1:
        return bool(boxes)
    html = boxes[0]["html"]
    is_beside_article = b'data-recsim-article="">' in boxes[0][0] and _ARTICLE.search(content)
    paths = _LINK_PATH.findall(html)
    return bool(is_beside_article) or any(content.count(each) > html.count(each) for each in paths)


def remove_repeats(request: HttpRequest, response: Any) -> None:
    """Replace each of the response's boxes that repeats something. A failure changes nothing."""
    with mistakes_reported("A page's boxes could not be compared"):
        content = responses.get_html(response)
        key = request.get_host(), hash(content), clock.now() // conf.TICK_SECONDS
        is_rendered_now = "_recsim_shown" in vars(request)
        if is_rendered_now or (edits := _cached.get(key)) is None:
            with timeouts.reading():
                edits = list(_edits(request, content, response.charset))
            if len(_cached) >= MAX_CACHED_PAGES:
                _cached.clear()
            _cached[key] = edits
        for start, end, new in reversed(edits):
            content = content[:start] + new + content[end:]
        if edits:
            responses.set_html(response, content)


def _edits(request: HttpRequest, content: bytes, charset: str) -> Iterator[_Edit]:
    """Yield the new token and HTML of each box that has to change, in the page's order."""
    matches = list(_BOX.finditer(content))[: pages.MAX_BOXES]
    try:
        boxes = [BoxToken.unsign(each["token"].decode()) for each in matches]
    except BadSignature:
        return  # A cache has kept the page from an earlier release, or with another key.
    page = PageOfBoxes(boxes, partial(_shown_outside_boxes, request, content, charset))
    swaps = page.swaps(lambda box: not box.gives_way or page.shown.isdisjoint(box.entries))
    for match, box, (html, token) in zip(matches, boxes, swaps, strict=True):
        if token:
            pages.replace_fresh_box(request, box.fingerprint(), token.fingerprint())
            yield _Edit(*match.span("token"), token.sign().encode())
        if html is not None:
            yield _Edit(*match.span("html"), html.encode(charset, "xmlcharrefreplace"))


def _shown_outside_boxes(request: HttpRequest, content: bytes, charset: str) -> set[int]:
    """Return the page's own articles, and those that it links to other than from running text."""
    tree = LexborHTMLParser(content.decode(charset, "replace"))
    for box in tree.css("[data-recsim-box]"):
        box.decompose()
    links = []
    for link in tree.css("a[href]"):
        paragraph = link.parent if link.parent and link.parent.tag == "p" else link
        if 2 * len(link.text().strip()) >= len(paragraph.text().strip()):
            links.append(link.attributes["href"] or "")
    return linked_articles(request, links) | set(map(int, _ARTICLE.findall(content)))

"""Finds the articles that a page's links lead to."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from django.http import HttpRequest

from django_recsim import clock, conf
from django_recsim.models import ArticleUrl
from django_recsim.models.catalogue import first_match
from django_recsim.sources.urls import Location, request_sites
from django_recsim.storage import statements

# Of a page's links, only so many are looked at. The script sends no more.
MAX_LINKS = 400
# Pages share most of their links, so each process keeps this many for a minute.
MAX_CACHED_LINKS = 20_000
_cached: dict[int, dict[tuple[str, str], int | None]] = {}


def linked_articles(request: HttpRequest, links: Iterable[str]) -> set[int]:
    """Return the ids of the articles at these URLs or paths, on the request's site."""
    host, minute = request.get_host(), clock.now() // conf.TICK_SECONDS
    if len(_cached.get(minute, ())) not in range(1, MAX_CACHED_LINKS):
        _cached.clear()
    known = _cached.setdefault(minute, {})
    links = list(dict.fromkeys(links))[:MAX_LINKS]
    if missing := [link for link in links if (host, link) not in known]:
        found = _look_up(missing, host, request_sites(request))
        known.update({(host, link): found.get(link) for link in missing})
    return {article for link in links if (article := known[host, link])}


def _look_up(links: list[str], host: str, sites: tuple[str, ...]) -> dict[str, int | None]:
    shapes = ArticleUrl.objects.shapes() if any("?" in link for link in links) else []
    candidates = {}
    for link in links:
        with suppress(ValueError):
            is_path = link.startswith("/") and not link.startswith("//")
            location = Location.parse(f"//{host}{link}" if is_path else link)
            candidates[link] = ArticleUrl.objects.candidates(location, sites, shapes)
    articles = statements.articles_at(list(chain(*candidates.values())))
    return {link: first_match(ids, articles) for link, ids in candidates.items()}

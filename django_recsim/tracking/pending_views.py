"""Keeps views of URLs that the catalogue lacks, so that breaking news has its first reads."""

from functools import lru_cache

from django.conf import settings
from django.db.models import QuerySet
from django.urls import is_valid_path
from django.utils import translation

from django_recsim import clock, error_log
from django_recsim.engine.influence import network_key
from django_recsim.models import Article, Erasure, NewRead, PendingView, Read
from django_recsim.models.catalogue import first_match
from django_recsim.sources import configured, hooks
from django_recsim.sources.urls import Location
from django_recsim.storage import sql, statements

PENDING_SECONDS = 600
# An unknown URL is compared with those of each source's newest articles, which are cached briefly.
NEWEST_COMPARED = 10
CACHE_SECONDS = 2

#: The view that serves a URL, and the depth of its path.
type Shape = tuple[object, int]


def could_be_article(url: Location) -> bool:
    """Return whether a URL looks like a new article's, and not like a front page or a listing."""
    return _shape(url) in _article_shapes(clock.now() // CACHE_SECONDS)


def at_urls(url_ids: list[int], **filters: int) -> QuerySet[PendingView]:
    """Return the pending views that match `filters` and are of a URL with one of these ids."""
    views = PendingView.objects.filter(**filters)
    same_url = [view.pk for view in views if set(view.url_ids) & set(url_ids)]
    return PendingView.objects.filter(pk__in=same_url)


def settle() -> None:
    """Turn views of articles that have just been catalogued into reads, and drop stale ones."""
    now = clock.now()
    after = 0
    while views := list(PendingView.objects.filter(pk__gt=after).order_by("pk")[: sql.BATCH]):
        after = views[-1].pk
        url_ids = list({url_id for view in views for url_id in view.url_ids})
        articles = statements.articles_at(url_ids, listed_only=True)
        dates = Article.objects.only("published").in_bulk(list(articles.values()))
        reads: dict[tuple[int, int], NewRead] = {}
        done = []
        for view in views:
            article = first_match(view.url_ids, articles)
            # Before an article came out, only its editors could see it.
            if article is not None and not view.at < dates[article].published <= now:
                network = network_key(view.network, article)
                new = NewRead(view.reader, article, view.at, view.at, view.depth, network)
                # One statement can't merge two rows of the same reader and article.
                old = reads.get((view.reader, article), new)
                reads[view.reader, article] = old._replace(
                    at=min(old.at, new.at),
                    last_at=max(old.last_at, new.last_at),
                    depth=max(old.depth, new.depth),
                )
            if article is not None or view.at < now - PENDING_SECONDS:
                done.append(view.pk)
        for erased in Erasure.overtaken([(*key, read.last_at) for key, read in reads.items()]):
            del reads[erased]
        with sql.atomic():
            PendingView.objects.filter(pk__in=done).delete()
            Read.objects.record(list(reads.values()))


@lru_cache(maxsize=1)
def _article_shapes(period: int) -> set[Shape]:
    shapes = set()
    for source in configured.sources().values():
        for article in hooks.newest_first(source)[:NEWEST_COMPARED]:
            with error_log.reported("get_url() raised"):
                shapes.add(_shape(Location.parse(str(source.get_url(article)))))
    return shapes


def _shape(url: Location) -> Shape:
    """Return what the URLs of one kind of page share. A CMS has one view, so depth counts too."""
    path = url.without_script_prefix().path
    language = translation.get_language_from_path(f"/{path}/") or settings.LANGUAGE_CODE
    with translation.override(language):
        match = is_valid_path(f"/{path}/") or is_valid_path(f"/{path}")
    depth = len(list(filter(None, url.in_any_language().path.split("/"))))
    return match.func if match else None, depth

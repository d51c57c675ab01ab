"""Asking a source which of its articles are sensitive. Every download waits for this."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import connections
from django.db.models import Model, QuerySet, TextField

from django_recsim import error_log
from django_recsim.building.leases import INTERRUPTIONS
from django_recsim.sources import ArticleSource
from django_recsim.storage import sql


def is_sensitive(source: ArticleSource, article: Model) -> bool:
    with error_log.reported("is_sensitive() raised, which counts as True", unless=INTERRUPTIONS):
        return source.is_sensitive(article)
    return True


def answers(source: ArticleSource) -> dict[Any, bool]:
    """Return whether each visible article that `filter_sensitive` keeps is sensitive, by key."""
    try:
        if (found := _answers_from_few_fields(source)) is not None:
            return found
    except INTERRUPTIONS:
        raise
    except Exception:
        pass  # If whole rows fail too, that is reported.
    articles = _without_text(source).iterator(sql.BATCH)
    return {article.pk: is_sensitive(source, article) for article in articles}


def _articles(source: ArticleSource) -> QuerySet[Any]:
    return source.filter_sensitive(source.get_queryset()).order_by()


def _answers_from_few_fields(source: ArticleSource) -> dict[Any, bool] | None:
    """Load only the fields that `is_sensitive` reads of a sample, which is three times as fast.

    Django fetches anything else that is read, so no answer differs. But that would take a query
    for each article, so at the first such query this gives up, and returns None.
    """
    articles = _articles(source).select_related(None)
    with _logged_queries() as queries:
        for sample in articles.only("pk")[:1]:
            unread = sample.get_deferred_fields()
            source.is_sensitive(sample)
            read = unread - sample.get_deferred_fields()
            if len(queries) > 1 + len(read):
                return None
            articles = articles.only("pk", *read)
        queries.clear()
        found = {}
        for article in articles.iterator(sql.BATCH):
            found[article.pk] = source.is_sensitive(article)
            if len(queries) > 1:
                return None
    return found


def _without_text(source: ArticleSource) -> QuerySet[Any]:
    """Return the source's articles, without their text unless `is_sensitive` reads it.

    MariaDB's driver would hold all of the archive's text in a web worker's memory at once.
    """
    articles = _articles(source)
    text_fields = {each.name for each in source.model._meta.fields if isinstance(each, TextField)}
    deferred = articles.defer(*text_fields)
    for sample in deferred[:1]:
        is_sensitive(source, sample)
        if text_fields <= sample.get_deferred_fields():
            return deferred
    return articles


@contextmanager
def _logged_queries() -> Iterator[list[str]]:
    """Yield a list that gets each query of the block, on any database."""
    queries = []

    def log(execute: Callable[..., Any], query: str, *args: Any) -> Any:
        queries.append(query)
        return execute(query, *args)

    with ExitStack() as stack:
        for connection in connections.all():
            stack.enter_context(connection.execute_wrapper(log))
        yield queries

"""The newest articles, which are the `latest` strategy and fill other strategies' empty slots."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice

from django_recsim import clock
from django_recsim.extensions import Candidate
from django_recsim.models import ArtifactKind
from django_recsim.recommend import selection
from django_recsim.recommend.loading import FIRST_PAGE_SIZE, in_pages
from django_recsim.recommend.query import MAX_LIMIT, Query
from django_recsim.sources import ArticleSource, configured, hooks
from django_recsim.sources.refs import Ref

# The database can't sort by a date that is worked out, so this many of the newest are loaded.
MAX_SORTED_BY_HOOK = 2 * MAX_LIMIT


def fillers(query: Query) -> list[Iterator[Candidate]]:
    """Return the sources of articles for a box's empty slots, in the order of their use."""
    if query.among is not None:
        return [(Candidate(ref.id, ref=ref) for ref in query.among)]
    if query.scope.only is not None:
        return [in_catalogue(query)]
    if (ArtifactKind.POOL_VERSION, 0) not in query.artifacts:
        return [in_catalogue(query), _in_sources()]
    # Only the very newest can be missing from the catalogue.
    return [in_catalogue(query), islice(_in_sources(), max(FIRST_PAGE_SIZE, 2 * query.limit))]


def in_catalogue(query: Query) -> Iterator[Candidate]:
    """Yield the newest articles as of the last update, less most that the filters would remove."""
    if query.scope.selection and query.among is None:  # They have been looked up already.
        found = selection.newest(query.scope, query.attributes, query.rules, query.artifacts)
        yield from map(Candidate, found or ())
        if query.scope.only is not None:
            return
    articles = selection.matching(query.scope, query.attributes, query.rules)
    yield from map(Candidate, in_pages(articles.values_list("id", flat=True)))


def _in_sources() -> Iterator[Candidate]:
    """Yield the newest articles of all sources, including those that no update has seen yet."""
    by_source = map(_in_source, configured.sources().values())
    yield from merge(*by_source, key=lambda candidate: candidate.published, reverse=True)


def _in_source(source: ArticleSource) -> Iterator[Candidate]:
    label, newest = configured.label(source), hooks.newest_first(source)
    if hooks.works_out_dates(source):
        dated = [
            (each.pk, hooks.times(source, each).published) for each in newest[:MAX_SORTED_BY_HOOK]
        ]
        rows = iter(sorted(dated, key=lambda row: -row[1]))
    else:
        stored = in_pages(newest.values_list("pk", source.date_field or "pk"))
        rows = ((key, clock.seconds(date) if source.date_field else 0) for key, date in stored)
    for key, published in rows:
        ref = Ref(label, str(key))
        yield Candidate(ref.id, ref=ref, published=published)

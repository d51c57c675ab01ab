"""The one function that tags, the script, the API, campaigns and replay call for recommendations.

query -> candidates -> filters -> re-ranking -> recommendations

The stages are generators, so a box loads only a few more articles than it shows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, islice

from django import db
from django.core.exceptions import ImproperlyConfigured, SynchronousOnlyOperation
from django.db.models import QuerySet

from django_recsim.error_log import mistakes_reported
from django_recsim.extensions import Candidate, Filter, Strategy
from django_recsim.extensions.recommending import get_filters, get_strategy
from django_recsim.models import ArtifactKind
from django_recsim.recommend import latest, loading, promotions, reranking
from django_recsim.recommend.query import Query
from django_recsim.recommend.results import Recommendation

# The first batch of articles has this many more than the box has slots.
SPARE_ARTICLES = 2
# Each further batch is this many times as large as the one before.
BATCH_GROWTH = 4
# A box gives up on a source of candidates once it has looked up or loaded this many from it.
MAX_CANDIDATES = 2_000
MAX_ARTICLES = 300

# Each process keeps the first candidates of this many queries that have no reader.
MAX_CACHED_QUERIES = 500
_CACHE_KEY_FIELDS = ("strategy", "placement", "limit", "exclude", "attributes", "seen", "promotes")
_first_candidates: dict[object, list[Candidate]] = {}

#: Sources of candidates, in the order in which they are used.
type Sources = list[Iterator[Candidate]]


def recommend(
    query: Query, strategy: Strategy | None = None, fillers: Sources | None = None
) -> list[Recommendation]:
    """Return the recommendations for a query, from its named strategy unless another is given.

    `fillers` take the place of the latest articles, for the slots that the strategy leaves empty.
    """
    if not query.limit or query.is_forbidden:
        return []
    strategy = strategy or get_strategy(query.strategy)
    page = Candidate(query.article_id or 0, article=query.article)
    filters = get_filters()

    ranked = _get_candidates(query, strategy)
    if _is_cacheable(query, strategy):
        page, ranked = _start_from_cache(ranked, query, page)
    if fillers is None:
        fillers = latest.fillers(query) if strategy.fill_with_latest else []
    done = {*query.exclude}
    sources = (_wanted(islice(each, MAX_CANDIDATES), query, done) for each in [ranked, *fillers])
    candidates = chain.from_iterable(_filter(source, filters, query, page) for source in sources)
    return reranking.rerank(candidates, query, page, diversify=strategy.diversify)


def recommend_or_nothing(
    query: Query, strategy: Strategy | None = None, fillers: Sources | None = None
) -> list[Recommendation]:
    """Return recommendations, or log the error and return none if a host's class has a mistake."""
    passed_on = db.Error, ImproperlyConfigured, SynchronousOnlyOperation
    with mistakes_reported("A strategy, a filter or a source failed", unless=passed_on):
        return recommend(query, strategy, fillers)
    return []


def _get_candidates(query: Query, strategy: Strategy) -> Iterator[Candidate]:
    """Yield the editors' pins, and then the strategy's candidates with their boosts and quotas."""
    yield from (Candidate(id_, is_pinned=True) for id_ in query.pins)
    found = strategy.get_candidates(query)
    rows = loading.in_pages(found) if isinstance(found, QuerySet) else found
    candidates = (
        each if isinstance(each, Candidate) else Candidate.from_article(each) for each in rows
    )
    for candidate in promotions.promote(_numbered(candidates), query, strategy):
        if strategy.reason and not candidate.reason:
            candidate.reason = strategy.reason
        yield candidate


def _numbered(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Give each candidate its place, except those that come early with a reservation."""
    places = count()
    for candidate in candidates:
        if not candidate.reservation:
            candidate.place = next(places)
        yield candidate


def _is_cacheable(query: Query, strategy: Strategy) -> bool:
    """Return whether the candidates stay the same until the next update gives a new version."""
    # A subclass may propose anything, so it has to say so itself.
    is_shared = query.reader is None and vars(type(strategy)).get("is_cacheable", False)
    return is_shared and (ArtifactKind.POOL_VERSION, 0) in query.artifacts


def _start_from_cache(
    ranked: Iterator[Candidate], query: Query, page: Candidate
) -> tuple[Candidate, Iterator[Candidate]]:
    """Return the page and the candidates, of which the first are shared by equal queries.

    Those come with their metadata, and the strategy runs only if a box needs more. That saves about
    a fifth of an anonymous view of a much read article. Visibility and filters are never cached.
    """
    key: tuple[object, ...] = (
        hash(tuple(query.artifacts.items())),
        query.rules,
        query.scope,
        query.exploration,
    )
    key += (*query.pins, page.id, *(getattr(query, name) for name in _CACHE_KEY_FIELDS))
    if not (cached := _first_candidates.get(key)):
        wanted = _wanted(ranked, query, {*query.exclude})
        first = list(_take(wanted, 2 * (query.limit + SPARE_ARTICLES)))
        cached = [page, *loading.load_metadata(first, query, page)]
        if len(_first_candidates) >= MAX_CACHED_QUERIES:
            _first_candidates.clear()
        _first_candidates[key] = [replace(each, article=None) for each in cached]
    page, *first = map(replace, cached)
    return page, chain(first, ranked)


def _filter(
    source: Iterator[Candidate], filters: list[Filter], query: Query, page: Candidate
) -> Iterator[Candidate]:
    """Yield the candidates that are visible, and that every filter lets stay."""
    size = query.limit + SPARE_ARTICLES
    # Metadata is cheaper than articles, so enough is fetched to allow for those that it rules out.
    eligible = chain.from_iterable(
        _filter_candidates(loading.load_metadata(batch, query, page), filters, query)
        for batch in _in_batches(source, 2 * size)
    )
    for batch in _in_batches(islice(eligible, MAX_ARTICLES), size):
        visible = loading.load_articles(batch, query)
        if loading.needs_refresh(query):  # An article may have just changed, and been refreshed.
            visible = _filter_candidates(visible, filters, query)
        yield from _filter_articles(visible, filters, query)


def _filter_candidates(
    candidates: list[Candidate], filters: list[Filter], query: Query
) -> list[Candidate]:
    for each in filters:
        kept = set(each.filter_candidates(list(candidates), query))
        candidates = [candidate for candidate in candidates if candidate in kept]
    return candidates


def _filter_articles(
    candidates: list[Candidate], filters: list[Filter], query: Query
) -> list[Candidate]:
    for each in filters:
        kept = set(each.filter([candidate.article for candidate in candidates], query))
        candidates = [candidate for candidate in candidates if candidate.article in kept]
    return candidates


def _wanted(candidates: Iterable[Candidate], query: Query, done: set[int]) -> Iterator[Candidate]:
    """Yield each candidate once, unless its id alone rules it out. That saves loading it."""
    only = query.scope.only
    for candidate in candidates:
        id_ = candidate.id
        if id_ not in done and (only is None or id_ in only) and not query.has_seen(id_):
            done.add(id_)
            yield candidate


def _in_batches(candidates: Iterator[Candidate], size: int) -> Iterator[list[Candidate]]:
    while batch := list(_take(candidates, size)):
        yield batch
        size *= BATCH_GROWTH


def _take(candidates: Iterator[Candidate], size: int) -> Iterator[Candidate]:
    """Yield the next `size` candidates. Spares seldom fill a slot, so they are not counted."""
    for candidate in candidates:
        yield candidate
        if not candidate.is_spare:
            size -= 1
        if size == 0:
            return

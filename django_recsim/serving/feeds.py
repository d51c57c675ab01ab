"""Pages through a long list by cursor, with no repeat or gap, and with nothing stored.

A feed has two parts. While the strategy has candidates, each page is ranked afresh, and the cursor
lists what earlier pages had. A strategy that fills with the latest articles then goes on through
the archive by date, and the cursor holds the place that it has reached.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from django.core import signing
from django.db.models import Q

from django_recsim.extensions import Candidate, Strategy
from django_recsim.extensions.recommending import get_strategy
from django_recsim.models import ArtifactKind
from django_recsim.recommend import selection
from django_recsim.recommend.boxes import options_of
from django_recsim.recommend.pipeline import MAX_ARTICLES, recommend_or_nothing
from django_recsim.recommend.query import Query, short_id
from django_recsim.recommend.results import Recommendation
from django_recsim.recommend.strategies import Latest
from django_recsim.serving.lists import Recommendations, for_visitor
from django_recsim.sources.refs import Ref
from django_recsim.tracking.box_counts import box_counts
from django_recsim.tracking.visitors import Visitor

# A cursor lists about this many entries, so that it fits in a URL of 4,094 characters. The ranked
# part has to end there.
MAX_REMEMBERED = 500
# A page looks through at most so many of the archive's articles. The pipeline loads no more.
MAX_SCANNED = MAX_ARTICLES
FIRST_SCANNED_PER_SLOT = 4
# While a page is empty, it goes on for this many such stretches.
MAX_STRETCHES = 10

#: A place in the archive: an article's date, and its id, which settles ties.
type Place = tuple[int, int]
_START: Place = (selection.AFTER_ALL_DATES, 0)


@dataclass(frozen=True)
class FeedPage:
    """One page of a feed.

    Attributes:
        items: The page's recommendations.
        next_cursor: The `cursor` with which to ask for the next page. It is None on the last page.
    """

    items: Recommendations
    next_cursor: str | None = None

    @property
    def token(self) -> str:
        """The token to pass to `record_view` when a reader sees or clicks this page."""
        return self.items.token


class _Cursor(NamedTuple):
    """How far a feed has got. `place` is None while it is in its ranked part."""

    seen: frozenset[int] = frozenset()
    place: Place | None = None

    @classmethod
    def unsign(cls, text: str, query: Query) -> Self:
        """Read a cursor. One that was made for nobody is good for anyone.

        An anonymous reader may get their first cookie between two pages.
        """
        for reader in (query.reader_id, None):
            with suppress(signing.BadSignature, UnicodeError):
                seen, *place = _signer(query, reader).unsign(text).split(".")
                ids = np.frombuffer(signing.b64_decode(seen.encode()), "<u4").tolist()
                return cls(frozenset(ids), (int(place[0]), int(place[1])) if place else None)
        raise ValueError("cursor is none that this feed gave out, for this reader and options.")

    def sign(self, query: Query) -> str:
        seen = signing.b64_encode(np.array(sorted(self.seen), "<u4").tobytes()).decode()
        return _signer(query, query.reader_id).sign(".".join(map(str, [seen, *(self.place or ())])))


def _signer(query: Query, reader: int | None) -> signing.Signer:
    options = {**options_of(query), "limit": None, "reader": reader}
    return signing.Signer(salt=f"django_recsim.feed.1 {json.dumps(options)}")


class _Archive:
    """A stretch of the articles within a query's limits, by date, from just after a place."""

    def __init__(self, query: Query, start: Place) -> None:
        self._query, self._start = query, start
        #: Each article's place, in order. It is None until the pipeline has asked for one.
        self.places: dict[int, Place] | None = None

    def __iter__(self) -> Iterator[Candidate]:
        query, place = self._query, self._start
        articles = selection.matching(query.scope, query.attributes, query.rules)
        in_order = articles.order_by("-published", "-id").values_list("published", "id")
        self.places = {}
        # The first few nearly always fill the page.
        first = min(FIRST_SCANNED_PER_SLOT * query.limit, MAX_SCANNED)
        for size in (first, MAX_SCANNED - first):
            published, id_ = place
            after = Q(published__lt=published) | Q(id__lt=id_)
            rows = list(in_order.filter(after, published__lte=published)[:size])
            self.places |= {row[1]: row for row in rows}
            yield from (Candidate(row[1]) for row in rows)
            if not rows or len(rows) < size:
                return
            place = rows[-1]


class _NoCandidates(Strategy):
    """Stands in for the feed's strategy once that has nothing more to rank."""

    def get_candidates(self, query: Query) -> list[Candidate]:
        return []


def get_page(asked: Query, visitor: Visitor | None, cursor: str | None) -> FeedPage:
    """Return the page after a cursor, or raise ValueError if the cursor is another feed's."""
    if not asked.limit:
        raise ValueError("A feed's limit must be 1 or more.")
    position = _Cursor() if cursor in (None, "") else _Cursor.unsign(str(cursor), asked)
    query, arm = for_visitor(replace(asked, seen=position.seen), visitor)
    if position.place is None:
        items, after = _ranked_page(query)
    else:
        items, after = _archive_page(query, position.place)
    if not cursor:  # A later page may be empty because the feed has ended.
        box_counts.count(query, items)
    return FeedPage(Recommendations(items, query, arm), after.sign(asked) if after else None)


def _ranked_page(query: Query) -> tuple[list[Recommendation], _Cursor | None]:
    strategy, archive = get_strategy(query.strategy), _Archive(query, _START)
    has_catalogue = (ArtifactKind.POOL_VERSION, 0) in query.artifacts
    has_archive = strategy.fill_with_latest and has_catalogue and query.among is None
    items = recommend_or_nothing(query, fillers=[iter(archive)] if has_archive else None)
    seen = query.seen.union(map(short_id, _ids(items)))
    if not _may_have_more(items, query) and len(archive.places or ()) < MAX_SCANNED:
        return items, None
    is_ranking_over = archive.places is not None or len(seen) >= MAX_REMEMBERED
    if has_archive and (is_ranking_over or isinstance(strategy, Latest)):
        return items, _Cursor(seen, _START)
    return items, None if is_ranking_over else _Cursor(seen)


def _archive_page(query: Query, start: Place) -> tuple[list[Recommendation], _Cursor | None]:
    # An entry that was moved up would carry the cursor past those that it had overtaken.
    query = replace(query, promotes=False, keeps_order=True, is_reported=False)
    for _ in range(MAX_STRETCHES):
        archive = _Archive(query, start)
        items = recommend_or_nothing(query, _NoCandidates(), [iter(archive)])
        places = archive.places or {}
        if _may_have_more(items, query):
            start = min(places[each] for each in _ids(items))
        elif len(places) == MAX_SCANNED:
            start = min(places.values())
        else:
            return items, None
        if items:
            break
    # While there is room they are remembered too, in case an editor gives one an earlier date.
    more = _ids(items) if len(query.seen) < MAX_REMEMBERED else []
    return items, _Cursor(query.seen.union(map(short_id, more)), start)


def _may_have_more(items: list[Recommendation], query: Query) -> bool:
    """Return whether a page may have left candidates over: it is full, or a rule cut it short."""
    return len(items) == query.limit or (bool(items) and query.may_defer)


def _ids(items: list[Recommendation]) -> list[int]:
    return [Ref.from_article(item.article).id for item in items]

"""Loads what ranking needs from our tables."""

from collections.abc import Sequence

from django_recsim.eligibility.scope import Scope
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.snapshot import MOST_HISTORY, History, Past, Shelf, Snapshot
from django_recsim.engine.trends import NO_HEAT, Links
from django_recsim.models import Depth, Read, Row, RowKind

_EMPTY = Shelf.of(0, NO_HEAT, {})

# The shelf is the one large row, and changes once a minute: each process keeps its last copy.
_shelf: tuple[bytes | None, Shelf] = (None, _EMPTY)


def history(reader: int | None, current: int | None) -> tuple[History, set[int] | None]:
    """The reader's latest reads, and all that they have read if that is no more than these."""
    if reader is None:
        return History(current), set()
    latest = Read.objects.filter(reader=reader).order_by("-last_at", "-id")
    rows = list(latest.values_list("article", "depth")[:MOST_HISTORY])
    earlier = (Past(id_, depth == Depth.FINISHED) for id_, depth in rows if id_ != current)
    read = {id_ for id_, depth in rows if depth != Depth.WALLED}
    return History(current, tuple(earlier)), read if len(rows) < MOST_HISTORY else None


def read_among(reader: int, articles: Sequence[int]) -> set[int]:
    theirs = Read.objects.filter(reader=reader, article__in=articles).exclude(depth=Depth.WALLED)
    return set(theirs.values_list("article", flat=True))


def snapshot(articles: Sequence[int], kinds: Sequence[RowKind], scope: Scope) -> Snapshot:
    rows = Row.objects.published([*kinds, RowKind.SHELF_VERSION], [0, *articles])
    shelf = _shelf_of(rows.get((RowKind.SHELF_VERSION, 0)))
    links, cosine, text = (
        {item: data for (found, item), data in rows.items() if found == kind}
        for kind in (RowKind.LINKS, RowKind.COSINE, RowKind.TEXT)
    )
    return Snapshot(
        shelf,
        {article: Links.unpack(data) for article, data in links.items()},
        {article: Neighbours.unpack(data) for article, data in cosine.items()},
        {article: Neighbours.unpack(data) for article, data in text.items()},
        scope.on_shelf(shelf),
    )


def _shelf_of(version: bytes | None) -> Shelf:
    global _shelf
    if version is None:
        return _EMPTY
    kept = _shelf
    if kept[0] != version:
        rows = Row.objects.published([RowKind.SHELF, RowKind.SHELF_VERSION], [0])
        kept = _shelf = rows[RowKind.SHELF_VERSION, 0], Shelf.unpack(rows[RowKind.SHELF, 0])
    return kept[1]

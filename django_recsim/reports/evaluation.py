"""Makes a timeline to evaluate from the site's own data, a log of reads or a log of boxes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from django.db.models import Model

from django_recsim.building.timeline import site_timeline
from django_recsim.engine import influence
from django_recsim.engine.arrays import Ints, ints
from django_recsim.engine.feedback import IMPRESSION
from django_recsim.engine.ids import digest
from django_recsim.engine.pool import Listing
from django_recsim.engine.ranking import History, Snapshot
from django_recsim.engine.reads import Reads
from django_recsim.engine.replay import click_scoring, scoring
from django_recsim.engine.replay.baselines import PLACES
from django_recsim.engine.replay.player import last_tick
from django_recsim.engine.replay.timeline import SHOWN_BOX, Timeline, first_times
from django_recsim.engine.scope import ArticleMetadata
from django_recsim.models import Article
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import Query
from django_recsim.recommend.strategies import Blend
from django_recsim.sources.hooks import visible
from django_recsim.sources.refs import Ref
from django_recsim.tracking.importing.box_logs import BoxRow
from django_recsim.tracking.importing.storing import merge_repeats

CACHED_ARTICLES = 1_000


@dataclass(frozen=True)
class Subject:
    """What is replayed, the names behind its ids, and how its rankings become boxes.

    For a log of boxes, `rows` has the row of the file that each of the timeline's boxes came from.
    """

    timeline: Timeline
    names: dict[int, str]
    make_box: scoring.MakeBox = scoring.best_unread
    rows: Ints = field(default_factory=ints)

    def lists(self, results: scoring.Results) -> Iterator[dict[str, object]]:
        """Yield the blend's list for each next read."""
        reads = self.timeline.reads[results.queries]
        for reader, target, box in zip(reads.reader, reads.article, results.lists, strict=True):
            first, second, *rest = self._named([reader, target, *box])
            yield {"reader": first, "target": second, "list": rest}

    def orders(self, results: click_scoring.Results) -> Iterator[dict[str, object]]:
        """Yield the blend's order for each box."""
        for number, box in results.lists.items():
            row = int(self.rows[number]) if len(self.rows) else number
            yield {"row": row, "list": self._named(box)}

    def _named(self, ids: Iterable[int]) -> list[str]:
        return [self.names.get(id_, str(id_)) for id_ in ids]


class _Ids(dict[str, int]):
    """Gives each name in a file an id."""

    def __missing__(self, name: str) -> int:
        return self.setdefault(name, digest(name))

    def names(self) -> dict[int, str]:
        return {id_: name for name, id_ in self.items()}


class _PastBlend(Blend):
    """The blend at a moment of a replay, which must not be filled with today's articles."""

    fill_with_latest = False


def site(*, with_unread: bool) -> Subject:
    """Return the site's own reads, whose boxes go through the pipeline as real ones do."""
    timeline = site_timeline(with_unread=with_unread)
    if len(timeline.reads) and not len(timeline.listing.articles):
        raise ValueError("No articles are known yet. Run `manage.py recsim_build` first.")

    refs = {id_: Ref(*ref) for id_, *ref in Article.objects.values_list("id", "source", "key")}

    @lru_cache(CACHED_ARTICLES)
    def load(article_id: int) -> Model | None:
        return visible([ref]).get(ref) if (ref := refs.get(article_id)) else None

    def make_box(snapshot: Snapshot, history: History, read: set[int]) -> list[int]:
        scope = timeline.scope(history)
        query = Query(
            article=load(history.current or 0),
            article_id=history.current,
            limit=PLACES,
            language=scope.language,
            sites=scope.sites,
            exclude=tuple(read),
            apply_rules=False,
        )
        vars(query).update(snapshot=snapshot, history=history)  # In place of today's.
        return [Ref.from_article(entry.article).id for entry in recommend(query, _PastBlend())]

    return Subject(timeline, {id_: str(ref) for id_, ref in refs.items()}, make_box)


def log_file(rows: Iterable[tuple[str, str, int]]) -> Subject:
    """Return a log's reads. It has no dates, so an article counts as published when first read."""
    ids = _Ids()
    numbers = ((ids[reader], ids[article], at) for reader, article, at in rows)
    reader, article, at = np.fromiter(numbers, np.dtype((np.int64, 3))).T
    timeline, _kept = _timeline(reader, article, at, mentioned=(article, at))
    return Subject(timeline, ids.names())


def box_file(rows: Iterable[BoxRow]) -> Subject:
    """Return a log's boxes. A click is a finished read, and a box's page is a read too."""
    ids = _Ids()
    in_order = sorted(enumerate(rows), key=lambda each: each[1].at)
    boxes = np.zeros(len(in_order), SHOWN_BOX)
    entries: list[tuple[int, ...]] = []
    reads: list[tuple[int, int, int]] = []
    for number, (row_number, row) in enumerate(in_order):
        # A reader who is not named is a stranger each time.
        reader = ids[row.reader] if row.reader else -row_number
        page = ids[row.page] if row.page else 0
        if page:
            # It was opened before its box was seen, but no earlier tick may know of this row.
            reads.append((reader, page, max(row.at - 1, last_tick(row.at))))
        # The order of the ids means nothing, so it must not even settle a tie.
        shown = sorted((ids[each], each in row.clicked) for each in row.shown)
        boxes[number] = row.at, reader, reader, len(reads), len(entries), len(entries) + len(shown)
        entries += [(number, row.at, page, *each) for each in shown]
        reads += [(reader, article, row.at) for article, is_clicked in shown if is_clicked]

    impressions = np.zeros(len(entries), IMPRESSION)
    columns = np.array(entries, np.int64).reshape(-1, 5).T
    for name, column in zip(["view", "at", "page", "article", "clicks"], columns, strict=True):
        impressions[name] = column
    # A long list gets more clicks than a short one, so lists of about one length are a placement.
    impressions["placement"] = np.log2(boxes["stop"] - boxes["start"]).astype(int)[columns[0]]
    impressions["seen"] = impressions["has_random_slot"] = 1
    impressions["finished"] = impressions["clicks"]

    readers, articles, times = np.array(reads, np.int64).reshape(-1, 3).T
    mentioned = np.append(articles, impressions["article"]), np.append(times, impressions["at"])
    timeline, kept = _timeline(readers, articles, times, mentioned)
    # A box comes before the first of the timeline's reads that its click or a later row made.
    boxes["reads"] = np.maximum.accumulate(kept).searchsorted(boxes["reads"])
    timeline = replace(timeline, impressions=impressions, boxes=boxes)
    return Subject(timeline, ids.names(), rows=ints(row_number for row_number, _ in in_order))


def _timeline(
    reader: Ints, article: Ints, at: Ints, mentioned: tuple[Ints, Ints]
) -> tuple[Timeline, Ints]:
    """Return the timeline of a file's reads, and the position that each of its reads had there.

    `mentioned` has articles and times. An article counts as published at its first mention.
    """
    first, _last_at = merge_repeats(reader, article, at)
    kept = first[np.lexsort((first, at[first]))]
    reader, article, at, none = reader[kept], article[kept], at[kept], np.zeros_like(kept)
    reads = Reads(reader, article, at, influence.weights(reader, at, none, none))
    articles = np.unique(mentioned[0])
    published = first_times(articles, *mentioned)
    listing = Listing(articles, published, np.zeros_like(articles), [ArticleMetadata()])
    return Timeline(reads, reader, none != 0, none != 0, listing, published), kept

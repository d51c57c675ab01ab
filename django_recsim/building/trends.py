"""Keeps popularity, co-visitation and the candidate pool up to date with new reads."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from django.db.models import BinaryField, QuerySet
from django.db.models.functions import Substr

from django_recsim import clock, conf
from django_recsim.building import read_pieces
from django_recsim.building.blocks import Arrays, Results, Step, run_step
from django_recsim.building.leases import Claim, Lease
from django_recsim.building.slices import next_slice
from django_recsim.engine import formats, packing, trends
from django_recsim.engine.arrays import Flags, Ints, ints
from django_recsim.engine.pool import MAX_NEW_IN_POOL, CandidatePool
from django_recsim.engine.reads import Reads
from django_recsim.engine.recount import Recount
from django_recsim.engine.trends import PAIRING_SECONDS, Popularity, State
from django_recsim.models import Article, Artifact, ArtifactKind, Read
from django_recsim.models.catalogue import listing
from django_recsim.models.reads import WEIGHT_FIELDS, each_once, join, weighted_reads
from django_recsim.storage import sql

# The trends are rebuilt from scratch if that is quicker than adding the new reads: if they are
# more than this number, and more than this share of all reads.
MAX_READS_PER_UPDATE, MAX_SHARE_PER_UPDATE = 200_000, 0.005
# An update adds this many reads at a time, which limits its memory.
READS_PER_ROUND = 50_000
# Reads commit out of id order. One that is this late is missed until the trends are next rebuilt.
LATE_SECONDS = 300
# After a rebuild, a read may still commit with an id this far below the highest.
LATE_IDS = 2_000
ROWS_PER_SWEEP = 200
# PostgreSQL expects far too many reads for each network key. Given thousands of keys at once, it
# would scan the whole table instead of using the index.
KEYS_PER_QUERY = 50


@dataclass(frozen=True)
class CountedReads:
    """The reads that the trends hold: all up to id `watermark`, and `ids`, counted at `times`."""

    watermark: int
    ids: Ints
    times: Ints

    def holds(self, ids: Ints) -> Flags:
        """Return whether each of these reads is counted."""
        return (ids <= self.watermark) | np.isin(ids, self.ids)

    def plus(self, ids: Ints, now: int) -> Self:
        """Return a copy that holds `ids` too, with the watermark as high as is safe."""
        watermark = int(self.ids[self.times < now - LATE_SECONDS].max(initial=self.watermark))
        times = np.concatenate([self.times, np.full(len(ids), now)])
        ids = np.concatenate([self.ids, ids])
        above = ids > watermark
        return type(self)(watermark, ids[above], times[above])


def advance(lease: Lease, *, from_scratch: bool) -> int:
    """Bring the trends up to now, and return the number of reads that were counted."""
    if not from_scratch:
        with suppress(formats.FormatError):
            if (added := _catch_up(lease)) is not None:
                return added
    return _rebuild(lease)


def _catch_up(lease: Lease) -> int | None:
    """Add all the new reads and return their number, or None if the trends need a rebuild."""
    total = 0
    while stored := Artifact.objects.read(lease.generation, ArtifactKind.PROGRESS, [0]):
        saved = formats.read_progress(stored[0])
        counted = CountedReads(int(saved["floor"]), saved["ids"], saved["times"])
        recent = Read.objects.filter(id__gt=counted.watermark).order_by("id")
        limit = len(counted.ids) + READS_PER_ROUND
        columns = each_once(sql.integer_columns(recent[:limit], "id", *WEIGHT_FIELDS))
        has_more = columns.shape[1] == limit
        if has_more and recent[len(counted.ids) + _max_new_reads() :].exists():
            break  # After an import or a long stop.
        new = columns[:, ~counted.holds(columns[0])]
        _add_new_reads(lease, saved, counted, new)
        total += len(new[0])
        if not has_more:
            return total
    return None


def _max_new_reads() -> int:
    return max(MAX_READS_PER_UPDATE, int(MAX_SHARE_PER_UPDATE * Read.objects.rough_count()))


def _add_new_reads(lease: Lease, saved: Arrays, counted: CountedReads, new: Ints) -> None:
    """Change the published rows in one transaction. `new` has `id` and the `WEIGHT_FIELDS`."""
    now = clock.now()
    reads, earlier = _with_earlier(new[1:], counted)
    earlier = trends.paired_with(reads, earlier)
    touched = np.unique((reads + earlier).article).tolist()
    rows = Artifact.objects.read(lease.generation, ArtifactKind.COVISITATION, touched)
    covisitation = {article: formats.read_covisitation(data) for article, data in rows.items()}
    popularity = Popularity(saved["articles"], saved["counts"], int(saved["complete_since"]))
    before = State(int(saved["at"]), popularity, covisitation)
    state = trends.update(before, reads, now=now, earlier=earlier)

    changed = [
        (article, row.pack())
        for article, row in state.covisitation.items()
        if row is not covisitation.get(article)
    ]
    site_rows = _site_rows(state, counted.plus(new[0], now))
    stale = _stale_rows(lease, now - conf.window_seconds())
    with lease.transaction():
        stale.delete()
        Artifact.objects.replace(lease.generation, ArtifactKind.COVISITATION, changed)
        for kind, data in site_rows.items():
            Artifact.objects.write(lease.generation, kind, [(0, data)])
    lease.has_published = True


def _stale_rows(lease: Lease, oldest: int) -> QuerySet[Artifact]:
    """Return those of the next few co-visitation rows that last changed before `oldest`.

    Deleting them makes storage follow the traffic, and not the size of the archive.
    """
    rows = Artifact.objects.filter(generation=lease.generation, kind=ArtifactKind.COVISITATION)
    # A row's first 8 bytes are its time, and they unpack like a row with no articles.
    times = rows.values_list("item", Substr("data", 1, 8, output_field=BinaryField()))
    found = next_slice(times, "item", lease.notes, "links swept", ROWS_PER_SWEEP)
    stale = [item for item, data in found if formats.read_covisitation(bytes(data)).at < oldest]
    return rows.filter(item__in=stale)


def _rebuild(lease: Lease) -> int:
    """Count every read in the window, and publish a new generation."""
    now = clock.now()
    highest_id = Read.objects.order_by("-id").values_list("id", flat=True).first() or 0
    watermark = max(0, highest_id - LATE_IDS)
    window = Read.objects.active_since(now - conf.window_seconds())
    # The next update takes the reads that come meanwhile.
    late = ints(window.filter(id__range=(watermark + 1, highest_id)).values_list("id", flat=True))
    counted = CountedReads(watermark, late, np.full(len(late), now))
    chunks = window.filter(id__lte=highest_id).chunks(*read_pieces.INPUT_FIELDS)
    chunks = (chunk.compress(counted.holds(chunk[1]), axis=1) for chunk in chunks)
    recount = Recount.from_pieces(read_pieces.weighted(chunks, lease), now)
    if len(recount.reads) > MAX_READS_PER_UPDATE:
        lease.progress(f"counting co-visitation in {len(recount.reads):,} reads")
    rows = run_step(lease, lease.during(CovisitationStep, recount))
    lease.write_aside(ArtifactKind.COVISITATION, rows)
    state = State(now, lease.during(recount.popularity))
    for kind, data in _site_rows(state, counted).items():
        lease.write_aside(kind, [(0, data)])
    lease.publish()
    return len(recount.reads)


class CovisitationStep(Step):
    """Counts co-visitation from scratch. A block gives the rows of some articles."""

    def __init__(self, recount: Recount) -> None:
        self._recount = recount
        self._block_count = len(recount.blocks)

    def __len__(self) -> int:
        return self._block_count

    def compute(self, block: int, claim: Claim) -> Results:
        return [(article, row.pack()) for article, row in self._recount.covisitation(block)]

    def to_arrays(self) -> Mapping[str, Any]:
        recount = self._recount
        return {"now": recount.now, "articles": recount.articles, **vars(recount.reads)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        now, articles = int(arrays.pop("now")), arrays.pop("articles")
        return cls(Recount(Reads(**arrays), articles, now))


def _with_earlier(new: Ints, counted: CountedReads) -> tuple[Reads, Reads]:
    """Return the `new` reads with their weights, and the counted reads that they may pair with."""
    reader, _, at, network_key, _ = new
    since = int(at.min(initial=clock.now())) - PAIRING_SECONDS
    recent, fields = Read.objects.filter(at__gte=since), ("id", *WEIGHT_FIELDS)
    # A read's weight also depends on how many from its network came before it.
    found = (
        sql.integer_columns(recent.filter(**{f"{field}__in": batch}), *fields)
        for field, keys in {"reader": reader, "network_key": network_key[network_key != 0]}.items()
        for batch in sql.batches(np.unique(keys).tolist(), KEYS_PER_QUERY)
    )
    columns = each_once(join(found, len(fields)))
    old = columns[1:, counted.holds(columns[0])]
    both = weighted_reads(*np.hstack([old, new]))
    earlier = both[: old.shape[1]]
    return both[len(earlier) :], earlier[np.isin(earlier.reader, reader)]


def _site_rows(state: State, counted: CountedReads) -> dict[ArtifactKind, bytes]:
    """Return the rows that describe the whole site, and not one article."""
    progress = packing.pack(
        at=state.at,
        **state.popularity._asdict(),
        floor=counted.watermark,
        ids=counted.ids,
        times=counted.times,
    )
    return {
        ArtifactKind.PROGRESS: progress,
        ArtifactKind.POOL: _pool(state).pack(),
        ArtifactKind.POOL_VERSION: secrets.token_bytes(8),
    }


def _pool(state: State) -> CandidatePool:
    newest = Article.objects.filter(listed=True).order_by("-published")[:MAX_NEW_IN_POOL]
    articles = listing(newest, and_listed=state.popularity.articles.tolist())
    return CandidatePool.from_listing(state.at, state.popularity, articles)

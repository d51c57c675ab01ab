"""What readers did. Readers and articles are ids from `engine.ids`; times are Unix seconds."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from django.db import models

from django_recsim import clock
from django_recsim.engine import influence
from django_recsim.engine.arrays import Ints, is_in
from django_recsim.engine.reads import Reads
from django_recsim.models.base import PrimaryModel, PrimaryQuerySet
from django_recsim.models.privacy import Erasure
from django_recsim.storage import sql, statements, upserts

# Short queries let SQLite's writers in between them, and let a job renew its lease.
READS_PER_CHUNK = 100_000
# A page view may come this long before the report of the click that led to it.
SAME_CLICK_SECONDS = 60
WEIGHT_FIELDS = ("reader", "article", "at", "network_key", "from_box")

# In the order of `NewRead`'s fields.
_MERGES: upserts.Merges = {
    "reader": None,
    "article": None,
    "at": "least",
    "last_at": "greatest",
    "depth": "greatest",
    "network_key": "old",
    "from_box": "greatest",
    "by_link": "least",
    "box_view": "first_set",
}


def weighted_reads(
    reader: Ints, article: Ints, at: Ints, network_key: Ints, from_box: Ints
) -> Reads:
    """Return reads with the weight that each has in popularity and co-visitation."""
    return Reads(reader, article, at, influence.weights(reader, at, network_key, from_box))


def each_once(columns: Ints) -> Ints:
    """Return columns whose first is the id, in id order and without repeats."""
    return columns[:, np.unique(columns[0], return_index=True)[1]]


def join(chunks: Iterable[Ints], width: int) -> Ints:
    """Return the columns of all the chunks, of which each has `width`."""
    return np.concatenate([np.empty((width, 0), np.int64), *chunks], axis=1)


class Depth(models.IntegerChoices):
    """How far a reader got. Of several reports the highest holds, in whatever order they come."""

    OPENED = 0  # A cached page: whether it had a paywall is unknown, so it counts as read.
    WALLED = 1
    READ = 2
    FINISHED = 3


class NewRead(NamedTuple):
    """The values of a `Read` that is about to be stored."""

    reader: int
    article: int
    at: int
    last_at: int
    depth: int
    network_key: int = 0
    from_box: int = 0
    by_link: int = 0
    box_view: int = 0


class ReadQuerySet(PrimaryQuerySet["Read"]):
    def record(self, rows: Sequence[NewRead] | Ints) -> None:
        """Store rows with the columns of `NewRead`. Doing so twice changes nothing."""
        upserts.upsert_integers(Read, _MERGES, np.asarray(rows, np.int64))

    def record_one(self, read: NewRead, opened_at: int | None = None) -> bool:
        """Store a read, and return False if it comes late and its reader has erased it since.

        `opened_at` is when the page that reports the read was opened, if that may be earlier.
        An article that the reader had found alone is not credited to a box.
        """
        # Nothing can have overtaken a view of this very second, so it is spared the query.
        if opened_at is not None or read.last_at < clock.now():
            viewed_at = read.last_at if opened_at is None else opened_at
            if Erasure.overtaken([(read.reader, read.article, viewed_at)]):
                return False
        if read.from_box:
            stored = self.filter(reader=read.reader, article=read.article)
            if stored.filter(at__lt=read.at - SAME_CLICK_SECONDS).exists():
                read = read._replace(from_box=0)
        upserts.upsert(Read, _MERGES, [list(map(int, read))])
        if read.depth == Depth.FINISHED:
            self._finish_click(read.reader, read.article)
        return True

    def finish(self, reader: int, article: int, at: int) -> bool:
        """Mark a read as finished, and return whether there is one."""
        mark = partial(statements.deepen_read, reader, article, Depth.FINISHED, at)
        if mark(had_click=False):  # The usual case takes this one statement.
            return True
        if is_marked := mark(had_click=True):
            self._finish_click(reader, article)
        return is_marked

    def _finish_click(self, reader: int, article: int) -> None:
        """Credit the box whose click led to a read that is now finished."""
        read = self.filter(reader=reader, article=article).exclude(box_view=0)
        for box_view in read.values_list("box_view", flat=True):
            clicked = BoxView.objects.filter(pk=box_view, clicked=article, finished=0)
            clicked.update(finished=1, pending=1)

    def hand_over(self, former: int, reader: int) -> None:
        """Give `former`'s reads to `reader`. They keep their ids, so none is counted twice."""
        theirs = self.filter(reader=former)
        reads = [NewRead(*row) for row in theirs.values_list(*NewRead._fields)]
        for batch in sql.batches(reads):
            erased = Erasure.overtaken([(reader, read.article, read.last_at) for read in batch])
            articles = {read.article for read in batch if (reader, read.article) not in erased}
            known = Read.objects.filter(reader=reader, article__in=articles)
            shared = set(known.values_list("article", flat=True))
            with sql.atomic():
                theirs.filter(article__in=articles - shared).update(reader=reader)
                self.record([r._replace(reader=reader) for r in batch if r.article in shared])
                theirs.filter(article__in=shared).delete()

    def active_since(self, moment: int) -> ReadQuerySet:
        return self.filter(last_at__gte=moment)

    def chunks(self, *fields: str) -> Iterator[Ints]:
        """Yield an array for each of `fields`, for one range of ids after another.

        Within a range the reads are in any order. Each query is short, however few reads match.
        """
        ids = Read.objects.order_by("id").values_list("id", flat=True)
        end = 0
        while (start := ids.filter(id__gte=end).first()) is not None:
            end = start + READS_PER_CHUNK
            yield sql.integer_columns(self.filter(id__gte=start, id__lt=end), *fields)

    def chunks_since(self, moment: int, *fields: str) -> Iterator[Ints]:
        """Yield an array for each of `fields`, for one span of time after another.

        Unlike `chunks`, it looks at no older read. One that is repeated meanwhile may come twice.
        """
        times = Read.objects.order_by("last_at").values_list("last_at", flat=True)
        while end := times.filter(last_at__gt=moment)[READS_PER_CHUNK:].first():
            yield sql.integer_columns(self.filter(last_at__gte=moment, last_at__lt=end), *fields)
            moment = end
        yield sql.integer_columns(self.active_since(moment), *fields)

    def rough_count(self) -> int:
        """Return a number that is no lower than the count of all reads, without counting them."""
        ids = Read.objects.order_by("id").values_list("id", flat=True)
        return (ids.last() or 0) - (ids.first() or 0) + 1

    def of_articles(self, articles: Ints, since: int, *fields: str) -> Ints:
        """Return reader, article, depth and `fields` for the reads of `articles` since a time."""
        few = len(articles) <= sql.BATCH
        reads = self.filter(article__in=articles.tolist()) if few else self
        columns = ("reader", "article", "depth", *fields)
        chunks = reads.chunks_since(since, *columns)
        theirs = (chunk.compress(is_in(chunk[1], articles), axis=1) for chunk in chunks)
        return join(theirs, len(columns))


ReadManager = models.Manager.from_queryset(ReadQuerySet)


class Read(PrimaryModel):
    """One row for each reader and article, however often the page was loaded."""

    reader = models.BigIntegerField()
    article = models.BigIntegerField()
    at = models.BigIntegerField()
    last_at = models.BigIntegerField(db_index=True)
    depth = models.SmallIntegerField(choices=Depth)
    # See `influence.network_key`.
    network_key = models.BigIntegerField(db_column="crowd", db_index=True)
    from_box = models.SmallIntegerField()  # 1 if the reader came by our own recommendation
    by_link = models.SmallIntegerField()  # 1 if only a campaign's link tells who it was
    box_view = models.BigIntegerField()  # The box that was clicked, if the script told of one

    objects: ClassVar[ReadManager[Read]] = ReadManager()

    class Meta(PrimaryModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["reader", "article"], name="recsim_read_once")
        ]
        # Without it, a personal box would fetch all of a reader's reads to find the latest.
        indexes = [models.Index(fields=["reader", "at"], name="recsim_read_latest")]


class PendingView(PrimaryModel):
    """A view of a URL that is no article we know of yet. Only digests of the URL are kept."""

    reader = models.BigIntegerField(db_index=True)
    url_ids = models.JSONField(db_column="addresses")
    network = models.BigIntegerField()
    at = models.BigIntegerField()
    depth = models.SmallIntegerField(choices=Depth)


class BoxView(PrimaryModel):
    """A box that scrolled into view, and the entry clicked. It names no reader."""

    id = models.BigIntegerField(primary_key=True)
    at = models.BigIntegerField(db_index=True)
    placement = models.CharField(max_length=100)
    strategy = models.CharField(max_length=50)
    article = models.BigIntegerField()  # 0 for a box under no article
    entries = models.BinaryField()  # Little-endian ids
    experiment = models.BigIntegerField()  # 0 for none
    bucket = models.SmallIntegerField()
    clicked = models.BigIntegerField()  # The first entry that was clicked, or 0
    finished = models.SmallIntegerField()  # 1 once the clicked article was finished
    # How many of seen, clicked and finished the rollups hold, and 1 if they may lack any.
    counted = models.SmallIntegerField()
    pending = models.SmallIntegerField(db_index=True)
    # Today's digest of the account or network that reported it. The rollups job clears it.
    contributor = models.BigIntegerField(db_default=0)
    # For each entry, the chance that exploration would put it in its slot, as little-endian 32-bit
    # floats. None for a box that could not explore.
    chances = models.BinaryField(null=True)
    # A bit for each slot, from the lowest: whether its entry is on the page's own story.
    own_story = models.IntegerField(db_default=0)
    # 1 if its contributor had seen this page or clicked this entry too often for boxes to learn.
    is_repeat = models.SmallIntegerField(db_default=0)


class Salt(PrimaryModel):
    """Today's secret for hashing IP addresses. Once it is deleted, no hash can be traced."""

    day = models.IntegerField(primary_key=True)
    value = models.CharField(max_length=64)


class ImportedHour(PrimaryModel):
    """The fingerprints of one hour of imported access logs. See `importing.fingerprints`."""

    hour = models.IntegerField(primary_key=True)
    fingerprints = models.BinaryField(db_column="marks")  # Little-endian, in order


class DroppedReads(PrimaryModel):
    """How many reads could not be written on a day. No row is deleted: monitors get their sum."""

    day = models.IntegerField(primary_key=True)
    count = models.BigIntegerField()

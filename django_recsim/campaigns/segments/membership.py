"""Works out which members of the audience are in a segment, from their reads."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from django.db.models import F, QuerySet

from django_recsim import clock, conf
from django_recsim.building.leases import Lease
from django_recsim.campaigns.segments.criteria import Criteria, periods, retention_days
from django_recsim.engine.arrays import Flags, Ints, Lookup, is_in
from django_recsim.engine.columns import Column
from django_recsim.engine.ids import KIND_BITS, ReaderKind
from django_recsim.engine.segments import Activity, Stages
from django_recsim.models import Article, OptOut, Read, catalogue
from django_recsim.models.attributes import articles_with
from django_recsim.sources import attributes
from django_recsim.storage import sql

_FIELDS = ("reader", "article", "at", "last_at")


class Population:
    """Some members with the reads that count: none that is sensitive, and none of who opted out."""

    def __init__(self, readers: Ints, chunks: Iterable[Ints], sensitive: Ints) -> None:
        """Each chunk has an array for each of `_FIELDS`, and may hold other readers' reads too."""
        now = clock.now()
        find, opted_out = Lookup(readers), OptOut.reader_ids()
        columns = Column(np.int32), Column(np.int64), Column(np.int64), Column(np.int64)
        for chunk in chunks:
            reader, article, _, last_at = chunk
            kept = last_at >= now - conf.retention_seconds()  # Their deletion may be late.
            kept &= ~is_in(article, sensitive) & ~is_in(reader, opted_out)
            rows, is_member = find(reader[kept])
            kept[kept] = is_member
            for column, values in zip(columns, (rows, *chunk[1:, kept]), strict=True):
                column.extend(values)
        rows, article, first_at, last_at = (column.finish() for column in columns)
        midnight = clock.seconds(clock.moment(now).date())
        self.size = len(readers)
        #: The article of each read.
        self.article: Ints = article
        self.activity = Activity(self.size, rows, first_at, last_at, now, midnight)
        self.stages = Stages(self.activity, retention_days(), periods())

    @classmethod
    def from_scan(cls, readers: Ints, sensitive: Ints, lease: Lease | None = None) -> Self:
        """Go through the whole table of reads, and keep the lease meanwhile."""
        known: Any = Read.objects.alias(kind=F("reader").bitand(KIND_BITS))
        chunks = known.filter(kind=int(ReaderKind.KNOWN)).chunks(*_FIELDS)
        return cls(readers, lease.along(chunks) if lease else chunks, sensitive)

    @classmethod
    def from_index(cls, readers: Ints) -> Self:
        """Look up the reads of a few readers. The catalogue says which articles are sensitive."""
        chunks = (
            sql.integer_columns(Read.objects.filter(reader__in=batch), *_FIELDS)
            for batch in sql.batches(readers.tolist())
        )
        return cls(readers, chunks, _ids(Article.objects.filter(sensitive=True)))

    def members_of(self, criteria: Criteria) -> Flags:
        """Return which of the members are in a segment."""
        activity = self.activity
        if criteria.sections or criteria.where:
            activity = activity.where(self._matching_reads(criteria))
        days = min(criteria.days or retention_days(), retention_days())
        articles = activity.articles_read(days)
        is_member = articles >= criteria.min_articles
        if criteria.max_articles:
            is_member &= articles <= criteria.max_articles
        if criteria.min_days > 1:
            is_member &= activity.days_read(days) >= criteria.min_days
        if criteria.quiet_days:
            is_member &= activity.articles_read(criteria.quiet_days) == 0
        if criteria.stage:
            is_member &= getattr(self.stages, criteria.stage)
        return is_member

    def members_of_any(self, segments: Iterable[Criteria]) -> Flags:
        """Return which of the members are in at least one of the segments."""
        is_member = np.zeros(self.size, np.bool_)
        for criteria in segments:
            is_member |= self.members_of(criteria)
        return is_member

    def count(self, criteria: Criteria) -> int:
        return int(np.count_nonzero(self.members_of(criteria)))

    def _matching_reads(self, criteria: Criteria) -> Flags:
        """Return the reads of articles that have the criteria's sections and attributes."""
        matches = np.ones(len(self.article), np.bool_)
        if criteria.sections:
            articles = [_ids(catalogue.in_section(name)) for name in criteria.sections]
            matches &= is_in(self.article, np.concatenate(articles))
        # Not `attributes.limits`, which raises once no source has attributes any more.
        for name in {each.partition(":")[0] for each in criteria.where}:
            any_of = attributes.ids(each for each in criteria.where if each.startswith(f"{name}:"))
            matches &= is_in(self.article, _ids(articles_with(any_of), "article"))
        return matches


def _ids(rows: QuerySet[Any, Any], field: str = "id") -> Ints:
    ids: Ints = sql.integer_columns(rows, field)[0]
    return ids

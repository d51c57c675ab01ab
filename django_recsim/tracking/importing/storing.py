"""What an import does with rows of either kind: sift, merge and store them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from tempfile import TemporaryFile
from typing import NamedTuple, TypeVar

import numpy as np
from django.db import reset_queries
from django.db.models import Max

from django_recsim import clock, conf
from django_recsim.engine.arrays import Flags, Ints, numbered, run_starts
from django_recsim.models import Address, Article, Depth, Read, sql
from django_recsim.models.catalogue import is_url
from django_recsim.sources.refs import Ref

T = TypeVar("T")

ROWS_PER_STEP = 200_000
# More would hold SQLite's one lock for longer than a page view waits.
ROWS_PER_WRITE = 8_000
CLOCK_SLACK = 300

TOO_OLD = "older than retention"
FUTURE = "dated in the future"
NO_ARTICLE = "matching no article"


class Step(NamedTuple):
    """`reads` has columns of reader, article, time and crowd. `notes` are for afterwards."""

    reads: Ints
    notes: Ints


@dataclass
class Outcome:
    usable: int = 0
    added: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.usable + self.skipped.total()

    def skip(self, cause: str, example: str, count: int = 1) -> None:
        self.skipped[cause] += count
        self.examples.setdefault(cause, example)

    def sift(
        self, article: Ints, at: Ints, faults: Mapping[str, Flags], spelt: Callable[[int], str]
    ) -> Flags:
        """Which rows can be stored. Each other is counted under its first fault."""
        usable, now = np.ones(len(at), np.bool_), clock.now()
        for cause, faulty in {
            TOO_OLD: at < now - conf.retention_seconds(),
            FUTURE: at > now + CLOCK_SLACK,
            NO_ARTICLE: article < 0,
            **faults,
        }.items():
            if len(skipped := np.flatnonzero(faulty & usable)):
                self.skip(cause, spelt(int(skipped[0])), len(skipped))
                usable &= ~faulty
        self.usable += int(usable.sum())
        return usable


def in_steps(rows: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(rows)
    while step := list(islice(remaining, ROWS_PER_STEP)):
        yield step


def store(
    steps: Iterable[Step],
    after_storing: Callable[[Ints], None],
    outcome: Outcome,
    report: Callable[[str], None],
) -> None:
    """Nothing is written until every row has been read, so a bad line changes nothing."""
    with TemporaryFile() as spool:
        count = 0
        for step in steps:
            np.save(spool, _merged(step.reads))
            np.save(spool, step.notes)
            count += 1
            report(f"Checked {outcome.rows:,} rows")
        spool.seek(0)
        before = Read.objects.aggregate(last=Max("id"))["last"] or 0
        for number in range(1, count + 1):
            reads = np.load(spool)
            for start in range(0, len(reads), ROWS_PER_WRITE):
                Read.objects.record(reads[start : start + ROWS_PER_WRITE])
                reset_queries()  # With DEBUG on, Django would keep every statement.
            after_storing(np.load(spool))
            report(f"Stored {number / count:.0%}")
        outcome.added = Read.objects.filter(id__gt=before).count()


def article_ids(names: set[str]) -> dict[str, int]:
    urls = set(filter(is_url, names))
    refs = {name: ref.id for name in names - urls if (ref := Ref.parse(name))}
    known = {id_ for [id_] in sql.rows_by_id(Article, [], list(refs.values()))}
    return Address.objects.find(urls) | {name: id_ for name, id_ in refs.items() if id_ in known}


def _merged(columns: Ints) -> Ints:
    """A row for each reader and article: by reader, which suits the index, then in file order."""
    # Small numbers in one key sort several times faster than two columns of digests.
    pairs = numbered(columns[0])[1] << 32 | numbered(columns[1])[1]
    order = np.lexsort((columns[2], pairs))
    reader, article, at, crowd = columns[:, order]
    starts = run_starts(pairs[order])
    reader, last_at = reader[starts], np.maximum.reduceat(at, starts)
    depth = np.full(len(starts), Depth.READ)
    unknown = np.zeros((len(starts), 3), np.int64)  # A log names no box or link.
    known = [reader, article[starts], at[starts], last_at, depth, crowd[starts]]
    return np.column_stack([*known, unknown])[np.lexsort((order[starts], reader))]

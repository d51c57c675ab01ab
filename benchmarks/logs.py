"""A log as columns, with readers and articles numbered from 1 and times shifted to end now."""

import csv
import time
from typing import NamedTuple

import numpy as np

from benchmarks import simulation


class Log(NamedTuple):
    """`rows` are reader, article and time, in time order. `published` has each article's time."""

    rows: np.ndarray
    published: np.ndarray

    @classmethod
    def read(cls, path):
        """Read a file from `make_log`. An article counts as published at its first read."""
        readers, articles = {}, {}
        with open(path, newline="") as lines:
            numbers = (
                (
                    readers.setdefault(row["reader"], len(readers) + 1),
                    articles.setdefault(row["article"], len(articles) + 1),
                    int(row["time"]),
                )
                for row in csv.DictReader(lines)
            )
            rows = np.fromiter(numbers, (np.int64, 3))
        rows[:, 2] += int(time.time()) - rows[:, 2].max()
        return cls(rows, rows[np.unique(rows[:, 1], return_index=True)[1], 2])

    @classmethod
    def simulated(cls, reads, articles=None):
        """Simulate a month, with a reader for each 10 reads, and by default an article for 100."""
        articles = articles or reads // 100
        # A few rows repeat a reader and an article, so simulate more.
        more = int(reads * (1.1 if reads > 10**6 else 1.25))
        reader, article, at = simulation.reads(more, reads // 10, articles)
        at = at.astype(np.int64) + int(time.time() - at.max())
        distinct = np.unique(reader << 32 | article, return_index=True)[1]
        chosen = np.random.default_rng(0).permutation(distinct)[:reads]
        rows = np.column_stack([reader + 1, article + 1, at])[chosen[np.argsort(at[chosen])]]
        # Articles are numbered as they come out, a minute before anyone reads them or a later one.
        first_reads = np.full(articles, rows[-1, 2])
        np.minimum.at(first_reads, rows[:, 1] - 1, rows[:, 2])
        return cls(rows, np.minimum.accumulate(first_reads[::-1])[::-1] - 60)

    def last_tenth(self):
        """Return the latest tenth of the reads, with only their articles."""
        return self.only(slice(-len(self.rows) // 10, None))

    def only(self, which):
        """Return some of the reads, with only their articles."""
        rows = self.rows[which].copy()
        articles, numbers = np.unique(rows[:, 1], return_inverse=True)
        rows[:, 1] = numbers + 1
        return Log(rows, self.published[articles - 1])

"""Goes through the reads once, a piece at a time, and keeps only what a campaign needs of them."""

from collections.abc import Iterator

import numpy as np

from django_recsim import conf
from django_recsim.building import read_pieces
from django_recsim.building.leases import Lease
from django_recsim.campaigns import history
from django_recsim.campaigns.options import Options, Strength
from django_recsim.campaigns.people import People
from django_recsim.engine.arrays import Ints, Lookup, ints, is_in
from django_recsim.engine.blend.newsletter import decayed_reads
from django_recsim.engine.read_matrix import ReadMatrix
from django_recsim.engine.reads import NO_READS, Reads
from django_recsim.models import Read, catalogue


class Reading:
    """What everybody has read, and what the members and the candidate articles need besides.

    A read of a sensitive article counts only in `read_pairs`.
    """

    def __init__(
        self,
        options: Options,
        members: Ints,
        people: People,
        candidates: Ints,
        sensitive: Ints,
        now: int,
        lease: Lease,
    ) -> None:
        self._people, self._candidates, self._now = people, candidates, now
        self._find_members = Lookup(members)
        self._window_start = now - conf.window_seconds()
        sections = map(catalogue.in_section, options.reader_sections or ())
        self._in_sections = ints(
            id_ for each in sections for id_ in each.values_list("id", flat=True)
        )
        #: Arrays of who has read which candidate, at any time. See `history.read_pairs`.
        self.read_pairs: list[Ints] = []
        #: For each member, the time of their last read, or 0.
        self.last_read = np.zeros(len(members), np.int64)
        #: For each member, whether they have read in the campaign's `reader_sections`.
        self.has_read_sections = np.zeros(len(members), np.bool_)
        #: The candidates' reads, by half-life and then candidate.
        self.decayed_reads = decayed_reads(NO_READS, candidates, now)

        since = min(self._window_start, now - (options.active_days or 0) * conf.DAY)
        chunks = self._usable_chunks(since, sensitive)
        if options.strength == Strength.FOCUSED:
            pieces = read_pieces.independent(chunks, lease)
        else:  # The plain cosine is exact.
            pieces = read_pieces.by_reader((chunk[:-1] for chunk in chunks), lease)
        #: The reads of the window.
        self.matrix = ReadMatrix(self._take_in(Reads.unweighted(*piece)) for piece in pieces)

    def _usable_chunks(self, since: int, sensitive: Ints) -> Iterator[Ints]:
        """Yield the reader, article, last time and network key of each read since a time."""
        for chunk in Read.objects.chunks("reader", "article", "last_at", "network_key", "depth"):
            reader, article, last_at, _, depth = chunk
            pairs = history.read_pairs(self._people, self._candidates, reader, article, depth)
            self.read_pairs.append(pairs)
            yield chunk[:-1].compress((last_at >= since) & ~is_in(article, sensitive), axis=1)

    def _take_in(self, reads: Reads) -> Reads:
        """Note what a piece says of members and candidates, and return its reads in the window."""
        rows, is_member = self._find_members(reads.reader)
        theirs = reads[is_member]
        np.maximum.at(self.last_read, rows, theirs.at)
        in_sections = is_in(theirs.article, self._in_sections) & (theirs.at >= self._window_start)
        self.has_read_sections[rows[in_sections]] = True
        window = reads.where(reads.at >= self._window_start)
        self.decayed_reads += decayed_reads(window, self._candidates, self._now)
        return window

"""Builds the item cosine from all the reads in the window."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim import clock, conf
from django_recsim.building import read_pieces
from django_recsim.building.blocks import Arrays, Results, Step, run_step
from django_recsim.building.leases import Claim, Lease
from django_recsim.engine.arrays import is_in
from django_recsim.engine.cosine import Cosines, heavy_readers, without_excess
from django_recsim.engine.read_matrix import COUNT_TYPE, ReadMatrix
from django_recsim.engine.reads import Reads
from django_recsim.models import ArtifactKind, Read
from django_recsim.storage import sql


def build(lease: Lease) -> str:
    """Publish each article's nearest neighbours by readers, and return a summary."""
    table = ReadMatrix(_pieces(lease))
    count = table.matrix.nnz
    lease.progress(f"comparing {count:,} reads")
    step = CosineStep(lease.during(Cosines.from_matrix, table))
    del table
    written = lease.write_aside(ArtifactKind.COSINE, run_step(lease, step))
    lease.publish()
    return f"{count:,} reads link {written:,} articles"


def _pieces(lease: Lease) -> Iterator[Reads]:
    """Yield the reads that count towards the cosine, for some readers at a time.

    Times matter only for heavy readers. Not fetching the others' saves a third of this step.
    """
    window = Read.objects.active_since(clock.now() - conf.window_seconds()).filter(from_box=0)
    chunks = window.chunks("reader", "article", "network_key")
    for reader, article in read_pieces.independent(chunks, lease):
        heavy = heavy_readers(reader)
        reads = Reads.unweighted(reader, article, np.broadcast_to(0, len(reader)))
        reads = reads.where(~is_in(reader, heavy))
        for batch in sql.batches(heavy.tolist()):
            theirs = window.filter(reader__in=batch).order_by("id")
            columns = sql.integer_columns(theirs, "reader", "article", "last_at")
            reads += without_excess(Reads.unweighted(*columns))
        yield reads


@dataclass(frozen=True)
class CosineStep(Step):
    """Finds the nearest neighbours of a block of articles."""

    cosines: Cosines

    def __len__(self) -> int:
        return len(self.cosines.blocks)

    def compute(self, block: int, claim: Claim) -> Results:
        found = self.cosines.block_neighbours(self.cosines.blocks[block])
        return [(article, neighbours.pack()) for article, neighbours in found]

    def to_arrays(self) -> Mapping[str, Any]:
        matrix = self.cosines.by_reader
        return {
            "articles": self.cosines.articles,
            "lengths": self.cosines.lengths,
            "columns": matrix.indices,
            "bounds": matrix.indptr,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        articles, columns, bounds = arrays["articles"], arrays["columns"], arrays["bounds"]
        shape = len(bounds) - 1, len(articles)
        by_reader = csr_matrix((np.ones(len(columns), COUNT_TYPE), columns, bounds), shape=shape)
        return cls(Cosines(articles, arrays["lengths"], by_reader))

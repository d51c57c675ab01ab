"""Loads any number of reads in pieces, each with all the reads of some readers.

A read counts less if its network has read the article too often. So the reads are divided twice:
by network, to apply that limit, and then by reader. Pieces come in order of readers' ids.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from django_recsim.building.leases import Lease
from django_recsim.engine import influence
from django_recsim.engine.arrays import Ints
from django_recsim.engine.reads import Reads
from django_recsim.models import Read
from django_recsim.storage.pieces import regroup

#: The columns that `weighted` needs.
INPUT_FIELDS = ("reader", "id", "article", "at", "from_box", "network_key")


def weighted(chunks: Iterable[Ints], lease: Lease) -> Iterator[Reads]:
    """Yield reads with their weights, in order of reader and time."""

    def with_network_ranks(piece: Ints) -> Ints:
        piece = piece[:, np.argsort(piece[1], stable=True)]  # Ids order the reads of one second.
        *_, at, from_box, network_key = piece
        return np.vstack([piece[:-1], influence.network_ranks(at, network_key, from_box)])

    for piece in by_reader(map(with_network_ranks, _by_network(chunks, lease)), lease):
        reader, id_, _, at, _, _ = piece
        reader, _, article, at, from_box, ranks = piece[:, np.lexsort((id_, at, reader))]
        yield Reads(reader, article, at, influence.weights_by_rank(reader, at, ranks, from_box))


def independent(chunks: Iterable[Ints], lease: Lease) -> Iterator[Ints]:
    """Yield the columns of the reads that `influence.are_independent` keeps.

    The first column of `chunks` is the reader. The last is the network key, which is dropped.
    """
    kept = (
        piece[:-1].compress(influence.are_independent(piece[0], piece[-1]), axis=1)
        for piece in _by_network(chunks, lease)
    )
    return by_reader(kept, lease)


def by_reader(chunks: Iterable[Ints], lease: Lease) -> Iterator[Ints]:
    """Yield the columns of `chunks`, whose first is the reader, with no limit on networks."""
    return in_pieces(chunks, lambda chunk: chunk[0], lease)


def in_pieces(chunks: Iterable[Ints], key: Callable[[Ints], Ints], lease: Lease) -> Iterator[Ints]:
    """Regroup the columns of some reads by a key, and keep the lease meanwhile."""
    return lease.along(regroup(lease.along(chunks), key, Read.objects.rough_count()))


def _by_network(chunks: Iterable[Ints], lease: Lease) -> Iterator[Ints]:
    return in_pieces(chunks, lambda chunk: influence.contributors(chunk[0], chunk[-1]), lease)

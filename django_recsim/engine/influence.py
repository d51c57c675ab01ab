"""Limits how much each read counts, so that no one reader or network can set the trends."""

import numpy as np

from django_recsim.engine.arrays import Flags, Floats, Ints, factorize, positions_in_runs
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.trends import HOUR

# So many reads of an article from one network in a day count in full, and as readers. That is too
# few for a box to cite other readers.
FULL_READS_PER_NETWORK = MIN_READERS - 1
# The network's next read weighs (7/8)², then (7/9)², and so on, which makes under 9 in all.
NETWORK_DECAY = 7
# One reader's reads past this count as (limit / n)², whose sum stays below the limit again.
FULL_READS_PER_HOUR = 30
# In a network key, the low bits are the article's, and the rest are the network's.
ARTICLE_BITS = 31
_LOW_BITS = 2**ARTICLE_BITS - 1


def network_key(network: int, article: int) -> int:
    """Return the key of one network's anonymous reads of an article in a day, or 0 for none."""
    return network and network & ~_LOW_BITS | article & _LOW_BITS


def contributors(reader: Ints, network_key: Ints) -> Ints:
    """Return who is behind each read: its network if it has one, or else its reader."""
    return np.where(network_key != 0, network_key & ~_LOW_BITS, reader)


def weights(reader: Ints, at: Ints, network_key: Ints, from_box: Ints) -> Floats:
    """Return a weight for each read, which depends only on the reads before it.

    A click in our own box weighs nothing: it shows where the box pointed, not that it was right.
    """
    return weights_by_rank(reader, at, network_ranks(at, network_key, from_box), from_box)


def network_ranks(at: Ints, network_key: Ints, from_box: Ints) -> Ints:
    """Return each read's place in time among those with its network key, from 1, or 0 for none."""
    ranks = np.zeros(len(at), np.int64)
    keyed = np.flatnonzero((network_key != 0) & (from_box == 0))
    ranks[keyed] = _nth_of_key(network_key[keyed], at[keyed])
    return ranks


def weights_by_rank(reader: Ints, at: Ints, ranks: Ints, from_box: Ints) -> Floats:
    """Return `weights` from the `network_ranks`, so that it needs no other reader's reads."""
    weight = np.ones(len(at), np.float32)
    if not len(at):
        return weight
    order = np.lexsort((at, reader))
    # Put all readers' times on one rising line, with more than an hour between two readers.
    line = at[order] + (np.ptp(at) + 2 * HOUR) * factorize(reader[order])[1]
    nth = np.arange(1, len(line) + 1) - np.searchsorted(line, line - HOUR, side="right")
    weight[order] = np.minimum(1, FULL_READS_PER_HOUR / nth) ** 2

    excess = np.maximum(0, ranks - FULL_READS_PER_NETWORK)
    weight *= (NETWORK_DECAY / (NETWORK_DECAY + excess)) ** 2
    weight[from_box != 0] = 0
    return weight


def are_independent(reader: Ints, network_key: Ints) -> Flags:
    """Return a mask that keeps only a few reads of each article from each network in a day.

    It is for models that can't weigh a read, such as the item cosine. A network's lowest reader
    ids are kept, so that it is the same readers for each article.
    """
    kept = np.ones(len(reader), np.bool_)
    keyed = np.flatnonzero(network_key)
    kept[keyed] = _nth_of_key(network_key[keyed], reader[keyed]) <= FULL_READS_PER_NETWORK
    return kept


def _nth_of_key(network_key: Ints, rank_by: Ints) -> Ints:
    """Return each read's rank among those with the same network key, from 1."""
    order = np.lexsort((rank_by, network_key))
    nth = np.empty_like(order)
    nth[order] = 1 + positions_in_runs(network_key[order])
    return nth

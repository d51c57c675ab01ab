"""Fills the example site with a simulated month of reads, by subscribers and anonymous readers."""

import os
import struct
import time
from contextlib import contextmanager

import numpy as np
from django.db import connection
from django.db.models import Max

from benchmarks import scratch, simulation
from benchmarks.logs import Log
from django_recsim import clock
from django_recsim.engine import influence
from django_recsim.engine.arrays import ints
from django_recsim.engine.ids import KIND_BITS, ReaderKind, digests
from django_recsim.engine.trends import PAIRING_SECONDS
from django_recsim.models import Depth, NewRead, Read
from django_recsim.sources.refs import Ref, key_id
from django_recsim.storage import sql

MAX_ARTICLES = 100_000
READS_PER_SUBSCRIBER = 100
# A fifth of the anonymous readers are on a few mobile carriers' networks. The rest have their own.
CARRIER_SHARE, CARRIERS = 0.2, 50
FROM_BOX_SHARE, FINISHED_SHARE = 0.05, 0.4
ROWS_PER_COPY = 500_000
COPY_HEADER, COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), struct.pack(">h", -1)


def fill(reads):
    """Publish the stories, add the subscribers, and store the reads."""
    log = Log.simulated(reads, min(reads // 100, MAX_ARTICLES))
    scratch.replace_stories(simulation.stories(log.published))
    subscribers = reads // READS_PER_SUBSCRIBER
    scratch.add_subscribers(subscribers)
    readers = reader_ids(np.bincount(log.rows[:, 0]), subscribers)
    articles = ints(Ref("news.story", str(key)).id for key in range(len(log.published) + 1))
    parts = np.array_split(log.rows, -(-reads // ROWS_PER_COPY))
    rows = (new_reads(readers[part[:, 0]], articles[part[:, 1]], part[:, 2]) for part in parts)
    if connection.vendor == "postgresql":
        with indexes_made_afterwards():
            copy(rows)
    else:
        for part in rows:
            for batch in sql.batches(part):
                Read.objects.record(batch)
    scratch.settle()


def reader_ids(activity, subscribers):
    """Return an id for each reader. The more that one reads, the likelier they subscribe."""
    rng = np.random.default_rng(0)
    ids = rng.integers(2**63, size=len(activity)) & ~KIND_BITS | ReaderKind.COOKIE.value
    chosen = np.argsort(rng.exponential(size=len(activity)) / (activity + 1))[:subscribers]
    ids[rng.permutation(chosen)] = ints(map(key_id, range(1, subscribers + 1)))
    return ids


def new_reads(reader, article, at):
    """Return rows with the columns of `NewRead`. A network has a new id each day."""
    rng = np.random.default_rng(at[0])
    is_on_carrier = (reader >> 8) % 100 < 100 * CARRIER_SHARE
    network = np.where(is_on_carrier, digests(map(str, range(CARRIERS)))[reader % CARRIERS], reader)
    days, day = np.unique(at // simulation.DAY, return_inverse=True)
    network ^= digests(map(str, days))[day]
    low_bits = 2**influence.ARTICLE_BITS - 1
    is_anonymous = reader & KIND_BITS != ReaderKind.KNOWN.value
    network_key = (network & ~low_bits | article & low_bits) * is_anonymous
    depth = np.where(rng.random(len(at)) < FINISHED_SHARE, Depth.FINISHED.value, Depth.READ.value)
    from_box, zeros = rng.random(len(at)) < FROM_BOX_SHARE, np.zeros_like(at)
    return np.column_stack([reader, article, at, at, depth, network_key, from_box, zeros, zeros])


@contextmanager
def indexes_made_afterwards():
    """Drop the indexes of the reads for a while, which saves most of the time of filling them."""
    table = Read._meta.db_table
    [constraint] = Read._meta.constraints
    with connection.schema_editor() as editor:
        editor.remove_constraint(Read, constraint)
    query = "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s AND indexname <> %s"
    indexes = dict(sql.select(query, [table, f"{table}_pkey"]))
    sql.execute(f"DROP INDEX {', '.join(indexes)}")
    yield
    sql.execute("SET maintenance_work_mem = '4GB'")
    for definition in indexes.values():
        sql.execute(definition)
    with connection.schema_editor() as editor:
        editor.add_constraint(Read, constraint)


def copy(parts):
    """Store rows through PostgreSQL's binary COPY, in which each value follows its length."""
    fields = [Read._meta.get_field(name) for name in NewRead._fields]
    sizes = [2 if field.db_type(connection) == "smallint" else 8 for field in fields]
    layout = np.dtype(",".join([">i2", *(f">i4,>i{size}" for size in sizes)]))
    columns = ", ".join(field.column for field in fields)
    with sql.copying(f"COPY {Read._meta.db_table} ({columns}) FROM STDIN (FORMAT BINARY)") as to:
        to.write(COPY_HEADER)
        for rows in parts:
            values = [value for pair in zip(sizes, rows.T, strict=True) for value in pair]
            to.write(np.rec.fromarrays(np.broadcast_arrays(len(fields), *values), layout).tobytes())
        to.write(COPY_TRAILER)


def set_clock(now):
    """Set django-recsim's clock, in this process and in those that it starts."""
    os.environ["BENCHMARK_CLOCK_DELAY"] = str(int(time.time()) - now)


def set_clock_to_last_read():
    set_clock(Read.objects.latest("last_at").last_at)


def load_into_cache():
    """Read the last week's reads and the indexes, which a running site's server has in memory."""
    if connection.vendor == "postgresql":
        sql.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        query = "SELECT pg_prewarm(indexrelid, 'read') FROM pg_index WHERE indrelid = %s::regclass"
        sql.select(query, [Read._meta.db_table])
    Read.objects.active_since(clock.now() - PAIRING_SECONDS).aggregate(Max("depth"))

"""The database that holds our tables, and helpers for transactions, batches and bulk reads."""

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from typing import Any

import numpy as np
from django.apps import apps
from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import QuerySet

from django_recsim.engine.arrays import Ints, ints

# Keeps a statement within every database's limit on parameters, and SQLite's one write lock
# free for page views.
BATCH = 2_000


def alias() -> str:
    """Return the alias of the database that takes the writes to our tables."""
    if not router.routers:
        return DEFAULT_DB_ALIAS
    return router.db_for_write(apps.get_model("django_recsim.Read"))


def connection() -> BaseDatabaseWrapper:
    return connections[alias()]


@contextmanager
def atomic(idle_seconds: int = 0) -> Iterator[None]:
    """Open a transaction. Begin it with a write: on SQLite, one that has read can't wait for locks.

    If the process freezes within it, PostgreSQL ends the transaction after `idle_seconds`.
    """
    database = connection()
    is_limited = idle_seconds and database.vendor == "postgresql" and not database.in_atomic_block
    with transaction.atomic(using=database.alias):
        if is_limited:
            execute(f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s'")
        yield


def contained() -> AbstractContextManager[None]:
    """Keep a failed query from spoiling a transaction that the host has open."""
    return atomic() if connection().in_atomic_block else nullcontext()


def marks(values: Sized) -> str:
    """Return a placeholder for each value, separated by commas."""
    return ",".join(["%s"] * len(values))


def select(query: str, values: Sequence[Any] | None = None) -> list[Any]:
    """Run a query and return its rows."""
    with connection().cursor() as cursor:
        cursor.execute(query, values)
        return list(cursor.fetchall())


def execute(query: str, values: Sequence[Any] | None = None) -> int:
    """Run a statement and return the number of rows that it matched."""
    with connection().cursor() as cursor:
        cursor.execute(query, values)
        return int(cursor.rowcount)


def can_copy() -> bool:
    """Return whether the driver is psycopg 3, which has PostgreSQL's COPY."""
    return bool(connection().Database.__name__ == "psycopg")  # type: ignore[attr-defined]


@contextmanager
def copying(query: str) -> Iterator[Any]:
    """Run a COPY statement, and yield psycopg's object that reads or writes its rows."""
    database = connection()
    with database.wrap_database_errors, database.cursor() as cursor, cursor.copy(query) as copy:
        yield copy


def batches[T](items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def delete_in_batches(queryset: QuerySet[Any], between: Callable[[], None] = lambda: None) -> int:
    """Delete the rows, calling `between` after each batch, and return their number.

    For a large table, order the rows by the indexed column that selects them. Otherwise PostgreSQL
    may look for each batch from the start of the table.
    """
    deleted = 0
    found = queryset.order_by(*queryset.query.order_by).values_list("pk", flat=True)
    while keys := list(found[:BATCH]):
        deleted += queryset.filter(pk__in=keys).delete()[0]
        between()
    return deleted


def rows_by_id(model: Any, fields: Sequence[str], ids: Sequence[int], **filters: Any) -> list[Any]:
    """Return `values_list("id", *fields)` for any number of ids."""
    rows = model.objects.filter(**filters).values_list("id", *fields)
    return [row for batch in batches(ids) for row in rows.filter(id__in=batch)]


def integer_columns(queryset: QuerySet[Any], *fields: str) -> Ints:
    """Return an array for each of `fields`, with the rows in any order.

    The database joins each column into one value, so that no row costs work in Python. That is
    two to five times as fast as `values_list`.
    """
    database: Any = connection()
    rows = queryset.values_list(*fields)
    if database.vendor not in ("sqlite", "postgresql"):  # MariaDB would cut a long value short.
        return ints(chain.from_iterable(rows)).reshape(-1, len(fields)).T
    try:
        query, values = rows.query.get_compiler(connection=database).as_sql()
    except EmptyResultSet:
        return np.empty((len(fields), 0), np.int64)
    is_text = database.vendor == "sqlite"
    join = "group_concat({})" if is_text else "string_agg(int8send({}), '')"
    names = [f"c{number}" for number in range(len(fields))]
    joined = ", ".join(map(join.format, names))
    query = f"WITH found ({', '.join(names)}) AS ({query}) SELECT {joined} FROM found"
    if can_copy():  # A SELECT would send the bytes as hexadecimal text.
        query = database.ops.compose_sql(query, values)
        with copying(f"COPY ({query}) TO STDOUT (FORMAT BINARY)") as copy:
            [columns] = copy.rows()
    else:
        [columns] = select(query, values)
    if is_text:
        return np.array([np.fromstring(each or "", np.int64, sep=",") for each in columns])
    return np.array([np.frombuffer(each or b"", ">i8") for each in columns], np.int64)

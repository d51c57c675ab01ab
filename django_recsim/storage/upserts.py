"""Inserts rows, and merges each into any stored row that has the same key."""

from collections.abc import Sequence
from typing import Any, Literal

from django.db.models import Model

from django_recsim.engine.arrays import Ints
from django_recsim.storage import sql

#: Which value a column keeps. "first_set" keeps the old one unless that is 0.
type Merge = Literal["old", "new", "least", "greatest", "sum", "first_set"]
#: How each field merges, in the order of a row's values, with None for the fields of the key.
type Merges = dict[str, Merge | None]

SQLITE_MAX_PARAMETERS = 999


def upsert(model: type[Model], merges: Merges, rows: Sequence[Sequence[Any]]) -> None:
    """Insert or merge the rows. No two of them may share a key."""
    query = _statement(model, merges, _values(merges, 1))
    if len(rows) == 1:
        sql.execute(query, rows[0])
    elif rows:
        with sql.connection().cursor() as cursor:
            cursor.executemany(query, list(rows))


def upsert_counts(model: type[Model], merges: Merges, rows: Sequence[Sequence[Any]]) -> None:
    """Do as `upsert` for rows of integers and text, which PostgreSQL takes in one statement."""
    if sql.connection().vendor != "postgresql" or len(rows) < 2:
        upsert(model, merges, rows)
        return
    types = [str if isinstance(value, str) else int for value in rows[0]]
    columns = zip(types, zip(*rows, strict=True), strict=True)
    arrays = [list(map(type_, column)) for type_, column in columns]
    marks = ("%s::text[]" if type_ is str else "%s::bigint[]" for type_ in types)
    sql.execute(_statement(model, merges, f"SELECT * FROM unnest({', '.join(marks)})"), arrays)


def upsert_integers(model: type[Model], merges: Merges, rows: Ints) -> None:
    """Do as `upsert` for many rows of integers. Each form here saves over a tenth of an import."""
    database = sql.connection()
    if not len(rows):
        return
    if database.vendor == "postgresql":
        arrays = ["{" + ",".join(map(str, column)) + "}" for column in rows.T.tolist()]
        source = f"SELECT * FROM unnest({', '.join(['%s::bigint[]'] * len(merges))})"
        sql.execute(_statement(model, merges, source), arrays)
    elif database.vendor == "sqlite":
        size = min(len(rows), SQLITE_MAX_PARAMETERS // len(merges))
        whole = len(rows) - len(rows) % size
        groups = rows[:whole].reshape(-1, size * len(merges)).tolist()
        with sql.atomic(), database.cursor() as cursor:
            cursor.executemany(_statement(model, merges, _values(merges, size)), groups)
            upsert(model, merges, rows[whole:].tolist())
    else:  # mysqlclient takes ten times as long to fill in the numbers.
        source = _values(merges, len(rows)) % tuple(rows.ravel().tolist())
        sql.execute(_statement(model, merges, source))


def _values(merges: Merges, count: int) -> str:
    return "VALUES " + ",".join([f"({sql.marks(merges)})"] * count)


def _statement(model: type[Model], merges: Merges, source: str) -> str:
    """Return the statement that inserts the rows of `source`, which is VALUES or a SELECT."""
    database = sql.connection()
    quote = database.ops.quote_name
    is_mysql = database.vendor == "mysql"
    least, greatest = ("MIN", "MAX") if database.vendor == "sqlite" else ("LEAST", "GREATEST")
    table = quote(model._meta.db_table)
    stored_as = {field.attname: field.column or "" for field in model._meta.fields}
    columns = {quote(stored_as[name]): merge for name, merge in merges.items()}
    changes = []
    for column, merge in columns.items():
        old = f"{table}.{column}"
        new = f"VALUES({column})" if is_mysql else f"EXCLUDED.{column}"
        merged = {
            "old": old,
            "new": new,
            "least": f"{least}({old}, {new})",
            "greatest": f"{greatest}({old}, {new})",
            "sum": f"{old} + {new}",
            "first_set": f"COALESCE(NULLIF({old}, 0), {new})",
        }
        if merge is not None:
            changes.append(f"{column} = {merged[merge]}")
    key = ", ".join(column for column, merge in columns.items() if merge is None)
    on_conflict = "ON DUPLICATE KEY UPDATE" if is_mysql else f"ON CONFLICT ({key}) DO UPDATE SET"
    return f"INSERT INTO {table} ({', '.join(columns)}) {source} {on_conflict} {', '.join(changes)}"

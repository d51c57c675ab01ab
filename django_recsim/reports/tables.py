"""Tables of figures. One definition gives a CSV file, the API's rows and their schema."""

import math
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from django_recsim.extensions import ExportFormat

type Value = str | bool | int | float | Decimal | date | datetime | None
type Rows = Iterator[tuple[Any, ...]]
type GetRows[Subject] = Callable[[Subject], Iterable[Sequence[Any]]]


@dataclass(frozen=True)
class Table[Subject]:
    """Named columns of plain values about a subject, such as a span of days or a campaign."""

    name: str
    #: The type of each column, by its name. Any value may also be None, for an unknown figure.
    columns: Mapping[str, type[Value]]
    get_rows: GetRows[Subject]

    def rows(self, subject: Subject) -> list[dict[str, Value]]:
        """Return the rows, each with its values by the names of their columns."""
        return [
            {
                name: _plain(value, kind)
                for (name, kind), value in zip(self.columns.items(), row, strict=True)
            }
            for row in self.get_rows(subject)
        ]

    def csv_response(self, subject: Subject, stem: str, *, in_admin: bool = False) -> HttpResponse:
        """Return the table as an attachment, whose name is `stem` followed by the table's.

        A file from the admin starts with the mark by which Excel recognises UTF-8.
        """
        csv = ExportFormat()
        cells = [list(map(csv.format_value, row.values())) for row in self.rows(subject)]
        chunks = [BOM_UTF8 if in_admin else b"", *csv.write(list(self.columns), cells)]
        response = HttpResponse(b"".join(chunks), content_type=csv.content_type)
        filename = f"{stem}-{self.name}.{csv.extension}"
        response["Content-Disposition"] = content_disposition_header(True, filename) or ""
        return response


class Tables[Subject](dict[str, Table[Subject]]):
    """The tables of one page, by name."""

    def add(self, **columns: type[Value]) -> Callable[[GetRows[Subject]], GetRows[Subject]]:
        """Return a decorator that adds a table with these columns.

        The function names the table, and yields each row's values in the order of the columns.
        Its docstring describes the table in the API's schema.
        """

        def decorator(get_rows: GetRows[Subject]) -> GetRows[Subject]:
            self[get_rows.__name__] = Table(get_rows.__name__, columns, get_rows)
            return get_rows

        return decorator

    def rows(self, subject: Subject) -> dict[str, list[dict[str, Value]]]:
        """Return the rows of every table, by the table's name."""
        return {name: table.rows(subject) for name, table in self.items()}


def _plain(value: Any, kind: Any) -> Any:
    """Return a value as its column's own type. Numbers may come as decimals, or from numpy."""
    if value is None or (kind is float and not math.isfinite(value)):
        return None
    return value if issubclass(kind, date) else kind(value)

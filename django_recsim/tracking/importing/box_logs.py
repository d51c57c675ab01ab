"""Parses a CSV file of boxes that were shown, with the columns reader, time, shown and clicked."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django_recsim.tracking.importing import csv_logs
from django_recsim.tracking.importing.csv_logs import LogFileError, is_placeholder
from django_recsim.tracking.importing.times import DateOrder, parse_seconds

COLUMNS = ("reader", "time", "shown", "clicked")
MAX_SHOWN = 1_000


class BoxRow(NamedTuple):
    """One box that was shown. `reader` and `page` are empty if the file does not name them."""

    reader: str
    at: int
    page: str
    shown: list[str]
    clicked: list[str]


def read_boxes(lines: Iterable[str], date_order: DateOrder | None = None) -> Iterator[BoxRow]:
    """Yield each row of the file, or raise `LogFileError` at the first malformed line."""
    lines = iter(lines)
    header_line, separator, names = csv_logs.find_header(lines, COLUMNS)
    rows = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in rows:
            cells = [cell.strip() for cell in csv_logs.padded(cells, len(names))]
            row = dict(zip(names, cells, strict=False))
            # Files joined end to end repeat their header.
            if any(cells) and row["time"].lower() != "time":
                yield _parse(row, date_order)
            line = header_line + rows.line_num + 1
    except (csv.Error, ValueError) as error:
        raise LogFileError(line, str(error)) from error


def _parse(row: dict[str, str], date_order: DateOrder | None) -> BoxRow:
    reader, page, clicked = (
        "" if is_placeholder(cell := row.get(name, "")) else cell
        for name in ("reader", "article", "clicked")
    )
    shown = list(dict.fromkeys(row["shown"].split()))
    if not (shown and row["time"]):
        raise ValueError("the time is missing." if shown else "nothing is listed under shown.")
    if len(shown) > MAX_SHOWN:
        raise ValueError(f"a box may show at most {MAX_SHOWN:,} articles, not {len(shown):,}.")
    for name in (page, *shown):
        csv_logs.check_names(reader, name)
    # A spreadsheet may have formatted an id that is alone in its cell.
    clicks = [
        each if each in shown else csv_logs.strip_number_format(each) for each in clicked.split()
    ]
    if unknown := [each for each in clicks if each not in shown]:
        raise ValueError(
            f"{unknown[0]} is under clicked, but not under shown. Separate ids by spaces."
        )
    return BoxRow(reader, parse_seconds(row["time"], date_order), page, shown, clicks)

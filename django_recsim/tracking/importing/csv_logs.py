"""Parses a CSV file with the columns reader, article and time."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from django_recsim.tracking.importing.times import DateOrder, parse_seconds

COLUMNS = ("reader", "article", "time")
SEPARATORS = ",;\t|"
MAX_HEADER_LINE = 20
MAX_CELL_LENGTH = 4_000

# What databases, spreadsheets and analytics tools write where they have no value, in lower case.
_PLACEHOLDERS = {
    *("null", "(null)", "<null>", "[null]", "\\n", "nil", "none", "(none)", "undefined"),
    *("nan", "na", "n/a", "#n/a", "<na>", "#value!", "#ref!", "-", "--", "?"),
    *("(not set)", "(not provided)", "(other)", "(blank)", "(empty)", "unspecified"),
    *("unknown", "(unknown)", "anonymous", "anonymoususer", "guest"),
    "00000000-0000-0000-0000-000000000000",
}
# 42.0 or 1,234, but not 1.000, which could be either 1 or 1000.
_FORMATTED_ID = re.compile(r"(?!\d+[.,]000$)(\d{1,3}(?:[\s.,']\d{3})+|\d+)(?:[.,]00?)?")
# 1.23457E+15
_SHORTENED = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)

# A reader's name, an article's name, and Unix seconds.
type Row = tuple[str, str, int]


class LogFileError(ValueError):
    """A line of a CSV file is malformed."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"Line {line}: {cause}")


def read_log(lines: Iterable[str], date_order: DateOrder | None = None) -> Iterator[Row]:
    """Yield each row of the file, or raise `LogFileError` at the first malformed line."""
    lines = iter(lines)
    header_line, separator, names = find_header(lines, COLUMNS)
    reader_column, article_column, time_column = map(names.index, COLUMNS)
    rows = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in rows:
            if len(cells) != len(names):
                cells = padded(cells, len(names))
            reader = cells[reader_column].strip()
            article = cells[article_column].strip()
            time = cells[time_column].strip()
            if reader and article and time:
                check_names(reader, article)
                if time.lower() != "time":  # Files joined end to end repeat their header.
                    yield reader, article, parse_seconds(time, date_order)
            elif "".join(cells).strip():
                empty = COLUMNS[[reader, article, time].index("")]
                raise ValueError(f"the {empty} is missing.")
            line = header_line + rows.line_num + 1
    except (csv.Error, ValueError) as error:
        raise LogFileError(line, str(error)) from error


def is_placeholder(name: str) -> bool:
    """Return whether a cell says that the reader or the article is not known."""
    return name.lower() in _PLACEHOLDERS


def strip_number_format(name: str) -> str:
    """Return a whole number that a spreadsheet has formatted as plain digits, or else `name`."""
    return re.sub(r"\D", "", number[1]) if (number := _FORMATTED_ID.fullmatch(name)) else name


def find_header(lines: Iterator[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """Read up to the header, and return its line number, its separator and its column names."""
    for number, line in enumerate(islice(lines, MAX_HEADER_LINE), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:MAX_CELL_LENGTH]], delimiter=separator), [])
            names = [cell.strip().strip('"').lower() for cell in cells]
            if set(columns) <= set(names):
                if repeated := [name for name in columns if names.count(name) > 1]:
                    raise LogFileError(number, f"there are two columns named {repeated[0]}.")
                return number, separator, names
    raise LogFileError(
        1,
        f"none of the first {MAX_HEADER_LINE} lines is a header with the columns "
        f"{', '.join(columns[:-1])} and {columns[-1]}. The file must be CSV in UTF-8"
        + (", or an access log in a known format." if columns == COLUMNS else "."),
    )


def padded(cells: list[str], width: int) -> list[str]:
    """Return the row with at least `width` cells. Any beyond that must be empty."""
    if "".join(cells[width:]).strip():
        raise ValueError(f"there are {len(cells)} cells, but the header has {width}.")
    return cells + [""] * (width - len(cells))


def check_names(reader: str, article: str) -> None:
    """Raise ValueError if these cells are too long, or were damaged when the file was saved."""
    both = reader + article
    if len(both) > MAX_CELL_LENGTH:
        raise ValueError(f"the row is longer than {MAX_CELL_LENGTH} characters.")
    # Such cells pass all the checks below. Skipping those saves a tenth of an import's time.
    if both.isprintable() and "+" not in both:
        return
    for name in (reader, article):
        if re.search("[\udc80-\udcff\0]", name):
            raise ValueError("the text is not UTF-8. Save the file as CSV UTF-8.")
        if "\n" in name or "\r" in name:
            raise ValueError("a quoted cell runs over the end of the line.")
        if _SHORTENED.fullmatch(name):
            raise ValueError(f"a spreadsheet has rounded an id to {name}. Export it as text.")

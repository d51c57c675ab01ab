"""The base class for the file formats in which a campaign's list can be downloaded."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

# A spreadsheet runs text that starts like this. A negative whole number is harmless.
FORMULA = re.compile(r"\s*(?!-\d+\Z)[=+\-@]|[\t\r\n]")
# XML forbids these characters, and UTF-8 can't encode the surrogates among them.
ILLEGAL_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
NUMBER_TYPES = (int, float, Decimal)

# A spreadsheet may split at any of these separators, whichever one the file uses.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


class ExportFormat:
    """A file format for a campaign's list. With nothing overridden, it writes CSV.

    Name a subclass in `RECSIM["EXPORT_FORMATS"]`. A download asks it for the columns and their
    headings, has `format_value` turn each value into a cell, and streams what `write` yields.
    """

    #: The text of the download button. If empty, it is the format's name in the setting.
    label: Any = ""
    #: The text beside the download button.
    help_text: Any = ""
    #: The extension of the file's name.
    extension = "csv"
    #: The file's media type.
    content_type = "text/csv; charset=utf-8"
    #: Whether the file is not UTF-8 text, and so must not be printed to a terminal.
    is_binary = False
    #: Whether a download from the admin starts with the mark by which Excel recognises UTF-8.
    bom_in_admin = False
    #: What separates the cells of a row.
    delimiter = ","

    #: The heading for each column that should not use its name. None leaves a column out.
    headings: Mapping[str, str | None] = {}
    #: Longer headings are cut, and numbered if they are then the same.
    max_heading_length = 255

    #: If False, trending articles fill empty slots, and a reader who still has one is left out.
    allows_blanks = True
    #: With a limit, each list gets its own files of at most this size, and several come zipped.
    #: `write` must then yield any header first, and then exactly one chunk for each row.
    max_file_bytes: int | None = None
    #: If False, a feed URL refuses to send a zip archive, unless the key comes in a header.
    allows_zip = True

    def get_columns(self, kind: str, slots: int) -> list[str]:
        """Return the names of the columns, in order. Those of `Audience.get_columns` follow them.

        `kind` is "each", "strongest" or "personal", and `slots` is the number of articles in a row.
        """
        if kind != "personal":
            fields = ("id", "title", "url", "summary", "image")
            return ["reader_id", "email", "rank", "strength", *(f"article_{f}" for f in fields)]
        main = self.slot_columns(slots, ["id", "title", "url", "strength"])
        return ["reader_id", "email", *main, *self.slot_columns(slots, ["summary", "image"])]

    def slot_columns(self, slots: int, fields: Sequence[str]) -> list[str]:
        """Return the names of the columns for these fields, such as "article_1_title"."""
        return [f"article_{slot + 1}_{field}" for slot in range(slots) for field in fields]

    def get_heading(self, column: str) -> str | None:
        """Return a column's heading, or None to leave the column out."""
        return self.headings.get(column, column)

    def check_headings(self, headings: list[str]) -> None:
        """Check the headings. To refuse the download, raise ValueError with a message."""

    def accepts_recipient(self, key: str, email: str) -> bool:
        """Return False to leave a reader out of the file. The campaign's page counts those."""
        return True

    def accepts_url(self, url: str) -> bool:
        """Return whether the file can hold this link. If not, a shorter one is tried."""
        return True

    def format_value(self, value: object) -> Any:
        """Return the cell for a value. An article's cells are made once, and used in many rows."""
        if isinstance(value, str):
            return self.format_text(value)
        if value is None:
            return ""
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, NUMBER_TYPES):
            return str(value) if math.isfinite(value) else ""
        if isinstance(value, datetime):
            return self.format_identifier(value.isoformat(timespec="seconds"))
        if isinstance(value, date):
            return self.format_identifier(str(value))
        return self.format_text(str(value))

    def format_text(self, text: str) -> str:
        """Return the cell for text, escaped so that no spreadsheet runs it as a formula."""
        text = ILLEGAL_CHARACTERS.sub("", text)
        return self.quote(f"'{text}" if FORMULA.match(text) else text)

    def format_identifier(self, text: str) -> Any:
        """Return the cell for text that must not be cut: a key, email, URL, date or heading."""
        return self.format_value(text)

    def format_strength(self, strength: float) -> Any:
        """Return the cell for a recommendation's strength."""
        return f"{strength:.6f}"

    def quote(self, text: str, *, always: bool = False) -> str:
        """Return text in CSV's double quotes, if it needs them."""
        if always or self.delimiter in text or _NEEDS_QUOTES.search(text):
            return '"' + text.replace('"', '""') + '"'
        return text

    def write(self, headings: list[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
        """Yield the file in chunks. `rows` hold cells, and are fetched as they are needed."""
        # The csv module would quote each article's cells again in every row, which is slower.
        header = map(self.format_identifier, headings)
        yield f"{self.delimiter.join(header)}\r\n".encode()
        for row in rows:
            yield f"{self.delimiter.join(row)}\r\n".encode()

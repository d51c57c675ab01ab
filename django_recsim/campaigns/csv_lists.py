"""Target lists as plain CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from io import StringIO
from itertools import chain, islice
from numbers import Number

from django_recsim.campaigns.articles import Sendable
from django_recsim.campaigns.members import Member, extra_columns
from django_recsim.campaigns.targets import Personal, Target

ROWS_PER_CHUNK = 1_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def readers_csv(targets: Sequence[Target]) -> Iterator[str]:
    header = ["rank", "strength", "article_id", "article_title", "article_url"]
    cells = cache(_cells)
    rows = ([t.rank, f"{t.strength:.6f}", *cells(t.article)] for t in targets)
    return _csv(header, [target.member for target in targets], rows)


def articles_csv(lists: Sequence[Personal], count: int) -> Iterator[str]:
    parts = ("id", "title", "url", "strength")
    header = [f"article_{slot}_{part}" for slot in range(1, count + 1) for part in parts]
    cells = cache(_cells)
    rows = (
        [cell for each, strength in own.articles for cell in (*cells(each), f"{strength:.6f}")]
        + [""] * len(parts) * (count - len(own.articles))
        for own in lists
    )
    return _csv(header, [own.member for own in lists], rows)


def _cells(article: Sendable) -> list[object]:
    return [_as_text(text) for text in article]


def _csv(
    header: list[str], members: Sequence[Member], rows: Iterable[Sequence[object]]
) -> Iterator[str]:
    extras = extra_columns(members)
    first = list(islice(extras, 1))
    names = list(first[0]) if first else []
    lines = chain(
        [["reader_id", "email", *header, *map(_as_text, names)]],
        (
            [*map(_as_text, member), *row, *(_as_text(extra.get(name)) for name in names)]
            for member, row, extra in zip(members, rows, chain(first, extras), strict=True)
        ),
    )
    while chunk := list(islice(lines, ROWS_PER_CHUNK)):
        text = StringIO()
        csv.writer(text).writerows(chunk)
        yield text.getvalue()


def _as_text(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    if value is None or isinstance(value, Number):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text

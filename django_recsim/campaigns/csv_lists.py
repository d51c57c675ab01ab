"""Target lists as plain CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain, islice
from numbers import Number
from urllib.parse import urljoin

from django.db.models import Model

from django_recsim.campaigns.members import Member, extra_columns
from django_recsim.campaigns.targets import Personal, Target
from django_recsim.sources import configured, facts
from django_recsim.sources.refs import Ref

ROWS_PER_CHUNK = 1_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def readers_csv(targets: Sequence[Target], base_url: str) -> Iterator[str]:
    header = ["rank", "strength", "article_id", "article_title", "article_url"]
    cells = _article_cells((target.article for target in targets), base_url)
    rows = ([t.rank, f"{t.strength:.6f}", *cells[id(t.article)]] for t in targets)
    return _csv(header, [target.member for target in targets], rows)


def articles_csv(lists: Sequence[Personal], count: int, base_url: str) -> Iterator[str]:
    parts = ("id", "title", "url", "strength")
    header = [f"article_{slot}_{part}" for slot in range(1, count + 1) for part in parts]
    cells = _article_cells((article for own in lists for article, _ in own.articles), base_url)
    rows = (
        [cell for each, strength in own.articles for cell in (*cells[id(each)], f"{strength:.6f}")]
        + [""] * len(parts) * (count - len(own.articles))
        for own in lists
    )
    return _csv(header, [own.member for own in lists], rows)


def _article_cells(articles: Iterable[Model], base_url: str) -> dict[int, list[object]]:
    """By `id()`, so that each article's hooks run once, and before a download begins."""
    cells = {}
    for key, article in {id(article): article for article in articles}.items():
        source = configured.source_of(article)
        site = facts.filing(source, article).site
        with facts.in_own_language(source, article):
            url = urljoin(f"https://{site}" if site else base_url, source.get_url(article))
            texts = (str(Ref.of(article)), source.get_title(article), url)
            cells[key] = [_as_text(text) for text in texts]
    return cells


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

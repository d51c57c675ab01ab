"""A reader's reads as they are shown to that reader, one page at a time."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import Model

from django_recsim import clock
from django_recsim.models import Read
from django_recsim.models.catalogue import find_refs
from django_recsim.privacy import history
from django_recsim.recommend.results import direction_of
from django_recsim.sources.refs import Ref

DEFAULT_LIMIT = 20
MAX_LIMIT = 100
# An article's id as 63 bits in hexadecimal. The tilde tells it from a primary key.
ENTRY_ID = re.compile(r"~[0-7][0-9a-f]{15}")


class HistoryEntry(NamedTuple):
    """One article in a reader's history. `title` and `url` are None while the site hides it."""

    #: What `forget_read` takes to remove this entry.
    id: str
    #: The article as "app.model:pk", or None if the catalogue does not have it yet.
    article: str | None
    title: str | None
    url: str | None
    #: The article's language code, or "" if its source names none.
    language: str
    last_read: datetime

    @property
    def direction(self) -> str:
        """Return the direction in which to show the title: "ltr" or "rtl"."""
        return direction_of(self.title or "")


def get_page(readers: Collection[int], number: int | str | None, limit: int) -> Page[HistoryEntry]:
    """Return a page of the readers' reads, latest first, as `Paginator.get_page` chooses it."""
    if not isinstance(limit, int) or not 1 <= limit <= MAX_LIMIT:
        raise ValueError(f"limit must be a whole number from 1 to {MAX_LIMIT}, not {limit!r}.")
    rows = Read.objects.filter(reader__in=readers).order_by("-last_at", "-id")
    page = Paginator(rows, limit).get_page(number)
    reads = list(page)
    articles = history.describe_ids([read.article for read in reads])
    entries = [
        HistoryEntry(
            f"~{read.article:016x}",
            *articles.get(read.article, history.Description()),
            clock.moment(read.last_at),
        )
        for read in reads
    ]
    return Page(entries, page.number, page.paginator)  # type: ignore[arg-type]


def find_article_id(article: Model | str) -> int | None:
    """Return the id of the article that an object, a name, a URL or an entry's id stands for.

    The site is not asked whether the article is visible, since a withdrawn one can be removed too.
    """
    if isinstance(article, Model):
        return Ref.from_article(article).id
    if not isinstance(article, str):
        kind = type(article).__name__
        raise TypeError(f"article must be an article, its name or an entry's id, not {kind}.")
    if ENTRY_ID.fullmatch(article):
        return int(article[1:], 16)
    ref = find_refs([article]).get(article)
    return ref.id if ref else None

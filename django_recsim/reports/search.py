"""Finds articles by their headlines, without reading every headline."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from django_recsim.engine import signatures
from django_recsim.engine.arrays import Ints, ints
from django_recsim.engine.folding import has_terms
from django_recsim.models import Article, HeadlineBlock, headlines
from django_recsim.models.headlines import MINUTES, REVISIONS_PER_BLOCK
from django_recsim.storage import sql

# To count every match of a common word, a search would have to read much of the archive.
MAX_RESULTS = 1_000
# A few more, since some candidates turn out not to match.
CANDIDATES_PER_QUERY = 1_200
# To list so many articles costs about as much as a few queries for candidates.
FEW_ARTICLES = 20_000

#: When an article was published, and its id.
type Match = tuple[int, int]


def find_articles(articles: QuerySet[Article], terms: Sequence[str]) -> list[int]:
    """Return the ids of the newest of `articles` whose headlines have all the terms, newest first.

    The terms come from `folding.search_terms`, and there must be at least one.
    """
    indexed = headlines.last_indexed_revision()
    found: set[Match] = set()
    for revisions in _batches(_candidates(terms), articles):
        found.update(_matches(articles, terms, revision__in=revisions))
        if len(found) >= MAX_RESULTS:
            break
    found.update(_matches(articles, terms, revision__gt=indexed))
    return [id_ for _published, id_ in nlargest(MAX_RESULTS, found)]


def _matches(articles: QuerySet[Article], terms: Sequence[str], **revisions: Any) -> list[Match]:
    """Return those of `articles` that have one of these revisions, and all the terms."""
    # Given both conditions in one query, SQLite would go through a section's index instead.
    found = Article.objects.filter(Exists(articles.filter(id=OuterRef("id"))), **revisions)
    rows = found.values_list("title", "published", "id").iterator()
    return [(published, id_) for title, published, id_ in rows if has_terms(title, terms)]


def _batches(candidates: Ints, articles: QuerySet[Article]) -> Iterator[list[int]]:
    """Yield the candidates to check, in their order, with one list for each query."""
    first, rest = np.split(candidates, [CANDIDATES_PER_QUERY])
    yield first.tolist()
    # Nearly all the candidates for a common word are outside a small section.
    if len(rest) > FEW_ARTICLES:
        [revisions] = sql.integer_columns(articles.order_by()[:FEW_ARTICLES], "revision")
        if len(revisions) < FEW_ARTICLES:
            rest = rest[np.isin(rest, revisions)]
    for start in range(0, len(rest), CANDIDATES_PER_QUERY):
        yield rest[start : start + CANDIDATES_PER_QUERY].tolist()


def _candidates(terms: Sequence[str]) -> Ints:
    """Return the indexed revisions that may match. If there are many, the newest come first."""
    by_block = headlines.bitmaps_by_block(signatures.buckets_of(terms))
    positions = {block: signatures.common_positions(each) for block, each in by_block.items()}
    revisions = {block: block * REVISIONS_PER_BLOCK + each for block, each in positions.items()}
    if sum(map(len, revisions.values())) <= MAX_RESULTS:
        return np.concatenate([ints(()), *revisions.values()])
    # A block that is gone by now has no article left.
    times = dict(sorted(sql.rows_by_id(HeadlineBlock, ["published"], list(positions))))
    minutes = [np.frombuffer(times[block], MINUTES)[positions[block]] for block in times]
    oldest_first = np.concatenate(minutes).argsort(kind="stable")
    found: Ints = np.concatenate([revisions[block] for block in times])[oldest_first[::-1]]
    return found

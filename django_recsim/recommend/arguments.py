"""Checks a caller's arguments, and makes the query from them."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Manager, Model, QuerySet
from django.http import HttpRequest
from django.utils import translation
from django.utils.functional import Promise

from django_recsim.engine.scope import ArticleMetadata
from django_recsim.extensions.recommending import get_strategy
from django_recsim.models.catalogue import find_refs, is_url
from django_recsim.models.rules import MAX_PLACEMENT_LENGTH
from django_recsim.recommend.query import DEFAULT_LIMIT, MAX_LIMIT, Query, Reader
from django_recsim.recommend.results import Recommendation
from django_recsim.sources import attributes, configured, hooks
from django_recsim.sources.attributes import Attributes
from django_recsim.sources.refs import Ref
from django_recsim.sources.urls import request_sites

# For each of `exclude` and `among`.
MAX_ARTICLES = 1_000
MAX_SECTIONS = 100

#: Articles, their names, or recommendations. Any other page among them is passed over.
type Articles = Iterable[Model | Recommendation | str] | Model | Recommendation | str | None


def make_query(
    article: Model | str | None,
    request: HttpRequest | None = None,
    reader: Reader | None = None,
    *,
    strategy: str = "blend",
    limit: int = DEFAULT_LIMIT,
    section: object = None,
    language: str | None = None,
    site: object = None,
    exclude: Articles = (),
    among: Articles = None,
    where: Attributes = None,
    without: Attributes = None,
    max_age_days: float | None = None,
    placement: object = "",
) -> Query:
    """Return the query for a caller's arguments, or raise ValueError and name the wrong one."""
    get_strategy(strategy)
    if len(str(placement)) > MAX_PLACEMENT_LENGTH:
        raise ValueError(f"placement may have at most {MAX_PLACEMENT_LENGTH} characters.")
    if type(limit) is not int or not 0 <= limit <= MAX_LIMIT:
        raise ValueError(f"limit must be a whole number from 0 to {MAX_LIMIT}, not {limit!r}.")
    if max_age_days is not None and not (
        isinstance(max_age_days, int | float) and 0 <= max_age_days < math.inf
    ):
        raise ValueError(f"max_age_days must be a number from 0, not {max_age_days!r}.")
    for name, value in {"language": language, "site": site}.items():
        if _is_collection(value):
            raise ValueError(f"{name} takes one value, not {value!r}.")

    article_id = None
    metadata = ArticleMetadata()
    if article is not None:
        article = get_article(article)
        article_id = Ref.from_article(article).id
        metadata = hooks.metadata(configured.source_of(article), article)
    language = hooks.language_code(language) or metadata.language
    sites = tuple(filter(None, [hooks.host_name(site) or metadata.site]))
    # The request is used only where it can matter, or caches would keep copies that don't differ.
    if request is not None and not language and configured.any_source_has("get_language"):
        language = hooks.language_code(translation.get_language())
    if request is not None and not sites and configured.any_source_has("get_site"):
        sites = request_sites(request)
    return Query(
        article=article,
        article_id=article_id,
        reader=reader,
        strategy=strategy,
        limit=limit,
        placement=str(placement),
        language=language,
        sites=sites,
        sections=_sections(section),
        exclude=tuple(ref.id for ref in _refs(exclude, "exclude")),
        among=None if among is None else tuple(_refs(among, "among")),
        attributes=attributes.limits(where, without),
        max_age_days=max_age_days,
    )


def get_article(article: Model | str) -> Model:
    """Return the visible article that a string names. An object is returned as it is."""
    if not isinstance(article, str):
        return article
    ref = find_refs([article]).get(article)
    if ref and (found := hooks.visible([ref]).get(ref)):
        return found
    raise ValueError(f"{article!r} is not a visible article. Write app.model:pk or its URL.")


def _is_collection(value: object) -> bool:
    single = str | Promise | Model | Recommendation
    return isinstance(value, Iterable | Manager) and not isinstance(value, single)


def _as_list(value: Any, limit: int, argument: str) -> list[Any]:
    """Return a collection's members, or a single value as the only one."""
    if isinstance(value, Manager):
        value = value.all()
    if isinstance(value, QuerySet):
        value = value[: limit + 1]  # It may be the whole archive.
    members = list(value) if _is_collection(value) else [value]
    if len(members) > limit:
        raise ValueError(f"{argument} takes at most {limit:,} values.")
    return [each for each in members if each is not None and each != ""]


def _sections(section: object) -> tuple[str, ...]:
    members = _as_list(section, MAX_SECTIONS, "section")
    if nested := next(filter(_is_collection, members), None):
        raise ValueError(f"section takes a name or a list of names, not {nested!r}.")
    return tuple(dict.fromkeys(map(hooks.section_name, members)))


def _refs(articles: Articles, argument: str) -> Iterator[Ref]:
    """Yield a reference to each of the articles, in order."""
    members = _as_list(articles, MAX_ARTICLES, argument)
    named = find_refs([each for each in members if isinstance(each, str)])
    for each in members:
        if isinstance(each, Recommendation):
            yield Ref.from_article(each.article)
        elif isinstance(each, Model):
            yield from Ref.possible_for(each)
        elif not isinstance(each, str):
            kind = type(each).__name__
            raise ValueError(f"{argument} takes articles, names or recommendations, not a {kind}.")
        elif each in named:
            yield named[each]
        elif not is_url(each):  # A URL may be that of a page that is no article.
            raise ValueError(f"{argument} has {each!r}, which names no article.")

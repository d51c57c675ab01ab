"""Searches the catalogue for the newest articles within some limits."""

from collections.abc import Collection
from math import inf
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from django_recsim import clock
from django_recsim.engine.scope import AttributeLimits, Scope
from django_recsim.models import Article, ArtifactKind
from django_recsim.models.attributes import articles_with
from django_recsim.recommend.rules import RuleSet
from django_recsim.storage.artifacts import Artifacts

# A search stops at this many. If it finds fewer, a box needs to consider no other article.
MAX_FOUND = 500
# In an archive of 100,000, the two ways to search cost the same at about this many matches.
MAX_FEW = 3_000
AFTER_ALL_DATES = 2**62
# Each process keeps the results of this many searches, until the next update.
MAX_CACHED_SEARCHES = 200
_cached: dict[object, dict[int, int]] = {}


def newest(
    scope: Scope, limits: AttributeLimits, rule_set: RuleSet, artifacts: Artifacts
) -> dict[int, int] | None:
    """Return the dates of the newest such articles by id, or None before the first update."""
    if not (version := artifacts.get((ArtifactKind.POOL_VERSION, 0))):
        return None
    scope = scope._replace(oldest=None, selection=None)  # These would make each search a new one.
    key = version, rule_set, scope, limits
    if (found := _cached.get(key)) is None:
        if len(_cached) >= MAX_CACHED_SEARCHES:
            _cached.clear()
        rows = matching(scope, limits, rule_set).values_list("id", "published")
        found = _cached[key] = dict(rows[:MAX_FOUND])
    return found


def matching(scope: Scope, limits: AttributeLimits, rule_set: RuleSet) -> QuerySet[Article]:
    """Return the listed articles, newest first, less most that the filters would remove."""
    now = clock.now()
    # Every date is within the bound. Without one, SQLite may ignore the index and sort everything.
    articles = Article.objects.filter(listed=True, published__lt=AFTER_ALL_DATES)
    articles = articles.filter(Q(expires=0) | Q(expires__gt=now))
    if scope.language:
        language = scope.language.partition("-")[0]
        articles = articles.filter(Q(language="") | Q(language__startswith=language))
    if scope.sites:
        articles = articles.filter(site__in=["", *scope.sites])
    if scope.without_sections:
        articles = articles.exclude(section__in=scope.without_sections)
    if scope.oldest is not None:
        articles = articles.filter(published__gte=scope.oldest)
    few = _few_candidates(scope, limits)
    if few is not None:
        articles = articles.filter(id__in=few)
    if few is None and len(scope.sections) == 1:
        # The index of sections has one section's articles in order of date.
        articles = articles.filter(section=scope.sections[0])
    elif scope.sections:
        # The double negative stops SQLite from using that index, and then sorting all it finds.
        articles = articles.exclude(~Q(section__in=scope.sections))
    articles = articles.filter(*map(_has_any, limits.where))
    if unwanted := limits.without | rule_set.banned_attributes:
        articles = articles.filter(~_has_any(unwanted))
    if rule_set.shelf_lives:
        articles = articles.filter(_may_be_within_shelf_life(rule_set, now))
    return articles.order_by("-published", "-revision")


def _few_candidates(scope: Scope, limits: AttributeLimits) -> Collection[int] | None:
    """Return the articles that meet the narrowest limit, or None if many meet each.

    A search should start from those few, and otherwise go back from the newest until it has
    enough. SQLite keeps no statistics by which to choose.
    """
    if scope.only is not None:
        return scope.only
    meeting: list[QuerySet[Any, int]] = [
        articles_with(each).values_list("article", flat=True) for each in limits.where
    ]
    if len(scope.sections) > 1:
        in_sections = Article.objects.filter(section__in=scope.sections)
        meeting.append(in_sections.values_list("id", flat=True))
    counts = [each[:MAX_FEW].count() for each in meeting]
    if min(counts, default=MAX_FEW) == MAX_FEW:
        return None
    return list(meeting[counts.index(min(counts))])


def _has_any(attribute_ids: frozenset[int]) -> Exists:
    return Exists(articles_with(attribute_ids).filter(article=OuterRef("id")))


def _may_be_within_shelf_life(rule_set: RuleSet, now: int) -> Q:
    """Return a condition that holds for each article within its shelf life, and for a few more."""
    lives = rule_set.shelf_lives
    sections = [name for name in lives if isinstance(name, str) and name]
    ids = frozenset(each for each in lives if isinstance(each, int))

    def is_younger(seconds: float) -> Q:
        return Q(published__gte=0 if seconds == inf else now - seconds)

    # A rule about an article or an attribute comes before its section's.
    condition = Q(published=0) | Q(id__in=ids) | Q(_has_any(ids))
    for name in sections:
        condition |= Q(section=name) & is_younger(lives[name])
    return condition | ~Q(section__in=sections) & is_younger(lives.get("", inf))

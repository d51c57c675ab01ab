"""Searches the catalogue for the newest articles within some limits."""

from math import inf

from django.db.models import Exists, OuterRef, Q, QuerySet

from django_recsim import clock
from django_recsim.engine.scope import AttributeLimits, Scope
from django_recsim.models import Article, ArtifactKind
from django_recsim.models.attributes import articles_with
from django_recsim.recommend.rules import RuleSet
from django_recsim.storage.artifacts import Artifacts

# A search stops at this many. If it finds fewer, a box needs to consider no other article.
MAX_FOUND = 500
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
    articles = Article.objects.filter(Q(expires=0) | Q(expires__gt=now), listed=True)
    if scope.language:
        language = scope.language.partition("-")[0]
        articles = articles.filter(Q(language="") | Q(language__startswith=language))
    if scope.sites:
        articles = articles.filter(site__in=["", *scope.sites])
    if scope.sections:
        articles = articles.filter(section__in=scope.sections)
    if scope.without_sections:
        articles = articles.exclude(section__in=scope.without_sections)
    if scope.oldest is not None:
        articles = articles.filter(published__gte=scope.oldest)
    if scope.only is not None:
        articles = articles.filter(id__in=scope.only)
    for any_of in limits.where:
        articles = articles.filter(id__in=articles_with(any_of))
    if unwanted := limits.without | rule_set.banned_attributes:
        articles = articles.filter(~Exists(articles_with(unwanted).filter(article=OuterRef("id"))))
    if rule_set.shelf_lives:
        articles = articles.filter(_may_be_within_shelf_life(rule_set, now))
    return articles.order_by("-published", "-revision")


def _may_be_within_shelf_life(rule_set: RuleSet, now: int) -> Q:
    """Return a condition that holds for each article within its shelf life, and for a few more."""
    lives = rule_set.shelf_lives
    sections = [name for name in lives if isinstance(name, str) and name]
    ids = frozenset(each for each in lives if isinstance(each, int))

    def is_younger(seconds: float) -> Q:
        return Q(published__gte=0 if seconds == inf else now - seconds)

    # A rule about an article or an attribute comes before its section's.
    condition = Q(published=0) | Q(id__in=ids) | Q(id__in=articles_with(ids))
    for name in sections:
        condition |= Q(section=name) & is_younger(lives[name])
    return condition | ~Q(section__in=sections) & is_younger(lives.get("", inf))

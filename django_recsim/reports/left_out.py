"""Finds the articles that rules keep out of a box, and the rules that do it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from django.db.models import Q

from django_recsim import clock
from django_recsim.models import Article, Rule, RuleKind
from django_recsim.models.rules import ARTICLE_FIELDS
from django_recsim.recommend.pipeline import recommend_or_nothing
from django_recsim.recommend.query import Query
from django_recsim.recommend.results import Recommendation
from django_recsim.recommend.rules import Names, RuleSet, names
from django_recsim.sources.refs import Ref

# A rule may also keep out the article that would take a freed slot, so the search is repeated.
MAX_ROUNDS = 3

_REMOVING = (RuleKind.BAN, RuleKind.APART, RuleKind.BURY, RuleKind.AT_MOST, RuleKind.SHELF_LIFE)


class LeftOut(NamedTuple):
    article: Article
    rules: list[Rule]


def left_out(query: Query, boxes: dict[str, list[Recommendation]]) -> dict[str, list[LeftOut]]:
    """Return what each strategy's box would show, were it not for a rule."""
    rules = Rule.objects.not_ended().filter(kind__in=_REMOVING)
    if query.is_forbidden or not rules.exists():
        return {strategy: [] for strategy in boxes}
    shown = {strategy: _articles(box) for strategy, box in boxes.items()}
    missing = {
        strategy: list(_missing(replace(query, strategy=strategy), box))
        for strategy, box in shown.items()
    }
    # A site may have thousands of rules about other articles, which can't be the cause.
    ids = {each.pk for articles in (*shown.values(), *missing.values()) for each in articles}
    related = rules.filter(Q(article=None) | Q(article__in=[*ids, query.article_id]))
    singles = [
        (rule, RuleSet(b"", [rule], (), clock.now()))
        for rule in related.select_related(*ARTICLE_FIELDS).order_by("-pk")
    ]

    def causes(article: Article, box: list[Article]) -> list[Rule]:
        return [rule for rule, alone in singles if _keeps_out(alone, article, box, query)]

    return {
        strategy: [LeftOut(each, causes(each, shown[strategy])) for each in articles]
        for strategy, articles in missing.items()
    }


def _missing(query: Query, box: list[Article]) -> Iterator[Article]:
    """Yield the articles that the box would have without rules, and that a rule keeps out."""
    pins = [each.pk for each in box if each.pk in query.pins]
    free = replace(query, apply_rules=False, limit=query.limit - len(pins)).excluding(pins)
    for _round in range(MAX_ROUNDS):
        absent = [each for each in _articles(recommend_or_nothing(free)) if each not in box]
        if not (found := [each for each in absent if _keeps_out(query.rules, each, box, query)]):
            return
        yield from found
        free = free.excluding(each.pk for each in found)


def _keeps_out(rules: RuleSet, article: Article, box: list[Article], query: Query) -> bool:
    """Return whether these rules give the article no slot beside the box's entries."""
    own, entries = _names(article), list(map(_names, box))
    return (
        rules.bans(own)
        or rules.buries(own)
        or rules.has_expired(own, article.published, 0, clock.now())
        or any(not rules.kept_from(own).isdisjoint(each) for each in [query.page_names, *entries])
        or any(
            quota.subject in own and sum(quota.subject in each for each in entries) >= quota.entries
            for quota in rules.quotas(query.placement)
            if not quota.is_minimum
        )
    )


def _articles(box: list[Recommendation]) -> list[Article]:
    ids = [Ref.from_article(entry.article).id for entry in box]
    found = Article.objects.in_bulk(ids)
    return [found[id_] for id_ in ids if id_ in found]


def _names(article: Article) -> Names:
    return names(article.pk, article.section, article.attribute_ids)

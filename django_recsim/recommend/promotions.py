"""Moves up the candidates that editors want in a box: by a boost, or to meet a quota."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import chain, islice

from django_recsim.engine.scope import AttributeLimits
from django_recsim.extensions import Candidate, Strategy
from django_recsim.extensions.recommending import Reservation
from django_recsim.recommend import selection
from django_recsim.recommend.query import Query
from django_recsim.recommend.rules import Quota

# A boost divides a candidate's place by this. It goes by place, since scores have no common scale.
BOOST_FACTOR = 5
# Rules look among this many candidates, or enough for a boost to reach any slot of a larger box.
PROMOTABLE_CANDIDATES = 150
# A quota gets this many more candidates than it needs, since some will be hidden or read.
SPARE_CANDIDATES = 5


def promote(
    candidates: Iterator[Candidate], query: Query, strategy: Strategy
) -> Iterator[Candidate]:
    """Return the candidates in the order in which they get their turn at a slot."""
    minimums = [quota for quota in query.quotas if quota.is_minimum]
    has_boosts = query.rules.boosted or query.rules.boosted_attributes
    if not (query.promotes and (has_boosts or minimums)):
        return candidates
    head = list(islice(candidates, max(PROMOTABLE_CANDIDATES, BOOST_FACTOR * query.limit)))
    boosted = query.rules.boosted.union(_newest_with(query, query.rules.boosted_attributes))
    for each in head:
        if each.id in boosted:
            # Half a place less puts it ahead of the candidate that was there.
            each.place, each.is_boosted = each.place // BOOST_FACTOR - 0.5, True
    for quota in minimums:
        head += _claimants(quota, head, query, may_add=strategy.fill_with_latest)

    def turn(candidate: Candidate) -> tuple[int, float]:
        """Put quotas first, then the exploring slot, boosts into the box, and the own story."""
        if candidate.reservation == Reservation.QUOTA:
            return 0, 0
        if candidate.reservation == Reservation.EXPLORING:
            return 1, 0
        if candidate.is_boosted and candidate.place < query.limit - 1:
            return 2, candidate.place
        if candidate.reservation == Reservation.OWN_STORY:
            return 3, 0
        return 4, candidate.place

    return chain(sorted(head, key=turn), candidates)


def _claimants(
    quota: Quota, head: list[Candidate], query: Query, *, may_add: bool
) -> list[Candidate]:
    """Return the best candidates that meet a quota, and then the newest articles if `may_add`."""
    meeting = _newest_for(quota, query)
    ranked = [each for each in head if each.id in meeting and not each.reservation]
    by_id = {each.id: each for each in sorted(ranked, key=lambda each: each.place)}
    if may_add:
        by_id |= {id_: Candidate(id_) for id_ in meeting if id_ not in by_id}
    unwanted: Container[int] = {*query.exclude, *query.history.articles}
    usable = (
        each for each in by_id.values() if each.id not in unwanted and not query.has_seen(each.id)
    )
    best = islice(usable, quota.entries + SPARE_CANDIDATES)
    return [
        replace(each, reservation=Reservation.QUOTA, is_spare=number >= quota.entries)
        for number, each in enumerate(best)
    ]


def _newest_for(quota: Quota, query: Query) -> dict[int, int]:
    if isinstance(quota.subject, int):
        return _newest_with(query, frozenset([quota.subject]))
    if query.sections and quota.subject not in query.sections:
        return {}
    scope = query.scope._replace(sections=(quota.subject,))
    return selection.newest(scope, query.attributes, query.rules, query.artifacts) or {}


def _newest_with(query: Query, any_of: frozenset[int]) -> dict[int, int]:
    """Return the newest articles within the query's limits that have any of these attributes."""
    if not any_of:
        return {}
    limits = AttributeLimits(query.attributes.where | {any_of}, query.attributes.without)
    return selection.newest(query.scope, limits, query.rules, query.artifacts) or {}

"""The built-in strategies. Their maths is in `engine`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from django_recsim.engine import strategies
from django_recsim.engine.blend import reservations
from django_recsim.engine.blend.ranker import rank_by_probability
from django_recsim.engine.ranking import Ranking, Reason
from django_recsim.engine.text.relatedness import OTHER_SITE, RELATED
from django_recsim.extensions import Candidate, Strategy
from django_recsim.extensions.recommending import Reservation
from django_recsim.models import ArtifactKind
from django_recsim.recommend import latest
from django_recsim.recommend.loading import load_metadata
from django_recsim.recommend.query import Query
from django_recsim.sources import configured, hooks

_REASONS = {
    Reason.TEXT: _("On a similar subject"),
    Reason.TEXT_OF_HISTORY: _("Close to what you have been reading"),
    Reason.READERS: _("Readers of this story also read it"),
    Reason.READERS_OF_HISTORY: _("Read by people who read what you do"),
    Reason.POPULAR: _("Popular with readers"),
}


class Blend(Strategy):
    """Scores by the probability of being read next, as learned from reads and clicks."""

    label = pgettext_lazy("strategy", "Blend")
    heading_without_article = _("For you")
    fill_with_latest = True
    diversify = True
    explores = True
    is_cacheable = True
    artifact_kinds = (ArtifactKind.COVISITATION, ArtifactKind.TEXT)

    def get_candidates(self, query: Query) -> Iterator[Candidate]:
        ranking = rank_by_probability(query.snapshot, query.history)
        own_story = reservations.own_story(query.snapshot, query.history)
        for candidate in chain(self._reserve(query, ranking), from_ranking(ranking)):
            candidate.is_own_story = candidate.id in own_story
            yield candidate

    def _reserve(self, query: Query, ranking: Ranking) -> Iterator[Candidate]:
        """Yield the candidates that have a claim on a slot, with the strongest claim first."""
        snapshot, history, limit = query.snapshot, query.history, query.limit
        skipped = {*query.exclude, *query.pins, *query.rules.unwanted_under(query.page_names)}
        claimants = reservations.claimants(snapshot, history, ranking, limit, skipped)
        own = claimants[: reservations.own_story_slots(limit)]
        newcomers = reservations.newcomers(snapshot, history, ranking, limit, skipped)
        for article in newcomers:
            yield _reserved(
                ranking, article, Reservation.EXPLORING, is_spare=article != newcomers[0]
            )
        if query.exploration and query.exploration.is_on:
            shown = max(0, limit - len(query.pins) - len(own))
            draw = reservations.draw_runner_up(
                ranking, shown, skipped.union(own), query.exploration.article_draw
            )
            if draw:
                runner_up = _reserved(
                    ranking, draw.article, Reservation.EXPLORING, is_spare=bool(newcomers)
                )
                yield replace(runner_up, chance=draw.chance)
        for article in claimants:
            yield _reserved(ranking, article, Reservation.OWN_STORY, is_spare=article not in own)


class Similar(Strategy):
    """Proposes what is on the same story as the article, or as one in the reader's history."""

    label = pgettext_lazy("strategy", "Similar")
    heading = _("More on this story")
    heading_without_article = _("More on what you have read")
    needs_article = True
    artifact_kinds = (ArtifactKind.TEXT,)

    def get_candidates(self, query: Query) -> Iterator[Candidate]:
        site = ""
        if query.article is not None and query.sites:
            site = hooks.metadata(configured.source_of(query.article), query.article).site
        if not site or site in query.sites:
            return from_ranking(strategies.similar(query.snapshot, query.history))
        # The box is for another site, whose articles have lower scores for the same evidence.
        ranking = strategies.similar(query.snapshot, query.history, RELATED * OTHER_SITE)
        found = load_metadata(list(from_ranking(ranking)), query, Candidate(0))
        return (each for each in found if each.metadata.site or each.score >= RELATED)


class AlsoRead(Strategy):
    """Scores by item cosine to the article, or to the reader's history."""

    label = _("Also read")
    heading = _("Readers also read")
    needs_article = True
    artifact_kinds = (ArtifactKind.COVISITATION, ArtifactKind.COSINE)

    def get_candidates(self, query: Query) -> Iterator[Candidate]:
        return from_ranking(strategies.also_read(query.snapshot, query.history))


class Trending(Strategy):
    """Scores by the present read rate."""

    label = pgettext_lazy("strategy", "Trending")
    heading = _("Most read")
    gives_way = False

    def get_candidates(self, query: Query) -> Iterator[Candidate]:
        return from_ranking(strategies.trending(query.snapshot, query.history))


class Latest(Strategy):
    """Proposes the newest articles first."""

    label = _("Latest articles")
    heading = pgettext_lazy("heading of a box", "Latest")
    gives_way = False
    fill_with_latest = True

    def get_candidates(self, query: Query) -> Iterator[Candidate]:
        return latest.in_catalogue(query)


def from_ranking(ranking: Ranking) -> Iterator[Candidate]:
    """Yield a candidate for each entry of a ranking from the engine."""
    for article, score, reason in zip(*(each.tolist() for each in ranking), strict=True):
        yield Candidate(article, score, _REASONS.get(reason, ""))


def _reserved(
    ranking: Ranking, article: int, reservation: Reservation, *, is_spare: bool
) -> Candidate:
    """Return an article's candidate with its place. One that was not ranked comes last."""
    places = (ranking.articles == article).nonzero()[0]
    candidate = next(from_ranking(ranking.at(places)), Candidate(article))
    candidate.place = int(places[0]) if len(places) else len(ranking.articles)
    candidate.reservation, candidate.is_spare = reservation, is_spare
    return candidate

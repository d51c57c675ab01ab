"""The query that goes into the pipeline. `arguments` makes one from a caller's arguments."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django_recsim import clock, conf
from django_recsim.engine import exploration
from django_recsim.engine.exploration import Exploration
from django_recsim.engine.feedback import placement_id
from django_recsim.engine.ranking import History, PastRead, Snapshot
from django_recsim.engine.scope import AttributeLimits, Scope, Selection
from django_recsim.extensions import Candidate
from django_recsim.extensions.recommending import get_strategy
from django_recsim.models import Depth
from django_recsim.recommend import loading, rules, selection
from django_recsim.recommend.rules import Names, Quota, RuleSet, Subject
from django_recsim.sources import attributes, configured, hooks
from django_recsim.sources.refs import Ref, key_id, key_of
from django_recsim.storage import statements
from django_recsim.storage.artifacts import Artifacts

DEFAULT_LIMIT = 5
MAX_LIMIT = 100

_NO_LIMITS = AttributeLimits()


def short_id(article: int) -> int:
    """Return 32 bits of an article's id, which tell it from the few hundred others of a feed."""
    return article & 0xFFFF_FFFF


@dataclass(frozen=True)
class Reader:
    """Whom recommendations are for. A reader who is known only by a cookie has no key."""

    id: int
    key: str | None = None

    @classmethod
    def from_user_or_key(cls, user_or_key: object) -> Reader | None:
        key = key_of(user_or_key)
        return None if key is None else cls(key_id(key), key)

    @cached_property
    def latest_reads(self) -> list[statements.ReadRow]:
        """Return their latest reads, which are fetched once for all the boxes of a request."""
        return statements.latest_reads(
            self.id, with_updates=configured.any_source_has("get_updated")
        )


@dataclass(frozen=True)
class Query:
    """A request for recommendations, as strategies and filters receive it.

    Its properties load what the pipeline needs, once and only if it is used.
    """

    #: The article that is being read, if any.
    article: Any = None
    article_id: int | None = None
    #: None for a box that is the same for everyone.
    reader: Reader | None = None
    #: The name of the strategy.
    strategy: str = "blend"
    #: The greatest number of articles to return.
    limit: int = DEFAULT_LIMIT
    #: The name of the box's place on the site, or "".
    placement: str = ""
    #: The language that the articles must have, or "" for any.
    language: str = ""
    sites: tuple[str, ...] = ()
    #: The sections that the articles must be in. If it is empty, they may be in any.
    sections: tuple[str, ...] = ()
    attributes: AttributeLimits = _NO_LIMITS
    exclude: tuple[int, ...] = ()
    #: The host's own list, if only those are to be ranked.
    among: tuple[Ref, ...] | None = None
    #: The `short_id` of each article that a feed's earlier pages had.
    seen: frozenset[int] = frozenset()
    max_age_days: float | None = None
    apply_rules: bool = True
    #: Whether pins, boosts and quotas may move an article up.
    promotes: bool = True
    #: Whether candidates are taken strictly in turn. The list then ends before the first that a
    #: rule keeps from the others, so that a feed's next page can begin with it.
    keeps_order: bool = False
    #: Whether the box will report that it was seen and clicked. Only such a box explores.
    is_reported: bool = False

    @property
    def reader_key(self) -> str | None:
        """The key, as text, of a known reader with "history" consent. Otherwise it is None."""
        return self.reader.key if self.reader else None

    @property
    def reader_id(self) -> int | None:
        return self.reader.id if self.reader else None

    @cached_property
    def history(self) -> History:
        earlier = [
            PastRead(
                row.article,
                row.at,
                finished=row.depth == Depth.FINISHED,
                walled=row.depth == Depth.WALLED,
                has_news=row.last_at < (row.updated or 0),
            )
            for row in (self.reader.latest_reads if self.reader else [])
            if row.article != self.article_id
        ]
        return History(self.article_id, tuple(earlier))

    @cached_property
    def artifacts(self) -> Artifacts:
        kinds = get_strategy(self.strategy).artifact_kinds
        return loading.load_artifacts(self.history.articles, kinds)

    @cached_property
    def snapshot(self) -> Snapshot:
        return loading.make_snapshot(self.artifacts, self.scope)

    @cached_property
    def exploration(self) -> Exploration | None:
        """Return the box's random draws, or None if it would learn nothing from exploring."""
        if not (self.is_reported and get_strategy(self.strategy).explores):
            return None
        feedback = loading.load_feedback(self.artifacts)
        seed = self.article_id, self.reader_id, self.sections, len(self.seen)
        placement = placement_id(self.placement, self.strategy, has_page=bool(self.article_id))
        return exploration.plan(feedback, placement, self.limit, repr(seed), clock.now())

    @cached_property
    def rules(self) -> RuleSet:
        return rules.in_force(self.artifacts) if self.apply_rules else rules.NO_RULES

    @cached_property
    def page_names(self) -> Names:
        """Return what rules know the page by. Under no article, that is the box's only section."""
        if self.article is None:
            return rules.names(self.article_id, self.section)
        source = configured.source_of(self.article)
        section = hooks.section_name(source.get_section(self.article))
        own = attributes.of_article(source, self.article) if self.rules.has_attributes else []
        return rules.names(self.article_id, section, attributes.ids(own))

    @property
    def section(self) -> str:
        """The section that the box is limited to, or "" unless there is exactly one."""
        return self.sections[0] if len(self.sections) == 1 else ""

    @cached_property
    def common_names(self) -> set[Subject]:
        """Return the section and the attributes that every entry must have.

        Burying those, or limiting their number, would only spoil the box.
        """
        required = (each for wanted in self.attributes.where if len(wanted) == 1 for each in wanted)
        return set(rules.names(None, self.section, required))

    @cached_property
    def scope(self) -> Scope:
        """Return the limits that a strategy should apply before it cuts its candidates short."""
        oldest = None
        if self.max_age_days is not None:
            oldest = max(1, clock.now() - round(self.max_age_days * conf.DAY))
        forbidden = rules.sections_among(self.rules.forbidden_under(self.page_names))
        scope = Scope(self.language, self.sites, self.sections, oldest, forbidden)
        if self.among is not None:
            return scope._replace(selection=Selection(frozenset(ref.id for ref in self.among)))
        if not self.attributes:
            return scope
        if (found := selection.newest(scope, self.attributes, self.rules, self.artifacts)) is None:
            return scope
        since = min(found.values()) if len(found) == selection.MAX_FOUND else None
        return scope._replace(selection=Selection(frozenset(found), since))

    @property
    def pins(self) -> list[int]:
        return self.rules.pins(self.page_names, self.placement) if self.promotes else []

    @cached_property
    def quotas(self) -> list[Quota]:
        quotas = self.rules.quotas(self.placement)
        return [each for each in quotas if each.subject not in self.common_names]

    @property
    def may_defer(self) -> bool:
        """Return whether a rule can keep an article out only because of the other entries."""
        return self.rules.keeps_any_apart or any(not each.is_minimum for each in self.quotas)

    @property
    def is_forbidden(self) -> bool:
        """Return whether editors allow no box here, or forbid every section that it may show."""
        has_no_section = self.sections and self.scope.without_sections.issuperset(self.sections)
        return bool(has_no_section) or self.rules.hides_box(self.page_names)

    def excluding(self, articles: Iterable[int]) -> Query:
        """Return the query with these articles excluded too."""
        more = sorted(set(articles).difference(self.exclude, [0, self.article_id]))
        return replace(self, exclude=(*self.exclude, *more)) if more else self

    def has_expired(self, candidate: Candidate) -> bool:
        """Return whether a candidate is past its own expiry, or its shelf life."""
        names = rules.names_of(candidate)
        return self.rules.has_expired(names, candidate.published, candidate.expires, clock.now())

    def has_seen(self, article: int) -> bool:
        """Return whether an earlier page of the feed had the article."""
        return short_id(article) in self.seen

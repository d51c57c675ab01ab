"""The query that goes into the pipeline, and the checking of a caller's arguments."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Manager, Model
from django.http import HttpRequest
from django.utils import translation

from django_recsim import clock, conf
from django_recsim.engine import exploration
from django_recsim.engine.exploration import Exploration
from django_recsim.engine.feedback import placement_id
from django_recsim.engine.ranking import History, PastRead, Snapshot
from django_recsim.engine.scope import ArticleMetadata, Scope
from django_recsim.extensions.recommending import get_strategy
from django_recsim.models import Depth
from django_recsim.models.catalogue import find_ref
from django_recsim.models.rules import MAX_PLACEMENT_LENGTH
from django_recsim.recommend import loading, rules
from django_recsim.recommend.rules import Names, RuleSet
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref, key_id, key_of
from django_recsim.sources.urls import request_sites
from django_recsim.storage import statements
from django_recsim.storage.artifacts import Artifacts

DEFAULT_LIMIT = 5
MAX_LIMIT = 100
MAX_EXCLUDED = 1_000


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
        return statements.latest_reads(self.id)


@dataclass(frozen=True)
class Query:
    """What is asked for. Its properties load what the stages need, once and only if it is used."""

    #: The article that is being read, if any.
    article: Any = None
    article_id: int | None = None
    #: None for a box that is the same for everyone.
    reader: Reader | None = None
    strategy: str = "blend"
    limit: int = DEFAULT_LIMIT
    placement: str = ""
    language: str = ""
    sites: tuple[str, ...] = ()
    section: str = ""
    exclude: tuple[int, ...] = ()
    max_age_days: float | None = None
    apply_rules: bool = True
    #: Whether the box will report that it was seen and clicked. Only such a box explores.
    is_reported: bool = False

    @property
    def reader_key(self) -> str | None:
        """Return the key of a known reader who has agreed to a history, as text."""
        return self.reader.key if self.reader else None

    @property
    def reader_id(self) -> int | None:
        return self.reader.id if self.reader else None

    @cached_property
    def history(self) -> History:
        earlier = [
            PastRead(row.article, row.at, row.depth == Depth.FINISHED, row.depth == Depth.WALLED)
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
        seed = self.article_id, self.reader_id, self.section
        placement = placement_id(self.placement, self.strategy, has_page=bool(self.article_id))
        return exploration.plan(feedback, placement, self.limit, repr(seed), clock.now())

    @cached_property
    def rules(self) -> RuleSet:
        return rules.in_force(self.artifacts) if self.apply_rules else rules.NO_RULES

    @cached_property
    def page_names(self) -> Names:
        """Return what rules know the page by. Under no article, that is the box's own section."""
        if self.article is None:
            return rules.names(self.article_id, self.section)
        section = configured.source_of(self.article).get_section(self.article)
        return rules.names(self.article_id, hooks.section_name(section))

    @cached_property
    def scope(self) -> Scope:
        """Return the limits that a strategy should apply before it cuts its candidates short."""
        oldest = None
        if self.max_age_days is not None:
            oldest = max(1, clock.now() - round(self.max_age_days * conf.DAY))
        forbidden = rules.sections_among(self.rules.forbidden_under(self.page_names))
        return Scope(self.language, self.sites, self.section, oldest, forbidden)

    @property
    def pins(self) -> list[int]:
        return self.rules.pins(self.page_names, self.placement)

    @property
    def is_forbidden(self) -> bool:
        """Return whether editors allow no box here, or forbid the only section that it may show."""
        return self.rules.hides_box(self.page_names) or self.section in self.scope.without_sections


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
    exclude: Iterable[Model | str] | Model | str | None = (),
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
        section=hooks.section_name(section),
        exclude=_excluded_ids(exclude),
        max_age_days=max_age_days,
    )


def get_article(article: Model | str) -> Model:
    """Return the visible article that a string names. An object is returned as it is."""
    if not isinstance(article, str):
        return article
    ref = find_ref(article)
    if ref and (found := hooks.visible([ref]).get(ref)):
        return found
    raise ValueError(f"{article!r} is not a visible article. Write app.model:pk or its URL.")


def _excluded_ids(exclude: Iterable[Model | str] | Model | str | None) -> tuple[int, ...]:
    if isinstance(exclude, Manager):
        exclude = exclude.all()
    articles = [exclude] if isinstance(exclude, Model | str) else list(exclude or ())
    if len(articles) > MAX_EXCLUDED:
        raise ValueError(f"exclude takes at most {MAX_EXCLUDED} articles, not {len(articles)}.")
    ids = []
    for article in filter(None, articles):
        ref = find_ref(article) if isinstance(article, str) else Ref.from_article(article)
        if ref is None:
            raise ValueError(f"exclude has {article!r}, which names no article.")
        ids.append(ref.id)
    return tuple(ids)

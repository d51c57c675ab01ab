"""The interfaces of the pipeline's stages, and the strategies and filters that are in use."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, Self

from django.db.models import Model
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from django_recsim.engine.scope import ArticleMetadata
from django_recsim.sources import configured
from django_recsim.sources.refs import Ref

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from django_recsim.models import ArtifactKind
    from django_recsim.recommend.query import Query

BUILT_IN_STRATEGIES = {
    "blend": "django_recsim.recommend.strategies.Blend",
    "similar": "django_recsim.recommend.strategies.Similar",
    "also_read": "django_recsim.recommend.strategies.AlsoRead",
    "trending": "django_recsim.recommend.strategies.Trending",
    "latest": "django_recsim.recommend.strategies.Latest",
}
BUILT_IN_FILTERS = [
    "django_recsim.recommend.filters.ExclusionFilter",
    "django_recsim.recommend.filters.ReadFilter",
    "django_recsim.recommend.filters.ScopeFilter",
    "django_recsim.recommend.filters.ExpiryFilter",
    "django_recsim.recommend.filters.RuleFilter",
]
MAX_STRATEGY_LENGTH = 50

_NO_METADATA = ArticleMetadata()


class Reservation(Enum):
    """Why a box keeps a slot for a candidate, whatever its score."""

    OWN_STORY = auto()
    EXPLORING = auto()
    QUOTA = auto()


@dataclass(slots=True, eq=False)
class Candidate:
    """An article on its way through the pipeline. Each stage fills in what it learns."""

    id: int
    score: float = 0.0
    reason: StrOrPromise = ""
    is_pinned: bool = False
    is_boosted: bool = False
    #: Where the strategy ranked it, from 0. A box shows its entries in this order.
    place: float = inf
    #: A strategy yields a candidate early, with a reservation and its place, to keep it a slot.
    reservation: Reservation | None = None
    #: It is needed for its reservation only if an earlier claimant drops out.
    is_spare: bool = False
    is_own_story: bool = False
    #: The chance with which exploration chose it.
    chance: float = 1.0

    # Set before `Filter.filter_candidates` is called.
    has_metadata: bool = False
    ref: Ref | None = None
    metadata: ArticleMetadata = _NO_METADATA
    attributes: frozenset[int] = frozenset()  # Their ids
    # See `hooks.Times`.
    published: int = 0
    updated: int = 0
    expires: int = 0
    is_read: bool = False
    title: str = ""
    minhash: int = 0
    text_neighbours: bytes = b""

    # Set once its source has confirmed that it is visible.
    article: Model | None = None

    @classmethod
    def from_article(cls, article: Model, score: float = 0.0, reason: StrOrPromise = "") -> Self:
        """Return a candidate with a score and a reason, for a strategy to give for an article."""
        ref = Ref.from_article(article)
        return cls(ref.id, score, reason, ref=ref)


class Strategy(ABC):
    """Proposes articles for a box. Name a subclass in `RECSIM["STRATEGIES"]`.

    The pipeline then applies visibility, editors' rules and the filters, so a strategy need not.
    """

    #: The name that editors see. By default it is made from the name in the setting.
    label: ClassVar[StrOrPromise] = ""
    #: The heading of its boxes.
    heading: ClassVar[StrOrPromise] = _("Read next")
    #: Another heading for a box that is under no article, as on a front page.
    heading_without_article: ClassVar[StrOrPromise] = ""
    #: Whether its boxes leave out what the rest of the page shows.
    gives_way: ClassVar[bool] = True
    #: The text that readers see under an entry, unless its candidate has a reason of its own.
    reason: ClassVar[StrOrPromise] = ""
    #: Whether it can only propose something under an article, or for a reader with a history.
    needs_article: ClassVar[bool] = False
    #: Whether the latest articles fill the slots that its candidates leave empty.
    fill_with_latest: ClassVar[bool] = False
    #: Whether articles about the same event may fill only half of the box.
    diversify: ClassVar[bool] = False
    #: Whether a few of its boxes are put in a random order, to measure what each slot is worth.
    explores: ClassVar[bool] = False
    #: The stored models that it reads through `query.snapshot`.
    artifact_kinds: ClassVar[Sequence[ArtifactKind]] = ()
    #: Whether its candidates depend on nothing but the query and those models.
    is_cacheable: ClassVar[bool] = False

    @abstractmethod
    def get_candidates(self, query: Query) -> Iterable[Model | Candidate]:
        """Return articles or `Candidate` objects, best first, as a queryset, list or generator.

        Only as many are taken as the box needs, so a queryset needs no slice.
        """


class Filter:
    """Removes articles from every box. List a subclass in `RECSIM["FILTERS"]`.

    One box may call each hook several times, with further articles.
    """

    def filter(self, articles: list[Any], query: Query) -> Iterable[Any]:
        """Return those of the articles that may stay. It can't add any or change their order."""
        return articles

    def filter_candidates(self, candidates: list[Candidate], query: Query) -> Iterable[Candidate]:
        """Return those of the candidates that may stay, before their articles are loaded."""
        return candidates


def strategy_paths() -> dict[str, str]:
    """Return each strategy's dotted path by its name. A host's can replace a built-in one."""
    return BUILT_IN_STRATEGIES | configured.paths_by_name("STRATEGIES", MAX_STRATEGY_LENGTH)


def get_strategy(name: str) -> Strategy:
    """Return a new instance of the named strategy, or raise ValueError if there is none."""
    paths = strategy_paths()
    if name not in paths:
        raise ValueError(f"strategy must be one of {', '.join(paths)}, not {name!r}.")
    return configured.load("STRATEGIES", paths[name], Strategy)  # type: ignore[type-abstract]


def strategy_label(name: str) -> str:
    """Return what editors call a strategy, even one that the settings no longer have."""
    label = get_strategy(name).label if name in strategy_paths() else ""
    return str(label or capfirst(name.replace("_", " ")))


def strategy_choices() -> list[tuple[str, str]]:
    """Return the choices for a form field. Hosts' Wagtail migrations name this function."""
    return [(name, strategy_label(name)) for name in strategy_paths()]


def get_filters() -> list[Filter]:
    """Return a new instance of each filter, with the host's last."""
    paths = [*BUILT_IN_FILTERS, *configured.paths("FILTERS")]
    return [configured.load("FILTERS", path, Filter) for path in paths]

"""What the panel on an article's edit page shows: its box, the rules on it, and its figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Count, Model, Q, QuerySet, Sum

from django_recsim import clock, conf, error_log
from django_recsim.extensions.recommending import strategy_paths
from django_recsim.models import BoxView, Depth, Read, ReadRollup, Rule, RuleKind
from django_recsim.models.rules import ARTICLE_FIELDS
from django_recsim.recommend.arguments import make_query
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import DEFAULT_LIMIT
from django_recsim.recommend.results import Recommendation
from django_recsim.reports import articles, placements
from django_recsim.reports.rules import State, states
from django_recsim.sources.refs import Ref
from django_recsim.storage import timeouts

# Placements are names in the site's templates, so they are learned from this many box views.
SAMPLED_BOX_VIEWS = 5_000
MAX_PLACEMENTS = 8
# A ban is listed if its article would be this near to the box without it.
BAN_REACH = 20
# Reads have no index by article, so a count goes through all that are recent. It is kept a while.
READS_CACHE_SECONDS = 300
# A site that stores more reads than this can't count them in time. About so many are sampled.
MAX_COUNTED_READS = 10_000_000
SAMPLED_READS = 2_000_000

_BYTES_PER_ENTRY = 8
_ID_LIMIT = 2**63


class Placement(NamedTuple):
    """A place for a box under articles, with the strategy and the size that it usually has."""

    name: str = ""
    strategy: str = "blend"
    limit: int = DEFAULT_LIMIT


class Box(NamedTuple):
    entries: list[Recommendation]
    #: The pins under the article, and the bans that keep an article out of this box.
    pins: list[tuple[Rule, State]]
    bans: list[Rule]
    #: Whether a rule allows no box here.
    is_forbidden: bool


class Reads(NamedTuple):
    total: int
    finished: int
    is_estimate: bool = False


def placements_under_articles() -> list[Placement]:
    """Return the placements that readers saw lately, the busiest first, or else the default."""
    recent = BoxView.objects.filter(at__gt=clock.now() - placements.DAYS * conf.DAY)
    rows = recent.order_by("-at").values_list("article", "placement", "strategy", "entries")
    shapes: dict[str, Counter[tuple[str, int]]] = defaultdict(Counter)
    for article, name, strategy, entries in rows[:SAMPLED_BOX_VIEWS]:
        if article:
            shapes[name][strategy, len(entries) // _BYTES_PER_ENTRY] += 1
    found = []
    for name in sorted(shapes, key=lambda name: (-shapes[name].total(), name))[:MAX_PLACEMENTS]:
        [((strategy, _size), _count)] = shapes[name].most_common(1)
        limit = max(size for _strategy, size in shapes[name]) or DEFAULT_LIMIT
        found.append(Placement(name, strategy if strategy in strategy_paths() else "blend", limit))
    return found or [Placement()]


def box(article: Model, placement: Placement, just_banned: Iterable[int] = ()) -> Box:
    """Return the box that a reader with no history gets. Bans of `just_banned` are listed too."""
    query = make_query(
        article, strategy=placement.strategy, limit=placement.limit, placement=placement.name
    )
    without_rules = recommend(replace(query, apply_rules=False, limit=BAN_REACH))
    near = {*just_banned, *query.pins, *(Ref.from_article(e.article).id for e in without_rules)}
    pins = pins_under(Ref.from_article(article).id, placement.name)
    bans = current(RuleKind.BAN).filter(article__in=near)
    return Box(recommend(query), states(pins), list(bans), query.is_forbidden)


def current(kind: RuleKind) -> QuerySet[Rule]:
    """Return the rules of a kind that have started and not ended, the latest first."""
    started = Rule.objects.not_ended().exclude(starts__gt=clock.for_query(clock.now()))
    return started.filter(kind=kind).select_related(*ARTICLE_FIELDS).order_by("-pk")


def pins_under(article: int, placement: str) -> QuerySet[Rule]:
    """Return the current pins that name the article as their place, and hold in a placement."""
    return current(RuleKind.PIN).filter(under_article=article, placement__in=["", placement])


def reads(article: int) -> Reads | None:
    """Return the reads of the last days, or None if they could not be counted in time."""
    key = f"django_recsim.panel.reads.{article}"
    with error_log.reported("An article's reads could not be counted"):
        if (counts := cache.get(key)) is None:
            with timeouts.longer():
                counts = _count_reads(article)._asdict()
            cache.set(key, counts, READS_CACHE_SECONDS)
        return Reads(**counts)
    return None


def _count_reads(article: int) -> Reads:
    """Count an article's recent reads. On a large site, estimate them from a sample of readers."""
    since = clock.now() - articles.DAYS * conf.DAY
    stored = int(ReadRollup.objects.aggregate(total=Sum("reads", default=0))["total"])
    if stored <= MAX_COUNTED_READS:
        return _count(Read.objects.active_since(since).filter(article=article), since)
    one_in = stored // SAMPLED_READS
    # Ids are digests, so the lowest are a random sample. They are one stretch of the index on
    # reader and article, and no other condition may tempt the database to another index.
    sample = _count(Read.objects.filter(reader__lt=_ID_LIMIT // one_in, article=article), since)
    return Reads(_rounded(one_in * sample.total), _rounded(one_in * sample.finished), True)


def _count(reads: QuerySet[Read], since: int) -> Reads:
    is_recent = Q(at__gte=since)
    counts = reads.aggregate(
        total=Count("id", filter=is_recent),
        finished=Count("id", filter=is_recent & Q(depth=Depth.FINISHED)),
    )
    return Reads(**counts)


def _rounded(estimate: int) -> int:
    """Return an estimate with two significant digits."""
    return int(float(f"{estimate:.2g}"))

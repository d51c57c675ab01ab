"""The articles that a campaign chooses from, and the trending ones that fill empty slots."""

from collections.abc import Iterator
from itertools import product, takewhile
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from django_recsim import clock, conf
from django_recsim.campaigns.articles import Sendable, all_visible, sendable
from django_recsim.campaigns.options import CampaignError, Kind, Options
from django_recsim.models import Article
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import MAX_LIMIT, Query
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref

MAX_TRENDING_BOXES = 24


class Candidates(NamedTuple):
    """The first `size` of `articles` are ranked for each reader. The rest only fill slots.

    `fillers` are positions in `articles`, best first.
    """

    articles: list[Sendable]
    size: int
    fillers: list[int]


def get_candidates(options: Options, chosen: list[Ref] | None) -> Candidates:
    """Return the `chosen` or else the recent articles. Raise CampaignError if none is left."""
    articles = _recent(options.hours) if chosen is None else sendable(chosen)
    if not articles and chosen is not None:
        raise CampaignError(
            _("No chosen article can be sent: each is hidden, sensitive, expired or banned.")
        )
    if not articles and not options.hours:
        raise CampaignError(
            _("No article can be sent: each is hidden, sensitive, expired or banned.")
        )
    if not articles:
        message = ngettext(
            "No article from the last %d hour can be sent. Choose articles, or more hours.",
            "No article from the last %d hours can be sent. Choose articles, or more hours.",
            options.hours,
        )
        raise CampaignError(message % options.hours)
    if options.sections:
        articles = [each for each in articles if each.metadata.section in options.sections]
        if not articles:
            raise CampaignError(_("None of the articles is in the chosen sections."))
    if limits := options.attribute_limits:
        articles = [each for each in articles if limits.admits(each.attributes)]
        if not articles:
            raise CampaignError(_("None of the articles has the chosen attributes."))
    if options.kind != Kind.PERSONAL:
        return Candidates(articles, len(articles), list(range(len(articles))))
    trending = list(dict.fromkeys(_trending(options, articles)))
    refs = {each.ref for each in articles}
    everything = articles + sendable([ref for ref in trending if ref not in refs])
    positions = {each.ref: position for position, each in enumerate(everything)}
    fillers = [positions[ref] for ref in trending if ref in positions]
    return Candidates(everything, len(articles), fillers)


def _recent(hours: int) -> list[Sendable]:
    """Return the articles of the last `hours` that can be sent, or all of them for 0."""
    if not hours:
        return sendable(list(all_visible()))
    since = clock.now() - hours * conf.HOUR
    found = sendable(list(dict.fromkeys(_possibly_recent(since))))
    sources = configured.sources()
    return [
        each
        for each in found
        if each.times.published >= since or not hooks.has_dates(sources[each.ref.source])
    ]


def _possibly_recent(since: int) -> Iterator[Ref]:
    """Yield the articles that were published or updated since a time, and perhaps some others."""
    for label, source in configured.sources().items():
        catalogued = Article.objects.filter(source=label).values_list("key", flat=True)
        if source.date_field and not hooks.works_out_dates(source):
            dates = hooks.newest_first(source).values_list("pk", source.date_field).iterator()
            newest = takewhile(lambda row: clock.seconds(row[1]) >= since, dates)
            keys = {*(str(key) for key, _date in newest), *catalogued.filter(updated__gte=since)}
        else:
            # An undated article's age counts from the update that found it.
            keys = set(map(str, hooks.visible_keys(source)))
            keys.difference_update(catalogued.filter(published__lt=since))
        yield from (Ref(label, key) for key in keys)


def _trending(options: Options, articles: list[Sendable]) -> Iterator[Ref]:
    """Yield what is trending in each of the articles' languages, sites and sections, in turn.

    The blend's recommendations follow, since it has some even when little is trending.
    """
    sites = sorted({(each.metadata.language, each.metadata.site) for each in articles})
    scopes = list(product(sites, options.sections or [""]))[:MAX_TRENDING_BOXES]
    for strategy in ("trending", "blend"):
        boxes = []
        for (language, site), section in scopes:
            query = Query(
                strategy=strategy,
                limit=MAX_LIMIT,
                sections=(section,) if section else (),
                attributes=options.attribute_limits,
                language=language,
                sites=(site,) if site else (),
                apply_rules=False,  # Bans and keep-apart rules are applied to the whole list.
            )
            boxes.append(recommend(query))
        for rank in range(MAX_LIMIT):
            yield from (Ref.from_article(box[rank].article) for box in boxes if rank < len(box))

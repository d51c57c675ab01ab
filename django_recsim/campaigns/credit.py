"""Finds the campaign that gets a conversion's credit, by the rule in `tracking.credit`.

It is the one that sent the reader the last mailed article that they opened before converting.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from django_recsim import conf
from django_recsim.campaigns import history, results
from django_recsim.campaigns.reports import MIN_GROUP_SIZE
from django_recsim.engine.arrays import Ints, ints, is_in
from django_recsim.models import Campaign, CampaignPart, Conversion
from django_recsim.models.conversions import CREDIT_SECONDS
from django_recsim.tracking.credit import creditable_reads


def find_campaigns(
    conversions: Sequence[Conversion], between: Callable[[], None]
) -> dict[int, int]:
    """Return the campaign's key by the conversion's. An edition's credit goes to its series.

    `between` is called after each campaign.
    """
    by_reader = defaultdict(list)
    for conversion in conversions:
        by_reader[conversion.reader].append(conversion)
    first = min(each.at for each in conversions) - CREDIT_SECONDS
    last = max(each.at for each in conversions)
    campaigns = history.sent_campaigns().filter(sent__gte=first - results.DAYS * conf.DAY)
    # The credit of a short list would tell that one of a few known readers had read its article.
    campaigns = campaigns.filter(made__lte=last, recipients__gte=MIN_GROUP_SIZE)
    if not (campaigns := campaigns.order_by("sent", "pk")):
        return {}
    reads = creditable_reads(by_reader, first, last).values_list(
        "reader", "article", "at", "last_at"
    )
    views = {(reader, article): times for reader, article, *times in reads}
    latest: dict[int, tuple[int, int]] = {}
    for campaign in campaigns:
        began, ended = results.begins(campaign), results.ends(campaign)
        articles = history.article_ids(campaign)
        listed = set(articles.tolist())
        readers = ints({reader for reader, article in views if article in listed})
        for reader, article in _sent_articles(campaign, articles, readers):
            for conversion in by_reader[reader]:
                since, until = max(began, conversion.at - CREDIT_SECONDS), min(ended, conversion.at)
                for opened in views.get((reader, article), ()):
                    # Of two campaigns that sent the same article, the later one wins.
                    if max(since, latest.get(conversion.pk, (0, 0))[0]) <= opened <= until:
                        latest[conversion.pk] = opened, campaign.series_id or campaign.pk
        between()
    return {key: campaign for key, (_opened, campaign) in latest.items()}


def _sent_articles(campaign: Campaign, articles: Ints, readers: Ints) -> Iterator[tuple[int, int]]:
    """Yield each of these readers with each article that the campaign sent them.

    Only the readers' own parts are loaded.
    """
    if not len(readers):
        return
    given_out = history.slots_given_out(campaign)
    parts = CampaignPart.objects.lines_of(campaign.pk)
    for id_, lowest, highest in parts.values_list("id", "lowest", "highest"):
        if not ((lowest <= readers) & (readers <= highest)).any():
            continue
        for part in parts.filter(id=id_):
            lines = part.lines()
            rows = is_in(lines.reader, readers) & ~lines.held_out
            theirs = lines[rows]
            slots = given_out(part, lines)[rows]
            owners = theirs.reader[np.nonzero(slots)[0]]
            yield from zip(owners.tolist(), articles[theirs.article[slots]].tolist(), strict=True)

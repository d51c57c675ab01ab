"""All that we hold about one reader, in a form that they can take away."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from django_recsim import clock, error_log
from django_recsim.campaigns.articles import stored_refs
from django_recsim.engine import money
from django_recsim.engine.arrays import EMPTY
from django_recsim.models import (
    Article,
    CampaignPart,
    Conversion,
    Depth,
    Outcome,
    PartKind,
    Read,
    Unsubscribe,
)
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql

_UNKNOWN: dict[str, Any] = {"article": None, "title": None, "url": None}


def export(readers: Collection[int]) -> dict[str, Any]:
    """Return all that is stored about the readers, latest first, ready for JSON."""
    return {
        "reads": _reads(readers),
        "conversions": list(_conversions(readers)),
        "lists": [each for id_ in readers for each in _lists(id_)],
        "unsubscribes": [
            {"cause": each.cause, "at": _time(each.at)}
            for each in Unsubscribe.objects.filter(reader__in=readers).order_by("-at")
        ],
    }


def _reads(readers: Collection[int]) -> list[dict[str, Any]]:
    reads = list(Read.objects.filter(reader__in=readers).order_by("-last_at", "-id"))
    rows = sql.rows_by_id(Article, ["source", "key"], [read.article for read in reads])
    articles = _describe(Ref(*ref) for _, *ref in rows)
    return [
        {
            **articles.get(read.article, _UNKNOWN),
            "first_read": _time(read.at),
            "last_read": _time(read.last_at),
            "depth": Depth(read.depth).name.lower(),
            "recommended": bool(read.from_box),
        }
        for read in reads
    ]


def _conversions(readers: Collection[int]) -> Iterator[dict[str, Any]]:
    """Yield each conversion, with any credit that has yet to move into the rollups.

    Credit for a read that is not their own is left out, since people share browsers and addresses.
    """
    for conversion in Conversion.objects.filter(reader__in=readers).order_by("-at", "kind"):
        credit = None
        if Read.objects.filter(reader__in=readers, article=conversion.article or 0).exists():
            refs = [each.ref for each in Article.objects.filter(pk=conversion.article or 0)]
            article = next(iter(_describe(refs).values()), _UNKNOWN)
            credit = {**article, "placement": conversion.placement}
        yield {
            "kind": conversion.kind,
            "at": _time(conversion.at),
            "value": None if conversion.value is None else str(money.to_decimal(conversion.value)),
            "credit": credit,
        }


def _lists(reader: int) -> Iterator[dict[str, Any]]:
    parts = CampaignPart.objects.for_reader(reader).filter(kind=PartKind.LINES)
    for part in parts.select_related("campaign").order_by("-campaign"):
        lines, campaign = part.lines(), part.campaign
        for row in np.flatnonzero((lines.reader == reader) & (lines.key != b"")):
            stored = stored_refs(campaign.pk, PartKind.ARTICLES) or []
            refs = [stored[at] for at in lines.article[row].tolist() if EMPTY < at < len(stored)]
            outcome = Outcome(part.line_outcomes(len(lines))[row])
            yield {
                "made": _time(campaign.made or campaign.created),
                "sent": _time(campaign.sent) if campaign.sent else None,
                "held_out": bool(lines.held_out[row]),
                "mail": outcome.name.lower() if part.outcomes else None,
                "articles": list(_describe(refs).values()),
            }


def _describe(refs: Iterable[Ref]) -> dict[int, dict[str, Any]]:
    """Return each article's name, title and URL by id. A hidden article gets only its name."""
    articles = {ref: {**_UNKNOWN, "article": str(ref)} for ref in refs}
    for ref, article in hooks.visible(articles).items():
        source = configured.source_of(article)
        with (
            error_log.reported("A hook raised in a history"),
            hooks.in_own_language(source, article),
        ):
            title, url = source.get_title(article), source.get_url(article)
            articles[ref].update(title=str(title), url=str(url))
    return {ref.id: described for ref, described in articles.items()}


def _time(seconds: int) -> str:
    return clock.moment(seconds).isoformat()

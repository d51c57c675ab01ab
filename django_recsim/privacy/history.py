"""All that we hold about one reader, in a form that they can take away."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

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


class Description(NamedTuple):
    """What a reader may be told of an article. One that the site hides has only its name."""

    article: str | None = None
    title: str | None = None
    url: str | None = None
    language: str = ""

    def exported(self) -> dict[str, Any]:
        return {"article": self.article, "title": self.title, "url": self.url}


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


def describe_ids(articles: Sequence[int]) -> dict[int, Description]:
    """Return a description of each of the articles that the catalogue has, by id."""
    return _describe(Ref(*ref) for _, *ref in sql.rows_by_id(Article, ["source", "key"], articles))


def _reads(readers: Collection[int]) -> list[dict[str, Any]]:
    reads = list(Read.objects.filter(reader__in=readers).order_by("-last_at", "-id"))
    articles = describe_ids([read.article for read in reads])
    return [
        {
            **articles.get(read.article, Description()).exported(),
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
        credited = conversion.article or 0
        if Read.objects.filter(reader__in=readers, article=credited).exists():
            article = describe_ids([credited]).get(credited, Description())
            credit = {**article.exported(), "placement": conversion.placement}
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
                "articles": [each.exported() for each in _describe(refs).values()],
            }


def _describe(refs: Iterable[Ref]) -> dict[int, Description]:
    """Return each article's description by id. The site is asked which of them are visible."""
    articles = {ref: Description(str(ref)) for ref in refs}
    for ref, article in hooks.visible(articles).items():
        source = configured.source_of(article)
        with (
            error_log.reported("A hook raised in a history"),
            hooks.in_own_language(source, article),
        ):
            title, url = source.get_title(article), source.get_url(article)
            language = hooks.language_code(source.get_language(article))
            articles[ref] = Description(str(ref), str(title), str(url), language)
    return {ref.id: described for ref, described in articles.items()}


def _time(seconds: int) -> str:
    return clock.moment(seconds).isoformat()

"""Both kinds of targeting, by exact recommendation strength."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.campaigns.articles import Sendable, all_visible, sendable, sensitive_ids
from django_recsim.campaigns.cuts import Top
from django_recsim.campaigns.members import Member, members
from django_recsim.eligibility.visibility import visible
from django_recsim.engine.arrays import ints
from django_recsim.engine.reads import NO_READS, Reads
from django_recsim.models import Depth, Read
from django_recsim.sources.refs import Ref, key_id

MOST_LISTS = 100


class TargetError(ValueError):
    """Nobody may be targeted with what was chosen."""


class Target(NamedTuple):
    article: Sendable
    member: Member
    rank: int
    strength: float


class Personal(NamedTuple):
    """A reader's articles with their strengths, strongest first."""

    member: Member
    articles: list[tuple[Sendable, float]]


class Targeting:
    """`include_all` keeps articles already read, and readers of zero strength."""

    def __init__(
        self, base_url: str, *, keys: Sequence[Any] | None = None, include_all: bool = False
    ) -> None:
        # Imported late: the admin imports this module in every web worker, and this loads scipy.
        from django_recsim.engine.strength import Strengths

        self._members, self._include_all = members(keys), include_all
        self._base_url, self._sensitive = base_url, sensitive_ids()
        #: The chosen articles that could not be sent.
        self.left_out: list[Ref] = []
        readers = ints(key_id(member.key) for member in self._members)
        _id, reader, article, last_at, depth = Read.objects.scan(
            "reader", "article", "last_at", "depth"
        )
        reads = Reads.of(reader, article, last_at)
        feeding = last_at >= clock.now() - conf.window_seconds()
        feeding &= ~np.isin(article, ints(self._sensitive))
        already = NO_READS if include_all else reads[depth != Depth.WALLED]
        self._strengths = Strengths(reads[feeding], readers, already)

    def readers_for(self, refs: Sequence[Ref], top: Top) -> list[Target]:
        """Article-level targeting: a list of readers for each article."""
        if len(refs) > MOST_LISTS:
            message = _("Choose at most %d articles, since each gets a list of its own.")
            raise TargetError(message % MOST_LISTS)
        targets = []
        for ref, article in self._chosen(refs).items():
            strength, has_read = self._strengths.of_article(ref.id)
            left = np.flatnonzero(self._include_all | (~has_read & (strength > 0)))
            best = left[np.argsort(-strength[left], kind="stable")][: top.of(len(left))]
            ranked = enumerate(zip(best.tolist(), strength[best].tolist(), strict=True), 1)
            targets += [Target(article, self._members[i], rank, s) for rank, (i, s) in ranked]
        return targets

    def articles_for(self, refs: Sequence[Ref] | None, count: int) -> list[Personal]:
        """Customised targeting: each reader's best of `refs`, or of all articles."""
        if refs is None:
            offered = [ref for ref in all_visible() if ref.id not in self._sensitive]
        else:
            offered = list(self._chosen(refs))
        picks = self._strengths.best_articles(ints(ref.id for ref in offered), count)
        found = self._sendable(offered[place] for place in np.unique(picks.article).tolist())
        articles = [found.get(ref) for ref in offered]

        chosen: dict[int, list[tuple[Sendable, float]]] = {}
        for reader, place, strength in zip(*(column.tolist() for column in picks), strict=True):
            if article := articles[place]:
                chosen.setdefault(reader, []).append((article, strength))
        readers = range(len(self._members)) if self._include_all else chosen
        return [Personal(self._members[reader], chosen.get(reader, [])) for reader in readers]

    def _sendable(self, refs: Iterable[Ref]) -> dict[Ref, Sendable]:
        """Those of `refs` that may be sent, in key order."""
        found = visible(ref for ref in refs if ref.id not in self._sensitive)
        by_key = sorted(found, key=lambda ref: (ref.source, found[ref].pk))
        made = (sendable(ref, found[ref], self._base_url) for ref in by_key)
        return {article.ref: article for article in made if article}

    def _chosen(self, refs: Sequence[Ref]) -> dict[Ref, Sendable]:
        if not (allowed := self._sendable(refs)):
            message = _("No chosen article can be sent: each is hidden, deleted or sensitive.")
            raise TargetError(message)
        self.left_out = [ref for ref in refs if ref not in allowed]
        return allowed

"""Fills a box from a supply of offers, with only what may be shown to this reader."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from django.db.models import Model

from django_recsim import faults
from django_recsim.eligibility.scope import Scope
from django_recsim.eligibility.visibility import visible
from django_recsim.engine.snapshot import Filing
from django_recsim.engine.text.copies import Sketcher, are_copies
from django_recsim.models import Article, sql
from django_recsim.serving.entries import Recommendation, reason
from django_recsim.serving.offers import Offer
from django_recsim.sources import configured, facts
from django_recsim.sources.refs import Ref

SPARE = 3
READ_CHECK = 100
# How far a box looks into each supply of articles before it gives up on filling a slot.
MOST_TRIED = 2_000


class Card(NamedTuple):
    """What picking needs to know of an article."""

    ref: Ref
    title: str
    filing: Filing
    published: int
    sketch: bytes

    def repeats(self, other: "Card") -> bool:
        return "" != self.title == other.title or are_copies(self.sketch, other.sketch)


class Picker:
    """`read_among` is needed only if `excluded` may lack some of what the reader has read."""

    def __init__(
        self,
        article: Model | None,
        limit: int,
        scope: Scope,
        excluded: set[int],
        read_among: Callable[[Sequence[int]], set[int]] | None,
    ) -> None:
        self.entries: list[Recommendation] = []
        self._limit, self._scope, self._read_among = limit, scope, read_among
        self._passed = set(excluded)
        self._shown: list[Card] = []
        # Its card comes with the first batch, to save a query.
        self._unseen = {} if article is None else {Ref.of(article).id: article}
        self._passed.update(self._unseen)

    def fill(self, offers: Iterable[Offer]) -> None:
        """Check a few more than needed, then ever more for as long as the box is short."""
        if len(self.entries) == self._limit:
            return
        unread = self._unread(islice(offers, MOST_TRIED))
        size = self._limit - len(self.entries) + SPARE
        while len(self.entries) < self._limit and (batch := list(islice(unread, size))):
            self._consider(batch)
            size *= 4

    def _unread(self, offers: Iterator[Offer]) -> Iterator[Offer]:
        fresh = (offer for offer in offers if offer.id not in self._passed)
        if self._read_among is None:
            yield from fresh
            return
        while batch := list(islice(fresh, READ_CHECK)):
            read = self._read_among([offer.id for offer in batch])
            yield from (offer for offer in batch if offer.id not in read)

    def _consider(self, offers: list[Offer]) -> None:
        at_hand = {offer.id: offer.article for offer in offers if offer.article is not None}
        cards = _cards([*(offer.id for offer in offers), *self._unseen], at_hand | self._unseen)
        self._shown += [cards.pop(id_) for id_ in self._unseen if id_ in cards]
        self._unseen = {}
        self._passed.update(cards)

        cards = {id_: c for id_, c in cards.items() if self._scope.admits(c.filing, c.published)}
        found = visible(card.ref for id_, card in cards.items() if id_ not in at_hand)
        for offer in offers:
            if len(self.entries) == self._limit or not (card := cards.pop(offer.id, None)):
                continue
            article = at_hand.get(offer.id) or found.get(card.ref)
            if article is None or any(map(card.repeats, self._shown)):
                continue
            told = reason(offer.why, card.filing, card.published)
            if (entry := Recommendation(article, offer.score, told)).is_presentable():
                self._shown.append(card)
                self.entries.append(entry)


def _cards(ids: list[int], at_hand: dict[int, Model]) -> dict[int, Card]:
    """From the catalogue, or worked out from the article itself until it gets there."""
    cards = {
        id_: Card(Ref(source, key), title.casefold(), Filing(*filing), published, bytes(sketch))
        for id_, source, key, title, published, sketch, *filing in sql.rows_by_id(
            Article, ("source", "key", "title", "published", "sketch", *Filing._fields), ids
        )
    }
    missing = {id_: at_hand[id_] for id_ in ids if id_ in at_hand and id_ not in cards}
    if not missing:
        return cards
    sketch = Sketcher()
    for source in configured.sources().values():
        own = {id_: each for id_, each in missing.items() if isinstance(each, source.model)}
        facts.prefetch_text(source, list(own.values()))
        for id_, article in own.items():
            try:
                cards[id_] = Card(
                    Ref.of(article),
                    str(source.get_title(article)).casefold(),
                    facts.filing(source, article),
                    facts.published_at(source, article),
                    sketch(facts.document(source, article)),
                )
            except Exception as error:
                faults.report("An article was left out of a box", error)
    return cards

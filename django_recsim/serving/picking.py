"""Fills a box from the top of a ranking, with only what may be shown to this reader."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from django.db.models import Model

from django_recsim import faults
from django_recsim.eligibility.scope import Scope
from django_recsim.eligibility.visibility import visible
from django_recsim.engine.ranking import Ranking, Why
from django_recsim.engine.snapshot import Filing
from django_recsim.engine.text.copies import Sketcher, are_copies
from django_recsim.models import Article, sql
from django_recsim.serving.entries import Recommendation, reason
from django_recsim.sources import configured, facts
from django_recsim.sources.refs import Ref

SPARE = 3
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


class Offer(NamedTuple):
    article: int
    score: float = 0.0
    why: Why = Why.NEW


class Picker:
    def __init__(
        self,
        article: Model | None,
        limit: int,
        scope: Scope,
        excluded: set[int],
        read_among: Callable[[Sequence[int]], set[int]],
    ) -> None:
        self.entries: list[Recommendation] = []
        self._limit, self._scope, self._read_among = limit, scope, read_among
        self._passed = set(excluded)
        self._shown: list[Card] = []
        # Its card comes with the first batch, to save a query.
        self._unseen = {} if article is None else {Ref.of(article).id: article}
        self._passed.update(self._unseen)

    def from_ranking(self, ranking: Ranking) -> None:
        for span in self._spans():
            columns = (column[span].tolist() for column in ranking)
            offers = [Offer(id_, score, Why(why)) for id_, score, why in zip(*columns, strict=True)]
            if not offers:
                return
            self._consider(offers, {})

    def from_latest(self) -> None:
        """The catalogue's newest, then the sources' own, for what no update has taken in yet."""
        listed = Article.objects.filter(self._scope.narrowing(), listed=True)
        for span in self._spans():
            ids = listed.order_by("-published", "-revision").values_list("id", flat=True)[span]
            if not (offers := [Offer(id_) for id_ in ids]):
                break
            self._consider(offers, {})

        for span in self._spans():
            dated = [
                (facts.published_at(source, article), article)
                for source in configured.sources().values()
                for article in facts.newest_first(source)[span]
            ]
            dated.sort(key=lambda pair: pair[0], reverse=True)
            fetched = {Ref.of(article).id: article for _, article in dated}
            self._consider([Offer(id_) for id_ in fetched], fetched)
            if len(dated) < span.stop - span.start:
                break

    def _spans(self) -> Iterator[slice]:
        """A few more than needed, then ever more for as long as the box is short."""
        start, size = 0, self._limit - len(self.entries) + SPARE
        while len(self.entries) < self._limit and start < MOST_TRIED:
            yield slice(start, start + size)
            start, size = start + size, size * 4

    def _consider(self, offers: list[Offer], fetched: dict[int, Model]) -> None:
        ids = [offer.article for offer in offers if offer.article not in self._passed]
        if not ids:
            return
        unread = set(ids) - self._read_among(ids)
        cards = _cards([*unread, *self._unseen], fetched | self._unseen)
        self._shown += [cards.pop(id_) for id_ in self._unseen if id_ in cards]
        self._unseen = {}
        self._passed.update(cards, set(ids) - unread)

        cards = {id_: c for id_, c in cards.items() if self._scope.admits(c.filing, c.published)}
        found = visible(card.ref for id_, card in cards.items() if id_ not in fetched)
        for id_, score, why in offers:
            if len(self.entries) == self._limit or not (card := cards.pop(id_, None)):
                continue
            article = fetched.get(id_) or found.get(card.ref)
            if article is not None and not any(map(card.repeats, self._shown)):
                self._shown.append(card)
                told = reason(why, card.filing, card.published)
                self.entries.append(Recommendation(article, score, told))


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

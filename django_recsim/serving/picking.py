"""Fills a box from a supply of offers, with only what may be shown to this reader."""

from collections.abc import Generator, Iterable, Iterator
from inspect import GEN_CLOSED, getgeneratorstate
from itertools import chain, islice

from django.db.models import Model
from django.utils.translation import gettext as _

from django_recsim.eligibility.visibility import visible
from django_recsim.serving.briefs import Brief
from django_recsim.serving.cards import Card, cards_of, refiled
from django_recsim.serving.entries import Recommendation
from django_recsim.serving.layout import Candidate, Layout
from django_recsim.serving.offers import Offer
from django_recsim.serving.wording import Wording

SPARE = 3
# How far a box looks into each supply of articles before it gives up on filling a slot.
MOST_TRIED = 2_000
MOST_BURIED = 100


class Picker:
    """A box is drafted from the catalogue, and the sources are asked for those articles alone.

    `reader` is needed only if `read` may lack some of what they have read.
    """

    def __init__(
        self,
        brief: Brief,
        article: Model | None = None,
        read: Iterable[int] = (),
        reader: int | None = None,
    ) -> None:
        self._brief, self._reader = brief, reader
        self._kept_from_page = brief.rulebook.kept_from(brief.page)
        # Its card comes with the first batch, to save a query.
        self._unseen = [] if brief.article is None else [Offer(brief.article, article=article)]
        self._passed = {*brief.exclude, *read, brief.article}
        self._on_page: list[Card] = []
        self._candidates: list[Candidate] = []

    def pick(self, supplies: Iterable[Iterable[Offer]]) -> list[Recommendation]:
        batches = chain.from_iterable(map(self._batches, supplies))
        while (entries := self.confirm(self._draft(batches))) is None:
            self._ask_sources(self._candidates)
        return entries

    def draft(self, offers: Iterable[Offer]) -> list[Candidate] | None:
        """None if `offers` are too few to settle the box."""
        draft = self._draft(batches := self._batches(offers))
        return None if getgeneratorstate(batches) == GEN_CLOSED else draft

    def confirm(self, draft: list[Candidate]) -> list[Recommendation] | None:
        """None if the sources tell otherwise than the catalogue, or a hook raises."""
        if not self._ask_sources(draft):
            return None
        shown, wording = [each for each in draft if not each.is_out], Wording()
        entries = [entry for each in shown if (entry := _entry(each, wording))]
        return entries if len(entries) == len(shown) else None

    def _draft(self, batches: Iterator[list[Candidate]]) -> list[Candidate]:
        """The box, and after it any that were hidden at the last update and could change it."""
        box = Layout(self._brief, self._on_page).of(self._likely(batches))
        return box + [each for each in self._candidates if each.is_doubtful]

    def _likely(self, batches: Iterator[list[Candidate]]) -> Iterator[Candidate]:
        """Of all so far, and then of further ones."""
        for batch in chain([self._candidates.copy()], batches):
            yield from (each for each in batch if not (each.is_out or each.is_doubtful))

    def _batches(self, offers: Iterable[Offer]) -> Generator[list[Candidate]]:
        """A few more than needed, then ever more for as long as the box is short."""
        fresh = (offer for offer in islice(offers, MOST_TRIED) if offer.id not in self._passed)
        size = self._brief.limit + SPARE
        while batch := list(islice(fresh, size)):
            self._candidates += (candidates := self._carded(batch))
            yield candidates
            size *= 4
            if sum(each.is_buried for each in self._candidates) > MOST_BURIED:
                return

    def _carded(self, offers: list[Offer]) -> list[Candidate]:
        asked = offers + self._unseen
        at_hand = {offer.id: offer.article for offer in asked if offer.article is not None}
        cards, read = cards_of([offer.id for offer in asked], at_hand, self._reader)
        self._on_page += [cards.pop(offer.id) for offer in self._unseen if offer.id in cards]
        self._unseen = []
        self._passed.update(cards)
        candidates = []
        for offer in offers:
            if (card := cards.pop(offer.id, None)) and offer.id not in read:
                candidates.append(candidate := Candidate(offer, card, offer.article))
                self._judge(candidate)
                if offer.article is not None:
                    self._refile(candidate, offer.article)
        return candidates

    def _ask_sources(self, candidates: list[Candidate]) -> bool:
        """Whether the catalogue was right about each of them."""
        asked = [each for each in candidates if each.article is None and not each.is_out]
        found, held = visible([each.card.ref for each in asked]), True
        for each in asked:
            card, each.article = each.card, found.get(each.card.ref)
            if each.article is None:
                each.is_out = True
            else:
                self._refile(each, each.article)
            held &= each.card is card and card.was_listed != each.is_out
        return held

    def _refile(self, candidate: Candidate, article: Model) -> None:
        if not self._brief.rulebook.names_sections:
            return
        if (card := refiled(candidate.card, article)) is not candidate.card:
            candidate.card = card
            self._judge(candidate)

    def _judge(self, candidate: Candidate) -> None:
        """A pin has to pass this too, so whatever forbids beats it."""
        card, rulebook = candidate.card, self._brief.rulebook
        names = card.names
        candidate.is_out |= (
            rulebook.bans(names)
            or not self._kept_from_page.isdisjoint(names)
            or not self._brief.scope.admits(card.filing, card.published)
        )
        # In a box of one section, burying that section would only bury everything.
        buried = rulebook.buries([card.id] if self._brief.scope.section else names)
        candidate.is_buried = buried and not (candidate.offer.is_pinned or candidate.is_out)


def _entry(candidate: Candidate, wording: Wording) -> Recommendation | None:
    """None for an article whose hooks raise, which is then out."""
    offer, card = candidate.offer, candidate.card
    told = (
        _("Editor’s pick")
        if offer.is_pinned
        else wording.reason(offer.why, card.filing.section, card.published)
    )
    entry = Recommendation(candidate.article, 0.0 if candidate.is_buried else offer.score, told)
    entry.wording = wording
    candidate.is_out = not entry.is_presentable()
    return None if candidate.is_out else entry

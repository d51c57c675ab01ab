"""Works out the boxes that a page should have in place of those that it came with."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from django.db.models import Model
from django.utils import translation
from django.utils.translation import gettext as _

from django_recsim.recommend.boxes import MAX_LISTED_ENTRIES, BoxToken, render_box
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import Reader
from django_recsim.sources import configured
from django_recsim.sources.hooks import visible
from django_recsim.sources.refs import Ref
from django_recsim.tracking import assignments
from django_recsim.tracking.box_counts import box_counts
from django_recsim.tracking.visitors import Visitor


class Swap(NamedTuple):
    """What should be put in a box's place. None leaves either part as it is."""

    html: str | None = None
    token: BoxToken | None = None


@dataclass
class PageOfBoxes:
    """The boxes of one page, and whom they are for. With no `visitor` they are for everyone."""

    boxes: Sequence[BoxToken]
    #: Returns the articles that the page shows outside these boxes. It is called only if needed.
    find_shown: Callable[[], Set[int]]
    visitor: Visitor | None = None
    reader: Reader | None = None
    #: The article that the reader came from, which no box shows.
    came_from: int | None = None

    @cached_property
    def shown(self) -> Set[int]:
        return self.find_shown()

    def swaps(self, is_current: Callable[[BoxToken], bool]) -> list[Swap]:
        """Return a swap for each box. One that `is_current` stays, unless it repeats another.

        The boxes that never give way choose first, and then the others in the page's order.
        """
        swaps = [Swap()] * len(self.boxes)
        taken = {box.ref.id for box in self.boxes if box.ref}
        for number, box in sorted(enumerate(self.boxes), key=lambda each: each[1].gives_way):
            entries: Sequence[int] = box.entries
            # The token of a long box does not tell all that the others must avoid.
            is_known = len(entries) < MAX_LISTED_ENTRIES or len(self.boxes) == 1
            repeats = box.gives_way and not taken.isdisjoint(entries)
            if box.template and (repeats or not is_known or not is_current(box)):
                swaps[number], entries = self._rank_again(box, taken)
            taken.update(entries)
        return swaps

    def _rank_again(self, box: BoxToken, taken: Set[int]) -> tuple[Swap, Sequence[int]]:
        """Return the box as it should be now, and the ids of its entries."""
        with translation.override(box.language):
            ref = box.ref
            visible_article = visible([ref]).get(ref) if ref else None
            # An article that no box may list can still have a page, on which rules must hold.
            article = visible_article or _load_hidden(ref)
            if ref and article is None:
                return Swap(), box.entries

            asked = replace(box.to_query(), article=article, reader=self.reader, is_reported=True)
            query = asked.excluding(
                {self.came_from or 0, *(taken | self.shown if box.gives_way else ())}
            )
            heading = box.heading
            if arm := self.visitor and assignments.find_arm(self.visitor, query):
                query = replace(query, strategy=arm.strategy)
                heading = heading or _("Read next")  # True of both arms, and favours neither.
            items = recommend(query)
            if self.visitor:  # Without one, this only corrects a box that its tag has counted.
                box_counts.count(query, items)
            asked = replace(asked, strategy=query.strategy)
            token = BoxToken.for_box(
                box.template, asked, items, heading=heading, gives_way=box.gives_way
            )
            html = None
            if token.content != box.content:
                html = render_box(
                    box.template, replace(query, article=visible_article), items, heading
                )
        entries = [Ref.from_article(item.article).id for item in items]
        if arm:
            return Swap(html, token._replace(experiment=arm.experiment, bucket=arm.bucket)), entries
        is_the_same = html is None and token.chances == list(box.chances)
        return Swap(html, None if is_the_same else token), entries


def _load_hidden(ref: Ref | None) -> Model | None:
    if ref is None or (source := configured.sources().get(ref.source)) is None:
        return None
    return source.model._base_manager.filter(pk=ref.key).first()

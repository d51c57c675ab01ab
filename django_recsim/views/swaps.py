"""Works out the box that a reader should have in place of the one that came with the page."""

from dataclasses import replace
from typing import NamedTuple

from django.db.models import Model
from django.utils import translation

from django_recsim.recommend.boxes import BoxToken, render_box
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import Query, Reader
from django_recsim.sources import configured
from django_recsim.sources.hooks import visible
from django_recsim.sources.refs import Ref
from django_recsim.tracking import assignments, pages
from django_recsim.tracking.visitors import Visitor


class Swap(NamedTuple):
    """What the script should put in a box's place. None leaves either part as it is."""

    html: str | None = None
    token: BoxToken | None = None


def swap_box(
    box: BoxToken, visitor: Visitor, reader: Reader | None, came_from: int | None, fresh: str
) -> Swap:
    """Return the box as it should be for this reader now, without the article they came from."""
    if reader is None and came_from not in box.entries and pages.is_fresh(fresh, box.fingerprint()):
        return Swap()
    with translation.override(box.language):
        ref = box.ref
        visible_article = visible([ref]).get(ref) if ref else None
        # An article that no box may list can still have a page, on which rules must hold.
        article = visible_article or _load_hidden(ref)
        if ref and article is None:
            return Swap()

        query = replace(
            Query(**box.options),
            article=article,
            article_id=ref.id if ref else None,
            reader=reader,
            is_reported=True,
            sites=tuple(box.options["sites"]),
            exclude=tuple(filter(None, [*box.options["exclude"], came_from])),
        )
        arm = assignments.find_arm(visitor, query)
        if arm:
            query = replace(query, strategy=arm.strategy)
        items = recommend(query)
        token = BoxToken.for_box(box.template, query, items)
        html = None
        if token.content != box.content:
            html = render_box(box.template, replace(query, article=visible_article), items)
    if arm:
        return Swap(html, token._replace(experiment=arm.experiment, bucket=arm.bucket))
    is_the_same = html is None and token.chances == list(box.chances)
    return Swap(html, None if is_the_same else token)


def _load_hidden(ref: Ref | None) -> Model | None:
    if ref is None or (source := configured.sources().get(ref.source)) is None:
        return None
    return source.model._base_manager.filter(pk=ref.key).first()

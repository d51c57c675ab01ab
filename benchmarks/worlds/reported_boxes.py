"""Shows the working tree's boxes, and stores them as the script's reports would."""

import sys
from dataclasses import replace
from itertools import count

from django_recsim.models import BoxView, Depth, Read
from django_recsim.recommend.arguments import make_query
from django_recsim.recommend.boxes import DEFAULT_TEMPLATE, BoxToken
from django_recsim.recommend.pipeline import recommend
from django_recsim.sources.refs import Ref
from django_recsim.tracking import box_views
from django_recsim.tracking.visitors import Visitor

MIN_STORED_SHARE = 0.9

_view_ids = count(1)


def show_reported_box(page, key, is_known, exclude, choose):
    """Show a box, store its view and its click, and return the clicked story or None."""
    # Each key is a contributor of its own, and is the one under which `record_read` logs.
    visitor = Visitor.from_key(key)
    query = make_query(page, reader=visitor.as_reader() if is_known else None, exclude=exclude)
    query = replace(query, is_reported=True)
    items = recommend(query)
    token = BoxToken.for_box(DEFAULT_TEMPLATE, query, items)
    clicked = choose([item.article for item in items])
    clicked_id = 0 if clicked is None else Ref.from_article(clicked).id
    box_views.record(visitor, next(_view_ids), token, clicked_id)
    return clicked


def check_stored():
    """Check that each stored click has a read that names it, and is finished if that read is."""
    views = set(BoxView.objects.exclude(clicked=0).values_list("id", "clicked", "finished"))
    rows = Read.objects.filter(from_box=1).values_list("box_view", "article", "depth")
    reads = {(view, article, depth == Depth.FINISHED) for view, article, depth in rows}
    assert views <= reads, f"{len(views - reads)} clicks disagree with their reads."
    # The rollups delete the box views of a contributor who is over the day's limit.
    print(f"  {len(views):,} of {len(reads):,} clicks are stored", file=sys.stderr)
    assert len(views) >= MIN_STORED_SHARE * len(reads)

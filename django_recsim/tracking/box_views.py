"""Records which boxes were seen and clicked."""

import numpy as np

from django_recsim import clock
from django_recsim.engine.arrays import ints
from django_recsim.models import BoxView, Depth, Read
from django_recsim.recommend.boxes import BoxToken
from django_recsim.storage import upserts
from django_recsim.tracking.visitors import Visitor


def record(
    visitor: Visitor, view_id: int | None, box: BoxToken, clicked: int, shown_at: int | None = None
) -> None:
    """Store a box view, and the read that its click began. `clicked` is 0 for none.

    `view_id` comes from the page view's receipt, so a repeated report counts once. It is None for
    a click that came before the receipt did. A click begins no read if the reader has erased
    that article since `shown_at`, since the report may be a late one.
    """
    now = clock.now()
    if view_id is not None:
        row = {
            "id": view_id,
            "at": now,
            "placement": box.placement,
            "strategy": box.options["strategy"],
            "article": box.ref.id if box.ref else 0,
            "entries": ints(box.entries).astype("<i8").tobytes(),
            "experiment": box.experiment,
            "bucket": box.bucket,
            "clicked": clicked if clicked in box.entries else 0,
            "finished": 0,
            "counted": 0,
            "pending": 1,
            "contributor": visitor.contributor(),
            "chances": np.array(box.chances, "<f4").tobytes() if box.chances else None,
            "own_story": box.own_story,
        }
        # A box may be swapped after its first report. Its figures go by that first one.
        later: upserts.Merges = {
            "id": None,
            "clicked": "first_set",
            "pending": "new",
            "contributor": "new",
        }
        upserts.upsert(
            BoxView, {name: later.get(name, "old") for name in row}, [list(row.values())]
        )
    if clicked and visitor.may_be_logged():
        # This merges with the page view that follows, whichever is logged first.
        read = visitor.new_read(clicked, now, Depth.OPENED, from_box=True)
        Read.objects.record_one(read._replace(box_view=view_id or 0), shown_at)

"""Which boxes were seen and clicked."""

from django_recsim import clock
from django_recsim.models import BoxView, Depth, Read, sql
from django_recsim.tracking.visitors import Visitor


def record(
    visitor: Visitor, view: int, placement: str, strategy: str, article: int, clicked: int
) -> None:
    """`view` names one box on one page load, so a repeated report counts once."""
    columns: dict[str, sql.Merge | None] = {
        "id": None,
        "at": "least",
        "placement": "new",
        "strategy": "new",
        "article": "new",
        "clicked": "greatest",
    }
    now = clock.now()
    sql.upsert(BoxView, columns, [(view, now, placement, strategy, article, clicked)])
    if clicked:
        # This merges with the page view that follows, whichever is logged first.
        Read.objects.record_one(visitor.read_of(clicked, now, Depth.OPENED, from_box=True))

"""Which boxes were seen and clicked."""

from django_recsim import clock
from django_recsim.models import BoxView, sql


def record(view: int, placement: str, strategy: str, article: int, clicked: int) -> None:
    """`view` names one box on one page load, so a repeated report counts once."""
    columns: dict[str, sql.Merge | None] = {
        "id": None,
        "at": "least",
        "placement": "new",
        "strategy": "new",
        "article": "new",
        "clicked": "greatest",
    }
    sql.upsert(BoxView, columns, [(view, clock.now(), placement, strategy, article, clicked)])

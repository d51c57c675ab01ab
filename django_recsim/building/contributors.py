"""Limits how much one contributor (an account or a network) can add to figures and feedback."""

from collections import Counter
from collections.abc import Collection

from django.db.models import Sum

from django_recsim import clock, conf
from django_recsim.engine.ids import digest
from django_recsim.engine.trends import HOUR
from django_recsim.models import BoxView, ContributorRollup, PlacementRollup
from django_recsim.storage import sql, upserts

# A contributor may have this share of the site's count, so that a mobile carrier's network counts
# in full on a large site. On a smaller one it may have the fixed amounts below.
MAX_SHARE = 0.01
ALLOWED_READS_AN_HOUR = 300
ALLOWED_BOXES_A_DAY, ALLOWED_CLICKS_A_DAY = 200, 20
# Boxes learn from only this part of those amounts under any one page, or on any one entry.
PART_FOR_ONE_ARTICLE = 0.1
# Those counts are kept for so many groups of articles, so that they can't tell what someone read.
ARTICLE_GROUPS = 64


def limit(total: int, allowed: int) -> int:
    """Return the most that one contributor may add where the whole site has `total`."""
    return max(allowed, int(MAX_SHARE * total))


class BoxQuota:
    """Decides which of a batch of box views count. Call `save` along with the other rollups."""

    def __init__(self, views: Collection[BoxView]) -> None:
        keys = {key for view in views for key in (view.contributor, *_article_keys(view))}
        known = [
            row
            for batch in sql.batches(list(keys))
            for row in ContributorRollup.objects.filter(pk__in=batch)
        ]
        self._seen = Counter({row.pk: row.seen for row in known})
        self._clicks = Counter({row.pk: row.clicks for row in known})
        last_day = PlacementRollup.objects.filter(hour__gt=(clock.now() - conf.DAY) // HOUR)
        site = last_day.aggregate(seen=Sum("seen", default=0), clicks=Sum("clicks", default=0))
        self._max_seen = limit(int(site["seen"]), ALLOWED_BOXES_A_DAY)
        self._max_clicks = limit(int(site["clicks"]), ALLOWED_CLICKS_A_DAY)

    def admit(self, view: BoxView) -> bool:
        """Return whether what is new about `view` counts, and if so, use up some of the quota.

        Once the clicks are used up, boxes stop counting too, or the click-through rate would fall.
        A view that counts, but that boxes should not learn from, is marked as a repeat.
        """
        contributor = view.contributor
        is_new = view.counted == 0
        has_new_click = bool(view.clicked) and view.counted < 2
        if not contributor or not (is_new or has_new_click):
            return True
        if self._clicks[contributor] >= self._max_clicks:
            return False
        if is_new and self._seen[contributor] >= self._max_seen:
            return False
        self._seen[contributor] += is_new
        self._clicks[contributor] += has_new_click
        page, entry = _article_keys(view)
        # Most contributors see few boxes, and counting their pages would take a row for each view.
        if is_new and self._seen[contributor] > PART_FOR_ONE_ARTICLE * self._max_seen:
            self._seen[page] += 1
            view.is_repeat |= self._seen[page] > PART_FOR_ONE_ARTICLE * self._max_seen
        if has_new_click:
            self._clicks[entry] += 1
            view.is_repeat |= self._clicks[entry] > PART_FOR_ONE_ARTICLE * self._max_clicks
        return True

    def save(self) -> None:
        """Store how much of its quota each contributor has used."""
        day = clock.now() // conf.DAY
        rows = [(id_, day, self._seen[id_], self._clicks[id_]) for id_ in self._seen | self._clicks]
        merges: upserts.Merges = {"id": None, "day": "old", "seen": "new", "clicks": "new"}
        upserts.upsert_counts(ContributorRollup, merges, rows)


def _article_keys(view: BoxView) -> tuple[int, int]:
    """Return the keys of the contributor's counts for the view's page and its clicked entry."""
    page, entry = (str(each % ARTICLE_GROUPS) for each in (view.article, view.clicked))
    return digest(str(view.contributor), "page", page), digest(
        str(view.contributor), "entry", entry
    )

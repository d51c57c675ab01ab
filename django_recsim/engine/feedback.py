"""What happened in boxes: each entry's clicks and finished reads, beside those expected of it.

An entry is expected to get its placement's usual clicks, times its slot's share of them. Comparing
with that corrects for position. The counts are kept for each article, and for each *route*: the
article as an entry under one page.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from django_recsim.engine import packing
from django_recsim.engine.arrays import Flags, Floats, Ints, factorize, ints, locate, top
from django_recsim.engine.decay import decay, drop_tiny, sum_by, within_limit
from django_recsim.engine.ids import combine, digest
from django_recsim.engine.trends import HOUR

#: One entry of one box view. `seen`, `clicks` and `finished` are 1 for what is yet to be counted.
IMPRESSION = np.dtype(
    [
        ("view", np.int64),  # A number that the entries of one box view share
        ("at", np.int64),
        ("placement", np.int64),  # See `placement_id`.
        ("page", np.int64),  # The article that the box was under, or 0
        ("article", np.int64),
        ("slot", np.int16),  # From 0. If the order is unknown, it is 0 for every entry.
        ("has_random_slot", np.bool_),
        ("is_own_story", np.bool_),
        ("seen", np.int8),
        ("clicks", np.int8),
        ("finished", np.int8),
    ]
)
type Impressions = NDArray[np.void]
NO_IMPRESSIONS: Impressions = np.empty(0, IMPRESSION)

MAX_SLOTS = 20
# Entries are judged by the last few hours and the last few days. Layouts and readers' habits change
# more slowly.
HALF_LIVES = {"3h": 3 * HOUR, "48h": 48 * HOUR}
LONG = -1
SITE_HALF_LIFE = 7 * 24 * HOUR
# Every entry starts as if it had had this many expected clicks, and had got them.
PRIOR_CLICKS = 5
# Until exploration has measured it, a slot's share of attention falls as 1 / √place. That counts
# for as much as this many clicks in each slot.
PRIOR_ATTENTION, PRIOR_SLOT_CLICKS = 1 / np.sqrt(np.arange(1, MAX_SLOTS + 1)), 20
# The own story loses its slots when it falls short of other entries by this many standard errors.
MIN_Z_SCORE = 2
# So many of the articles that do best in boxes are candidates for every box.
BEST_ARTICLES = 20
# These limit what each web process fetches after an update.
MAX_KEYS, MAX_PLACEMENTS = 10_000, 200

# The columns of the tables of entries, and those of the table of placements.
EXPECTED, CLICKS, FINISHED = range(3)
BOXES, BOX_CLICKS, RANDOM_SEEN, RANDOM_CLICKS = range(4)


def placement_id(name: str, strategy: str, *, has_page: bool) -> int:
    """Return the id of a kind of box that has its own click rate. Sites often name no placement."""
    return digest(name, strategy, str(has_page))


class Table(NamedTuple):
    """Decayed counts for each of the sorted `keys`."""

    keys: Ints
    counts: Floats

    @classmethod
    def empty(cls, *shape: int) -> Self:
        return cls(ints(), np.empty((0, *shape), np.float32))

    def get(self, keys: Ints) -> Floats:
        """Return the counts of `keys`, with zeros for those that have none."""
        positions, found = locate(self.keys, keys)
        counts = np.zeros((len(keys), *self.counts.shape[1:]), np.float32)
        counts[found] = self.counts[positions[found]]
        return counts

    def plus(self, remaining: Floats, keys: Ints, counts: Floats, limit: int) -> Table:
        """Return the table with only `remaining` of its counts, and with the new ones added."""
        keys = np.concatenate([self.keys, keys])
        counts = np.concatenate([drop_tiny(self.counts * remaining), counts], dtype=np.float32)
        first, counts = sum_by(keys, counts)
        columns = counts.reshape(len(first), np.prod(counts.shape[1:]))
        kept = within_limit(np.zeros_like(first), columns, limit)
        return Table(keys[first[kept]], counts[kept])


class Lifts(NamedTuple):
    """How some articles did beside what was expected, where 1 is as expected or unknown.

    Each array's last axis is the article.
    """

    expected: Floats  # The expected clicks, by half-life
    clicks: Floats  # By half-life
    finishing: Floats  # Of the share of clicks that were finished
    route: Floats  # Of finished reads under this page, beyond the article's own lifts

    @property
    def total(self) -> Floats:
        """The lift in finished reads, under this page."""
        return np.asarray(self.clicks[LONG] * self.finishing * self.route)

    def take(self, positions: Ints) -> Lifts:
        return Lifts(*(each.take(positions, axis=-1) for each in self))


@dataclass(frozen=True)
class Feedback:
    """The decayed counts of a site's box views, `at` a time."""

    at: int = 0
    # By key, then EXPECTED, CLICKS or FINISHED, then half-life. Routes have only the LONG one.
    articles: Table = field(default_factory=lambda: Table.empty(3, len(HALF_LIVES)))
    routes: Table = field(default_factory=lambda: Table.empty(3))
    # The same for all entries, with key 1 for those on the page's own story and 0 for the rest.
    kinds: Table = field(default_factory=lambda: Table.empty(3))
    # By placement, then BOXES, BOX_CLICKS, RANDOM_SEEN or RANDOM_CLICKS, then slot.
    placements: Table = field(default_factory=lambda: Table.empty(4, MAX_SLOTS))

    def __bool__(self) -> bool:
        return bool(len(self.articles.keys))

    def lifts(self, page: int | None, articles: Ints) -> Lifts:
        """Return how these articles did in all boxes, and under `page`."""
        expected, clicks, finished = self.articles.get(articles).transpose(1, 2, 0)
        click_lift = _lift(clicks, expected)
        finishing = _lift(finished[LONG], clicks[LONG] * self.finish_rate)
        route = self.routes.get(combine(ints([page or 0]), articles)).T
        usual = route[EXPECTED] * click_lift[LONG]
        route_lift = _lift(route[CLICKS], usual)
        route_lift *= _lift(route[FINISHED], route[CLICKS] * self.finish_rate * finishing)
        return Lifts(expected, click_lift, finishing, route_lift)

    def boxes_seen(self, placement: int) -> float:
        """Return the decayed number of a placement's box views."""
        return self._boxes_seen.get(placement, 0)

    @cached_property
    def _boxes_seen(self) -> dict[int, float]:
        keys, counts = self.placements
        return dict(zip(keys.tolist(), counts[:, BOXES].sum(axis=1).tolist(), strict=True))

    def attention(self, impressions: Impressions) -> Floats:
        """Return each entry's share of its box's clicks, if all entries were equally good."""
        placements, number = factorize(impressions["placement"])
        counts = self.placements.get(placements)
        # Correct the prior by how far each slot's clicks in random orders depart from it.
        seen, clicks = counts[:, RANDOM_SEEN], counts[:, RANDOM_CLICKS]
        expected = seen * PRIOR_ATTENTION
        expected *= ((clicks.sum(axis=1) + 1e-9) / (expected.sum(axis=1) + 1e-9))[:, None]
        curves = PRIOR_ATTENTION * (clicks + PRIOR_SLOT_CLICKS) / (expected + PRIOR_SLOT_CLICKS)
        attention = curves[number, impressions["slot"]]
        view = factorize(impressions["view"])[1]
        return np.asarray(attention / np.bincount(view, attention)[view])

    @cached_property
    def finish_rate(self) -> float:
        """The share of all clicks that led to a finished read."""
        totals = self.kinds.counts.sum(axis=0)
        return float(totals[FINISHED] / max(totals[CLICKS], 1))

    @cached_property
    def best_articles(self) -> Ints:
        """The articles whose recent finished reads most exceed what was expected."""
        lifts = self.lifts(None, self.articles.keys)
        return self.articles.keys[top(lifts.clicks[0] * lifts.finishing - 1, BEST_ARTICLES)]

    @cached_property
    def rejects_own_story(self) -> bool:
        """Whether entries on the page's own story surely get fewer finished reads than others."""
        others, own = self.kinds.get(ints([0, 1]))
        # If both did equally well, each finished read would be an own story's with this chance.
        share = own[EXPECTED] / max(own[EXPECTED] + others[EXPECTED], 1e-9)
        finished = own[FINISHED] + others[FINISHED]
        error = np.sqrt(finished * share * (1 - share))
        return bool(finished * share - own[FINISHED] > MIN_Z_SCORE * max(error, 1))

    def pack(self) -> bytes:
        tables = {name: getattr(self, name)._asdict() for name in _TABLES}
        arrays = {
            f"{name}.{part}": array for name in tables for part, array in tables[name].items()
        }
        return packing.pack(at=self.at, **arrays)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """Return stored counts, or raise ValueError if they have another shape."""
        arrays, tables = packing.unpack(data), {}
        for name in _TABLES:
            keys, empty = arrays[f"{name}.keys"], getattr(NO_FEEDBACK, name).counts
            tables[name] = Table(
                keys, arrays[f"{name}.counts"].reshape(len(keys), *empty.shape[1:])
            )
        return cls(int(arrays["at"]), **tables)


_TABLES = ("articles", "routes", "kinds", "placements")
NO_FEEDBACK = Feedback()


def update(before: Feedback, impressions: Impressions, now: int) -> Feedback:
    """Return the feedback with the `impressions` added. Each box view must come whole."""
    half_lives = np.array(list(HALF_LIVES.values()), float)
    site_half_life = np.array([SITE_HALF_LIFE], float)
    elapsed, ages = now - before.at, now - impressions["at"]
    left, site_left = decay(elapsed, half_lives), decay(elapsed, site_half_life)
    site_weights = decay(ages, site_half_life)
    added = _count_placements(impressions, site_weights[:, 0])
    placements = before.placements.plus(site_left, *added, MAX_PLACEMENTS)

    keys, number = factorize(impressions["placement"])
    totals = placements.get(keys).sum(axis=2)
    click_rate = (totals[:, BOX_CLICKS] / np.maximum(totals[:, BOXES], 1))[number]
    attention = Feedback(placements=placements).attention(impressions)
    expected = impressions["seen"] * click_rate * attention
    counts = np.column_stack([expected, impressions["clicks"], impressions["finished"]])
    decayed = counts[..., None] * decay(ages, half_lives)[:, None]

    articles, kinds = impressions["article"], impressions["is_own_story"].astype(np.int64)
    routes = combine(impressions["page"], articles)
    return Feedback(
        now,
        before.articles.plus(left, articles, decayed, MAX_KEYS),
        before.routes.plus(left[LONG], routes, decayed[..., LONG], MAX_KEYS),
        before.kinds.plus(site_left, kinds, counts * site_weights, MAX_KEYS),
        placements,
    )


def _count_placements(impressions: Impressions, weight: Floats) -> tuple[Ints, Floats]:
    """Return the distinct placements, and the counts that these impressions add to each."""
    placements, number = factorize(impressions["placement"])
    is_first: Flags = np.diff(impressions["view"], prepend=-1) != 0
    is_random = impressions["has_random_slot"]
    added = {
        BOXES: impressions["seen"] * is_first,
        BOX_CLICKS: impressions["clicks"],
        RANDOM_SEEN: impressions["seen"] * is_random,
        RANDOM_CLICKS: impressions["clicks"] * is_random,
    }
    counts = np.zeros((len(placements), len(added), MAX_SLOTS))
    for column, values in added.items():
        np.add.at(counts, (number, column, impressions["slot"]), values * weight)
    return placements, counts


def _lift(observed: Floats, expected: Floats) -> Floats:
    return (observed + PRIOR_CLICKS) / (expected + PRIOR_CLICKS)

"""How often and how lately each reader has read, and who is new, loyal, fading or lapsed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from django_recsim.engine import churn
from django_recsim.engine.arrays import Flags, Floats, Ints, run_starts
from django_recsim.engine.columns import Column

DAY = 86_400
# A month without a read is a lapse.
LAPSE_DAYS = 30
# One or two visits may be chance, and there is nothing to fade from.
MIN_HABIT_DAYS = 3
READS_AT_ONCE = 1_000_000


class Periods(NamedTuple):
    """The numbers of days that define the stages. All follow from the length of a lapse."""

    lapse: int

    @classmethod
    def from_retention(cls, retention_days: int) -> Self:
        """Shorten the periods where reads would be deleted before a lapse could be seen."""
        return cls(max(1, min(LAPSE_DAYS, retention_days // 2)))

    @property
    def new(self) -> int:
        """How long a reader stays new: two weeks, for a lapse of a month."""
        return max(1, (self.lapse - 1) // 2)

    @property
    def loyal(self) -> int:
        """On how many of the last `lapse` days a loyal reader reads: about twice a week."""
        return max(2, math.ceil(self.lapse / 4))

    @property
    def habit(self) -> int:
        """How far back the visits that make a habit may lie."""
        return 2 * self.lapse

    @property
    def overdue(self) -> int:
        """The absence at which the plain rule calls a reader fading: ten days, for a month."""
        return math.ceil(self.lapse / 3)


@dataclass(frozen=True)
class Activity:
    """The reads of readers who are numbered from 0, one for each reader and article.

    `midnight` is when today began. Days are counted back from it, 24 hours at a time.
    """

    readers: int
    reader: Ints
    first_at: Ints
    last_at: Ints
    now: int
    midnight: int

    def where(self, kept: Flags) -> Self:
        """Return the reads that `kept` marks, with no copy if that is all of them."""
        return self if kept.all() else self._only(kept)

    def days_ago(self, days: int) -> Self:
        """Return the reads as they stood so many days ago."""
        then = self.now - days * DAY
        past = self.where(self.first_at < then)
        last_at = np.where(past.last_at < then, past.last_at, past.first_at)
        return replace(past, last_at=last_at, now=then, midnight=self.midnight - days * DAY)

    @cached_property
    def days_away(self) -> Floats:
        """The days since each reader's last read, which is infinite for one who has none."""
        latest = np.full(self.readers, -np.inf)
        for part in self._parts():
            np.maximum.at(latest, part.reader, part.last_at.astype(np.float64))
        return np.asarray(np.maximum(0, self.now - latest) / DAY)

    def articles_read(self, days: int) -> Ints:
        """Return how many articles each reader has read in the last `days`."""
        counts = np.zeros(self.readers, np.int64)
        for part in self._parts():
            np.add.at(counts, part.reader[part.last_at >= self.now - days * DAY], 1)
        return counts

    def days_read(self, days: int) -> Ints:
        """Return on how many calendar days each reader has read, within the last `days`."""
        since, width = self.now - days * DAY, days + 2
        column = Column(np.int64)
        for part in self._parts():
            is_earlier = (part.first_at >= since) & (part.first_at < part.last_at)
            for at, kept in ((part.last_at, part.last_at >= since), (part.first_at, is_earlier)):
                days_before_today = np.maximum(0, -((at[kept] - self.midnight) // DAY))
                keys = np.sort(part.reader[kept].astype(np.int64) * width + days_before_today)
                column.extend(keys[run_starts(keys)])
        visits = column.finish()
        visits.sort()
        return np.bincount(visits[run_starts(visits)] // width, minlength=self.readers)

    def _parts(self) -> Iterator[Self]:
        """Yield the reads a slice at a time, so that no step needs a copy of them all."""
        for start in range(0, len(self.reader), READS_AT_ONCE):
            yield self._only(slice(start, start + READS_AT_ONCE))

    def _only(self, which: Flags | slice) -> Self:
        reader, first_at, last_at = self.reader[which], self.first_at[which], self.last_at[which]
        return replace(self, reader=reader, first_at=first_at, last_at=last_at)


class Stages:
    """Tells which readers are at each stage. One with no read is at none.

    `activity` holds the reads of the last `retention_days`.
    """

    def __init__(self, activity: Activity, retention_days: int, periods: Periods) -> None:
        self._activity = activity
        self._periods = periods
        age = activity.now - int(activity.first_at.min(initial=activity.now))
        #: How many days the reads go back, which is few on a newly installed site.
        self.recorded_days = min(retention_days, age / DAY)

    @cached_property
    def new(self) -> Flags:
        """Whose first read is recent, and follows a whole lapse in which reads were recorded.

        Without the second condition, every old hand would be new on a newly installed site.
        """
        activity = self._activity
        days = min(self._periods.new, self.recorded_days - self._periods.lapse)
        is_new = np.isfinite(activity.days_away)
        is_new[activity.reader[activity.first_at < activity.now - days * DAY]] = False
        return is_new

    @cached_property
    def loyal(self) -> Flags:
        """Who reads on many days, and has not been away for long."""
        is_frequent = self._activity.days_read(self._periods.lapse) >= self._periods.loyal
        return is_frequent & (self._activity.days_away < self._periods.overdue) & ~self.fading

    @cached_property
    def fading(self) -> Flags:
        """Who had a habit, has been away, and is among the likeliest not to come back."""
        readers, risk = self.risk
        is_fading = np.zeros(self._activity.readers, np.bool_)
        is_fading[readers] = self._riskiest(self._activity.days_away[readers], risk)
        return is_fading

    @cached_property
    def lapsed(self) -> Flags:
        """Who has read, but not lately."""
        away = self._activity.days_away
        return np.isfinite(away) & (away > self._periods.lapse)

    @cached_property
    def risk(self) -> tuple[Ints, Floats]:
        """The readers with a habit, and a score that is higher for those likelier to stop.

        It is learned from who stopped during the last lapse. If too few did, or it would have
        found no more of them than the days away would, then it is the days away.
        """
        past = self._activity.days_ago(self._periods.lapse)
        earlier, earlier_features = self._habits(past)
        has_stopped, away = self.lapsed[earlier], past.days_away[earlier]
        readers, features = self._habits(self._activity)
        if (weights := churn.fit(earlier_features, has_stopped)) is not None:
            by_model = self._riskiest(away, earlier_features @ weights)
            if has_stopped[by_model].sum() > has_stopped[self._riskiest(away, away)].sum():
                return readers, features @ weights
        return readers, self._activity.days_away[readers]

    def _riskiest(self, days_away: Floats, risk: Floats) -> Flags:
        """Mark as many readers as are overdue: the riskiest of those away half that long."""
        if not (count := np.count_nonzero(days_away >= self._periods.overdue)):
            return np.zeros(len(risk), np.bool_)
        is_away = days_away >= self._periods.overdue / 2
        return np.asarray(is_away & (risk >= np.partition(risk[is_away], -count)[-count]))

    def _habits(self, activity: Activity) -> tuple[Ints, Floats]:
        """Return the readers who have a habit and have not lapsed, and the features of each."""
        lapse = self._periods.lapse
        habit_days = activity.days_read(self._periods.habit)
        readers = np.flatnonzero((habit_days >= MIN_HABIT_DAYS) & (activity.days_away <= lapse))
        away, habit_days = activity.days_away[readers], habit_days[readers]
        counts = (
            habit_days,
            activity.days_read(lapse)[readers],
            activity.articles_read(lapse)[readers],
        )
        # Each visit that their habit would have brought is the same evidence that they have left.
        missed_visits = away * habit_days / self._periods.habit
        return readers, np.column_stack([*np.log1p([away, *counts]), missed_visits])

"""What a segment asks of a reader, and the segments that exist."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from django.db.models import TextChoices
from django.utils.translation import gettext, ngettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from django_recsim import conf
from django_recsim.engine.ids import digest
from django_recsim.engine.segments import MIN_HABIT_DAYS, Periods
from django_recsim.models import Segment


class Stage(TextChoices):
    """Each is a ready-made segment, whose name in a campaign's options is the value."""

    NEW = "new", pgettext_lazy("kind of reader", "New")
    LOYAL = "loyal", _("Loyal")
    FADING = "fading", _("Fading")
    LAPSED = "lapsed", _("Lapsed")


@dataclass(frozen=True)
class Criteria:
    """All of these must hold. `forms.CriteriaForm` says what each means.

    They are stored as JSON in `Segment.criteria`, so their names must stay.
    """

    stage: str = ""
    sections: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    min_articles: int = 1
    max_articles: int | None = None
    min_days: int = 1
    days: int | None = None
    quiet_days: int | None = None

    @classmethod
    def from_segment(cls, segment: Segment) -> Self:
        return cls(**segment.criteria)

    def fingerprint(self) -> str:
        """Return a digest that changes whenever the criteria, or the periods under them, do."""
        return str(digest(repr(self), str(retention_days())))

    def describe(self) -> str:
        """Return the criteria in words."""
        if self.stage and self == Criteria(self.stage):
            return describe_stage(self.stage)
        read = gettext("Read %s.") % ", ".join(self._phrases())
        if self.stage:
            return gettext("%(stage)s readers. %(read)s") % {
                "stage": Stage(self.stage).label,
                "read": read,
            }
        return read

    def _phrases(self) -> Iterator[str]:
        if self.max_articles:
            limits = {"least": self.min_articles, "most": self.max_articles}
            message = ngettext(
                "from %(least)d to %(most)d article",
                "from %(least)d to %(most)d articles",
                self.max_articles,
            )
            yield message % limits
        else:
            count = self.min_articles
            yield ngettext("at least %d article", "at least %d articles", count) % count
        if self.sections:
            yield gettext("in %s") % _any_of(self.sections)
        by_name: dict[str, list[str]] = {}
        for attribute in self.where:
            by_name.setdefault(attribute.partition(":")[0], []).append(attribute)
        for values in by_name.values():
            yield gettext("with %s") % _any_of(values)
        if self.min_days > 1:
            yield (
                ngettext("on at least %d day", "on at least %d days", self.min_days) % self.min_days
            )
        days = min(self.days or retention_days(), retention_days())
        yield ngettext("in the last %d day", "in the last %d days", days) % days
        if days := self.quiet_days or 0:
            message = ngettext("but none in the last %d day", "but none in the last %d days", days)
            yield message % days


def retention_days() -> int:
    return conf.retention_seconds() // conf.DAY


def periods() -> Periods:
    return Periods.from_retention(retention_days())


def describe_stage(stage: str) -> str:
    """Return what a stage means on this site."""
    first = ngettext(
        "First read in the last %(new)d day.", "First read in the last %(new)d days.", periods().new
    )
    none_earlier = ngettext(
        "No earlier read in the %(kept)d day that is kept.",
        "No earlier read in the %(kept)d days that are kept.",
        retention_days(),
    )
    meanings: dict[str, str] = {
        Stage.NEW: f"{first} {none_earlier}",
        Stage.LOYAL: ngettext(
            "Read on at least %(loyal)d of the last %(lapse)d day, and still reading.",
            "Read on at least %(loyal)d of the last %(lapse)d days, and still reading.",
            periods().lapse,
        ),
        Stage.FADING: ngettext(
            "Read on at least %(visits)d of the last %(habit)d day, has been away, and is among "
            "the likeliest not to come back.",
            "Read on at least %(visits)d of the last %(habit)d days, has been away, and is among "
            "the likeliest not to come back.",
            periods().habit,
        ),
        Stage.LAPSED: ngettext(
            "Read in the last %(kept)d day, but not in the last %(lapse)d.",
            "Read in the last %(kept)d days, but not in the last %(lapse)d.",
            retention_days(),
        ),
    }
    days = {name: getattr(periods(), name) for name in ("new", "loyal", "lapse", "habit")}
    return meanings[stage] % {**days, "kept": retention_days(), "visits": MIN_HABIT_DAYS}


def caveat(criteria: Criteria, recorded_days: float) -> str:
    """Return why a segment can hold nobody while the reads go back only so far, or ""."""
    needed_by_stage: dict[str, int] = {
        Stage.NEW: periods().lapse,
        Stage.LOYAL: periods().loyal - 1,
        Stage.FADING: periods().overdue,
        Stage.LAPSED: periods().lapse,
    }
    needed = max(needed_by_stage.get(criteria.stage, 0), criteria.quiet_days or 0)
    if recorded_days > needed or not needed:
        return ""
    message = ngettext(
        "Nobody can be in it until the site has more than %(needed)d day of reads. "
        "It has %(recorded)d.",
        "Nobody can be in it until the site has more than %(needed)d days of reads. "
        "It has %(recorded)d.",
        needed,
    )
    return message % {"needed": needed, "recorded": recorded_days}


def by_name() -> dict[str, Criteria]:
    """Return every segment's criteria, the ready-made ones first."""
    saved = sorted(Segment.objects.all(), key=lambda each: each.name.casefold())
    return {stage: Criteria(stage) for stage in Stage.values} | {
        each.name: Criteria.from_segment(each) for each in saved
    }


def label_of(name: str) -> str:
    """Return a segment's name as it is shown. Those of the ready-made ones are translated."""
    return str(Stage(name).label) if name in Stage.values else name


def _any_of(names: list[str]) -> str:
    return gettext(" or ").join(names)

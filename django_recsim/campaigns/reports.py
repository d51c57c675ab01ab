"""What the preview says of a list: counts and strengths, and nothing about any one reader.

These classes are stored as JSON in `Campaign.report`, so their field names must stay.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from django.db.models import TextChoices
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _


class Step(TextChoices):
    """A reason for which readers are removed from a list."""

    UNSELECTED = "unselected", _("Not selected")
    OPTED_OUT = "opted_out", _("Asked not to be profiled")
    NO_EMAIL = "no_address", _("No usable address")
    SUPPRESSED = "suppressed", _("On the suppression list")
    UNSUBSCRIBED = "unsubscribed", _("Unsubscribed, bounced or complained")
    INACTIVE = "inactive", _("Not active lately")
    OTHER_SECTIONS = "other_sections", _("Read none of the sections")
    OUTSIDE_SEGMENTS = "outside_segments", _("In none of the segments")
    IN_EXCLUDED_SEGMENT = "excluded_segment", _("In a segment that is left out")
    CAPPED = "capped", _("At the frequency cap")
    READ_OR_SENT = "knows", _("Already read it, or were sent it")
    NO_STRENGTH = "no_strength", _("No strength at all")
    SAME_EMAIL = "same_address", _("Address already on the list")
    BELOW_CUT = "below_cut", _("Below the cut")
    HELD_OUT = "held_out", _("Held out")
    READING = "reading", _("Nothing to offer them")
    # Only at a download:
    LEFT_AUDIENCE = "left_audience", _("No longer in the audience")
    NO_ARTICLE = "no_article", _("Articles since read, sent or withdrawn")
    UNFILLED = "unfilled", _("Too few unread articles to fill every slot")
    REJECTED_BY_FORMAT = "unfit", _("An address or id that this format can’t take")


# A marketer can tell who is in a group, so a count of reads in a smaller one is about a person.
MIN_GROUP_SIZE = 10
# The steps whose counts tell what people have read.
_READING_STEPS = (
    Step.INACTIVE,
    Step.OTHER_SECTIONS,
    Step.OUTSIDE_SEGMENTS,
    Step.IN_EXCLUDED_SEGMENT,
    Step.READ_OR_SENT,
    Step.NO_STRENGTH,
)

#: Each step, with the number that it removed. A list, since JSON columns reorder keys.
type Steps = list[tuple[str, int]]


def describe_left_out(counts: Mapping[str, int]) -> str:
    """Return a sentence that gives each cause for which a download leaves readers out."""
    causes = "; ".join(f"{Step(cause).label}: {count:,}" for cause, count in counts.items())
    return gettext("Left out since the list was made (%s).") % causes


@dataclass
class ListReport:
    """The counts for one of a campaign's lists."""

    article: int | None = None  # The article's position, if each article has a list
    title: str = ""
    steps: Steps = field(default_factory=list)
    no_strength: int = 0
    ranked: int = 0  # Readers left after the filters
    cut: int = 0  # The last rank that stays
    recipients: int = 0
    curve: list[tuple[int, float]] = field(default_factory=list)  # Rank and strength


@dataclass
class Report:
    """The counts for a whole campaign."""

    audience: int = 0
    steps: Steps = field(default_factory=list)
    lists: list[ListReport] = field(default_factory=list)
    articles: int = 0
    titles: list[str] = field(default_factory=list)  # The first few
    left_out: int = 0  # Of the chosen articles
    is_newsletter: bool = False  # Whether the ranker chose the articles, and not the marketer
    text_articles: list[int] = field(default_factory=list)  # Those targeted by text, by position
    text_titles: list[str] = field(default_factory=list)  # The first few
    unmatched: int = 0  # With too few readers, and not targeted by text either
    with_filler: int = 0
    unfilled: int = 0
    segment_notes: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        """Return the report that was stored as `data`."""
        return cls(**{**data, "lists": [ListReport(**each) for each in data.get("lists", ())]})

    @property
    def identifies_readers(self) -> bool:
        """Whether so few readers reach the filters on reading that their counts single one out."""
        removed = sum(count for step, count in self.steps if step not in _READING_STEPS)
        return self.audience - removed < MIN_GROUP_SIZE

    def notes(self) -> Iterator[str]:
        """Yield the sentences that a marketer should read before sending."""
        yield from self.segment_notes
        if self.left_out:
            message = ngettext(
                "%d chosen article is hidden, sensitive, expired, banned or filtered out.",
                "%d chosen articles are hidden, sensitive, expired, banned or filtered out.",
                self.left_out,
            )
            yield message % self.left_out
        if count := len(self.text_articles):
            titles = "; ".join([*self.text_titles, *["…"] * (count > len(self.text_titles))])
            yield ngettext(
                "%(count)d article has too few readers, and is targeted by text similarity to "
                "each reader’s history: %(titles)s",
                "%(count)d articles have too few readers, and are targeted by text similarity to "
                "each reader’s history: %(titles)s",
                count,
            ) % {"count": count, "titles": titles}
        if self.unmatched:
            message = ngettext(
                "%d article has too few readers to go by, and no match by text.",
                "%d articles have too few readers to go by, and no match by text.",
                self.unmatched,
            )
            yield message % self.unmatched
        if len(self.lists) > 1:
            yield gettext(
                "A reader can be on several of these lists. At a mail service, import and send "
                "one before the next, or the later article overwrites the earlier."
            )
        if self.with_filler:
            message = ngettext(
                "%d reader has empty slots, which a mail service’s file fills from trending.",
                "%d readers have empty slots, which a mail service’s file fills from trending.",
                self.with_filler,
            )
            yield message % self.with_filler
        if self.unfilled:
            message = ngettext(
                "%d reader has too few unread articles to fill every slot, and is left out "
                "of a mail service’s file.",
                "%d readers have too few unread articles to fill every slot, and are left out "
                "of a mail service’s file.",
                self.unfilled,
            )
            yield message % self.unfilled

    def funnel(self, list_report: ListReport) -> Iterator[tuple[str, int, int]]:
        """Yield each step's label, how many readers it removed, and how many were left."""
        left = self.audience
        steps = Counter[str]()
        for step, removed in (*self.steps, *list_report.steps):
            is_hidden = self.identifies_readers and step in _READING_STEPS
            steps[Step.READING if is_hidden else step] += removed
        for step, removed in steps.items():
            left -= removed
            yield str(Step(step).label), removed, left

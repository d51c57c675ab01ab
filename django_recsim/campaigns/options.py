"""What a marketer chooses for a campaign."""

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from django_recsim.engine.scope import AttributeLimits
from django_recsim.sources import attributes

PERMISSION = "django_recsim.export_targets"
MAX_PER_READER = 100
MAX_LISTS = 100
# The options that are lists of segments' names.
SEGMENT_OPTIONS = ("segments", "without_segments")


class CampaignError(ValueError):
    """An error whose message tells a marketer what can't be done, and why."""


class Kind(TextChoices):
    EACH = "each", _("A list of readers for each article")
    STRONGEST = "strongest", _("One list, with each reader under their strongest article")
    PERSONAL = "personal", _("Each reader’s best articles, as for a newsletter")


class Include(TextChoices):
    INTERESTED = "interested", _("Only readers with some strength")
    ZERO = "zero", _("Also readers with no strength")
    ALL = "all", _("Also readers with no strength, and articles already read")


class Strength(TextChoices):
    FOCUSED = "focused", _("Focused: close matches count most")
    COSINE = "cosine", _("The exact cosine sum")


class Repeat(TextChoices):
    NEVER = "never", _("Never")
    DAILY = "daily", _("Daily")
    WEEKLY = "weekly", _("Weekly")


@dataclass(frozen=True)
class Options:
    """The options that are stored with a campaign. `forms.CampaignForm` says what each means."""

    kind: str = Kind.PERSONAL.value
    per_reader: int = 5
    top: str = "100%"
    hours: int = 48
    sections: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    without: list[str] = field(default_factory=list)
    reader_sections: list[str] = field(default_factory=list)
    segments: list[str] = field(default_factory=list)
    without_segments: list[str] = field(default_factory=list)
    active_days: int | None = None
    cap: int | None = None
    cap_days: int = 7
    holdout: float = 0
    include: str = Include.INTERESTED.value
    strength: str = Strength.FOCUSED.value
    link_tokens: bool = False
    utm_source: str = "newsletter"
    utm_medium: str = "email"
    utm_campaign: str = ""
    base_url: str = ""
    repeat: str = Repeat.NEVER.value

    @property
    def attribute_limits(self) -> AttributeLimits:
        return attributes.limits(self.where, self.without)

    @property
    def slots(self) -> int:
        """The number of articles on a line."""
        return self.per_reader if self.kind == Kind.PERSONAL else 1

    @property
    def mails_everyone(self) -> bool:
        """Whether this is a newsletter that also goes to readers for whom it has no article."""
        return self.kind == Kind.PERSONAL and self.include != Include.INTERESTED


def top_count(top: str, readers: int) -> int:
    """Return how many of `readers` stay for a `top` such as "500" or "10%", rounded up.

    Raise CampaignError if `top` is neither a count nor a percentage.
    """
    if match := re.fullmatch(r"\s*(\d{1,3}(?:[.,]\d{1,6})?)\s*%\s*", top):
        share = Fraction(match[1].replace(",", ".")) / 100
        if 0 < share <= 1:
            return math.ceil(share * readers)
    elif re.fullmatch(r"\s*\d{1,12}\s*", top) and int(top):
        return min(readers, int(top))
    message = _("Write a count such as 500, or a share up to 100%% such as 10%%, not “%s”.")
    raise CampaignError(message % top)

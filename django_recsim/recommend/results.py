"""What the pipeline returns for each entry of a box."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.functional import cached_property
from django.utils.translation import get_language, get_language_bidi
from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.error_log import mistakes_reported
from django_recsim.extensions import Candidate
from django_recsim.sources import ArticleSource, configured
from django_recsim.sources.attributes import public_attributes


class Day(NamedTuple):
    """A publication date, written for machines and for readers."""

    iso: str
    text: str


class _Fields(NamedTuple):
    article: Any
    score: float
    reason: str


class Recommendation(_Fields):
    """One recommended article. It unpacks as `article, score, reason`.

    The properties ask the article's source, so that one template serves any mix of models.

    Attributes:
        article: The instance of your model.
        score: How good the strategy judged it. Scores are comparable within one list only.
        reason: A short text for readers that says why it is recommended.
    """

    # What a box view records about its entry. See `BoxView`.
    chance = 1.0
    is_own_story = False

    @classmethod
    def from_candidate(cls, candidate: Candidate) -> Self:
        return cls(candidate.article, candidate.score, _reason(candidate))

    @cached_property
    def title(self) -> str:
        """The article's headline."""
        return self._hooks.get_title(self.article)

    @property
    def direction(self) -> str:
        """The direction of the title, "ltr" or "rtl", for the `dir` attribute in HTML."""
        return direction_of(str(self.title))

    @cached_property
    def url(self) -> str:
        """The article's URL."""
        return self._hooks.get_url(self.article)

    @property
    def updated(self) -> date | None:
        """The time of a live blog's latest news, or None."""
        with mistakes_reported("get_updated() raised"):
            return self._hooks.get_updated(self.article)
        return None

    @cached_property
    def date(self) -> date | None:
        """When the article was published, or None if its source gives no date."""
        return self._hooks.get_date(self.article)

    @property
    def attributes(self) -> list[str]:
        """The attributes that the source makes public, each as "name:value"."""
        with mistakes_reported("get_attributes() raised"):
            return public_attributes(self._hooks, self.article)
        return []

    @cached_property
    def day(self) -> Day | None:
        """The date in the active language and time zone, as `day.text` and `day.iso`."""
        when = self.date
        if when is None:
            return None
        if isinstance(when, datetime) and timezone.is_aware(when):
            when = timezone.localtime(when)
        return _day(when, when.isoformat(), get_language())

    @property
    def summary(self) -> str:
        """The article's summary in plain text, or "" if it has none."""
        return self._call_optional_hook(self._hooks.get_summary)

    @cached_property
    def image_url(self) -> str:
        """The URL of the article's image, or "" if it has none."""
        return self._call_optional_hook(self._hooks.get_image_url)

    def is_presentable(self) -> bool:
        """Call the hooks that every template needs, so that a faulty article can't break a page."""
        with mistakes_reported("An article was left out, since a hook raised"):
            _needed = self.title, self.url, self.date
            return True
        return False

    @cached_property
    def _hooks(self) -> ArticleSource:
        return configured.source_of(self.article)

    def _call_optional_hook(self, hook: Callable[[Any], str | None]) -> str:
        with mistakes_reported(f"{hook.__name__}() raised"):
            return hook(self.article) or ""
        return ""


def direction_of(text: str) -> str:
    """Return the direction in which to show a text in the active language: "ltr" or "rtl".

    HTML's `dir="auto"` goes by the first letter, so it turns an Arabic headline around if that
    begins with a name in Latin letters.
    """
    return "ltr" if text.isascii() else _direction(text, get_language_bidi())


@lru_cache(maxsize=4096)
def _direction(text: str, is_language_rtl: bool) -> str:
    classes = Counter(map(unicodedata.bidirectional, text))
    rtl_letters = classes["R"] + classes["AL"]
    is_rtl = rtl_letters > (0 if is_language_rtl else classes["L"])
    return "rtl" if is_rtl else "ltr"


@lru_cache(maxsize=4096)
def _day(when: date, iso: str, language: str | None) -> Day:
    """Format a date once for each time zone and language. It is a third of rendering a box."""
    return Day(iso.partition("T")[0], date_format(when))


def _reason(candidate: Candidate) -> str:
    if candidate.is_pinned or candidate.is_boosted:
        # Translators: Why an article is recommended: the newsroom chose it.
        return _("Editor’s pick")
    if reason := str(candidate.reason):
        return reason
    if clock.now() - candidate.published < conf.DAY:
        return _("Just updated") if candidate.updated else _("Just published")
    if section := candidate.metadata.section:
        # Translators: The section is a part of the site, such as Sport.
        return _("More from %(section)s") % {"section": section}
    return _("More from this site")

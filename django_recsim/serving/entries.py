"""One entry of a box, and its reason in words."""

from datetime import date
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.engine.ranking import Why
from django_recsim.engine.snapshot import Filing
from django_recsim.sources import configured, facts


class Recommendation(NamedTuple):
    """The properties ask the article's source, so one template serves any mix of models."""

    article: Any
    score: float
    reason: str

    @property
    def title(self) -> str:
        return configured.source_of(self.article).get_title(self.article)

    @property
    def url(self) -> str:
        return configured.source_of(self.article).get_url(self.article)

    @property
    def date(self) -> date | None:
        return facts.published_on(configured.source_of(self.article), self.article)

    @property
    def summary(self) -> str:
        return configured.source_of(self.article).get_summary(self.article) or ""

    @property
    def image_url(self) -> str:
        return configured.source_of(self.article).get_image_url(self.article) or ""


def reason(why: Why, filing: Filing, published: int) -> str:
    match why:
        case Why.TEXT:
            return _("On a similar subject")
        case Why.TEXT_OF_HISTORY:
            return _("Close to what you have been reading")
        case Why.READERS:
            return _("Readers of this story also read it")
        case Why.READERS_OF_HISTORY:
            return _("Read by people who read what you do")
        case Why.POPULAR:
            return _("Popular with readers")
    if clock.now() - published < conf.DAY:
        return _("Just published")
    if filing.section:
        return _("More from %(section)s") % {"section": filing.section}
    return _("More from this site")

"""The segments that marketers have named, and the sample from which their sizes are estimated."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from django_recsim.models.base import PrimaryModel

MAX_NAME_LENGTH = 100


class Segment(PrimaryModel):
    """A name for the readers who meet some criteria. Who they are is never stored."""

    # Campaigns' options hold this name. See `campaigns.segments.edits`.
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH)
    criteria = models.JSONField(default=dict)  # campaigns.segments.criteria.Criteria
    author = models.CharField(_("saved by"), max_length=255)

    class Meta(PrimaryModel.Meta):
        verbose_name = _("segment")
        verbose_name_plural = _("segments")

    def __str__(self) -> str:
        return self.name


class SampledMember(PrimaryModel):
    """A member of the audience whose reads stand for others' in an estimate. Redrawn hourly."""

    id = models.BigIntegerField(primary_key=True)  # The reader's id

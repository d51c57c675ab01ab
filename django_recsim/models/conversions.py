"""Conversions, such as sign-ups and subscriptions, and the rollups of what led to them."""

import re

from django.db import models

from django_recsim import conf
from django_recsim.models.base import PrimaryModel
from django_recsim.models.rollups import Rollup

MAX_KIND_LENGTH = 50
# In lower case, since MariaDB would take two spellings for one kind where others would not.
KIND_PATTERN = re.compile(r"^[a-z0-9]([a-z0-9 ._-]*[a-z0-9])?$")
# How far back a conversion's credit reaches. A repeat within that time counts once, so no read is
# credited twice for one kind.
CREDIT_DAYS = 7
CREDIT_SECONDS = CREDIT_DAYS * conf.DAY


class Conversion(PrimaryModel):
    """Something that a reader did and that the site values. Values are in `engine.money` units."""

    # A digest of the reader, the kind and the week, so that two workers store a repeat once.
    id = models.BigIntegerField(primary_key=True)
    reader = models.BigIntegerField(db_index=True)
    kind = models.CharField(max_length=MAX_KIND_LENGTH)
    at = models.BigIntegerField(db_index=True)
    value = models.BigIntegerField(null=True)
    # The story and the box that get the credit. They are cleared once the rollups have it.
    article = models.BigIntegerField(null=True)
    placement = models.CharField(max_length=100, null=True)  # noqa: DJ001 ("" is a placement)
    pending = models.SmallIntegerField()  # 1 until then

    class Meta(PrimaryModel.Meta):
        indexes = [models.Index(fields=["pending", "kind", "at"], name="recsim_conversion_waiting")]


class Credited(models.IntegerChoices):
    """What gets the credit in a `CreditRollup`."""

    ARTICLE = 1
    BOX = 2
    CAMPAIGN = 3


class CreditRollup(Rollup):
    """A day's conversions of one kind that one story, box or campaign led to. It names nobody."""

    day = models.IntegerField()  # The site's own date, as its ordinal
    kind = models.CharField(max_length=MAX_KIND_LENGTH)
    credited = models.SmallIntegerField(choices=Credited)
    # Only the one that `credited` names is filled.
    article = models.BigIntegerField(db_index=True)
    placement = models.CharField(max_length=100)
    campaign = models.BigIntegerField()  # For a newsletter, its first edition
    conversions = models.BigIntegerField()
    value = models.BigIntegerField()

    key_fields = ("day", "kind", "credited", "article", "placement", "campaign")
    count_fields = ("conversions", "value")

    class Meta(Rollup.Meta):
        indexes = [models.Index(fields=["credited", "day"], name="recsim_credit_by_day")]

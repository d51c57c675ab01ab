"""Which arm of an experiment each reader is in, and how many in each have converted."""

from django.db import models

from django_recsim.models.base import PrimaryModel
from django_recsim.models.rollups import Rollup


class Stage(models.IntegerChoices):
    """How far a reader has come towards an experiment's goal."""

    NO_GOAL = 0
    ENTERED = 1
    CONVERTED = 2


class Assignment(PrimaryModel):
    """Keeps a reader in their arm when they accept a cookie or sign in, and so get a new id.

    A reader under the daily hash has one only if the experiment has a goal.
    """

    reader = models.BigIntegerField()
    experiment = models.BigIntegerField()
    is_second = models.BooleanField()
    # The rest is filled only if the experiment has a goal.
    at = models.BigIntegerField(db_default=0)
    bucket = models.SmallIntegerField(db_default=0)
    stage = models.SmallIntegerField(choices=Stage, db_default=0)
    # The stage that the rollups hold, and 1 if that may be behind.
    counted = models.SmallIntegerField(db_default=0)
    pending = models.SmallIntegerField(db_default=0, db_index=True)

    class Meta(PrimaryModel.Meta):
        constraints = [
            models.UniqueConstraint(fields=["reader", "experiment"], name="recsim_assigned_once")
        ]


class GoalRollup(Rollup):
    """How many readers entered one bucket of an experiment, and how many of them converted."""

    experiment = models.BigIntegerField(db_index=True)
    bucket = models.SmallIntegerField()
    readers = models.BigIntegerField()
    converted = models.BigIntegerField()

    key_fields = ("experiment", "bucket")
    count_fields = ("readers", "converted")

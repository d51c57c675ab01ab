"""Counts the members of each segment."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from django_recsim.building.leases import Lease
from django_recsim.campaigns.segments import counts
from django_recsim.conf import HOUR
from django_recsim.jobs.base import ScheduledJob


class SegmentsJob(ScheduledJob):
    name = counts.JOB_NAME
    label = _("Counting segments")
    period = HOUR

    def run(self, lease: Lease) -> str:
        return counts.refresh(lease)

    def is_outdated(self, notes: dict[str, Any]) -> bool:
        return counts.is_outdated(notes)

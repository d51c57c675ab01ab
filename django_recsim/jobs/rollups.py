"""Rolls reads, box views and conversions up for the editors' pages."""

from django.utils.translation import gettext_lazy as _

from django_recsim.building import rollups
from django_recsim.building.leases import Lease
from django_recsim.conf import TICK_SECONDS
from django_recsim.jobs.base import ScheduledJob
from django_recsim.privacy import credit_groups


class RollupsJob(ScheduledJob):
    name = "rollups"
    label = _("These figures")
    period = TICK_SECONDS

    def run(self, lease: Lease) -> str:
        return rollups.build(lease) + _credit_conversions(lease)

    def run_from_scratch(self, lease: Lease) -> str:
        return rollups.build(lease, from_scratch=True) + _credit_conversions(lease)


def _credit_conversions(lease: Lease) -> str:
    """Return the end of the job's summary."""
    credited = credit_groups.count_credit(lease)
    return f", {credited:,} conversions" if credited else ""

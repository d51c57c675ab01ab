"""How many members each segment has, without a long scan inside a request.

A small site counts on the spot. On a large one a job stores the counts, and draws a sample of
members from which any other criteria are estimated.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.building.leases import Lease
from django_recsim.campaigns import lifecycle, members, reports
from django_recsim.campaigns.articles import sensitive_ids
from django_recsim.campaigns.segments.criteria import Criteria, by_name
from django_recsim.campaigns.segments.membership import Population
from django_recsim.engine.arrays import Ints, ints
from django_recsim.models import Job, SampledMember
from django_recsim.storage import sql

JOB_NAME = "segments"
# These bound a request's work. With 10,000 members, a share is within a point 19 times in 20.
MAX_SAMPLE_MEMBERS = 10_000
MAX_SAMPLE_READS = 100_000


class Count(NamedTuple):
    """`found` of the `examined` members are in a segment, in an audience of `audience`."""

    found: int
    examined: int
    audience: int
    recorded_days: float
    #: When it was counted, or None for just now.
    stored_at: int | None = None

    @property
    def is_estimate(self) -> bool:
        return self.examined < self.audience

    def describe(self) -> str:
        """Return the count in words that say nothing of a group smaller than MIN_GROUP_SIZE."""
        few = reports.MIN_GROUP_SIZE
        if self.found < few:
            message, number = _("Fewer than %(count)s of %(audience)s"), few
        elif self.examined - self.found < few:
            message, number = _("Nearly all of %(audience)s"), self.found
        elif self.is_estimate:
            message, number = _("About %(count)s of %(audience)s"), self.found
        else:
            message, number = _("%(count)s of %(audience)s"), self.found
        if self.is_estimate:
            number = int(float(f"{number * self.audience / self.examined:.2g}"))
        return message % {"count": _grouped(number), "audience": _grouped(self.audience)}


class Counter:
    """Counts segments for one request, and loads the reads at most once."""

    def count(self, criteria: Criteria) -> Count | None:
        """Return a segment's size, or None on a large site whose job has yet to run."""
        if self._is_small:
            population = self._everyone
            audience = population.size
        else:
            notes = self._notes
            if not (audience := notes.get("audience", 0)):
                return None
            if (found := notes["counts"].get(criteria.fingerprint())) is not None:
                return Count(found, audience, audience, notes["recorded_days"], notes["at"])
            population = self._sample
            if not population.size:
                return None
        recorded_days = population.stages.recorded_days
        return Count(population.count(criteria), population.size, audience, recorded_days)

    @cached_property
    def _is_small(self) -> bool:
        return lifecycle.is_small()

    @cached_property
    def _notes(self) -> dict[str, Any]:
        notes = Job.objects.filter(name=JOB_NAME).values_list("notes", flat=True).first()
        return notes or {}

    @cached_property
    def _everyone(self) -> Population:
        return Population.from_scan(members.everyone().reader, ints(sensitive_ids()))

    @cached_property
    def _sample(self) -> Population:
        return Population.from_index(ints(SampledMember.objects.values_list("id", flat=True)))


def refresh(lease: Lease) -> str:
    """Count every segment, draw the sample again, and return a summary."""
    lease.notes.clear()
    if not conf.setting("AUDIENCE"):
        SampledMember.objects.all().delete()
        return "no audience"
    began, segments = clock.now(), by_name()
    readers = np.sort(members.everyone().reader)
    lease.keep()
    population = Population.from_scan(readers, ints(sensitive_ids()), lease)
    counts = {}
    for criteria in segments.values():
        counts[criteria.fingerprint()] = population.count(criteria)
        lease.keep()
    with lease.transaction():
        _store_sample(readers[: _sample_size(population)])
    recorded_days = population.stages.recorded_days
    lease.notes.update(at=began, audience=len(readers), recorded_days=recorded_days, counts=counts)
    return f"counted {len(segments):,} segments"


def is_outdated(notes: dict[str, Any]) -> bool:
    """Return whether a segment was added or changed since the run that left these notes."""
    if not conf.setting("AUDIENCE"):
        return False
    return any(each.fingerprint() not in notes.get("counts", ()) for each in by_name().values())


def _sample_size(population: Population) -> int:
    """Return how many of the first members fit a sample. Ids are digests, so those are random."""
    reads = population.activity.articles_read(conf.retention_seconds() // conf.DAY)
    fitting = np.count_nonzero(reads[:MAX_SAMPLE_MEMBERS].cumsum() <= MAX_SAMPLE_READS)
    return int(fitting)


def _store_sample(readers: Ints) -> None:
    """Write only the difference, which is small from one hour to the next."""
    stored = ints(SampledMember.objects.values_list("id", flat=True))
    for batch in sql.batches(np.setdiff1d(stored, readers).tolist()):
        SampledMember.objects.filter(id__in=batch).delete()
    added = map(SampledMember, np.setdiff1d(readers, stored).tolist())
    SampledMember.objects.bulk_create(added, sql.BATCH)


def _grouped(number: int) -> str:
    return number_format(number, use_l10n=True, force_grouping=True)

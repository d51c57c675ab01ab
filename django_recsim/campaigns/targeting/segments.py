"""The filters by segment. Their members are worked out anew for each list."""

from collections.abc import Iterator

import numpy as np
from django.utils.translation import gettext as _

from django_recsim.building.leases import Lease
from django_recsim.campaigns.members import Members
from django_recsim.campaigns.options import CampaignError, Options
from django_recsim.campaigns.people import People
from django_recsim.campaigns.reports import Report, Step
from django_recsim.campaigns.segments import criteria
from django_recsim.campaigns.segments.membership import Population
from django_recsim.engine.arrays import Flags, Ints, ints


class SegmentFilters:
    """Finds the members whom a campaign's segments remove."""

    def __init__(self, options: Options) -> None:
        """Raise CampaignError if a segment is gone, since the list would be too wide without it."""
        names = [*options.segments, *options.without_segments]
        known = criteria.by_name() if names else {}
        if missing := [name for name in names if name not in known]:
            message = _("The segment “%s” was deleted. Choose another in the options.")
            raise CampaignError(message % missing[0])
        self._options = options
        self._segments = {name: known[name] for name in names}
        #: The articles whose reads decided, once `apply` has run.
        self.read_articles = ints()

    def apply(
        self,
        members: Members,
        people: People,
        sensitive: Ints,
        report: Report,
        lease: Lease,
    ) -> Iterator[tuple[Step, Flags]]:
        """Yield each filter that is in force with the members that it removes, and note caveats."""
        if not self._segments:
            return
        population = Population.from_scan(members.reader, sensitive, lease)
        self.read_articles = np.unique(population.article)
        for name, each in self._segments.items():
            if caveat := criteria.caveat(each, population.stages.recorded_days):
                report.segment_notes.append(f"{criteria.label_of(name)}: {caveat}")
        if wanted := [self._segments[name] for name in self._options.segments]:
            yield Step.OUTSIDE_SEGMENTS, ~population.members_of_any(wanted)
        if unwanted := [self._segments[name] for name in self._options.without_segments]:
            # The mail would reach an excluded reader through another account at their address.
            excluded = people.person[population.members_of_any(unwanted)]
            yield Step.IN_EXCLUDED_SEGMENT, np.isin(people.person, excluded)

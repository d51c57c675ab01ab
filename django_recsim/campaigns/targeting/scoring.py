"""Gathers what ranking needs: the candidate articles, the eligible readers, and their strengths."""

from collections.abc import Callable
from itertools import chain

import numpy as np
from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.building.leases import Lease
from django_recsim.campaigns import history, members
from django_recsim.campaigns.articles import sensitive_ids, stored_refs
from django_recsim.campaigns.options import Include, Kind, Options, Strength
from django_recsim.campaigns.people import People
from django_recsim.campaigns.reports import Report
from django_recsim.campaigns.targeting import filters
from django_recsim.campaigns.targeting.candidates import get_candidates
from django_recsim.campaigns.targeting.reading import Reading
from django_recsim.campaigns.targeting.segments import SegmentFilters
from django_recsim.engine.arrays import ints
from django_recsim.engine.blend.newsletter import Articles
from django_recsim.engine.newsletters import Newsletter
from django_recsim.engine.read_matrix import binary_matrix
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.strength import Strengths
from django_recsim.models import Article, Campaign, PartKind
from django_recsim.storage import sql

TITLES_SHOWN = 10

#: A callback that takes the percentage that is done, and the name of the step under way.
type Progress = Callable[[int, str], None]


class Scores:
    """The strength of each candidate article for each eligible reader, with what it is based on.

    `eligible` are the rows of `members` that pass the filters. `strengths` and `excluded` have a
    row for each of those.
    """

    def __init__(self, campaign: Campaign, lease: Lease, progress: Progress) -> None:
        self.options = options = Options(**campaign.options)
        now = clock.now()
        segments = SegmentFilters(options)

        progress(2, _("Checking the articles"))
        chosen = stored_refs(campaign.pk, PartKind.CHOSEN_ARTICLES)
        self.candidates = candidates = get_candidates(options, chosen)
        self.ids = ints(each.ref.id for each in candidates.articles)

        progress(10, _("Fetching the audience"))
        self.members = members.everyone()
        self.people = People(self.members.reader, self.members.email_digest)
        self.report = Report(
            len(self.members.reader),
            articles=candidates.size,
            titles=[each.title for each in candidates.articles[: candidates.size][:TITLES_SHOWN]],
            left_out=len(set(chosen)) - candidates.size if chosen else 0,
        )

        progress(20, _("Fetching reads"))
        sensitive = ints(sensitive_ids())
        # First, so that the reads of the segments and of the strengths are never held together.
        by_segment = [*segments.apply(self.members, self.people, sensitive, self.report, lease)]
        reading = Reading(
            options, self.members.reader, self.people, self.ids, sensitive, now, lease
        )

        progress(45, _("Filtering"))
        passes = np.ones(len(self.members.reader), np.bool_)
        others = filters.apply(campaign, self.members, self.people, reading, now)
        for step, removed in chain(others, by_segment):
            self.report.steps.append((step.value, int(np.count_nonzero(passes & removed))))
            passes &= ~removed
        self.eligible = np.flatnonzero(passes)
        sent = history.sent_pairs(self.people, self.ids, history.sent_campaigns())
        read = [] if options.include == Include.ALL else reading.read_pairs
        person, article = np.hstack([sent, *read])
        known = binary_matrix(person, article, (self.people.count, len(self.ids)))
        #: Readers by articles: what each has read or was sent.
        self.excluded = known[self.people.person[passes]]

        progress(50, _("Working out strengths"))
        focused = options.strength == Strength.FOCUSED
        self.strengths = Strengths(reading.matrix, self.members.reader[passes], focused=focused)
        #: The articles whose reads shape the list.
        self.read_articles = np.union1d(self.strengths.articles, segments.read_articles)
        self.newsletter = None
        # Articles that nobody chose have yet to show that they are worth a newsletter's slot.
        if focused and chosen is None and options.kind == Kind.PERSONAL:
            self.newsletter = self._make_newsletter(reading, now)
            self.report.is_newsletter = True
        del reading
        if focused:
            self._fall_back_on_text(lease, progress)

    def _make_newsletter(self, reading: Reading, now: int) -> Newsletter:
        size = self.candidates.size
        articles = self.candidates.articles[:size]
        published = ints(each.times.published for each in articles)
        if not published.all():  # An undated article's age counts from the update that found it.
            found = dict(sql.rows_by_id(Article, ["published"], self.ids[:size].tolist()))
            published = ints(
                each.times.published or found.get(each.ref.id, now) for each in articles
            )
        metadata = [each.metadata for each in articles]
        described = Articles.from_counts(reading.decayed_reads[:, :size], published, now)
        last_read = reading.last_read[self.eligible]
        away = now - last_read * (last_read >= now - conf.window_seconds())
        return Newsletter(self.strengths, away, self.ids[:size], described, metadata)

    def _fall_back_on_text(self, lease: Lease, progress: Progress) -> None:
        """Use text similarity for each candidate that has too few readers for a cosine."""
        readers = self.strengths.readers_of(self.ids[: self.candidates.size])
        cold = np.flatnonzero(readers < MIN_READERS).tolist()
        if not cold:
            return
        from django_recsim.campaigns.targeting import text_similarity  # It loads scikit-learn.

        progress(55, _("Comparing texts"))
        articles = self.candidates.articles
        refs = [articles[position].ref for position in cold]
        neighbours = text_similarity.find_neighbours(lease, refs, self.strengths.most_read())
        self.strengths.substitutes = neighbours
        matched = [position for position in cold if self.ids[position] in neighbours]
        self.report.text_articles = matched
        self.report.text_titles = [articles[each].title for each in matched[:TITLES_SHOWN]]
        self.report.unmatched = len(cold) - len(matched)

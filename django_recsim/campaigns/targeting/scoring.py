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
from django_recsim.campaigns.targeting.segments import SegmentFilters
from django_recsim.engine.arrays import Ints, ints, is_in
from django_recsim.engine.cosine import binary_matrix
from django_recsim.engine.influence import are_independent
from django_recsim.engine.newsletters import Newsletter
from django_recsim.engine.reads import MIN_READERS, Reads
from django_recsim.engine.strength import Strengths
from django_recsim.models import Article, Campaign, PartKind, Read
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
        by_segment = [
            *segments.apply(self.members, self.people, sensitive, self.report, lease.keep)
        ]
        reads, known_pairs = self._fetch_history(now, sensitive)

        progress(45, _("Filtering"))
        passes = np.ones(len(self.members.reader), np.bool_)
        others = filters.apply(campaign, self.members, self.people, reads, now)
        for step, removed in chain(others, by_segment):
            self.report.steps.append((step.value, int(np.count_nonzero(passes & removed))))
            passes &= ~removed
        self.eligible = np.flatnonzero(passes)
        person, article = known_pairs
        known = binary_matrix(person, article, (self.people.count, len(self.ids)))
        #: Readers by articles: what each has read or was sent.
        self.excluded = known[self.people.person[passes]]

        progress(50, _("Working out strengths"))
        reads = reads.where(reads.at >= now - conf.window_seconds())
        focused = options.strength == Strength.FOCUSED
        self.strengths = Strengths(reads, self.members.reader[passes], focused=focused)
        #: The articles whose reads shape the list.
        self.read_articles = np.union1d(self.strengths.articles, segments.read_articles)
        self.newsletter = None
        # Articles that nobody chose have yet to show that they are worth a newsletter's slot.
        if focused and chosen is None and options.kind == Kind.PERSONAL:
            self.newsletter = self._make_newsletter(reads, now)
            self.report.is_newsletter = True
        del reads
        if focused:
            self._fall_back_on_text(lease, progress)

    def _fetch_history(self, now: int, sensitive: Ints) -> tuple[Reads, Ints]:
        """Return the reads that strengths may use, and the pairs that were already read or sent."""
        span = max(conf.window_seconds(), (self.options.active_days or 0) * conf.DAY)
        reader, article, last_at, depth, network_key = Read.objects.recent_or_of_articles(
            now - span, self.ids
        )
        known = history.sent_pairs(self.people, self.ids, history.sent_campaigns())
        if self.options.include != Include.ALL:
            read = history.read_pairs(self.people, self.ids, reader, article, depth)
            known = np.hstack([known, read])
        usable = ~is_in(article, sensitive)
        if self.options.strength == Strength.FOCUSED:  # The plain cosine is exact.
            usable &= are_independent(reader, network_key)
        return Reads.unweighted(reader, article, last_at).where(usable), known

    def _make_newsletter(self, reads: Reads, now: int) -> Newsletter:
        size, readers = self.candidates.size, self.members.reader[self.eligible]
        articles = self.candidates.articles[:size]
        published = ints(each.times.published for each in articles)
        if not published.all():  # An undated article's age counts from the update that found it.
            found = dict(sql.rows_by_id(Article, ["published"], self.ids[:size].tolist()))
            published = ints(
                each.times.published or found.get(each.ref.id, now) for each in articles
            )
        metadata = [each.metadata for each in articles]
        return Newsletter(reads, readers, self.strengths, self.ids[:size], published, metadata, now)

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

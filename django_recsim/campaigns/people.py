"""To a campaign, accounts that share an email are one person."""

from collections.abc import Iterator

import numpy as np

from django_recsim.campaigns.outlines import load_parts, outlines
from django_recsim.engine.arrays import Flags, Ints, Lookup
from django_recsim.models import CampaignPart


class People:
    """Numbers the people in a table of readers and the digests of their emails."""

    def __init__(self, reader: Ints, email_digest: Ints) -> None:
        #: `person` has the number of each row's person.
        distinct, self.person = np.unique(email_digest, return_inverse=True)
        self.count = len(distinct)
        self._find_readers = Lookup(reader)
        self._find_emails = Lookup(distinct)
        self._part_ids: dict[int, list[int]] = {}

    def by_reader(self, readers: Ints) -> tuple[Ints, Flags]:
        """Return the person for each of `readers` that is in the table, and which those are."""
        rows, found = self._find_readers(readers)
        return self.person[rows], found

    def by_reader_or_email(self, readers: Ints, email_digests: Ints) -> tuple[Ints, Ints]:
        """Return each person who matches a reader or an email, and the index of that match.

        The account finds someone who has changed their email, and the email someone who has
        changed their account.
        """
        by_reader, has_reader = self.by_reader(readers)
        by_email, has_email = self._find_emails(email_digests)
        indexes = np.flatnonzero(has_reader), np.flatnonzero(has_email)
        return np.concatenate([by_reader, by_email]), np.concatenate(indexes)

    def parts_of(self, campaign: int) -> Iterator[CampaignPart]:
        """Yield the parts of a campaign's lines that may hold any of these people."""
        if self.count >= CampaignPart.objects.lines_of(campaign).count():
            return CampaignPart.objects.iter_lines(campaign)  # Most of them hold someone.
        if campaign not in self._part_ids:
            self._part_ids[campaign] = [
                id_
                for id_, outline in outlines(campaign)
                if len(self.by_reader_or_email(outline.reader, outline.email_digest)[0])
            ]
        return load_parts(self._part_ids[campaign])

    def first_rows(self, rows: Ints) -> Ints:
        """Return the index in `rows` of each person's first row, in order."""
        return np.sort(np.unique(self.person[rows], return_index=True)[1])

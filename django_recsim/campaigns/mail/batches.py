"""Deciding, just before a batch leaves, who in it is mailed and with which articles."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from django_recsim import clock, error_log
from django_recsim.campaigns import emails, members, rechecks
from django_recsim.campaigns.articles import Sendable, stored_articles
from django_recsim.campaigns.keep_apart import KeepApart
from django_recsim.campaigns.mail import backend, tokens
from django_recsim.campaigns.mail.composing import Composer, Entry
from django_recsim.campaigns.mail.message import CampaignMessage
from django_recsim.campaigns.members import Member
from django_recsim.campaigns.options import Options
from django_recsim.campaigns.reports import Step
from django_recsim.engine.arrays import EMPTY, Flags, Ints, ints, locate
from django_recsim.engine.ids import digest
from django_recsim.models import Campaign, CampaignPart, Mailing, Outcome
from django_recsim.models.lines import Lines

# Reads and other campaigns are looked up for about this many lines at once, since that may take a
# pass over other campaigns' lists.
LINES_PER_WINDOW = 20_000


@dataclass
class Batch:
    """Some lines of one part. The dicts are by a line's row in that part."""

    part: int
    rows: Ints
    #: The slots that each of `rows` is given, or would be but for the holdout.
    shown: Flags
    mails: dict[int, tuple[tokens.Addressee, CampaignMessage]] = field(default_factory=dict)
    left_out: dict[int, Step] = field(default_factory=dict)
    #: The digest of each email that is not the one that the list was made with.
    new_emails: dict[int, int] = field(default_factory=dict)
    #: The rows that are tried again later, though they are in `left_out`.
    deferred: set[int] = field(default_factory=set)

    def defer_after_hook_error(self) -> None:
        """Put off the lines that may have been left out only because a hook raised."""
        causes = (Step.LEFT_AUDIENCE, Step.NO_ARTICLE)
        self.deferred = {row for row, cause in self.left_out.items() if cause in causes}


class Batches:
    """Makes the batches of one mailing, for as long as one process sends it."""

    def __init__(self, campaign: Campaign, mailing: Mailing) -> None:
        self._campaign = campaign
        self._slots = Options(**campaign.options).slots
        self._composer = Composer(campaign, mailing)
        self._next_part = mailing.next_part
        self._changed_emails = set[int]()

    def waiting(self, size: int) -> Iterator[Batch]:
        """Yield the waiting lines, up to `size` at a time. Each batch is checked as it is taken."""
        while parts := list(self._window()):
            lines = Lines.concatenate([lines for _part, lines, _rows in parts])
            stale, capped = rechecks.changes_since_generation(
                self._campaign, lines, clock.now() + 1
            )
            offset = 0
            for part, _lines, rows in parts:
                for start in range(0, len(rows), size):
                    chunk = rows[start : start + size]
                    at = offset + np.arange(start, start + len(chunk))
                    with error_log.collected() as errors:
                        batch = self._batch(part, chunk, lines[at], stale[at], capped[at])
                    if errors:
                        batch.defer_after_hook_error()
                    yield batch
                offset += len(rows)

    def _window(self) -> Iterator[tuple[int, Lines, Ints]]:
        """Yield the id of each next part that has lines waiting, those lines, and their rows."""
        count = 0
        for part in CampaignPart.objects.iter_lines(self._campaign.pk, first=self._next_part):
            self._next_part = part.pk + 1
            lines = part.lines()
            rows = np.flatnonzero(part.line_outcomes(len(lines)) == Outcome.WAITING)
            if len(rows):
                count += len(rows)
                yield part.pk, lines[rows], rows
            if count >= LINES_PER_WINDOW:
                return

    def _batch(self, part: int, rows: Ints, lines: Lines, stale: Flags, capped: Flags) -> Batch:
        positions = np.setdiff1d(lines.article, [EMPTY]).tolist()
        articles = stored_articles(self._campaign, only=positions)
        usable = lines.slots_with(np.array([each is not None for each in articles], np.bool_))
        shown = rechecks.shown_slots(lines, usable & ~stale, KeepApart(articles), self._slots)
        entries = {
            at: (article, self._composer.entry(article))
            for at in np.unique(lines.article[shown]).tolist()
            if (article := articles[at])
        }
        keys = [key.decode() for key in lines.key.tolist()]
        found = members.mailable([key for key in keys if key])
        checks = rechecks.MemberChecks(self._campaign, backend.accepts)
        causes = checks.causes(keys, lines.reader, found, set())

        batch = Batch(part, rows, shown)
        for index, (row, key) in enumerate(zip(rows.tolist(), keys, strict=True)):
            cause = Step.CAPPED if capped[index] else causes[index]
            if not (cause or shown[index].any()):
                cause = Step.NO_ARTICLE
            if not (cause or self._has_own_email(batch, row, found[key], lines, index)):
                cause = Step.SAME_EMAIL
            if cause:
                shown[index] = False
                batch.left_out[row] = cause
            elif not lines.held_out[index]:
                addressee = tokens.Addressee(found[key].email, key)
                chosen: list[tuple[Sendable, Entry]] = [
                    entries[at] for at in lines.article[index, shown[index]].tolist()
                ]
                reader, columns = int(lines.reader[index]), found[key].columns
                message = self._composer.for_member(addressee, reader, columns, chosen)
                batch.mails[row] = addressee, message
        return batch

    def _has_own_email(
        self, batch: Batch, row: int, member: Member, lines: Lines, index: int
    ) -> bool:
        """Return False if the member has changed their email to one that another line has."""
        current = digest(emails.normalize(member.email))
        if current == lines.email_digest[index]:
            return True
        if current in self._changed_emails or locate(self._listed_emails, ints([current]))[1][0]:
            return False
        self._changed_emails.add(current)
        batch.new_emails[row] = current
        return True

    @cached_property
    def _listed_emails(self) -> Ints:
        """The digest of every line's email. It is loaded only once someone's email has changed."""
        parts = CampaignPart.objects.iter_lines(self._campaign.pk)
        return np.sort(np.concatenate([part.lines().email_digest.copy() for part in parts]))

"""A campaign's stored lines, checked again as they are downloaded."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from django_recsim import clock
from django_recsim.campaigns import members, rechecks
from django_recsim.campaigns.keep_apart import KeepApart
from django_recsim.campaigns.members import Member
from django_recsim.campaigns.options import Kind, Options
from django_recsim.campaigns.reports import Step
from django_recsim.engine.arrays import EMPTY, Flags, Floats, Ints
from django_recsim.extensions import ExportFormat
from django_recsim.models import Campaign, CampaignPart
from django_recsim.models.lines import FILLER, Lines

# Many, since for each query a database may go through all of a table that the audience joins.
KEYS_PER_QUERY = 30_000
LINES_PER_BATCH = 2_000
# For a list with more than this share of the audience, all members are fetched at once. On a list
# for everyone, that saves about a sixth of the download's time.
LARGE_SHARE = 0.2


class Batch(NamedTuple):
    """Some rows of a file. `article` and `strength` have a column for each slot that it shows."""

    keys: list[str]
    members: list[Member]
    reader: Ints
    ranks: range
    article: Ints
    strength: Floats


class Recipients:
    """Decides which readers and slots one download holds.

    `allowed` says which of the campaign's articles may be sent now. `lists` has the indexes of each
    list's lines, in order, under its article's position, or under EMPTY if there is one list.
    """

    def __init__(
        self, campaign: Campaign, allowed: Flags, keep_apart: KeepApart, export_format: ExportFormat
    ) -> None:
        self._options = options = Options(**campaign.options)
        self._format = export_format
        self._member_checks = rechecks.MemberChecks(campaign, export_format.accepts_recipient)
        parts = {part.pk: part.lines() for part in CampaignPart.objects.iter_lines(campaign.pk)}
        self._part_sizes = {pk: len(lines) for pk, lines in parts.items()}
        self._lines = lines = Lines.concatenate(list(parts.values()))
        del parts
        is_large = len(lines) > LARGE_SHARE * campaign.report["audience"]
        self._look_up = members.prefetch_mailable() if is_large else members.mailable
        #: How many rows `batches` has yielded, and how many readers it has left out, by cause.
        self.count = 0
        self.left_out = Counter[str]()
        self.lists = _split_into_lists(lines, options.kind)
        self._exported = np.zeros(len(lines), np.bool_)

        # Nothing counts that happened after the campaign was marked as sent.
        until = campaign.sent or clock.now() + 1
        stale, self._capped = rechecks.changes_since_generation(campaign, lines, until)
        usable = lines.slots_with(allowed) & ~stale
        if export_format.allows_blanks:
            usable &= lines.strength != FILLER
            min_articles = 0 if options.mails_everyone else 1
        else:
            min_articles = options.slots
        self._shown = rechecks.shown_slots(lines, usable, keep_apart, options.slots)
        self._too_short = self._shown.sum(axis=1) < min_articles

    def has_enough_articles(self) -> bool:
        """Return whether any recipient has as many articles as the format needs."""
        unmailed = self._too_short | self._lines.held_out
        return not all(unmailed[rows].all() for rows in self.lists.values())

    def has_anyone(self) -> bool:
        """Return whether the file would have a row. It looks no further than the first."""
        for rows in self.lists.values():
            for mailable, _ in self._check(rows, Counter(), LINES_PER_BATCH):
                if not self._lines.held_out[mailable].all():
                    return True
        return False

    def count_left_out(self) -> Counter[str]:
        """Return how many of the stored readers the file would leave out now, by cause."""
        left_out = Counter[str]()
        for rows in self.lists.values():
            for _ in self._check(rows, left_out, KEYS_PER_QUERY):
                pass
        return left_out

    def batches(self, rows: Ints) -> Iterator[Batch]:
        """Yield a list's recipients. The holdout passes the same checks, to stay comparable."""
        rank = 1
        for mailable, found in self._check(rows, self.left_out, KEYS_PER_QUERY):
            self._exported[mailable] = True
            mailed = mailable[~self._lines.held_out[mailable]]
            self.count += len(mailed)
            for start in range(0, len(mailed), LINES_PER_BATCH):
                yield self._batch(mailed[start : start + LINES_PER_BATCH], found, rank + start)
            rank += len(mailed)

    def record_exported(self) -> None:
        """Add the slots that this download held to those that earlier downloads did."""
        exported = self._shown & self._exported[:, None]
        ends = np.cumsum(list(self._part_sizes.values()))
        for pk, slots in zip(self._part_sizes, np.split(exported, ends), strict=False):
            with CampaignPart.objects.locked(pk, "exported") as part:
                if part and part.add_exported(slots):
                    part.save(update_fields=["exported"])

    def _batch(self, rows: Ints, found: dict[str, Member], first_rank: int) -> Batch:
        lines = self._lines
        keys = [key.decode() for key in lines.key[rows].tolist()]
        shown_first = np.argsort(~self._shown[rows], axis=1, kind="stable")
        slots = rows[:, None], shown_first[:, : self._options.slots]
        return Batch(
            keys,
            [found[key] for key in keys],
            lines.reader[rows],
            range(first_rank, first_rank + len(rows)),
            np.where(self._shown[slots], lines.article[slots], EMPTY),
            lines.strength[slots],
        )

    def _check(
        self, rows: Ints, left_out: Counter[str], batch_size: int
    ) -> Iterator[tuple[Ints, dict[str, Member]]]:
        """Yield the rows that pass every check, and count the others in `left_out` by cause."""
        too_short = Step.NO_ARTICLE if self._format.allows_blanks else Step.UNFILLED
        for cause, fails in ((Step.CAPPED, self._capped), (too_short, self._too_short)):
            if count := np.count_nonzero((fails & ~self._lines.held_out)[rows]):
                left_out[cause.value] += int(count)
            rows = rows[~fails[rows]]
        seen = set[int]()
        for start in range(0, len(rows), batch_size):
            yield self._check_members(rows[start : start + batch_size], seen, left_out)

    def _check_members(
        self, rows: Ints, seen: set[int], left_out: Counter[str]
    ) -> tuple[Ints, dict[str, Member]]:
        """Return the rows whose readers may be mailed now, and those members by key."""
        keys = [key.decode() for key in self._lines.key[rows].tolist()]
        found = self._look_up(keys)
        causes = self._member_checks.causes(keys, self._lines.reader[rows], found, seen)
        for cause, is_held_out in zip(causes, self._lines.held_out[rows].tolist(), strict=True):
            if cause and not is_held_out:
                left_out[cause.value] += 1
        passed = [index for index, cause in enumerate(causes) if not cause]
        return rows[passed], found


def _split_into_lists(lines: Lines, kind: str) -> dict[int, Ints]:
    rows = np.argsort(lines.position)
    rows = rows[lines.key[rows] != b""]
    if kind != Kind.EACH:
        return {EMPTY: rows}
    articles, starts = np.unique(lines.article[rows, 0], return_index=True)
    return dict(zip(articles.tolist(), np.split(rows, starts[1:]), strict=False))

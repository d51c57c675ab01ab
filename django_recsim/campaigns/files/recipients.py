"""A campaign's stored lines, checked again as they are downloaded.

Checking a million lines takes seconds. So that the file starts at once, its first few lines are
loaded and checked alone, in just the same way, and the others only when those have been sent.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from django_recsim import clock
from django_recsim.campaigns import members, rechecks
from django_recsim.campaigns.articles import Sendable
from django_recsim.campaigns.files.stored_lines import StoredLines
from django_recsim.campaigns.keep_apart import KeepApart
from django_recsim.campaigns.members import Member
from django_recsim.campaigns.options import Options
from django_recsim.campaigns.reports import Step
from django_recsim.engine.arrays import EMPTY, Flags, Floats, Ints
from django_recsim.extensions import ExportFormat
from django_recsim.models import Campaign
from django_recsim.models.lines import FILLER, Lines

# Few, since each may be in another stored part. But unless one of them passes the checks, the file
# has to wait for the whole list.
FIRST_LINES = 32
# Many, since for each query a database may go through all of a table that the audience joins.
KEYS_PER_QUERY = 30_000
LINES_PER_BATCH = 2_000
# For a list with more than this share of the audience, all members are fetched at once. On a list
# for everyone, that saves about a sixth of the download's time.
LARGE_SHARE = 0.2

#: Takes some positions, or None for all, and returns the campaign's articles with those loaded.
#: In that list, None is an article that is not loaded, or that the file can't show.
type LoadArticles = Callable[[Ints | None], Sequence[Sendable | None]]


class Batch(NamedTuple):
    """Some rows of a file. `article` and `strength` have a column for each slot that it shows."""

    keys: list[str]
    members: list[Member]
    reader: Ints
    ranks: range
    article: Ints
    strength: Floats


class _Stage(NamedTuple):
    """Some stored lines that were loaded and checked together, with an entry for each of `rows`."""

    rows: Ints
    lines: Lines
    shown: Flags
    capped: Flags
    too_short: Flags
    look_up: Callable[[Sequence[str]], dict[str, Member]]


class Recipients:
    """Decides which readers and slots one download holds, given the `lists` of `stored` to hold."""

    def __init__(
        self,
        campaign: Campaign,
        stored: StoredLines,
        load_articles: LoadArticles,
        export_format: ExportFormat,
    ) -> None:
        self._campaign = campaign
        self._options = Options(**campaign.options)
        self._stored = stored
        self._load_articles = load_articles
        self._format = export_format
        self._member_checks = rechecks.MemberChecks(campaign, export_format.accepts_recipient)
        # Nothing counts that happened after the campaign was marked as sent.
        self._until = campaign.sent or clock.now() + 1
        #: How many rows `batches` has yielded, and how many readers it has left out, by cause.
        self.count = 0
        self.left_out = Counter[str]()
        self._exported: Flags | None = None

    def has_enough_articles(self) -> bool:
        """Return whether any recipient has as many articles as the format needs."""
        return not all(
            (stage.too_short[indexes] | stage.lines.held_out[indexes]).all()
            for position in self._stored.lists
            for stage, indexes in self._stages(position)
        )

    def has_anyone(self) -> bool:
        """Return whether the file would have a row. It looks no further than the first."""
        return not all(
            stage.lines.held_out[mailable].all()
            for position in self._stored.lists
            for stage, mailable, _ in self._check(position, Counter(), LINES_PER_BATCH)
        )

    def count_left_out(self) -> Counter[str]:
        """Return how many of the stored readers the file would leave out now, by cause."""
        left_out = Counter[str]()
        for position in self._stored.lists:
            for _ in self._check(position, left_out, KEYS_PER_QUERY):
                pass
        return left_out

    def batches(self, position: int) -> Iterator[Batch]:
        """Yield a list's recipients. The holdout passes the same checks, to stay comparable."""
        rank = 1
        for stage, mailable, found in self._check(position, self.left_out, KEYS_PER_QUERY):
            if self._exported is None:
                self._exported = np.zeros((len(self._stored), stage.shown.shape[1]), np.bool_)
            self._exported[stage.rows[mailable]] = stage.shown[mailable]
            mailed = mailable[~stage.lines.held_out[mailable]]
            self.count += len(mailed)
            for start in range(0, len(mailed), LINES_PER_BATCH):
                indexes = mailed[start : start + LINES_PER_BATCH]
                yield self._batch(stage, indexes, found, rank + start)
            rank += len(mailed)

    def record_exported(self) -> None:
        """Add the slots that this download held to those that earlier downloads did.

        Once the site mails a list, only its own mails count as sent.
        """
        if self._exported is not None and not self._campaign.is_mailed():
            self._stored.record_exported(self._exported)

    def _stages(self, position: int) -> Iterator[tuple[_Stage, Ints]]:
        """Yield each stage that has lines of a list, with the indexes of those lines, in order."""
        rows = self._stored.lists[position]
        early = FIRST_LINES if position == next(iter(self._stored.lists)) else 0
        if len(rows[:early]):
            yield self._first_stage, self._first_stage.rows.searchsorted(rows[:early])
        if len(rows[early:]):
            yield self._whole_stage, rows[early:]

    @cached_property
    def _first_stage(self) -> _Stage:
        rows = next(iter(self._stored.lists.values()))[:FIRST_LINES]
        # What any account at an email has read or been sent counts for all of them.
        return self._load_stage(self._stored.of_same_people(rows))

    @cached_property
    def _whole_stage(self) -> _Stage:
        stage = self._load_stage(np.arange(len(self._stored)))
        is_large = len(stage.rows) > LARGE_SHARE * self._campaign.report["audience"]
        return stage._replace(look_up=members.prefetch_mailable()) if is_large else stage

    def _load_stage(self, rows: Ints) -> _Stage:
        options = self._options
        lines = self._stored.load(rows)
        stale, capped = rechecks.changes_since_generation(self._campaign, lines, self._until)
        is_whole = len(rows) == len(self._stored)
        articles = self._load_articles(None if is_whole else np.setdiff1d(lines.article, [EMPTY]))
        allowed = np.array([each is not None for each in articles], np.bool_)
        usable = lines.slots_with(allowed) & ~stale
        if self._format.allows_blanks:
            usable &= lines.strength != FILLER
            min_articles = 0 if options.mails_everyone else 1
        else:
            min_articles = options.slots
        shown = rechecks.shown_slots(lines, usable, KeepApart(articles), options.slots)
        too_short = shown.sum(axis=1) < min_articles
        return _Stage(rows, lines, shown, capped, too_short, members.mailable)

    def _batch(
        self, stage: _Stage, indexes: Ints, found: dict[str, Member], first_rank: int
    ) -> Batch:
        lines = stage.lines
        keys = [key.decode() for key in lines.key[indexes].tolist()]
        shown_first = np.argsort(~stage.shown[indexes], axis=1, kind="stable")
        slots = indexes[:, None], shown_first[:, : self._options.slots]
        return Batch(
            keys,
            [found[key] for key in keys],
            lines.reader[indexes],
            range(first_rank, first_rank + len(indexes)),
            np.where(stage.shown[slots], lines.article[slots], EMPTY),
            lines.strength[slots],
        )

    def _check(
        self, position: int, left_out: Counter[str], batch_size: int
    ) -> Iterator[tuple[_Stage, Ints, dict[str, Member]]]:
        """Yield a list's lines that pass every check, and count the others in `left_out`."""
        too_short = Step.NO_ARTICLE if self._format.allows_blanks else Step.UNFILLED
        seen = set[int]()
        for stage, listed in self._stages(position):
            # A reader may have been erased since the download began.
            indexes = listed[stage.lines.key[listed] != b""]
            for cause, fails in ((Step.CAPPED, stage.capped), (too_short, stage.too_short)):
                if count := np.count_nonzero(fails[indexes] & ~stage.lines.held_out[indexes]):
                    left_out[cause.value] += int(count)
                indexes = indexes[~fails[indexes]]
            for start in range(0, len(indexes), batch_size):
                batch = indexes[start : start + batch_size]
                yield stage, *self._check_members(stage, batch, seen, left_out)

    def _check_members(
        self, stage: _Stage, indexes: Ints, seen: set[int], left_out: Counter[str]
    ) -> tuple[Ints, dict[str, Member]]:
        """Return the lines whose readers may be mailed now, and those members by key."""
        lines = stage.lines
        keys = [key.decode() for key in lines.key[indexes].tolist()]
        found = stage.look_up(keys)
        causes = self._member_checks.causes(keys, lines.reader[indexes], found, seen)
        for cause, is_held_out in zip(causes, lines.held_out[indexes].tolist(), strict=True):
            if cause and not is_held_out:
                left_out[cause.value] += 1
        passed = [index for index, cause in enumerate(causes) if not cause]
        return indexes[passed], found

"""Turns a campaign's scores into the lines that are stored."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from django_recsim.campaigns import members
from django_recsim.campaigns.keep_apart import KeepApart
from django_recsim.campaigns.options import CampaignError, Include, Kind, Repeat
from django_recsim.campaigns.reports import ListReport, Step
from django_recsim.campaigns.targeting import cutoff, fillers
from django_recsim.campaigns.targeting.scoring import Scores
from django_recsim.engine.arrays import EMPTY, Floats, Ints, is_in
from django_recsim.engine.blend.weights import Surface, Target
from django_recsim.engine.newsletters import Progress
from django_recsim.models import Campaign
from django_recsim.models.lines import FILLER, Lines
from django_recsim.recommend.loading import load_artifacts, load_learned

MAX_SLOTS = 20_000_000
# Spare slots move up when an article is read, sent or withdrawn before the download.
SPARES = 2
SPARE_FILLERS = 3


class _List(NamedTuple):
    """One list. `rows` are indexes into `Scores.eligible`, and the arrays are rows by slots."""

    report: ListReport
    rows: Ints
    article: Ints
    strength: Floats


def build_lines(campaign: Campaign, scores: Scores, progress: Progress) -> Lines:
    """Return the lines of all the campaign's lists, and complete `scores.report`."""
    options = scores.options
    if options.kind == Kind.EACH:
        lists = list(_list_per_article(scores, progress))
    else:
        lists = [_single_list(scores, progress)]
    rows = scores.eligible[np.concatenate([each.rows for each in lists])]
    series = campaign.series_id or (None if options.repeat == Repeat.NEVER else campaign.pk)
    email_digest = scores.members.email_digest[rows]
    lines = Lines(
        np.arange(len(rows)),
        scores.members.reader[rows],
        email_digest,
        members.as_bytes(scores.members.key[row] for row in rows.tolist()),
        cutoff.draw_holdout(email_digest, options.holdout, series),
        np.concatenate([each.article for each in lists], dtype=np.int32),
        np.concatenate([each.strength for each in lists]),
    )

    report = scores.report
    ends = np.cumsum([len(each.rows) for each in lists])
    for each, held_out in zip(lists, np.split(lines.held_out, ends), strict=False):
        each.report.recipients = int(np.count_nonzero(~held_out))
        if options.holdout:
            each.report.steps.append((Step.HELD_OUT.value, int(held_out.sum())))
        report.lists.append(each.report)
    last_slots = ~lines.held_out, options.slots - 1
    report.with_filler = int(np.count_nonzero(lines.strength[last_slots] == FILLER))
    report.unfilled = int(np.count_nonzero(lines.article[last_slots] == EMPTY))
    return _with_other_accounts(lines, scores)


def _list_per_article(scores: Scores, progress: Progress) -> Iterator[_List]:
    """Yield a list of the strongest readers for each candidate."""
    slots = 0
    for position, article in enumerate(scores.candidates.articles):
        progress(position / scores.candidates.size)
        strength = scores.strengths.for_article(article.ref.id)
        is_excluded = scores.excluded[:, position].toarray().ravel() > 0
        rows, report = cutoff.top_readers(scores, strength, is_excluded)
        report.article = position
        report.title = article.title
        slots += len(rows)
        _check_size(slots)
        yield _List(report, rows, np.full((len(rows), 1), position), strength[rows, None])


def _single_list(scores: Scores, progress: Progress) -> _List:
    """Return one list, in which each reader has their strongest candidates."""
    options = scores.options
    candidates = scores.candidates
    width = options.slots + SPARES
    _check_size(len(scores.eligible) * width)
    excluded = scores.excluded[:, : candidates.size]
    if scores.newsletter:
        weights = load_learned(load_artifacts()).weights.get(Target(Surface.NEWSLETTER))
        article, strength, highest = scores.newsletter.pick(width, excluded, weights, progress)
    else:
        ids = scores.ids[: candidates.size]
        article, sums = scores.strengths.best_sums(ids, width, excluded, progress=progress)
        strength = scores.strengths.with_activity(sums)
        highest = strength[:, 0]
    all_excluded = np.diff(excluded.indptr) == candidates.size
    rows, report = cutoff.top_readers(scores, highest, all_excluded)

    if options.kind == Kind.STRONGEST:
        article = article[rows]
        if options.include != Include.INTERESTED:
            # A file shows one article of each line, so nothing needs keeping apart.
            no_rules = KeepApart([None] * candidates.size)
            fillers.fill(article, candidates, scores.excluded[rows], no_rules)
        return _List(report, rows, article, strength[rows])

    rows = np.sort(rows)
    keep_apart = KeepApart(candidates.articles)
    article, strength = _without_conflicts(article[rows], strength[rows], keep_apart)
    padding = [(0, 0), (0, SPARE_FILLERS)]
    article = np.pad(article, padding, constant_values=EMPTY)
    strength = np.pad(strength, padding)
    strength[fillers.fill(article, candidates, scores.excluded[rows], keep_apart)] = FILLER
    return _List(report, rows, article, strength)


def _without_conflicts(
    article: Ints, strength: Floats, keep_apart: KeepApart
) -> tuple[Ints, Floats]:
    """Drop the weaker of any two articles that must be kept apart, and move the rest up."""
    stays = keep_apart.filter(article, article != EMPTY)
    order = np.argsort(~stays, axis=1, kind="stable")
    article = np.where(stays, article, EMPTY)
    return np.take_along_axis(article, order, 1), np.take_along_axis(strength * stays, order, 1)


def _with_other_accounts(lines: Lines, scores: Scores) -> Lines:
    """Add a hidden line for each other account at a listed email, so that its reads count too."""
    audience = scores.members
    person = scores.people.person
    rows = np.flatnonzero(np.bincount(person)[person] > 1)
    rows = rows[is_in(audience.email_digest[rows], lines.email_digest)]
    rows = rows[~is_in(audience.reader[rows], lines.reader)]
    if not len(rows):
        return lines
    others = lines[np.zeros(len(rows), np.int64)]
    others.blank(np.ones(len(rows), np.bool_))
    others.reader[:] = audience.reader[rows]
    others.email_digest[:] = audience.email_digest[rows]
    return Lines.concatenate([lines, others])


def _check_size(slots: int) -> None:
    if slots > MAX_SLOTS:
        message = _("This list would have over %d million slots. Choose fewer readers or articles.")
        raise CampaignError(message % (MAX_SLOTS // 1_000_000))

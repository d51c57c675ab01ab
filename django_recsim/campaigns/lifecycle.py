"""A campaign's states: drafting it, queueing it, and generating its list."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

import numpy as np
from django.core.exceptions import ImproperlyConfigured
from django.db.models import F
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from django_recsim import clock
from django_recsim.building import leases
from django_recsim.building.leases import LEASE_SECONDS, Lease
from django_recsim.campaigns import links, members, removals
from django_recsim.campaigns.options import CampaignError, Options
from django_recsim.error_log import logger
from django_recsim.models import Article, Erasure, Job, Mailing, MailingState, Read
from django_recsim.models.campaigns import Campaign, CampaignPart, PartKind, State
from django_recsim.sources import configured
from django_recsim.sources.refs import Ref, key_ids
from django_recsim.storage import sql

MAX_ATTEMPTS = 3
# Seconds by which another server's clock may be behind.
CLOCK_SLACK = 60
# Up to these sizes a list takes a second or two, and is made within the marketer's request.
SMALL_READS = 200_000
SMALL_AUDIENCE = 20_000
SMALL_ARCHIVE = 5_000
INPUTS = (PartKind.CHOSEN_ARTICLES, PartKind.CHOSEN_READERS, PartKind.SUPPRESSED)


class _SupersededError(Exception):
    """The campaign was queued again, or discarded, while its list was being made."""


def draft(
    author: str,
    options: Options,
    *,
    articles: Sequence[Ref] | None = None,
    readers: Iterable[Any] | None = None,
) -> Campaign:
    """Create a draft for the chosen articles and readers' keys. None means no choice was made."""
    configured.audience()  # It raises if the site has none.
    ids = None if readers is None else np.unique(key_ids(readers))
    with sql.atomic():
        campaign = _new(author, options=asdict(options))
        choose_articles(campaign, articles)
        CampaignPart.objects.write(campaign.pk, PartKind.CHOSEN_READERS, ids)
    return campaign


def copy(campaign: Campaign, author: str, **fields: Any) -> Campaign:
    """Create a draft with the same selection, options, suppression list and text of its mail.

    Within a series, it also keeps a sender's approval of the later editions.
    """
    with sql.atomic():
        new = _new(author, **{"name": campaign.name, "options": campaign.options, **fields})
        for kind in INPUTS:
            CampaignPart.objects.write(new.pk, kind, CampaignPart.objects.read(campaign.pk, kind))
        if mailing := Mailing.objects.filter(campaign=campaign).first():
            is_approved = mailing.repeats and bool(new.series_id)
            approval = {"repeats": True, "approver": mailing.approver} if is_approved else {}
            Mailing.objects.create(campaign=new, **mailing.text, **approval)
    return new


def choose_articles(campaign: Campaign, articles: Iterable[Ref] | None) -> None:
    """Store the articles that a marketer chose, or with None remove that choice."""
    refs = None if articles is None else members.as_bytes(dict.fromkeys(articles))
    CampaignPart.objects.write(campaign.pk, PartKind.CHOSEN_ARTICLES, refs)


def queue(campaign: Campaign, **fields: Any) -> None:
    """Leave the list for the schedule to generate, and end any attempt that is under way.

    It sends no task, so that no request waits on a broker that may be down.
    """
    waiting = {"attempts": 0, "percent": 0, "message": "", "recipients": 0, "report": {}}
    campaign.change(state=State.WAITING, created=clock.now(), **waiting, **fields)
    # Unless they confirmed every edition, its sender confirmed the list as it was.
    scheduled = Mailing.objects.filter(campaign=campaign, state=MailingState.SCHEDULED)
    cause = _("The list was made again, so sending must be confirmed again.")
    scheduled.filter(repeats=False).update(
        state=MailingState.STOPPED, ended=clock.now(), message=cause
    )


def is_small() -> bool:
    """Return whether the site is small enough to generate a list within a request."""
    limits = (
        (Read.objects.all(), SMALL_READS),
        (Article.objects.all(), SMALL_ARCHIVE),
        (configured.audience().get_queryset(), SMALL_AUDIENCE),
    )
    return not any(rows.order_by()[limit:].exists() for rows, limit in limits)


def generate(campaign: Campaign, report: Callable[[str], None] = logger.info) -> None:
    """Generate a queued list, and leave the campaign ready or failed.

    It does nothing if another process is already generating it.
    """
    name = f"campaign {campaign.pk}"
    with suppress(leases.BusyError, leases.LeaseLostError):
        lease = Lease(name, report)
        try:
            while current := _begin_attempt(campaign.pk):
                with suppress(_SupersededError):
                    _attempt(current, lease)
        finally:
            Job.objects.filter(name=name, owner=lease.owner).delete()
    with suppress(Campaign.DoesNotExist):
        campaign.refresh_from_db()


def _new(author: str, **fields: Any) -> Campaign:
    return Campaign.objects.create(
        state=State.DRAFT, author=author, created=clock.now(), secret=secrets.randbits(62), **fields
    )


def _begin_attempt(pk: int) -> Campaign | None:
    """Count an attempt at a waiting campaign, and return the campaign as it then stands."""
    waiting = Campaign.objects.filter(pk=pk, state=State.WAITING)
    with sql.atomic(LEASE_SECONDS):
        return waiting.first() if waiting.update(attempts=F("attempts") + 1) else None


@contextmanager
def _unless_superseded(campaign: Campaign, lease: Lease) -> Iterator[None]:
    """Open a transaction, or raise _SupersededError if the campaign was queued again or deleted."""
    with sql.atomic(LEASE_SECONDS):
        same = Campaign.objects.filter(pk=campaign.pk, attempts=campaign.attempts)
        if not same.update(attempts=campaign.attempts):
            raise _SupersededError
        with lease.transaction():  # Second, since a request that saves locks in this order too.
            yield


def _attempt(campaign: Campaign, lease: Lease) -> None:
    """Try once to generate the list. If that raises, mark the campaign as failed."""
    try:
        if campaign.attempts > MAX_ATTEMPTS:
            message = ngettext(
                "Making this list stopped %d time. It may need more memory or time.",
                "Making this list stopped %d times. It may need more memory or time.",
                MAX_ATTEMPTS,
            )
            raise CampaignError(message % MAX_ATTEMPTS)
        with sql.contained():
            _compute_and_store(campaign, lease)
        return
    except (*leases.INTERRUPTIONS, _SupersededError):
        raise
    except (CampaignError, ImproperlyConfigured) as error:
        message = str(error)
    except Exception as error:
        logger.exception("Campaign %s could not be made", campaign.pk)
        message = _("Something went wrong (%s). The site’s log has the details.")
        message %= type(error).__name__
    with _unless_superseded(campaign, lease):
        campaign.change(state=State.FAILED, message=message)


def _compute_and_store(campaign: Campaign, lease: Lease) -> None:
    from django_recsim.campaigns.targeting.lists import build_lines
    from django_recsim.campaigns.targeting.scoring import Scores

    def progress(percent: int, step: str) -> None:
        if (percent, step) != (campaign.percent, campaign.message):
            with _unless_superseded(campaign, lease):
                campaign.change(percent=percent, message=step)
        lease.keep()

    began = clock.now()
    scores = Scores(campaign, lease, progress)
    lines = build_lines(
        campaign,
        scores,
        lambda done: progress(60 + int(30 * done), pgettext("order of articles", "Ranking")),
    )
    articles = scores.candidates.articles
    report = scores.report
    read_articles = scores.read_articles
    del scores  # It holds all the reads.
    base_url = Options(**campaign.options).base_url
    for article in articles:
        links.absolute(article.url, article, base_url)  # Fail now, and not at the download.

    progress(90, _("Saving"))
    with _unless_superseded(campaign, lease):
        CampaignPart.objects.lines_of(campaign.pk).delete()
    for part in CampaignPart.from_lines(campaign.pk, lines):
        with _unless_superseded(campaign, lease):
            part.save()
    # Readers who were erased meanwhile may be in the lines that were just saved.
    for erased in Erasure.objects.filter(at__gte=began - CLOCK_SLACK, during_list=True):
        if erased.is_whole_history:
            CampaignPart.objects.erase(erased.reader)
        else:
            removals.leave_out(campaign, erased.reader)
        lease.keep()
    with _unless_superseded(campaign, lease):
        refs = members.as_bytes(article.ref for article in articles)
        CampaignPart.objects.write(campaign.pk, PartKind.ARTICLES, refs)
        CampaignPart.objects.write(campaign.pk, PartKind.READ_ARTICLES, read_articles)
        recipients = sum(each.recipients for each in report.lists)
        done = {"percent": 100, "message": "", "made": began, "report": asdict(report)}
        campaign.change(state=State.READY, recipients=recipients, **done)

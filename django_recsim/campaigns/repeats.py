"""Campaigns that repeat: their editions, and when each is made."""

from contextlib import suppress
from datetime import date, datetime, timedelta

from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Coalesce

from django_recsim import clock, conf
from django_recsim.campaigns import lifecycle
from django_recsim.campaigns.options import Options, Repeat
from django_recsim.models import Campaign, Mailing, MailingState, State
from django_recsim.storage import sql

DAYS = {Repeat.DAILY.value: 1, Repeat.WEEKLY.value: 7}


def first_of(campaign: Campaign) -> Campaign:
    """Return the campaign's first edition, which holds the schedule and the feed's secret."""
    return campaign.series or campaign


def editions(first: Campaign) -> QuerySet[Campaign]:
    """Return all editions of a series, newest first."""
    return (
        Campaign.objects.filter(Q(pk=first.pk) | Q(series=first))
        .exclude(state=State.DRAFT)
        .order_by("-pk")
    )


def latest_of(first: Campaign) -> Campaign:
    """Return the edition whose options and suppression list the next one will follow."""
    return editions(first).first() or first


def is_stopped(first: Campaign) -> bool:
    """Return whether the campaign has repeated, and no longer does."""
    return not first.next_edition and last_period(first) != Repeat.NEVER


def last_period(first: Campaign) -> str:
    """Return how often the campaign repeats, or did before it was stopped."""
    periods = (Options(**each).repeat for each in editions(first).values_list("options", flat=True))
    return next((each for each in periods if each in DAYS), Repeat.NEVER.value)


def awaits_edition(first: Campaign, repeat: str) -> bool:
    """Return whether a list that is made now is an edition, and not a preview of the next.

    It is one if the current edition is unsent, or if the series missed one while it was stopped.
    """
    current = editions(first).filter(is_edition=True).first()
    if not (current and current.sent):
        return True
    if first.next_edition:
        return False
    return clock.now() >= (first.due_when_stopped or current.created + DAYS[repeat] * conf.DAY)


def current_edition(first: Campaign) -> Campaign:
    """Return the edition that a mail tool should get now, after queueing any that is due."""
    queue_due_editions()
    return editions(first).filter(is_edition=True).first() or first


def latest_editions() -> QuerySet[Campaign]:
    """Return the latest edition of each campaign that still repeats."""
    running = Campaign.objects.filter(Q(next_edition__gt=0) | Q(series__next_edition__gt=0))
    latest = running.values(first=Coalesce("series", "pk")).annotate(last=Max("pk"))
    return Campaign.objects.filter(pk__in=[each["last"] for each in latest])


def schedule(campaign: Campaign, next_edition: datetime | None, former_repeat: str) -> None:
    """Set when the next edition is made, or stop the series, as the campaign's options say.

    With no `next_edition`, a new series' comes a day or a week from now. Any other keeps its hour,
    since a mail tool is set to fetch just after it, and would otherwise get one edition twice.
    """
    first = first_of(campaign)
    if not (days := DAYS.get(Options(**campaign.options).repeat)):
        stop(first)
    elif next_edition:
        first.change(next_edition=clock.seconds(next_edition))
    elif due := first.next_edition or first.due_when_stopped:
        # A weekly series that becomes daily does not wait for the rest of its week.
        sooner = timedelta(days=max(0, DAYS.get(former_repeat, days) - days))
        first.change(next_edition=_next_time(clock.seconds(clock.moment(due) - sooner), days))
    else:
        first.change(next_edition=_next_time(clock.now(), days))


def stop(first: Campaign) -> None:
    """Make no more editions. Doing so twice changes nothing."""
    running = Campaign.objects.filter(pk=first.pk, next_edition__gt=0)
    running.update(due_when_stopped=F("next_edition"), next_edition=0)
    Mailing.objects.of_series(first).update(repeats=False)
    first.refresh_from_db()


def queue_due_editions() -> None:
    """Queue one edition for each series that is due, however many it has missed.

    It follows the options of the latest edition.
    """
    for first in Campaign.objects.filter(next_edition__range=(1, clock.now())):
        with sql.atomic(), suppress(Campaign.DoesNotExist):
            first.lock()  # Options that are being saved hold for this edition too.
            if not 0 < first.next_edition <= clock.now():
                continue
            latest = latest_of(first)
            days = DAYS.get(Options(**latest.options).repeat)
            first.change(next_edition=_next_time(first.next_edition, days) if days else 0)
            if days:
                _queue_edition(first, latest)


def _queue_edition(first: Campaign, latest: Campaign) -> None:
    """Queue a copy of the latest edition, and schedule its mail if that was approved for all."""
    edition = lifecycle.copy(latest, latest.author, series=first)
    lifecycle.queue(edition)
    # After an outage, an edition may be so late that its readers would get two at once.
    if first.next_edition - clock.now() > DAYS[last_period(first)] * conf.DAY / 2:
        approved = Mailing.objects.filter(campaign=edition, repeats=True)
        approved.update(state=MailingState.SCHEDULED, due=clock.now())


def skip_editions_through(first: Campaign, time: int) -> None:
    """Make no edition until the day after this time, and keep the hour."""
    days = DAYS[last_period(first)]
    next_day = clock.seconds(date.fromordinal(clock.day(time) + 1))
    first.change(next_edition=_next_time(first.next_edition, days, after=next_day - 1))


def _next_time(last: int, days: int, after: int = 0) -> int:
    """Return the first future time that is a multiple of `days` from `last`, and past `after`.

    It counts on the site's clock, so the hour stays the same across summer time.
    """
    moment = clock.moment(last)
    while clock.seconds(moment) <= max(after, clock.now()):
        moment += timedelta(days=days)
    return clock.seconds(moment)

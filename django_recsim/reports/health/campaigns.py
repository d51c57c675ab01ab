"""Checks that campaigns are made and mailed."""

from collections.abc import Iterator

from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from django_recsim.campaigns import repeats
from django_recsim.campaigns.mail import sending
from django_recsim.conf import DAY
from django_recsim.models import Campaign, Job, Mailing, MailingState, State
from django_recsim.reports.health.base import GRACE_SECONDS, SCHEDULE_HINT, Finding


def check(now: int) -> Iterator[Finding]:
    untouched = Campaign.objects.filter(state=State.WAITING, attempts=0)
    if count := untouched.filter(created__lt=now - GRACE_SECONDS).count():
        text = ngettext(
            "%d campaign is waiting to be made.", "%d campaigns are waiting to be made.", count
        )
        yield Finding(text % count, "fail", SCHEDULE_HINT)
    for edition in repeats.latest_editions().filter(state=State.FAILED):
        # By number, since editors see this too.
        text = gettext("Campaign %d, the latest edition of one that repeats, failed.") % edition.pk
        yield Finding(text, "fail", _("A marketer can see why on its page."))
    yield from _check_mail(now)


def _check_mail(now: int) -> Iterator[Finding]:
    late = now - GRACE_SECONDS
    due = Mailing.objects.due().filter(due__lt=late)
    if due.exists() and not Job.objects.filter(name=sending.LEASE, started__gte=late).exists():
        text = gettext("A campaign’s mail is due, and is not being sent.")
        yield Finding(text, "fail", SCHEDULE_HINT)
    waiting = Mailing.objects.active().exclude(message="")
    halted = Mailing.objects.filter(state=MailingState.STOPPED, ended__gte=now - DAY, stopped_by="")
    for campaign in (waiting | halted).values_list("campaign", flat=True):
        text = gettext("The mail of campaign %d is held up.") % campaign
        yield Finding(text, "warn", _("A marketer can see why on its page."))

"""Campaigns that the site mails itself, and the people who are to get no more of them."""

import json
from typing import Any, ClassVar, Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from django_recsim import clock
from django_recsim.engine.ids import digest
from django_recsim.models.base import PrimaryModel, PrimaryQuerySet
from django_recsim.models.campaigns import Campaign, State


class MailingState(models.TextChoices):
    DRAFT = "draft", _("Not sent")
    SCHEDULED = "scheduled", _("Scheduled")
    SENDING = "sending", _("Sending")
    STOPPED = "stopped", _("Stopped")
    FINISHED = "finished", _("Sent")


class Outcome(models.IntegerChoices):
    """What became of one line's mail. `CampaignPart.outcomes` has a byte for each line."""

    WAITING = 0, _("Not sent yet")
    # Stored before a mail leaves, so it is what remains if the process dies.
    UNKNOWN = 1, _("May have been missed")
    SENT = 2, _("Sent")
    DEFERRED = 3, _("Put off")
    REFUSED = 4, _("Refused by the mail server")
    BOUNCED = 5, _("No such address")
    LEFT_OUT = 6, _("Left out by the last checks")
    # The holdout, and lines that were erased before their turn.
    NOT_A_RECIPIENT = 7, _("Not a recipient")


_ACTIVE = (MailingState.SCHEDULED, MailingState.SENDING)
TEXT_FIELDS = ("subject", "introduction", "footer")


class MailingQuerySet(PrimaryQuerySet["Mailing"]):
    def active(self) -> Self:
        """Return the mailings that are approved, and neither stopped nor finished."""
        return self.filter(state__in=_ACTIVE)

    def due(self) -> Self:
        """Return the active mailings whose time has come, unless their list is being made."""
        return self.active().filter(due__lte=clock.now()).exclude(campaign__state=State.WAITING)

    def of_series(self, first: Campaign) -> Self:
        """Return the mailings of a campaign and of its later editions."""
        return self.filter(campaign__in=[first.pk, *first.editions.values_list("pk", flat=True)])

    def withdraw_approval(self) -> bool:
        """Send none of these that has not begun, nor a later edition. Return whether any would."""
        repeating = self.filter(repeats=True).update(repeats=False)
        scheduled = self.filter(state=MailingState.SCHEDULED)
        return bool(scheduled.update(state=MailingState.DRAFT, message="") or repeating)


MailingManager = models.Manager.from_queryset(MailingQuerySet)


class Mailing(PrimaryModel):
    """The mail of one campaign: its text, who approved it, and how far sending has come."""

    campaign = models.OneToOneField(Campaign, models.CASCADE)
    subject = models.CharField(_("subject"), max_length=200)
    introduction = models.TextField(_("introduction"), blank=True, max_length=5_000)
    footer = models.TextField(_("footer"), blank=True, max_length=1_000)
    # Each text that was replaced after a stop, with how many mails had been sent by then.
    earlier_texts = models.JSONField(default=list)

    state = models.CharField(max_length=10, choices=MailingState, default=MailingState.DRAFT)
    approver = models.CharField(max_length=255, default="")
    # Whether the approval also holds for the later editions of a campaign that repeats.
    repeats = models.BooleanField(default=False)
    # No mail leaves before this time: the scheduled one, or the end of a wait for the server.
    due = models.BigIntegerField(default=0)
    started = models.BigIntegerField(default=0)
    ended = models.BigIntegerField(default=0)
    stopped_by = models.CharField(max_length=255, default="")  # Empty if it stopped by itself
    message = models.TextField(default="")  # Why it waits, or stopped by itself

    # The id of the first part that may have lines waiting.
    next_part = models.BigIntegerField(default=0)
    # How often the deferred mails have been tried again.
    retries = models.SmallIntegerField(default=0)
    # How many mails in a row have failed.
    failures = models.SmallIntegerField(default=0)
    counts = models.JSONField(default=dict)  # The number of lines, by the name of their Outcome
    left_out = models.JSONField(default=dict)  # The number of lines, by cause

    objects: ClassVar[MailingManager[Mailing]] = MailingManager()

    def __str__(self) -> str:
        return self.subject

    @property
    def text(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in TEXT_FIELDS}

    @property
    def text_digest(self) -> str:
        return str(digest(*self.text.values()))

    @property
    def is_active(self) -> bool:
        return self.state in _ACTIVE

    def is_due(self) -> bool:
        return self.is_active and self.due <= clock.now()

    def fingerprint(self, campaign: Campaign) -> str:
        """Return a digest that changes with the text, and whenever the list is made again."""
        listed = campaign.created, campaign.made, campaign.recipients, campaign.options
        return str(digest(self.text_digest, json.dumps(listed, sort_keys=True)))

    def count(self, outcome: Outcome) -> int:
        """Return how many lines have this outcome. Those that are waiting are not counted."""
        return int(self.counts.get(outcome.name, 0))

    def lock(self) -> None:
        """Keep others from changing this mailing until the transaction ends, and reload it."""
        Mailing.objects.filter(pk=self.pk).update(retries=models.F("retries"))
        self.refresh_from_db()

    def change(self, **values: Any) -> None:
        """Save these fields alone, since a page and the schedule may each hold a copy."""
        Mailing.objects.filter(pk=self.pk).update(**values)
        vars(self).update(values)


class UnsubscribeCause(models.TextChoices):
    UNSUBSCRIBED = "unsubscribed", _("Unsubscribed")
    BOUNCED = "bounced", _("Bounced")
    COMPLAINED = "complained", _("Reported a mail as spam")


class Unsubscribe(PrimaryModel):
    """An email address that is on no list any more. The address itself is not stored."""

    id = models.BigIntegerField(primary_key=True)  # The digest of the normalized email
    # Whose it was, if that is known. Unless it only bounced, they stay off under a new email too.
    reader = models.BigIntegerField(null=True, db_index=True)
    cause = models.CharField(max_length=12, choices=UnsubscribeCause)
    at = models.BigIntegerField()

    class Meta(PrimaryModel.Meta):
        verbose_name = _("unsubscribe")
        verbose_name_plural = _("unsubscribes")

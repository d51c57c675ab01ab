"""Sends the mailings that are due, at the site's rate."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

from django.core.exceptions import ImproperlyConfigured
from django.core.mail.backends.base import BaseEmailBackend
from django.db import reset_queries
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from django_recsim import clock, conf, error_log
from django_recsim.building.leases import INTERRUPTIONS, BusyError, Lease, LeaseLostError, Report
from django_recsim.campaigns import rechecks, repeats, results, unsubscribes
from django_recsim.campaigns.mail import backend, claims, mailings
from django_recsim.campaigns.mail.batches import Batch, Batches
from django_recsim.campaigns.options import CampaignError
from django_recsim.models import Mailing, MailingState, Outcome, State, UnsubscribeCause
from django_recsim.storage import sql

LEASE = "mail"
# One run ends after this long, so that a worker can shut down, and cron can start the next.
RUN_SECONDS = 55
# A batch has the mails of this many seconds. It is the most that a killed process leaves unknown.
BATCH_SECONDS = 2
MAX_BATCH_SIZE = 200
# With a slow server, the rest of a batch is checked again after this long.
MAX_BATCH_SECONDS = 10
RECONNECT_SECONDS = conf.MINUTE
# Mails that the server put off are tried again this often, after all the others.
MAX_RETRIES = 3
RETRY_SECONDS = 15 * conf.MINUTE
# So many failures in a row are the site's fault or the server's, and not the recipients'.
MAX_FAILURES = 20


def send_due(report: Report, stop: threading.Event) -> None:
    """Send mail until none is due, `stop` is set, or the run's time is over.

    One lease covers all mailings, so the rate holds for the site. They go one after another,
    since the cap and "sent before" of each depend on what the others have sent.
    """
    if conf.mail_from() and Mailing.objects.due().exists():
        with suppress(BusyError, LeaseLostError):
            Lease(LEASE, report).run(lambda lease: _send(lease, stop))


def _send(lease: Lease, stop: threading.Event) -> str:
    throttle = _Throttle(conf.mails_per_minute(), stop)
    ends = time.monotonic() + RUN_SECONDS
    sent = 0
    for mailing in Mailing.objects.due().order_by("due", "pk"):
        sender = _Sender(mailing, throttle)
        for _batch in sender.send_batches():
            reset_queries()  # With DEBUG on, Django would keep every statement.
            throttle.wait()
            lease.keep()
            if stop.is_set() or time.monotonic() >= ends:
                return f"sent {sent + sender.sent:,} mails, and has more to send"
        sent += sender.sent
        lease.progress(f"sent {sender.sent:,} of campaign {mailing.campaign_id}")
    return f"sent {sent:,} mails"


class _Throttle:
    """Spaces mails evenly, since a service counts its limit by the second."""

    def __init__(self, per_minute: int, stop: threading.Event) -> None:
        self._interval = conf.MINUTE / per_minute
        self._stop = stop
        self._next = time.monotonic()
        self.batch_size = min(max(1, int(BATCH_SECONDS / self._interval)), MAX_BATCH_SIZE)

    def wait(self) -> None:
        """Sleep until the next mail may leave."""
        if (seconds := self._next - time.monotonic()) > 0:
            self._stop.wait(seconds)

    def take_turn(self) -> bool:
        """Wait for a mail's turn and count it. Return False if the process is to stop."""
        self.wait()
        self._next = time.monotonic() + self._interval
        return not self._stop.is_set()


class _Sender:
    """Sends one mailing, for the length of one run."""

    def __init__(self, mailing: Mailing, throttle: _Throttle) -> None:
        self.mailing = mailing
        self.sent = 0
        self._campaign = mailing.campaign
        self._throttle = throttle

    def send_batches(self) -> Iterator[Batch]:
        """Send a batch at each step. A fault of this mailing stops it, and no other."""
        try:
            yield from self._send_batches()
        except claims.WithdrawnError:
            pass
        except (*INTERRUPTIONS, *error_log.UNAVAILABLE):
            raise
        except backend.UnreachableError as error:
            self._wait(RECONNECT_SECONDS, _("The mail server can’t be reached. %s") % error)
        except (CampaignError, ImproperlyConfigured) as error:
            if self._campaign.state != State.WAITING:  # Or else it is being made again.
                mailings.halt(self.mailing, str(error))
        except Exception as error:
            error_log.logger.exception("Campaign %s could not be mailed", self._campaign.pk)
            message = _("Something went wrong (%s). The site’s log has the details.")
            mailings.halt(self.mailing, message % type(error).__name__)

    def _send_batches(self) -> Iterator[Batch]:
        self._mark_sent()  # In case a process was killed during the first batch.
        mailings.check_sendable(self._campaign)
        editions = repeats.editions(repeats.first_of(self._campaign)).filter(is_edition=True)
        is_going_out = Q(sent__gt=0) | Q(mailing__in=Mailing.objects.active())
        if editions.filter(is_going_out, pk__gt=self._campaign.pk).exists():
            raise CampaignError(_("A later edition was ready before this one was finished."))
        rechecks.check_sensitivity(self._campaign)
        is_complete = False
        while not is_complete:
            is_complete = True
            for batch in Batches(self._campaign, self.mailing).waiting(self._throttle.batch_size):
                is_complete = self._send_batch(batch)
                if not self.mailing.is_due():
                    return
                yield batch
                if not is_complete:
                    break
        self._finish()

    def _send_batch(self, batch: Batch) -> bool:
        """Send a batch, and return whether none of it is still waiting."""
        deliveries: dict[int, backend.Delivery] = {}
        with backend.connection() as connection:
            rows = claims.claim(self._campaign, self.mailing, batch)
            try:
                self._deliver(connection, batch, rows, deliveries)
            finally:
                outcomes = dict.fromkeys(rows, Outcome.WAITING)
                outcomes.update((row, each.outcome) for row, each in deliveries.items())
                claims.record(self.mailing, batch, outcomes)
        for row, outcome in outcomes.items():
            if outcome == Outcome.BOUNCED:
                email, key = batch.mails[row][0]
                unsubscribes.add(email, UnsubscribeCause.BOUNCED.value, key)
        self._mark_sent()
        self._react(list(deliveries.values()))
        if batch.deferred and not batch.mails:
            self._wait(RECONNECT_SECONDS, _("A hook of the site’s fails. Its log has the details."))
        return Outcome.WAITING not in outcomes.values()

    def _deliver(
        self,
        connection: BaseEmailBackend,
        batch: Batch,
        rows: list[int],
        deliveries: dict[int, backend.Delivery],
    ) -> None:
        """Send the rows' mails until the server fails, and note each in `deliveries`."""
        ends = time.monotonic() + MAX_BATCH_SECONDS
        failures = self.mailing.failures
        for row in rows:
            if not self._throttle.take_turn():
                return
            deliveries[row] = backend.Delivery(Outcome.UNKNOWN)  # It stays if this is interrupted.
            deliveries[row] = delivery = backend.deliver(connection, batch.mails[row][1])
            failures = _failures_after(failures, delivery)
            if delivery.ends_connection or failures >= MAX_FAILURES or time.monotonic() > ends:
                return

    def _react(self, deliveries: list[backend.Delivery]) -> None:
        """Wait if the server takes no mail, and stop if it keeps refusing or losing them."""
        if not deliveries:
            return
        sent = sum(each.outcome == Outcome.SENT for each in deliveries)
        self.sent += sent
        failures = reduce(_failures_after, deliveries, self.mailing.failures)
        self.mailing.change(failures=failures)
        last = deliveries[-1]
        if failures >= MAX_FAILURES:
            message = ngettext(
                "%(count)d mail failed. The last answer was: %(error)s",
                "%(count)d mails in a row failed. The last answer was: %(error)s",
                failures,
            )
            mailings.halt(self.mailing, message % {"count": failures, "error": last.error})
        elif not sent and (last.ends_connection or last.outcome == Outcome.DEFERRED):
            self._wait(RECONNECT_SECONDS, _("The mail server takes no mail. %s") % last.error)
        elif self.mailing.message:
            Mailing.objects.active().filter(pk=self.mailing.pk).update(message="")

    def _mark_sent(self) -> None:
        """Mark the campaign as sent once any of its mails may have left."""
        may_have_left = self.mailing.count(Outcome.SENT) or self.mailing.count(Outcome.UNKNOWN)
        if may_have_left and not self._campaign.sent:
            claims.forget_downloads(self.mailing)
            results.mark_sent(self._campaign, self.mailing.approver)

    def _finish(self) -> None:
        """End the mailing, unless some mails are to be tried again later."""
        with sql.atomic():
            self.mailing.lock()
            if not self.mailing.is_due():
                return
            if claims.has_waiting(self.mailing):  # A marketer has had some tried again meanwhile.
                self.mailing.change(next_part=0)
            elif self.mailing.count(Outcome.DEFERRED) and self.mailing.retries < MAX_RETRIES:
                claims.requeue(self.mailing, [Outcome.DEFERRED])
                self.mailing.change(retries=self.mailing.retries + 1)
                self._wait(RETRY_SECONDS, _("Some mails were put off, and are tried again."))
            else:
                self.mailing.change(state=MailingState.FINISHED, ended=clock.now(), message="")

    def _wait(self, seconds: int, cause: str) -> None:
        self.mailing.due = clock.now() + seconds
        Mailing.objects.due().filter(pk=self.mailing.pk).update(due=self.mailing.due, message=cause)


def _failures_after(failures: int, delivery: backend.Delivery) -> int:
    """Return the number of failures in a row. A mail that will be tried again is not one."""
    if delivery.outcome == Outcome.SENT:
        return 0
    return failures + (delivery.outcome not in (Outcome.WAITING, Outcome.DEFERRED))

"""Who is to get no more campaigns, since they unsubscribed, bounced or complained."""

from functools import cached_property

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext as _

from django_recsim import clock, signals
from django_recsim.campaigns import emails, members
from django_recsim.engine.arrays import Flags, Ints, locate
from django_recsim.engine.ids import digest
from django_recsim.models import Unsubscribe, UnsubscribeCause
from django_recsim.sources.refs import key_ids
from django_recsim.storage import sql

# Each replaces those before it. A wish outlasts an email, and no link undoes a complaint.
_CAUSES_BY_WEIGHT = ["bounced", "unsubscribed", "complained"]
_BY_CHOICE = ~Q(cause=UnsubscribeCause.BOUNCED)


class Unsubscribed:
    """Tells which members are off every list, by their email or by their account."""

    def among(self, readers: Ints, email_digests: Ints) -> Flags:
        """Return, for each reader and email, whether they are off every list."""
        if len(readers) > sql.BATCH // 2:
            off_emails, off_readers = self._everyone
        else:
            matches = Q(id__in=email_digests.tolist()) | Q(reader__in=readers.tolist())
            off_emails, off_readers = _sorted_ids(Unsubscribe.objects.filter(matches))
        return locate(off_emails, email_digests)[1] | locate(off_readers, readers)[1]

    @cached_property
    def _everyone(self) -> tuple[Ints, Ints]:
        return _sorted_ids(Unsubscribe.objects.all())


def add(email: str, cause: str, key: str | None = None) -> bool:
    """Take an email off every list, tell the host, and return whether that changed anything.

    `key` is the member's, and is looked up if it is not given.
    """
    if cause not in UnsubscribeCause.values:
        choices = ", ".join(UnsubscribeCause.values)
        raise ValueError(f"The cause must be one of {choices}, not {cause!r}.")
    id_ = _digest(email)
    key = key or members.key_by_email(email)
    values = {"reader": _reader(key), "cause": cause, "at": clock.now()}
    with sql.atomic():
        is_new = Unsubscribe.objects.get_or_create(id=id_, defaults=values)[1]
        weaker = _CAUSES_BY_WEIGHT[: _CAUSES_BY_WEIGHT.index(cause)]
        if not (is_new or Unsubscribe.objects.filter(id=id_, cause__in=weaker).update(**values)):
            return False
        _announce(signals.unsubscribed, email=emails.clean(email), reader_key=key, cause=cause)
    return True


def remove(email: str, key: str | None = None) -> bool:
    """Let an email's owner get campaigns again, and return whether that changed anything."""
    key = key or members.key_by_email(email)
    with sql.atomic():
        if not find(email, key).delete()[0]:
            return False
        _announce(signals.resubscribed, email=emails.clean(email), reader_key=key)
    return True


def find(email: str, key: str | None) -> QuerySet[Unsubscribe]:
    """Return the records that keep this email, or the member with this key, off the lists."""
    matches = Q(id=_digest(email))
    if key:
        matches |= Q(reader=_reader(key)) & _BY_CHOICE
    return Unsubscribe.objects.filter(matches)


def _digest(email: str) -> int:
    if not (normalized := emails.normalize(email)):
        raise ValueError(_("“%s” is not an email address.") % str(email)[: emails.MAX_LENGTH])
    return digest(normalized)


def _reader(key: str | None) -> int | None:
    return int(key_ids([key])[0]) if key else None


def _sorted_ids(rows: QuerySet[Unsubscribe]) -> tuple[Ints, Ints]:
    """Return the digests of the rows' emails, and the readers who chose to leave."""
    [email_digests] = sql.integer_columns(rows, "id")
    [readers] = sql.integer_columns(rows.filter(_BY_CHOICE, reader__isnull=False), "reader")
    return np.unique(email_digests), np.unique(readers)


def _announce(signal: Signal, **arguments: object) -> None:
    transaction.on_commit(lambda: signal.send_robust(Unsubscribe, **arguments), sql.alias())

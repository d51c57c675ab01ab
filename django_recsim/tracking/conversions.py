"""Stores conversions: once, as far as consent allows, and at no risk to the host's checkout."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Self

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from django_recsim import clock, conf, error_log
from django_recsim.engine import money
from django_recsim.engine.ids import digest
from django_recsim.models import Conversion
from django_recsim.models.conversions import CREDIT_SECONDS, KIND_PATTERN, MAX_KIND_LENGTH
from django_recsim.storage import sql, timeouts, upserts
from django_recsim.tracking import assignments
from django_recsim.tracking.credit import find_credit
from django_recsim.tracking.retry_queue import retry_queue
from django_recsim.tracking.visitors import Visitor


@dataclass(frozen=True)
class NewConversion:
    """The checked arguments of `record_conversion`."""

    kind: str
    value: int | None
    at: int

    @classmethod
    def from_arguments(cls, kind: object, value: object, at: object) -> Self:
        """Raise TypeError or ValueError for an argument that can't be right."""
        if not isinstance(kind, str):
            raise TypeError(f"kind must be text, such as 'subscribed', not {type(kind).__name__}.")
        if len(kind) > MAX_KIND_LENGTH or not KIND_PATTERN.fullmatch(kind):
            raise ValueError(
                f"kind must be a name such as 'subscribed' or 'signed_up', of up to "
                f"{MAX_KIND_LENGTH} characters: a to z, digits, and between them '_-.' or spaces."
            )
        if not (at is None or isinstance(at, date)):
            raise TypeError(f"at must be a datetime or None, not {type(at).__name__}.")
        # A conversion dated ahead would never expire.
        when = clock.now() if at is None else min(clock.now(), clock.seconds(at))
        return cls(str(kind), None if value is None else money.to_units(value), when)


def record(visitor: Visitor, new: NewConversion, request: HttpRequest | None) -> bool:
    """Store a conversion once any open transaction has committed. Return False if it may not be.

    Within the host's transaction our locks could deadlock with its own, and the database would
    then roll back the checkout.
    """
    if visitor.consent == "none" or new.at < clock.now() - conf.retention_seconds():
        return False
    with suppress(*error_log.UNAVAILABLE), timeouts.reading():  # The write asks again.
        if not visitor.may_be_logged():
            return False
    _when_committed(partial(_write, visitor, new, request))
    return True


def hand_over(cookie: int, account: int, since: int) -> None:
    """Give an account the conversions of the visit whose reads it has just been given.

    The host may have recorded one for the account before it signed the reader in. That one had no
    reads to credit and no arm to count in until now.
    """
    for conversion in Conversion.objects.filter(reader=cookie, at__gte=since):
        theirs = Conversion.objects.filter(pk=conversion.pk)
        if _repeated([account], conversion.kind, conversion.at).exists():
            theirs.delete()
        else:
            theirs.update(reader=account)
    for conversion in Conversion.objects.filter(reader=account, at__gte=since):
        assignments.note_conversion(account, conversion.kind, conversion.at)
        if conversion.article is None:
            credit = find_credit([account, cookie], conversion.at)
            Conversion.objects.filter(pk=conversion.pk, pending=1).update(**credit._asdict())


def _when_committed(action: Callable[[], None]) -> None:
    """Call `action` once no transaction is open on the default database or on ours."""
    if alias := next(filter(_has_transaction, (DEFAULT_DB_ALIAS, sql.alias())), None):
        transaction.on_commit(partial(_when_committed, action), alias)
    else:
        action()


def _has_transaction(alias: str) -> bool:
    """Return whether a transaction is open, other than a `TestCase`'s, which never commits."""
    if not connections[alias].in_atomic_block:
        return False
    try:
        # Django refuses a durable block in any other transaction. This one makes no query.
        with transaction.atomic(alias, savepoint=False, durable=True):
            return False
    except RuntimeError:
        return True


def _write(visitor: Visitor, new: NewConversion, request: HttpRequest | None) -> None:
    with error_log.mistakes_reported("A conversion was lost"):
        if request and visitor.key is None:  # They may have signed in since, in the transaction.
            visitor = Visitor.from_request(request)
        retry_queue.write_or_postpone(partial(_store, visitor, new))


def _store(visitor: Visitor, new: NewConversion) -> None:
    """Store the conversion with its credit. A repeat can only supply a value that was missing."""
    if not visitor.may_be_logged():
        return
    reader = visitor.personal_id or visitor.anonymous_conversion_id()
    earlier = _repeated({reader, visitor.account or reader}, new.kind, new.at)
    if keys := list(earlier.values_list("pk", flat=True)):
        if new.value is not None:
            Conversion.objects.filter(pk__in=keys, value=None).update(value=new.value)
        return
    credit = find_credit(visitor.all_ids(), new.at)
    assignments.note_visitors_conversion(visitor, new.kind, new.at)
    row = {
        "id": digest(str(reader), new.kind, str(new.at // CREDIT_SECONDS)),
        "reader": reader,
        "kind": new.kind,
        "at": new.at,
        "value": new.value,
        **credit._asdict(),
        "pending": 1,
    }
    merges: upserts.Merges = {**dict.fromkeys(row, "old"), "id": None, "value": "first_set"}
    upserts.upsert(Conversion, merges, [list(row.values())])


def _repeated(readers: Collection[int], kind: str, at: int) -> QuerySet[Conversion]:
    """Return the stored conversions that one of this kind and time would repeat."""
    near = {"at__gt": at - CREDIT_SECONDS, "at__lt": at + CREDIT_SECONDS}
    return Conversion.objects.filter(reader__in=readers, kind=kind, **near)

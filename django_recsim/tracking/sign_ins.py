"""Moves what is under a browser's cookie to the account of whoever signs in there."""

from itertools import chain

from django_recsim.engine.trends import VISIT
from django_recsim.models import Assignment, Conversion, PendingView, Read
from django_recsim.tracking import assignments, conversions
from django_recsim.tracking.visitors import Visitor


def hand_over_visit(visitor: Visitor, at: int) -> None:
    """Give the account the reads and conversions of the visit that was under way at the sign-in.

    Earlier visits may have been another person's. They stay under the cookie's name, which the
    browser is about to lose. An account that opted out gets nothing, and the visit is erased.
    """
    cookie, account = visitor.cookie_id, visitor.account
    if cookie is None or account is None or not visitor.may_hand_over:
        return
    started = _start_of_visit(cookie, at)
    views = PendingView.objects.filter(reader=cookie, at__gte=started)
    reads = Read.objects.filter(at__gte=started)
    if visitor.may_be_logged():
        views.update(reader=account)
        reads.hand_over(cookie, account)
        assignments.hand_over(cookie, account)
        conversions.hand_over(cookie, account, started)
    else:
        views.delete()
        reads.filter(reader=cookie).delete()
        Conversion.objects.filter(reader=cookie, at__gte=started).delete()
    Assignment.objects.filter(reader=cookie).delete()


def _start_of_visit(reader: int, now: int) -> int:
    """Return when the reader's present visit began, which is after their last long pause."""
    reads = Read.objects.filter(reader=reader).values_list("at", "last_at")
    others = PendingView.objects.filter(reader=reader).values_list("at", flat=True)
    converted = Conversion.objects.filter(reader=reader).values_list("at", flat=True)
    started = now
    for viewed in sorted([*chain(*reads), *others, *converted], reverse=True):
        if started - viewed > VISIT:
            break
        started = min(started, viewed)
    return started

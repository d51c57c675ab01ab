"""Handing one mail to the site's mail backend, and telling what became of it."""

import re
import smtplib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any, NamedTuple

import django
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend

from django_recsim import conf
from django_recsim.building.leases import INTERRUPTIONS
from django_recsim.campaigns.options import CampaignError
from django_recsim.models import Outcome

# For a backend with no timeout of its own. Django's SMTP backend would wait for ever.
TIMEOUT_SECONDS = 30
MAX_MESSAGE_LENGTH = 300

_CLOSING = 421  # The SMTP server is about to hang up, whoever the mail was for.
_PERMANENT = 500
# RFC 3463's codes for a mailbox or a domain that does not exist or has moved, and RFC 7505's for
# a domain that takes no mail. A bare 550 is no proof: servers also say it to a sender they block.
_NO_SUCH_ADDRESS = re.compile(rb"5\.1\.(1|2|3|6|10)\b")
_ABOUT_THE_ACCOUNT = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.PAYMENT_REQUIRED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.TOO_MANY_REQUESTS,
)
_EMAIL = re.compile(r"[^\s<'\"]+@[^\s>'\"]+")
_USABLE = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[\w-]+(\.[\w-]+)+", re.A)


class UnreachableError(CampaignError):
    """No connection to the mail server could be opened, so nothing was sent."""


class Delivery(NamedTuple):
    """What became of one mail. `error` is the server's answer, without any email address."""

    outcome: Outcome
    error: str = ""

    @property
    def ends_connection(self) -> bool:
        """Whether the fault is the server's or the connection's, and not this recipient's."""
        return self.outcome in (Outcome.WAITING, Outcome.UNKNOWN)


def accepts(key: str, email: str) -> bool:
    """Return whether every backend can send to this email. Few take one that is not ASCII."""
    return bool(_USABLE.fullmatch(email))


@contextmanager
def connection() -> Iterator[BaseEmailBackend]:
    """Yield an open backend, or raise UnreachableError."""
    try:
        has_mailers = django.VERSION >= (6, 1)
        backend: Any = mail.mailers[conf.mailer()] if has_mailers else mail.get_connection()
        backend.fail_silently = False
        if getattr(backend, "timeout", 0) is None:
            backend.timeout = TIMEOUT_SECONDS
        backend.open()
    except INTERRUPTIONS:
        raise
    except Exception as error:
        raise UnreachableError(_describe(error)) from error
    try:
        yield backend
    finally:
        with suppress(OSError):
            backend.close()


def deliver(backend: BaseEmailBackend, message: mail.EmailMessage) -> Delivery:
    """Send one mail. The outcome is UNKNOWN unless it is certain whether the mail left."""
    try:
        if backend.send_messages([message]):
            return Delivery(Outcome.SENT)
    except INTERRUPTIONS:
        raise
    except Exception as error:
        return Delivery(_outcome(error), _describe(error))
    return Delivery(Outcome.REFUSED, f"{type(backend).__module__} sent nothing.")


def _outcome(error: Exception) -> Outcome:
    match error:
        case smtplib.SMTPSenderRefused() | smtplib.SMTPHeloError():
            return Outcome.WAITING
        case smtplib.SMTPRecipientsRefused(recipients=recipients):
            return _smtp_refusal(*next(iter(recipients.values())))
        case smtplib.SMTPDataError(smtp_code=code) if code >= 400:
            return _smtp_refusal(code, b"")
    if type(error).__module__.startswith("anymail"):
        return _anymail_outcome(error)
    return Outcome.UNKNOWN


def _smtp_refusal(code: int, text: bytes) -> Outcome:
    if code == _CLOSING:
        return Outcome.WAITING
    if code < _PERMANENT:
        return Outcome.DEFERRED
    return Outcome.BOUNCED if _NO_SUCH_ADDRESS.match(text) else Outcome.REFUSED


def _anymail_outcome(error: Exception) -> Outcome:
    from anymail.exceptions import AnymailRecipientsRefused

    status = getattr(error, "status_code", None) or 0
    if status in _ABOUT_THE_ACCOUNT or _never_connected(error):
        return Outcome.WAITING
    is_refused = HTTPStatus.BAD_REQUEST <= status < HTTPStatus.INTERNAL_SERVER_ERROR
    # Anymail raises a ValueError for a mail that it can't put into the service's terms.
    if is_refused or isinstance(error, AnymailRecipientsRefused | ValueError):
        return Outcome.REFUSED
    return Outcome.UNKNOWN


def _never_connected(error: BaseException | None) -> bool:
    """Return whether an HTTP client's error began with a failure to connect."""
    from urllib3.exceptions import ConnectTimeoutError  # A refused connection is one of these.

    while error and not isinstance(error, ConnectTimeoutError):
        error = error.__cause__ or error.__context__
    return error is not None


def _describe(error: Exception) -> str:
    match error:
        case smtplib.SMTPRecipientsRefused(recipients=recipients):
            text = _answer(*next(iter(recipients.values())))
        case smtplib.SMTPResponseException(smtp_code=code, smtp_error=answer):
            text = _answer(code, answer)
        case _:
            text = f"{type(error).__name__}: {error}"
    return _EMAIL.sub("…", " ".join(text.split())).replace("\0", "")[:MAX_MESSAGE_LENGTH]


def _answer(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"

"""A real SMTP server on loopback, which keeps what it is sent and can be told to misbehave."""

import email.policy
import socket
from email import message_from_bytes

import django

SMTP_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
HANG_UP = object()


def backend_settings(backend, **options):
    """Return Django's settings for a mail backend, in the running version's own terms."""
    if django.VERSION >= (6, 1):
        return {"MAILERS": {"default": {"BACKEND": backend, "OPTIONS": options}}}
    return {"EMAIL_BACKEND": backend, **{f"EMAIL_{k.upper()}": v for k, v in options.items()}}


def smtp_settings(port):
    return backend_settings(SMTP_BACKEND, host="127.0.0.1", port=port)


class MailServer:
    """`on_sender`, `on_recipient` and `on_mail` may return an answer in place of "250 OK".

    If `on_mail` returns HANG_UP, the mail is kept and its sender never hears so.
    """

    def __init__(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.envelopes = []
        self.on_sender = self.on_recipient = self.on_mail = lambda name: None
        self._controller = None

    def start(self):
        from aiosmtpd.controller import Controller

        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    @property
    def names(self):
        """Whom each mail was for, in the order of the alphabet."""
        return sorted(_name(each.rcpt_tos[0]) for each in self.envelopes)

    def mail_to(self, name):
        """Return the latest mail that this reader got."""
        *_, last = (each for each in self.envelopes if _name(each.rcpt_tos[0]) == name)
        return message_from_bytes(last.content, policy=email.policy.default)

    async def handle_MAIL(self, server, session, envelope, address, options):  # noqa: N802
        if not (answer := self.on_sender(_name(address))):
            envelope.mail_from = address
        return answer or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if not (answer := self.on_recipient(_name(address))):
            envelope.rcpt_tos.append(address)
        return answer or "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        answer = self.on_mail(_name(envelope.rcpt_tos[0]))
        if answer in (None, HANG_UP):
            self.envelopes.append(envelope)
        if answer is HANG_UP:
            server.transport.abort()
        return answer if isinstance(answer, str) else "250 OK"


def _name(address):
    return address.partition("@")[0]

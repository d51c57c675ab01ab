"""The message that carries one reader's mail."""

import binascii
from email import policy
from email.message import Message
from email.utils import formatdate, make_msgid, parseaddr
from functools import lru_cache
from typing import Any

from django.core.mail import EmailMultiAlternatives

# Quoted-printable text never has "=_" in it, so no text can end a part early.
_BOUNDARY = "=_recsim"


class _Unfolded(policy.Compat32):
    """Writes each header as it is given. Ours are in ASCII, and folded where they may be."""

    def fold(self, name: str, value: str) -> str:
        return self.linesep.join([*f"{name}: {value}".split("\r\n"), ""])

    def fold_binary(self, name: str, value: str) -> bytes:
        return self.fold(name, value).encode("ascii")


_POLICY = _Unfolded(linesep="\r\n", mangle_from_=False)


class CampaignMessage(EmailMultiAlternatives):
    """A mail with text and HTML, which writes its own MIME message.

    Django's own breaks a List-Unsubscribe header of over 78 characters into encoded words, in
    which no mail client finds the URL. It also takes several times as long to make.
    """

    def message(self, **kwargs: Any) -> Any:
        # Django's SMTP backend checks the recipient. The sender's domain is checked as a setting.
        domain = parseaddr(self.from_email)[1].rpartition("@")[2]
        headers = {
            "MIME-Version": "1.0",
            "Content-Type": f'multipart/alternative; boundary="{_BOUNDARY}"',
            "Subject": _encoded("Subject", str(self.subject)),
            "From": _encoded("From", self.from_email),
            "To": ", ".join(self.to),
            "Date": formatdate(),
            "Message-ID": make_msgid(domain=domain),
            **self.extra_headers,
        }
        message = _Message(_POLICY)
        for name, value in headers.items():
            message[name] = value
        for text, mimetype in [(self.body, "text/plain"), *self.alternatives]:
            message.attach(_part(str(text), mimetype))
        return message


class _Message(Message):
    def as_bytes(self, unixfrom: bool = False, policy: Any = None, linesep: str = "\r\n") -> bytes:
        """Accept the `linesep` that Django 5.2's SMTP backend passes."""
        return super().as_bytes(unixfrom, policy or _POLICY.clone(linesep=linesep))


def _part(text: str, mimetype: str) -> Message:
    part = Message(_POLICY)
    part["Content-Type"] = f'{mimetype}; charset="utf-8"'
    part["Content-Transfer-Encoding"] = "quoted-printable"
    lines = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace")
    part.set_payload(binascii.b2a_qp(lines).decode())
    return part


@lru_cache
def _encoded(name: str, value: str) -> str:
    """Return a header's value in ASCII, folded into lines."""
    header = policy.SMTP.header_factory(name, value)
    return str(header.fold(policy=policy.SMTP)).partition(":")[2].strip()

"""The token in a mail's unsubscribe link.

It holds the member's key and email, so that it still works when the campaign's list is gone. It is
encrypted, so that an access log shows neither.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.conf import settings
from django.utils.crypto import salted_hmac

#: The token in a preview or a test mail, which unsubscribes nobody.
SAMPLE = "sample"


class Addressee(NamedTuple):
    email: str
    key: str


def write(addressee: Addressee) -> str:
    """Return the addressee's token, which never expires."""
    sealed = _cipher(settings.SECRET_KEY).encrypt(" ".join(addressee).encode(), None)
    return urlsafe_b64encode(sealed).decode().rstrip("=")


def read(token: str) -> Addressee | None:
    """Return whose token this is, or None if it is not one of ours."""
    for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
        with suppress(InvalidTag, ValueError):
            content = _cipher(secret).decrypt(urlsafe_b64decode(f"{token}=="), None)
            return Addressee(*content.decode().split(" ", 1))  # An email has no space.
    return None


@lru_cache
def _cipher(secret: str | bytes) -> AESSIV:
    key = salted_hmac("django_recsim.unsubscribe.1", "", secret, algorithm="sha256").digest()
    return AESSIV(key)

"""The token in a campaign's link, which credits one read to the member it was sent to.

It is encrypted and authenticated with the article's id, so it shows nothing, fits no other
article, and two tokens can't be told to be one person's.
"""

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db.models import Model
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from django_recsim import clock, conf, error_log
from django_recsim.models import CampaignPart, FormerId
from django_recsim.sources import ReaderPolicy, configured
from django_recsim.sources.readers import consent_with_key

PARAMETER = "recsim"
LENGTH = 43
VALID_DAYS = 14
#: Stands for each recipient's token in a link that is made once for many. It is just as long.
PLACEHOLDER = "T0KEN".ljust(LENGTH, "-")

_CONTENT = struct.Struct(">qII")  # Reader, campaign and expiry


class Recipient(NamedTuple):
    id: int
    key: str


def writer(campaign: int) -> Callable[[int, int], str]:
    """Return a function that makes this campaign's token for a reader and an article."""
    encrypt = _cipher(settings.SECRET_KEY).encrypt
    expiry = clock.now() + VALID_DAYS * conf.DAY

    def write(reader: int, article: int) -> str:
        sealed = encrypt(_CONTENT.pack(reader, campaign, expiry), [article.to_bytes(8)])
        return urlsafe_b64encode(sealed)[:LENGTH].decode()

    return write


def recipient(token: str, article: int) -> Recipient | None:
    """Return whom a link was sent to, or None if it is invalid or they have been erased."""
    for id_ in _ids_of(article):
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
            with suppress(InvalidTag, ValueError):
                sealed = urlsafe_b64decode(f"{token[:LENGTH]}=")
                content = _cipher(secret).decrypt(sealed, [id_.to_bytes(8)])
                reader, campaign, expiry = _CONTENT.unpack(content)
                return _on_list(reader, campaign) if clock.now() < expiry else None
    return None


def may_credit(request: HttpRequest, key: str) -> bool:
    """Return whether the link may tell that this browser's reader is the one with `key`.

    Unless the site's policy decides that itself, it takes the consent that the reader would need
    if they were signed in.
    """
    policy = configured.reader_policy()
    if not policy.may_credit_link(request):
        return False
    if configured.overrides(policy, ReaderPolicy, "may_credit_link"):
        return True
    user = _user_with_key(policy, key)
    try:
        return consent_with_key(policy, request, user.pk if user else key, user) == "history"
    except error_log.UNAVAILABLE:
        raise  # The whole view is logged again later.
    except Exception as error:
        error_log.report(
            "get_consent() raised for a link's reader. Define may_credit_link()", error
        )
        return False


def _user_with_key(policy: ReaderPolicy, key: str) -> Model | None:
    """Return the recipient as a user, if readers' keys are users' primary keys."""
    has_own_keys = configured.overrides(policy, ReaderPolicy, "get_key")
    if has_own_keys or not apps.is_installed("django.contrib.auth"):
        return None
    with suppress(ValueError, ValidationError):  # The audience has keys of another kind.
        return get_user_model()._default_manager.filter(pk=key).first()
    return None


def _ids_of(article: int) -> Iterator[int]:
    """Yield the article's id, and then any that it was mailed under. Only those cost a query."""
    yield article
    yield from FormerId.objects.filter(article=article).values_list("id", flat=True)


def _on_list(reader: int, campaign: int) -> Recipient | None:
    for part in CampaignPart.objects.for_reader(reader) & CampaignPart.objects.lines_of(campaign):
        lines = part.lines()
        if keys := lines.key[lines.reader == reader].tolist():
            return Recipient(reader, max(keys).decode())  # A line that no file shows has no key.
    return None


def _cipher(secret: str | bytes) -> AESSIV:
    return AESSIV(salted_hmac("django_recsim.link.1", "", secret, algorithm="sha256").digest())

"""The keys with which tools fetch a repeating campaign. Each stands for one marketer."""

import secrets
from enum import StrEnum
from typing import Any

from django.contrib.auth import get_user_model
from django.core import signing

from django_recsim.campaigns.options import PERMISSION
from django_recsim.models import Campaign


class Scope(StrEnum):
    """What a key opens. The value is part of its salt, so a key of one scope opens no other."""

    FEED = "feed"  # The whole list, with its emails
    RECIPIENT = "recipient"  # One recipient's articles at a time


def make(first: Campaign, user: Any, scope: Scope) -> str:
    """Return `user`'s key to a series. What it fetches is recorded in their name."""
    return _signer(first, scope).sign_object(str(user.pk))


def owner(first: Campaign, key: str, scope: Scope) -> Any | None:
    """Return the user whose key this is, or None if it is wrong or they lost the permission."""
    try:
        pk = _signer(first, scope).unsign_object(key)
    except signing.BadSignature:
        return None
    user = get_user_model()._default_manager.filter(pk=pk).first()
    return user if user and user.is_active and user.has_perm(PERMISSION) else None


def replace(first: Campaign) -> None:
    """Make every existing key to the series invalid."""
    first.change(secret=secrets.randbits(62))


def _signer(first: Campaign, scope: Scope) -> signing.Signer:
    return signing.Signer(salt=f"django_recsim.{scope}.{first.pk}.{first.secret}", sep=".")

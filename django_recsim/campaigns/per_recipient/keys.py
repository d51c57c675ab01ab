"""The key with which a mail service fetches each recipient's articles, and can do nothing else."""

from typing import Any

from django.contrib.auth import get_user_model
from django.core import signing

from django_recsim.campaigns.options import PERMISSION
from django_recsim.models import Campaign


def make(first: Campaign, user: Any) -> str:
    """Return `user`'s key to a series. What it fetches is recorded in their name."""
    return _signer(first).sign_object(str(user.pk))


def owner(first: Campaign, key: str) -> Any | None:
    """Return the user whose key this is, or None if it is wrong or they lost the permission."""
    try:
        pk = _signer(first).unsign_object(key)
    except signing.BadSignature:
        return None
    user = get_user_model()._default_manager.filter(pk=pk).first()
    return user if user and user.is_active and user.has_perm(PERMISSION) else None


def _signer(first: Campaign) -> signing.Signer:
    # The secret is the feed's, so one button replaces both. The salt is not, so this opens no feed.
    return signing.Signer(salt=f"django_recsim.recipient.{first.pk}.{first.secret}", sep=".")

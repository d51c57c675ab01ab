"""Fetching the audience: all of it to generate a list, and a batch at a time to download one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from django.core.exceptions import FieldError
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from django_recsim import conf, error_log
from django_recsim.building.leases import INTERRUPTIONS
from django_recsim.campaigns.emails import clean, normalize
from django_recsim.campaigns.options import CampaignError
from django_recsim.engine.arrays import Flags, Ints
from django_recsim.engine.ids import digests
from django_recsim.sources import Audience, configured
from django_recsim.sources.refs import key_ids

SAMPLE_SIZE = 200
_NO_COLUMNS: Mapping[str, object] = {}


class Members(NamedTuple):
    """The whole audience as columns. It is sorted by key, which settles ties in a ranking."""

    key: list[Any]
    reader: Ints
    email_digest: Ints
    has_email: Flags


class Member(NamedTuple):
    """One member's cleaned email, and what `Audience.get_columns` returned for them."""

    email: str
    columns: Mapping[str, object]


def everyone() -> Members:
    """Fetch the whole audience."""
    emails = _emails_by_key(_queryset())
    keys = sorted(key for key in emails if key not in (None, ""))
    normalized = [normalize(emails[key]) for key in keys]
    has_email = np.fromiter(map(bool, normalized), np.bool_)
    return Members(keys, key_ids(keys), digests(normalized), has_email)


def mailable(keys: Sequence[str]) -> dict[str, Member]:
    """Return the members with these keys who may be mailed now.

    One for whom `get_columns` raises is left out.
    """
    rows = _queryset().filter(recsim_key__in=keys)
    if not _has_columns():
        emails = _emails_by_key(rows)
        return {str(key): Member(clean(email), _NO_COLUMNS) for key, email in emails.items()}
    audience = configured.audience()
    found = {}
    for row in sorted(rows, key=lambda row: normalize(row.recsim_email)):
        with error_log.reported("get_columns() kept a member off a list", unless=INTERRUPTIONS):
            found[str(row.recsim_key)] = Member(clean(row.recsim_email), audience.get_columns(row))
    return found


def prefetch_mailable() -> Callable[[Sequence[str]], dict[str, Member]]:
    """Return a function like `mailable` that, where it can, answers from one query for everyone."""
    if _has_columns():
        return mailable
    emails = {str(key): clean(email) for key, email in _emails_by_key(_queryset()).items()}
    return lambda keys: {key: Member(emails[key], _NO_COLUMNS) for key in keys if key in emails}


def unknown_keys(keys: Sequence[str]) -> list[str]:
    """Return those of `keys` that nobody in the audience has."""
    known = set(map(str, _emails_by_key(_queryset()))) if keys else set()
    return [key for key in keys if key not in known]


def key_by_email(email: str) -> str | None:
    """Return the key of a member with this email, or None if there is none, or no audience."""
    if not conf.setting("AUDIENCE"):
        return None
    members = _queryset()
    key = _first_key(members, email)
    if key is None:  # Their wish also holds if they come back into the audience later.
        with suppress(FieldError):  # The key or the email may be the audience's own annotation.
            return _first_key(with_key_and_email(members.model._base_manager.all()), email)
    return key


def _first_key(rows: QuerySet[Any], email: str) -> str | None:
    keys = rows.filter(recsim_email__iexact=clean(email)).values_list("recsim_key", flat=True)
    return min((str(key) for key in keys if key not in (None, "")), default=None)


def sample_columns() -> list[Mapping[str, object]]:
    """Return what `Audience.get_columns` gives for a few members."""
    if not _has_columns():
        return []
    keys = list(_queryset().values_list("recsim_key", flat=True)[:SAMPLE_SIZE])
    sample = [member.columns for member in mailable(keys).values()]
    if any(keys) and not sample:
        raise CampaignError(_("Audience.get_columns() fails. The site’s log says why."))
    return sample


def with_key_and_email(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Annotate rows of the audience's model with `recsim_key` and `recsim_email`."""
    audience = configured.audience()
    annotated: QuerySet[Any] = rows.annotate(
        recsim_key=F(audience.key_field), recsim_email=F(audience.email_field)
    )
    return annotated


def as_bytes(values: Iterable[object]) -> NDArray[np.bytes_]:
    """Return keys or refs as an array of UTF-8 strings, which can be packed."""
    return np.array([str(value).encode() for value in values], np.bytes_)


def _queryset() -> QuerySet[Any]:
    return with_key_and_email(configured.audience().get_queryset()).order_by()


def _has_columns() -> bool:
    return configured.overrides(configured.audience(), Audience, "get_columns")


def _emails_by_key(rows: QuerySet[Any]) -> dict[Any, Any]:
    """Return each key's email. Of rows that share a key, the same one with an email always wins."""
    pairs = list(rows.values_list("recsim_key", "recsim_email"))
    emails = dict(pairs)
    if len(emails) < len(pairs):
        return dict(sorted(pairs, key=lambda pair: normalize(pair[1])))
    return emails

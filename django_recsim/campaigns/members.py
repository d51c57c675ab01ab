"""The audience, as rows of a list."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import F

from django_recsim.models import sql
from django_recsim.sources import Audience, configured


class Member(NamedTuple):
    key: Any
    email: str


def members(keys: Sequence[Any] | None = None) -> list[Member]:
    """Everyone in the audience, or those of it with these `keys`. In key order, to settle ties."""
    audience = configured.audience()
    rows = audience.get_queryset().order_by().values_list(audience.key_field, audience.email_field)
    emails = {key: email or "" for key, email in rows.iterator() if key not in (None, "")}
    chosen = emails.keys() if keys is None else emails.keys() & set(keys)
    return [Member(key, emails[key]) for key in sorted(chosen)]


def extra_columns(chosen: Sequence[Member]) -> Iterator[Mapping[str, object]]:
    """The host's own columns, for each of `chosen`."""
    audience = configured.audience()
    wanted = configured.overrides(audience, Audience, "get_columns")
    for batch in sql.batches(chosen):
        columns = {}
        if wanted:
            lookup = {f"{audience.key_field}__in": [member.key for member in batch]}
            found = audience.get_queryset().filter(**lookup)
            for member in found.annotate(recsim_key=F(audience.key_field)):
                columns[member.recsim_key] = audience.get_columns(member)
        yield from (columns.get(member.key, {}) for member in batch)

"""The class with which a site says who may be mailed."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django.core.exceptions import ImproperlyConfigured
from django.db.models import QuerySet


class Audience:
    """Describes who may get campaigns. Name your subclass in `RECSIM["AUDIENCE"]`.

    Only `get_queryset` is required.
    """

    #: The field that holds what `ReaderPolicy.get_key` returns for a member.
    key_field: ClassVar[str] = "pk"
    #: The field or lookup that holds a member's email address.
    email_field: ClassVar[str] = "email"

    def get_queryset(self) -> QuerySet[Any]:
        """Return who may be mailed right now: users, or rows of any other model."""
        raise ImproperlyConfigured(f"{type(self).__name__} must define get_queryset().")

    def get_columns(self, member: Any) -> Mapping[str, object]:
        """Return extra columns for a campaign's files. Every member must get the same names."""
        return {}

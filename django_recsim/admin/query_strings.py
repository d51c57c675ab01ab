"""Guards the admin's pages against what a URL's query string may hold."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.http import HttpRequest, QueryDict
from django.utils import timezone


def replace_null_characters(request: HttpRequest) -> None:
    """Turn each null character into "�", since PostgreSQL can't take a null in a query."""
    if "%00" in (query := request.GET.urlencode()):
        request.GET = QueryDict(query.replace("%00", "\N{REPLACEMENT CHARACTER}"))


def initial_data(request: HttpRequest, model: type[Model]) -> dict[str, Any]:
    """Return the values in the query string that are valid for the model's fields."""
    initial = {}
    for field in model._meta.fields:
        if field.editable and field.name in request.GET and (form_field := field.formfield()):
            with suppress(ValidationError, OverflowError):
                value = form_field.clean(request.GET[field.name])
                if isinstance(value, datetime) and timezone.is_aware(value):
                    value = timezone.localtime(value)  # It overflows at the ends of the calendar.
                initial[field.name] = value
    return initial

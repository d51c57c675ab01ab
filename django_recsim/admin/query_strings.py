"""Guards the admin's pages against what a URL's query string may hold."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.core.exceptions import BadRequest, ValidationError
from django.db.models import Model
from django.http import HttpRequest
from django.utils import timezone


def refuse_null_characters(request: HttpRequest) -> None:
    """Raise BadRequest for a null character, which PostgreSQL can't take in a query."""
    if any("\0" in value for _name, values in request.GET.lists() for value in values):
        raise BadRequest("The query string has a null character.")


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

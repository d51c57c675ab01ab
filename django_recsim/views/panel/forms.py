"""Turns what is in an edit form now into a draft, without saving or validating it."""

from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import FileField, QuerySet
from django.forms import BoundField, ModelForm

from django_recsim.reports.drafts import Draft


def read_draft(form: ModelForm[Any]) -> Draft:
    """Return the draft in a bound form. A field that can't be read keeps its saved value.

    The form's own `clean` is not run: unfinished work is seldom valid, and it may have effects.
    """
    article, related = form.instance, {}
    options = article._meta
    for field in [*options.concrete_fields, *options.many_to_many]:
        is_readable = field.name in form.fields and not form.fields[field.name].disabled
        if not is_readable or field.primary_key or isinstance(field, FileField):
            continue
        with suppress(ValidationError):
            value = _value(form[field.name])
            if field.many_to_many:
                related[field.name] = _rows(field.related_model, value)
            else:
                field.save_form_data(article, value)
    return Draft.from_article(article, related)


def _value(bound: BoundField) -> Any:
    """Return a field's value, even if it is too long, or a stream with an unfinished block."""
    try:
        return bound.field.clean(bound.data)
    except ValidationError:
        return bound.field.to_python(bound.data)


def _rows(model: Any, value: Any) -> QuerySet[Any]:
    """Return the chosen rows. A field of django-taggit gives their names."""
    if isinstance(value, QuerySet):
        return value
    has_names = any(field.name == "name" for field in model._meta.fields)
    rows: QuerySet[Any] = model._default_manager.all()
    return rows.filter(name__in=value or []) if has_names else rows.none()

"""The serializer fields and base classes that several operations share."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from rest_framework import serializers

from django_recsim import clock

ME = "me"
MAX_NAME_LENGTH = 255
MAX_REF_LENGTH = 2_000
# White space, with the characters on which Python's patterns and a schema's disagree.
_BLANK = r"\s\u001c-\u001f\u0085\ufeff"


class Serializer(serializers.Serializer[Any]):
    pass


class BodySerializer(Serializer):
    """Refuses unknown fields and wrong JSON types, which REST framework would let through."""

    def run_validation(self, data: Any = None) -> Any:
        if not isinstance(data, dict):
            raise serializers.ValidationError("The body must be a JSON object.")
        for name, value in data.items():
            if name not in self.fields:
                raise serializers.ValidationError(f"There is no field {name!r}.")
            is_flag = isinstance(self.fields[name], serializers.BooleanField)
            if not isinstance(value, bool if is_flag else str):
                wanted = "true or false" if is_flag else "a string"
                raise serializers.ValidationError({name: f"Must be {wanted}."})
        return super().run_validation(data)


class NameField(serializers.RegexField):
    """Text that is not empty. The pattern puts the ban on null characters into the schema."""

    pattern = r"^[^\u0000]*$"

    def __init__(self, help_text: str, max_length: int = MAX_NAME_LENGTH, **kwargs: Any) -> None:
        kwargs |= {"min_length": 1, "max_length": max_length, "trim_whitespace": False}
        super().__init__(self.pattern, help_text=help_text, **kwargs)


class AttributeField(NameField):
    """A name and a value, with a colon between them."""

    pattern = rf"^[{_BLANK}]*[^{_BLANK}:\u0000][^:\u0000]*:[{_BLANK}]*[^{_BLANK}\u0000][^\u0000]*$"
    default_error_messages = {"invalid": "Write a name and a value, as in region:north."}


class IsoDateTimeField(serializers.DateTimeField):
    """Reads ISO 8601, whatever the host's `DATETIME_INPUT_FORMATS` are."""

    def to_internal_value(self, value: Any) -> datetime:
        try:
            moment = datetime.fromisoformat(value.upper())
            clock.seconds(moment)  # Fails for a date that we could not store.
        except ValueError, OverflowError:
            self.fail("invalid", format="2027-01-31T09:30:00Z")
        return moment


class LazyChoiceField(serializers.ChoiceField):
    """Calls `get_choices` each time that it is used, for choices that come from the settings."""

    def __init__(self, get_choices: Callable[[], Iterable[str | int]], **kwargs: Any) -> None:
        super().__init__([], **kwargs)
        self.get_choices = get_choices

    def bind(self, field_name: str, parent: Any) -> None:
        super().bind(field_name, parent)
        self.choices = list(self.get_choices())


def article(**kwargs: Any) -> NameField:
    return NameField(
        "`app.model:pk`, a URL or a path; with one source, a key.", MAX_REF_LENGTH, **kwargs
    )


def reader(**kwargs: Any) -> NameField:
    return NameField(f"`{ME}` for the caller. Any other reader's key needs a permission.", **kwargs)

"""The form fields for a rule's dates and articles."""

from datetime import time
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import BigIntegerField


class OptionalTimeField(forms.SplitDateTimeField):
    """Takes a date and a time, or a date alone, which gets `default_time`."""

    def __init__(self, *, default_time: time, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.default_time = default_time

    def compress(self, data_list: Any) -> Any:
        if data_list and data_list[0] and data_list[1] is None:
            data_list = [data_list[0], self.default_time]
        return super().compress(data_list)


class ArticleField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """Takes an article's id. The admin's picker would fail to show one that can't be an id."""

    def bound_data(self, data: Any, initial: Any) -> Any:
        try:
            return BigIntegerField().clean(data, None)
        except ValidationError:
            return None

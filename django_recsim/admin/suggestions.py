"""The fields in which an editor names a placement, an attribute or a kind of conversion."""

from collections.abc import Iterable
from itertools import groupby, islice
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from django_recsim.models import Attribute
from django_recsim.reports.conversions import known_kinds
from django_recsim.reports.placements import known_placements

# Of a name that has more values, such as a tag, only so many are suggested.
MAX_VALUES_SUGGESTED = 200
MAX_ATTRIBUTES_LOADED = 20_000


class _SuggestingInput(forms.TextInput):
    """A text input that suggests the known values, and accepts any other."""

    def get_suggestions(self) -> Iterable[str]:
        raise NotImplementedError

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        list_id = f"recsim-{name}s"
        attrs = {**(attrs or {}), "list": list_id, "autocomplete": "off"}
        options = format_html_join("", '<option value="{}">', zip(self.get_suggestions()))
        field = super().render(name, value, attrs, renderer)
        return format_html('{}<datalist id="{}">{}</datalist>', field, list_id, options)


class PlacementInput(_SuggestingInput):
    def get_suggestions(self) -> Iterable[str]:
        return known_placements()


class ConversionKindInput(_SuggestingInput):
    def get_suggestions(self) -> Iterable[str]:
        return known_kinds()[:MAX_VALUES_SUGGESTED]


class AttributeInput(_SuggestingInput):
    def get_suggestions(self) -> Iterable[str]:
        texts = sorted(Attribute.objects.values_list("text", flat=True)[:MAX_ATTRIBUTES_LOADED])
        for _name, values in groupby(texts, lambda text: text.partition(":")[0]):
            yield from islice(values, MAX_VALUES_SUGGESTED)

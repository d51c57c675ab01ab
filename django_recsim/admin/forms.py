"""The options that a marketer sets before a download."""

from django import forms
from django.utils.translation import gettext_lazy as _

from django_recsim.campaigns.cuts import MOST_PER_READER, Top


class ListForm(forms.Form):
    include_all = forms.BooleanField(
        label=_("Include everyone"),
        help_text=_("Keep articles that a reader has already read, and readers of zero strength."),
        required=False,
    )


class ReadersForm(ListForm):
    field_order = ("top",)

    top = forms.CharField(
        label=_("Readers for each article"),
        help_text=_("A share of the strongest readers, such as 10%, or a count, such as 500."),
        initial="100%",
        max_length=20,
    )

    def clean_top(self) -> Top:
        try:
            return Top.parse(self.cleaned_data["top"])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error


class ArticlesForm(ListForm):
    field_order = ("per_reader",)

    per_reader = forms.IntegerField(
        label=_("Articles for each reader"), initial=5, min_value=1, max_value=MOST_PER_READER
    )

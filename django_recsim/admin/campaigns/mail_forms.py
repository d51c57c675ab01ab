"""The forms in which a marketer writes a campaign's mail, and confirms sending it."""

import re
from datetime import datetime
from typing import Any

from django import forms
from django.contrib.admin.widgets import AdminSplitDateTime
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from django_recsim import clock
from django_recsim.campaigns.mail.composing import PLACEHOLDERS
from django_recsim.models import Mailing
from django_recsim.models.mail import TEXT_FIELDS

# A time that has only just passed means now, as after pressing the widget's "Now".
PAST_SECONDS = 15 * 60
# Ours, and those of the mail tools that a text may have been copied from.
_PLACEHOLDER = re.compile(r"\{+[^{}\n]*\}+|\*\|[\w:]+\|\*|%%[\w.-]+%%")


class TextForm(forms.ModelForm):  # type: ignore[type-arg]
    #: The digest of the text that the marketer started from.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    class Meta:
        model = Mailing
        fields = TEXT_FIELDS
        widgets = {
            "introduction": forms.Textarea({"rows": 6}),
            "footer": forms.Textarea({"rows": 3}),
        }
        help_texts = {
            "subject": _(
                "Here and in the introduction, {headline} becomes each reader’s first headline, "
                "and {date} the day of sending."
            ),
            "introduction": _("Plain text, above the articles."),
            "footer": _(
                "Plain text, above the unsubscribe link. Say who you are and why readers get this "
                "mail. Many countries require a postal address."
            ),
        }

    def clean(self) -> None:
        """Refuse a placeholder that would reach readers as it is."""
        for name in TEXT_FIELDS:
            known = () if name == "footer" else PLACEHOLDERS
            found = _PLACEHOLDER.findall(self.cleaned_data.get(name, ""))
            if unknown := [each for each in found if each not in known]:
                message = gettext("“%s” would not be filled in here. Remove or correct it.")
                self.add_error(name, message % unknown[0])

    def text(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in TEXT_FIELDS}


class ApprovalForm(forms.Form):
    #: The fingerprint of the mail and the list that the page describes.
    seen = forms.CharField(widget=forms.HiddenInput)
    at = forms.SplitDateTimeField(
        label=_("Send at"),
        help_text=_("Leave it empty to send now."),
        widget=AdminSplitDateTime,
        required=False,
    )
    later_editions = forms.BooleanField(
        label=_("Also send each later edition, as soon as it is made"), required=False
    )

    def __init__(self, *args: Any, sends_list: bool, repeats: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not sends_list:
            del self.fields["at"]
            self.fields["later_editions"].required = True
        if not repeats:
            del self.fields["later_editions"]

    def clean_at(self) -> int:
        moment: datetime | None = self.cleaned_data["at"]
        if moment and clock.seconds(moment) < clock.now() - PAST_SECONDS:
            raise forms.ValidationError(gettext("That time has passed."))
        return clock.seconds(moment) if moment else 0

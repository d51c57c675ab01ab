"""The options form as the admin shows it, with a way to pick articles."""

from copy import copy
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib.admin.helpers import AdminForm
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext, pgettext_lazy

from django_recsim.admin.saved_values import show_saved_values
from django_recsim.admin.search import FoldedPicker
from django_recsim.campaigns.articles import sendable
from django_recsim.campaigns.forms import CampaignForm
from django_recsim.models import Article, Campaign
from django_recsim.recommend.arguments import get_article
from django_recsim.sources import configured
from django_recsim.sources.refs import Ref

# The picker offers this many of the latest, and shows a selection of up to as many.
MAX_IN_PICKER = 200

_FIELDSETS: list[tuple[Any, list[Any]]] = [
    (None, ["name", "kind", "per_reader"]),
    (_("Articles"), ["picked", "urls", "hours", "sections", "where", "without"]),
    (
        _("Readers"),
        [
            "top",
            "segments",
            "without_segments",
            "reader_sections",
            "active_days",
            "cap",
            "cap_days",
            "suppression",
            "expects_suppression",
            "drop_suppression",
        ],
    ),
    (_("Measuring"), ["holdout", "link_tokens", "utm_source", "utm_medium", "utm_campaign"]),
    (_("Repeating"), ["repeat", "next_edition"]),
    (pgettext_lazy("order of articles", "Ranking"), ["strength", "include"]),
]


class OptionsForm(CampaignForm):
    """Adds the article picker, and drops the fields that don't apply to this campaign."""

    picked = forms.MultipleChoiceField(
        label=_("Chosen articles"),
        help_text=_("With none chosen, the latest ones."),
        required=False,
        widget=FoldedPicker(_("articles"), is_stacked=False),
    )
    urls = forms.CharField(
        label=_("Older articles"),
        help_text=_("Their addresses, one on each line."),
        max_length=100_000,
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
    )
    expects_suppression = forms.BooleanField(
        label=_("Don’t save without the suppression list that I chose"), required=False
    )

    def __init__(self, campaign: Campaign, data: Any = None, files: Any = None) -> None:
        super().__init__(campaign, data, files)
        self.fields["name"].widget.attrs["class"] = "vTextField"
        self._notes: dict[Any, str] = {}
        if (count := len(self.articles or ())) > MAX_IN_PICKER:
            del self.fields["picked"], self.fields["urls"], self.fields["hours"]
            self._notes["sections"] = (
                ngettext("%d article is selected.", "%d articles are selected.", count) % count
            )
        else:
            self._fill_picker(self.articles or [])
        if (readers := self.stored.readers) is not None:
            message = ngettext("%d reader is selected.", "%d readers are selected.", len(readers))
            self._notes["top"] = message % len(readers)
        if (suppressed := self.stored.suppressed) is None:
            del self.fields["drop_suppression"]
        else:
            self.fields["suppression"].help_text = ngettext(
                "The list has %d address. A new file replaces it.",
                "The list has %d addresses. A new file replaces it.",
                len(suppressed),
            ) % len(suppressed)
        for name in ("sections", "reader_sections"):
            if not getattr(self.fields[name], "choices", None):
                del self.fields[name]
        if not configured.any_source_has("get_attributes"):
            del self.fields["where"], self.fields["without"]

    def clean_urls(self) -> list[Ref]:
        if len(urls := self.cleaned_data["urls"].split()) > MAX_IN_PICKER:
            message = ngettext(
                "Give at most %d address.", "Give at most %d addresses.", MAX_IN_PICKER
            )
            raise forms.ValidationError(message % MAX_IN_PICKER)
        refs = []
        for url in urls:
            try:
                refs.append(Ref.from_article(get_article(url)))
            except ValueError as error:
                explanation = _(
                    "No published article was found at “%s”. Open the article on the site, and "
                    "copy its address from the browser."
                )
                raise forms.ValidationError(explanation % url) from error
        return refs

    def clean(self) -> None:
        if "picked" in self.fields:
            picked = [Ref(*each.split(":", 1)) for each in self.cleaned_data.get("picked", ())]
            self.articles = [*picked, *self.cleaned_data.get("urls", ())] or None
        data = self.cleaned_data
        if data["expects_suppression"] and "suppression" not in self.files:
            self.add_error("suppression", _("Choose the file again, or untick the box below."))
        super().clean()

    def add_conflict_errors(self) -> None:
        """Show how the saved options differ. Submitting this form again replaces them."""
        message = _(
            "This campaign was changed after you opened the form, so nothing of yours was saved. "
            "Its options were last saved by %s. Check the differences below, then submit again "
            "to replace them with yours."
        )
        self.add_error(None, message % self.campaign.author)
        show_saved_values(self, ["name", *asdict(self.stored.options)])
        if "picked" in self.changed_data:
            self.add_error("picked", _("The saved campaign has other articles."))
        self._override_data("seen_inputs", self.initial["seen_inputs"])

    def as_admin_form(self) -> AdminForm:
        """Return the form in fieldsets, as the admin's templates take it."""
        if self.files:  # A browser empties the field, and the next submit must not go without.
            self._override_data("expects_suppression", "on")
        elif not self["expects_suppression"].value():
            del self.fields["expects_suppression"]
        fieldsets: Any = [
            (
                title,
                {
                    "fields": [each for each in names if each in self.fields],
                    "description": next((self._notes[n] for n in names if n in self._notes), None),
                },
            )
            for title, names in _FIELDSETS
        ]
        form: Any = self
        return AdminForm(form, fieldsets, {})

    def _override_data(self, name: str, value: object) -> None:
        """Put `value` in the place of what was submitted."""
        data: Any = copy(self.data)
        data[name] = value
        self.data = data

    def _fill_picker(self, chosen: list[Ref]) -> None:
        """List the latest articles in the picker, and the chosen ones however old they are."""
        titles = dict.fromkeys(chosen, str(_("(hidden, sensitive or banned, so left out)")))
        titles |= {each.ref: each.title for each in sendable(chosen)}
        latest = Article.objects.filter(listed=True, sensitive=False).order_by("-published")
        rows = latest.values_list("source", "key", "title")[:MAX_IN_PICKER]
        titles = {Ref(source, key): title for source, key, title in rows} | titles
        picker: Any = self.fields["picked"]
        picker.choices = [(str(ref), title) for ref, title in titles.items()]
        self.initial["picked"] = list(map(str, chosen))

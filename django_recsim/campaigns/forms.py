"""The form that validates a campaign's options, for both the admin and `recsim_targets`."""

from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from django_recsim import clock, conf
from django_recsim.campaigns import edits, emails, repeats
from django_recsim.campaigns.links import MAX_UTM_LENGTH
from django_recsim.campaigns.options import (
    MAX_LISTS,
    MAX_PER_READER,
    SEGMENT_OPTIONS,
    CampaignError,
    Include,
    Kind,
    Options,
    Repeat,
    Strength,
    top_count,
)
from django_recsim.campaigns.segments import criteria
from django_recsim.engine.arrays import Ints
from django_recsim.models import Attribute, Campaign, catalogue
from django_recsim.sources import attributes


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class SuppressionField(forms.FileField):
    """Takes one file or several, and cleans to the digests of all their emails."""

    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> Ints | None:
        clean_file = super().clean
        try:
            lists = [emails.suppression_list(clean_file(file)) for file in data or () if file]
        except CampaignError as error:
            raise forms.ValidationError(str(error)) from error
        return np.unique(np.concatenate(lists)) if lists else None


class AttributesField(forms.Field):
    """Takes attributes, one on each line, and cleans to a list of them."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.Textarea({"rows": 2, "class": "vLargeTextField"})
        super().__init__(required=False, widget=widget, **kwargs)

    def prepare_value(self, value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else str(value or "")

    def to_python(self, value: Any) -> list[str]:
        lines = [line for line in self.prepare_value(value).splitlines() if line.strip()]
        if len(lines) > (most := attributes.MAX_ATTRIBUTES):
            message = ngettext("Give at most %d attribute.", "Give at most %d attributes.", most)
            raise forms.ValidationError(message % most)
        for line in lines:
            try:
                attributes.parse(line)
            except ValueError as error:
                explanation = _(
                    "“%s” is not an attribute. Write a name and a value, as in region:north."
                )
                raise forms.ValidationError(explanation % line.strip()) from error
        try:
            attributes.limits(lines, None)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error
        return list(dict.fromkeys(map(attributes.parse, lines)))

    def validate(self, value: list[str]) -> None:
        """Refuse an attribute that no article has had. Mistyped, it might exclude nothing."""
        known = set(
            Attribute.objects.filter(id__in=attributes.ids(value)).values_list("text", flat=True)
        )
        unknown = [each for each in value if each not in known]
        if unknown and Attribute.objects.exists():
            raise forms.ValidationError(_("No article has had the attribute %s.") % unknown[0])


class SegmentsField(forms.MultipleChoiceField):
    """Takes segments' names in any letter case, and refuses one that does not exist."""

    widget = forms.CheckboxSelectMultiple

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)
        self._names: list[str] = []

    def set_names(self, names: list[str], chosen: list[str]) -> None:
        """List the segments. A chosen one that was deleted stays ticked, so it can't be missed."""
        self._names = names
        deleted = [(name, _("%s (deleted)") % name) for name in chosen if name not in names]
        self.choices = [*((name, criteria.label_of(name)) for name in names), *deleted]

    def to_python(self, value: Any) -> list[str]:
        spellings = {name.casefold(): name for name in self._names}
        names = super().to_python(value) or ()
        return list(dict.fromkeys(spellings.get(name.casefold(), name) for name in names))

    def validate(self, value: list[str]) -> None:
        if unknown := [name for name in value if name not in self._names]:
            message = _("There is no segment “%(name)s”. Choose from: %(known)s.")
            facts = {"name": unknown[0], "known": "; ".join(self._names)}
            raise forms.ValidationError(message % facts)


class CampaignForm(forms.Form):
    """A campaign's name, options and suppression list."""

    name = forms.CharField(label=_("Name"), max_length=200)
    kind = forms.ChoiceField(
        label=_("Kind of list"), choices=Kind.choices, widget=forms.RadioSelect
    )
    per_reader = forms.IntegerField(
        label=_("Articles for each reader"), min_value=1, max_value=MAX_PER_READER
    )
    hours = forms.IntegerField(
        label=_("Greatest age, in hours"),
        help_text=_("For when no articles are chosen. 0 takes them all."),
        min_value=0,
        max_value=1_000_000,
    )
    sections = forms.MultipleChoiceField(
        label=_("Only articles in"),
        help_text=_("With none ticked, every section."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    where = AttributesField(
        label=_("Only articles with"),
        help_text=_(
            "Attributes such as region:north, one on each line. Any value of a name will do."
        ),
    )
    without = AttributesField(
        label=_("No articles with"),
        help_text=_("Attributes such as premium:true, one on each line."),
    )
    top = forms.CharField(
        label=_("Readers to keep"),
        help_text=_(
            "The strongest after every filter: a share, such as 10%, or a count, such as 500."
        ),
        max_length=20,
    )
    segments = SegmentsField(
        label=_("Only readers in"),
        help_text=_("Any of these segments. With none ticked, everyone."),
    )
    without_segments = SegmentsField(
        label=_("No readers in"), help_text=_("Whoever is in any of these segments is left out.")
    )
    reader_sections = forms.MultipleChoiceField(
        label=_("Only readers of"),
        help_text=_(
            "Those who have lately read any of these sections. With none ticked, everyone."
        ),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    active_days = forms.IntegerField(
        label=_("Active within, in days"), min_value=1, max_value=10_000, required=False
    )
    cap = forms.IntegerField(
        label=_("Frequency cap"),
        help_text=_("Leave out readers who were sent this many campaigns lately."),
        min_value=1,
        max_value=10_000,
        required=False,
    )
    cap_days = forms.IntegerField(
        label=_("Days that the cap counts"), min_value=1, max_value=10_000
    )
    suppression = SuppressionField(
        label=_("Suppression list"),
        help_text=_("CSV, text or .xlsx files. Every address in them is left out."),
        required=False,
    )
    drop_suppression = forms.BooleanField(label=_("Remove the suppression list"), required=False)
    holdout = forms.FloatField(
        label=_("Holdout, in percent"),
        help_text=_("A random share of the list gets no mail, to show what the mail adds."),
        min_value=0,
        max_value=90,
    )
    link_tokens = forms.BooleanField(
        label=_("Credit reads to readers who don’t sign in"),
        help_text=_("Each link gets a token that counts that one read as its recipient’s."),
        required=False,
    )
    utm_source = forms.CharField(
        label="utm_source",
        help_text=_("Leave it empty for links with no UTM parameters."),
        max_length=MAX_UTM_LENGTH,
        required=False,
    )
    utm_medium = forms.CharField(label="utm_medium", max_length=MAX_UTM_LENGTH, required=False)
    utm_campaign = forms.CharField(
        label="utm_campaign",
        help_text=_("The campaign’s name, if you leave it empty."),
        max_length=MAX_UTM_LENGTH,
        required=False,
    )
    repeat = forms.ChoiceField(
        label=_("Repeat"),
        help_text=_("Each edition is made afresh, and a mail tool can fetch it from one address."),
        choices=Repeat.choices,
    )
    next_edition = forms.DateTimeField(
        label=_("Next edition"),
        help_text=_(
            "Later ones follow at the same hour. If empty, a series keeps its hour, and a new one "
            "goes on a day or a week from now."
        ),
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )
    strength = forms.ChoiceField(label=_("Strength"), choices=Strength.choices)
    include = forms.ChoiceField(label=_("Include"), choices=Include.choices)

    # What the form was opened with, to tell the marketer's changes from those made meanwhile.
    seen_inputs = forms.CharField(required=False, widget=forms.HiddenInput)
    seen_next_edition = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, campaign: Campaign, data: Any = None, files: Any = None) -> None:
        """Start from the campaign's latest edition, since an older one's options are outdated."""
        first = repeats.first_of(campaign)
        self.campaign = repeats.latest_of(first)
        self.stored = edits.Inputs.from_campaign(self.campaign)
        self.articles = self.stored.articles
        initial = {**asdict(self.stored.options), "name": self.stored.name}
        initial["seen_inputs"] = self.stored.fingerprint()
        if first.next_edition:
            when = clock.moment(first.next_edition).replace(second=0)
            initial |= {"next_edition": when, "seen_next_edition": clock.seconds(when)}
        super().__init__(data, files, initial=initial)
        known = catalogue.sections()
        for name in ("sections", "reader_sections"):
            field: Any = self.fields[name]
            field.choices = [(each, each) for each in sorted({*known, *initial[name]})]
        segments = list(criteria.by_name())
        for name in SEGMENT_OPTIONS:
            field = self.fields[name]
            field.set_names(segments, initial[name])

    def clean(self) -> None:
        self._check_next_edition()
        if self.cleaned_data.get("kind") != Kind.EACH:
            return
        if self.articles is None:
            self.add_error("kind", _("For a list each, choose the articles."))
        elif len(self.articles) > MAX_LISTS:
            message = ngettext(
                "Choose at most %d article, since each gets a list of its own.",
                "Choose at most %d articles, since each gets a list of its own.",
                MAX_LISTS,
            )
            self.add_error("kind", message % MAX_LISTS)

    def clean_top(self) -> str:
        try:
            top_count(self.cleaned_data["top"], 0)
        except CampaignError as error:
            raise forms.ValidationError(str(error)) from error
        return str(self.cleaned_data["top"])

    def clean_without_segments(self) -> list[str]:
        names: list[str] = self.cleaned_data["without_segments"]
        if both := [name for name in names if name in self.cleaned_data.get("segments", ())]:
            message = _("“%s” can’t be both chosen and left out.")
            raise forms.ValidationError(message % criteria.label_of(both[0]))
        return names

    def clean_active_days(self) -> int | None:
        return self._within_retention("active_days")

    def clean_cap_days(self) -> int | None:
        if self.cleaned_data.get("cap"):
            return self._within_retention("cap_days")
        return int(self.cleaned_data["cap_days"])

    def save(self, author: str, base_url: str) -> Campaign:
        """Queue the list and return its campaign, or raise ConflictError and save nothing."""
        data = self.cleaned_data
        values = {each.name: data[each.name] for each in fields(Options) if each.name in data}
        options = Options(**values, base_url=base_url)
        wanted = replace(self.stored, name=data["name"], options=options, articles=self.articles)
        if data["suppression"] is not None or data.get("drop_suppression"):
            wanted = replace(wanted, suppressed=data["suppression"])
        seen = data["seen_inputs"] or self.initial["seen_inputs"]
        return edits.apply(
            self.campaign, wanted, seen=seen, author=author, next_edition=data["next_edition"]
        )

    def _check_next_edition(self) -> None:
        """Keep the time only if the marketer chose it. The one shown may have passed since."""
        data = self.cleaned_data
        when = data.get("next_edition")
        if when is None or clock.seconds(when) == data.get("seen_next_edition"):
            data["next_edition"] = None
        elif data.get("repeat") == Repeat.NEVER:
            self.add_error("next_edition", _("Only a campaign that repeats has a next edition."))
        elif not 0 < clock.seconds(when) - clock.now() < 366 * conf.DAY:
            self.add_error("next_edition", _("Choose a time within the coming year."))

    def _within_retention(self, name: str) -> int | None:
        days: int | None = self.cleaned_data[name]
        if days and days * conf.DAY > conf.retention_seconds():
            kept = conf.setting("RETENTION_DAYS")
            message = ngettext(
                "This site keeps reads and lists for %d day only.",
                "This site keeps reads and lists for %d days only.",
                kept,
            )
            raise forms.ValidationError(message % kept)
        return days

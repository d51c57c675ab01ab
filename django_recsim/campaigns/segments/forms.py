"""The forms that validate a segment."""

from dataclasses import asdict, fields
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from django_recsim.campaigns.forms import AttributesField
from django_recsim.campaigns.segments.criteria import Criteria, Stage, retention_days
from django_recsim.engine.ids import digest
from django_recsim.models import Segment, catalogue
from django_recsim.models.segments import MAX_NAME_LENGTH
from django_recsim.sources import configured

# Each is counted every hour, and offered in a campaign's form.
MAX_SEGMENTS = 200


def _number_field(label: Any, help_text: Any = "") -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=1, max_value=1_000_000, required=False
    )


class CriteriaForm(forms.Form):
    """A segment's criteria, which are all that a count needs."""

    stage = forms.ChoiceField(
        label=_("Start from"),
        help_text=_("A ready-made segment, which the other choices narrow down."),
        choices=[("", _("Everyone who has read")), *Stage.choices],
        required=False,
    )
    sections = forms.MultipleChoiceField(
        label=_("Articles in"),
        help_text=_("Any of these sections. With none ticked, every section."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    where = AttributesField(
        label=_("Articles with"),
        help_text=_(
            "Attributes such as region:north, one on each line. Any value of a name will do."
        ),
    )
    min_articles = _number_field(_("At least, in articles"))
    max_articles = _number_field(_("At most, in articles"))
    min_days = _number_field(_("On at least, in days"), _("Different days with such a read."))
    days = _number_field(
        _("Within the last, in days"), _("If empty, as far back as reads are kept.")
    )
    quiet_days = _number_field(
        _("But not in the last, in days"), _("For those who have stopped reading such articles.")
    )

    def __init__(self, segment: Segment, data: Any = None) -> None:
        self.segment = segment
        stored = Criteria.from_segment(segment)
        super().__init__(data, initial=asdict(stored))
        sections: Any = self.fields["sections"]
        names = sorted({*catalogue.sections(), *stored.sections})
        sections.choices = [(name, name) for name in names]
        if not (stored.where or configured.any_source_has("get_attributes")):
            self.fields["where"].widget = forms.HiddenInput()

    def clean_days(self) -> int | None:
        days: int | None = self.cleaned_data["days"]
        if days and days > retention_days():
            message = ngettext(
                "This site keeps reads for %d day only.",
                "This site keeps reads for %d days only.",
                retention_days(),
            )
            raise forms.ValidationError(message % retention_days())
        return days

    def clean(self) -> None:
        """Refuse criteria that nobody could meet."""
        criteria = self.criteria
        days = criteria.days or retention_days()
        if criteria.max_articles and criteria.max_articles < criteria.min_articles:
            self.add_error("max_articles", _("This is less than the least number of articles."))
        if criteria.min_days > days:
            message = ngettext(
                "Only the last %d day is looked at.", "Only the last %d days are looked at.", days
            )
            self.add_error("min_days", message % days)
        if criteria.quiet_days and criteria.quiet_days >= days:
            message = ngettext(
                "This must be less than the %d day that is looked at.",
                "This must be less than the %d days that are looked at.",
                days,
            )
            self.add_error("quiet_days", message % days)

    @property
    def criteria(self) -> Criteria:
        """The cleaned criteria. An empty field takes its default."""
        data = self.cleaned_data
        values = {each.name: data[each.name] for each in fields(Criteria) if data.get(each.name)}
        return Criteria(**values)


class SegmentForm(CriteriaForm):
    """A segment's name and criteria. Validate and save it within one `editing()`."""

    name = forms.CharField(
        label=_("Name"), max_length=MAX_NAME_LENGTH, widget=forms.TextInput({"class": "vTextField"})
    )
    # A digest of the segment as it was when the form was opened.
    version = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, segment: Segment, data: Any = None) -> None:
        super().__init__(segment, data)
        version = str(digest(segment.name, repr(Criteria.from_segment(segment))))
        self.initial.update(name=segment.name, version=version)
        self._is_stale = bool(segment.pk) and self.data.get("version", version) != version
        if self.is_bound:  # So that a refused form, submitted again, replaces the change.
            self.data = data.copy()
            self.data["version"] = version

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if name.casefold() in {str(each).casefold() for each in (*Stage.values, *Stage.labels)}:
            raise forms.ValidationError(_("A ready-made segment has this name."))
        return name

    def clean(self) -> None:
        super().clean()
        name = self.cleaned_data.get("name", "")
        saved = list(Segment.objects.all())
        # The second half of a double click finds what the first has saved.
        for each in saved:
            is_same = (each.name, Criteria.from_segment(each)) == (name, self.criteria)
            if is_same and self.segment.pk in (None, each.pk):
                self.segment = each
                return
        if any(each != self.segment and each.name.casefold() == name.casefold() for each in saved):
            self.add_error("name", _("Another segment has this name."))
        if not self.segment.pk and len(saved) >= MAX_SEGMENTS:
            message = ngettext(
                "There can be %d segment. Delete one first.",
                "There can be %d segments. Delete one first.",
                MAX_SEGMENTS,
            )
            self.add_error(None, message % MAX_SEGMENTS)
        if self._is_stale:
            explanation = _(
                "This segment was changed after you opened it, and was last saved by %(author)s. "
                "It is now “%(name)s”: %(criteria)s Save again to replace that with yours."
            )
            stored = Criteria.from_segment(self.segment).describe()
            facts = {"author": self.segment.author, "name": self.segment.name, "criteria": stored}
            self.add_error(None, explanation % facts)

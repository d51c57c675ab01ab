"""The admin's list and form for editors' rules."""

from datetime import time
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from django_recsim.admin.fields import ArticleField, OptionalTimeField
from django_recsim.admin.saved_values import show_saved_values
from django_recsim.admin.saving import NoDuplicatesAdmin
from django_recsim.admin.search import FoldedSearch
from django_recsim.admin.suggestions import AttributeInput, PlacementInput
from django_recsim.engine.ids import digest
from django_recsim.models import Rule, catalogue
from django_recsim.models.rules import ARTICLE_FIELDS, ATTRIBUTE_FIELDS, SECTION_FIELDS
from django_recsim.reports.rules import states
from django_recsim.sources import configured

# The time of day for a date that is given without one.
DEFAULT_TIMES = {"starts": time(0), "ends": time(23, 59, 59)}


class RuleForm(forms.ModelForm):  # type: ignore[type-arg]
    """A form that warns once before it overwrites another editor's change."""

    # A digest of the rule as it was when the form was opened.
    version = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        version = str(digest(repr(forms.model_to_dict(self.instance)))) if self.instance.pk else ""
        self._is_stale = self.data.get("version", version) != version
        self.initial["version"] = version
        if self.is_bound:  # So that a refused form, submitted again, overwrites the change.
            self.data = {**dict(self.data.items()), "version": version}
        sections = catalogue.sections()
        for name in self.fields.keys() & SECTION_FIELDS:
            names = sorted({"", *sections, getattr(self.instance, name)})
            choices = [(each, each or "—") for each in names]
            self.fields[name] = forms.ChoiceField(
                label=self.fields[name].label, choices=choices, required=False
            )
        for name in self.fields.keys() & ATTRIBUTE_FIELDS:
            # Hidden, so that a site with no attributes is not asked for one.
            is_used = configured.any_source_has("get_attributes") or getattr(self.instance, name)
            widget = AttributeInput() if is_used else forms.HiddenInput()
            self.fields[name].widget = widget
        for name in self.fields.keys() & ARTICLE_FIELDS:
            # An article's page is not a form, so it can't open in a pop-up.
            self.fields[name].widget.can_view_related = False

    def clean(self) -> dict[str, Any] | None:
        if self._is_stale and self.has_changed():
            message = gettext(
                "This rule was changed after you opened it. It now says: %s. "
                "Save again to replace it with yours."
            )
            self.add_error(None, message % self.instance)
            show_saved_values(self, ["starts", "ends", "note"])  # The message shows the rest.
        return super().clean()

    class Meta:
        widgets = {"kind": forms.RadioSelect, "placement": PlacementInput}
        labels = {
            "section": pgettext_lazy("part of a site", "Section")
        }  # A quota has no article for it to follow with "or".
        help_texts = {
            "kind": _(
                "A pin takes the top of a box. A boost moves an article up among a box’s "
                "candidates, and what is buried is shown only if nothing else is left. A shelf "
                "life is the age at which articles stop being recommended. Whatever forbids beats "
                "a pin, and a ban holds in campaigns too."
            ),
            "attribute": _("A name and a value, as in region:north."),
            "placement": _("With nothing under “Where”, the rule holds everywhere."),
            "days": _(
                "An article is not recommended once it is older. Leave it empty for no limit. "
                "A rule that names nothing holds for all the articles that no other one names."
            ),
            "ends": _(
                "With both empty, the rule holds from now until it is deleted. "
                "A date with no time includes that whole day."
            ),
        }


class RuleAdmin(FoldedSearch, NoDuplicatesAdmin):
    form = RuleForm
    list_display = ("sentence", "state", "starts", "ends", "note")
    list_filter = ("kind",)
    search_fields = (
        *(f"{name}__title" for name in ARTICLE_FIELDS),
        *SECTION_FIELDS,
        *ATTRIBUTE_FIELDS,
        "placement",
        "note",
    )
    autocomplete_fields = ARTICLE_FIELDS
    fieldsets = (
        (
            None,
            {
                "fields": ("kind", "article", "section", "attribute", "count", "days"),
                "classes": ("recsim-rule",),
            },
        ),
        (
            _("Where"),
            {
                "fields": ("under_article", "under_section", "under_attribute", "placement"),
                "classes": ("recsim-where",),
            },
        ),
        (
            _("Apart"),
            {
                "fields": ("other_article", "other_section", "other_attribute"),
                "classes": ("recsim-apart",),
            },
        ),
        (_("When and why"), {"fields": ("starts", "ends", "note", "version")}),
    )

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name in DEFAULT_TIMES:
            kwargs.update(form_class=OptionalTimeField, default_time=DEFAULT_TIMES[db_field.name])
        elif db_field.name in ARTICLE_FIELDS:
            kwargs.update(form_class=ArticleField)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.display(description=_("rule"), ordering="kind")
    def sentence(self, rule: Rule) -> str:
        return str(rule)

    @admin.display(description=pgettext_lazy("status", "state"))
    def state(self, rule: Any) -> str:
        text, is_warning = rule.state
        return format_html('<div class="recsim-idle">{}</div>', text) if is_warning else text

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        for rule, state in states(changelist.result_list):
            vars(rule)["state"] = state
        return changelist

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.renamed_from = ""  # An editor has now seen the new name, or chosen another.
        super().save_model(request, obj, form, change)
        [(_rule, state)] = states([obj])
        if state.is_warning:
            self.message_user(request, state.text, messages.WARNING)

    def get_possible_copies(self) -> QuerySet[Rule]:
        return Rule.objects.all()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rule]:
        return Rule.objects.select_related(*ARTICLE_FIELDS).order_by("-pk")

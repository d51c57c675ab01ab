"""Saves rules and experiments one at a time, so that a double click adds only one."""

from typing import Any

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from django_recsim.admin.base import BaseAdmin
from django_recsim.models.rules import editing


class NoDuplicatesAdmin(BaseAdmin):
    """An admin whose add form saves nothing if a row with the same values exists."""

    def get_possible_copies(self) -> QuerySet[Any]:
        """Return the rows that a new one must not repeat."""
        raise NotImplementedError

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        if request.method != "POST":
            return super().changeform_view(request, object_id, *args, **kwargs)
        with editing():
            is_adding = object_id is None and self.has_add_permission(request)
            if is_adding and (copy := self._saved_copy(request)):
                self.message_user(request, _("This is saved already: %s.") % copy)
                return self.response_post_save_add(request, copy)
            return super().changeform_view(request, object_id, *args, **kwargs)

    def _saved_copy(self, request: HttpRequest) -> Model | None:
        form = self.get_form(request)(request.POST)
        form.full_clean()
        names = form.fields.keys() & {field.name for field in self.opts.fields}
        if not names <= form.cleaned_data.keys():
            return None
        values = {name: form.cleaned_data[name] for name in names}
        for row in self.get_possible_copies().filter(**values):
            # MariaDB has compared the texts without regard to case.
            if all(getattr(row, name) == value for name, value in values.items()):
                return row  # type: ignore[no-any-return]
        return None

"""Puts the panel in Wagtail's page editor.

The hook that adds a script to the editor is not told the page. So the script sends the URL that the
editor's form is posted to, which also follows a new page once it has been saved automatically.
"""

from http import HTTPStatus
from typing import Any

from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.urls import URLPattern, get_script_prefix, path, resolve, reverse

from django_recsim import error_log
from django_recsim.contrib.wagtail.compat import page_model
from django_recsim.views.panel import endpoint

_EDIT_VIEWS = ("wagtailadmin_pages:edit", "wagtailadmin_pages:revisions_revert")
_ADD_VIEW = "wagtailadmin_pages:add"


def urls() -> list[URLPattern]:
    return [path("recsim/panel/", view, name="recsim_panel")]


def loader() -> str:
    with error_log.reported("Wagtail's editor got no panel"):
        context = {"url": reverse("recsim_panel"), "form_id": "page-edit-form"}
        return render_to_string("django_recsim/panel/loader.html", context)
    return ""


def view(request: HttpRequest) -> HttpResponse:
    editor = resolve("/" + request.GET.get("editor", "").removeprefix(get_script_prefix()))
    if editor.view_name in _EDIT_VIEWS:
        page = _editable_page(request, editor.kwargs["page_id"])
        parent, saved = page.get_parent(), page
    elif editor.view_name == _ADD_VIEW:
        page, parent = _new_page(request, **editor.kwargs)
        saved = None
    else:
        raise Http404
    if not endpoint.has_source(type(page)):
        return HttpResponse(status=HTTPStatus.NO_CONTENT)

    def bind_form() -> Any:
        # Fields that the form does not have are taken from the latest revision.
        draft = page.get_latest_revision_as_object() if saved else page
        form_class = draft.get_edit_handler().get_form_class()
        return form_class(
            request.POST, instance=draft, parent_page=parent.specific, for_user=request.user
        )

    return endpoint.respond(request, saved, bind_form)


def _editable_page(request: HttpRequest, page_id: int) -> Any:
    page = get_object_or_404(page_model(), pk=page_id).specific
    if not page.permissions_for_user(request.user).can_edit():
        raise PermissionDenied
    if (lock := page.get_lock()) and lock.for_user(request.user):
        raise PermissionDenied
    return page


def _new_page(
    request: HttpRequest,
    content_type_app_name: str,
    content_type_model_name: str,
    parent_page_id: int,
) -> tuple[Any, Any]:
    """Return an unsaved page, placed so that its site and section can be told, and its parent."""
    parent = get_object_or_404(page_model(), pk=parent_page_id).specific
    try:
        model: Any = apps.get_model(content_type_app_name, content_type_model_name)
    except LookupError as error:
        raise Http404 from error
    may_add = parent.permissions_for_user(request.user).can_add_subpage()
    if not (may_add and model in parent.creatable_subpage_models() and model.can_create_at(parent)):
        raise PermissionDenied
    place = {"depth": parent.depth + 1, "path": parent.path, "url_path": parent.url_path}
    return model(owner=request.user, locale=parent.locale, **place), parent

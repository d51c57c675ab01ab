"""The base classes of our admin pages."""

from collections.abc import Callable
from typing import Any, cast

import django
from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.admin.options import IncorrectLookupParameters, get_content_type_for_model
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse

from django_recsim.admin import query_strings
from django_recsim.campaigns.options import PERMISSION
from django_recsim.reports import overview

# The permissions that define the two kinds of staff.
MARKETERS = PERMISSION
EDITORS = overview.PERMISSION


class BaseAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """An admin with our styles, whose pages survive whatever their URL's query says."""

    class Media:
        css = {"all": ("django_recsim/admin.css",)}
        js = ("django_recsim/admin.js",)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        query_strings.replace_null_characters(request)
        return super().changelist_view(request, extra_context)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only the list's own filters, since another's value could overflow the database."""
        offered = (
            f"{each}__exact" if isinstance(each, str) else getattr(each, "parameter_name", None)
            for each in self.list_filter
        )
        if not {lookup, f"{lookup}__exact"}.intersection(offered):
            raise IncorrectLookupParameters  # The admin then shows the list with no filter.
        return True

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return query_strings.initial_data(request, self.model)


class CustomPagesAdmin(BaseAdmin):
    """An admin with pages other than the standard list and forms."""

    def route(
        self,
        pattern: str,
        name: str,
        view: Callable[..., HttpResponseBase],
        permission: str | None = None,
    ) -> URLPattern:
        """Return a URL pattern that needs `permission`, or by default the right to see the list."""

        def guarded(request: HttpRequest, **kwargs: Any) -> Any:
            if permission and not request.user.has_perm(permission):
                raise PermissionDenied
            if not permission and not self.has_view_or_change_permission(request):
                raise PermissionDenied
            query_strings.replace_null_characters(request)
            return view(request, **kwargs)

        return path(pattern, self.admin_site.admin_view(guarded), name=self._url_name(name))

    def default_urls(self, *names: str) -> list[URLPattern]:
        """Return only these of the URL patterns that the admin has by default."""
        wanted = list(map(self._url_name, names))
        return [each for each in admin.ModelAdmin.get_urls(self) if each.name in wanted]

    def url(self, name: str, *args: object) -> str:
        return reverse(f"admin:{self._url_name(name)}", args=args, current_app=self.admin_site.name)

    def page(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        """Render one of our templates with the admin's usual context."""
        request.current_app = self.admin_site.name
        shared = {"opts": self.opts, "crumbs_are_a_list": django.VERSION >= (6, 1)}
        context = {**self.admin_site.each_context(request), **shared, **context}
        return TemplateResponse(request, f"django_recsim/admin/{template}.html", context)

    def _url_name(self, name: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{name}"


class ReadOnlyAdmin(CustomPagesAdmin):
    """An admin whose forms change nothing. Any one of `view_permissions` lets a user see it."""

    view_permissions: tuple[str, ...] = (MARKETERS,)
    #: In place of the admin's "Select ... to view".
    list_title: Any = ""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": self.list_title, **(extra_context or {})})

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return any(map(request.user.has_perm, self.view_permissions))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class SinglePageAdmin(ReadOnlyAdmin):
    """An admin that shows one page in place of a model's list, by default to editors."""

    view_permissions: tuple[str, ...] = (EDITORS,)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", "changelist", self.page_view)]

    def page_view(self, request: HttpRequest) -> HttpResponse:
        raise NotImplementedError

    def log_anonymously(self, request: HttpRequest, subject: str, action: str) -> None:
        """Enter an action in the admin's log, with a `subject` that names nobody."""
        LogEntry.objects.create(
            user_id=cast("Any", request.user.pk),
            content_type=get_content_type_for_model(self.model),
            object_repr=subject,
            action_flag=CHANGE,
            change_message=action,
        )

"""The mixins that a host adds to its own admins."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import quote, unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext as _

from django_recsim import error_log
from django_recsim.admin.actions import ArticleCampaignActions, ReaderCampaignActions
from django_recsim.admin.base import EDITORS
from django_recsim.admin.registry import register
from django_recsim.building import catalogue
from django_recsim.views.panel import endpoint


class _RegistersOurPages(admin.ModelAdmin):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        register(self.admin_site)  # It may be a site of the host's own.


class ReaderActions(ReaderCampaignActions, _RegistersOurPages):
    """A mixin for the `ModelAdmin` of your audience's model. It adds a campaign action."""


class ArticleActions(ArticleCampaignActions, _RegistersOurPages):
    """A mixin for the `ModelAdmin` of your articles.

    It adds the campaign actions to the list. To the edit page it adds the panel, and a link to the
    article's recommendations.
    """

    def get_urls(self) -> list[URLPattern]:
        name = f"{self.opts.app_label}_{self.opts.model_name}_recommendations"
        view = self.admin_site.admin_view(self._recommendations_view)
        panel = self.admin_site.admin_view(self._panel_view)
        return [
            path("recommendations/panel/", panel, name=f"{name}_panel"),
            path("<path:object_id>/recommendations/panel/", panel, name=f"{name}_panel"),
            path("<path:object_id>/recommendations/", view, name=name),
            *super().get_urls(),
        ]

    def render_change_form(
        self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any
    ) -> Any:
        """Add our link and the panel, with a template that extends the one the host would use."""
        response = super().render_change_form(request, context, *args, **kwargs)
        article = context.get("original")
        has_link = article is not None and request.user.has_perm(EDITORS)
        panel_url = None if context.get("is_popup") else self._panel_url(request, article)
        if (has_link or panel_url) and isinstance(response, TemplateResponse):
            host_template = response.resolve_template(response.template_name)
            response.context_data = {
                **(response.context_data or {}),
                "recsim_parent": host_template,
                "recsim_has_link": has_link,
                "recsim_panel_url": panel_url,
            }
            response.template_name = "django_recsim/admin/host_article.html"
        return response

    def _may_edit(self, request: HttpRequest, article: Model | None) -> bool:
        if article is None:
            return self.has_add_permission(request)
        return self.has_change_permission(request, article)

    def _panel_url(self, request: HttpRequest, article: Model | None) -> str | None:
        """Return the panel's URL, or None if this user or this model gets no panel."""
        with error_log.reported("An edit page got no panel"):
            if self._may_edit(request, article) and endpoint.has_source(self.model):
                name = f"admin:{self.opts.app_label}_{self.opts.model_name}_recommendations_panel"
                args = [] if article is None else [quote(article.pk)]
                return reverse(name, args=args, current_app=self.admin_site.name)
        return None

    def _panel_view(self, request: HttpRequest, object_id: str | None = None) -> HttpResponse:
        article = None if object_id is None else self.get_object(request, unquote(object_id))
        if (object_id is not None and article is None) or not endpoint.has_source(self.model):
            raise Http404
        if not self._may_edit(request, article):
            raise PermissionDenied

        def bind_form() -> Any:
            form_class = self.get_form(request, article, change=article is not None)
            return form_class(request.POST, instance=article)

        return endpoint.respond(request, article, bind_form)

    def _recommendations_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        """Redirect to our page for the article, adding it to the catalogue if it is new."""
        if (article := self.get_object(request, unquote(object_id))) is None:
            raise Http404
        may_view = self.has_view_or_change_permission(request, article)
        if not (may_view and request.user.has_perm(EDITORS)):
            raise PermissionDenied
        page = "admin:django_recsim_article_change"
        try:
            id_ = catalogue.add_unlisted(article)
        except Exception as error:
            error_log.report("A hook raised on an article that an editor opened", error)
            message = _("This article can’t be looked up yet. Fill in its title, date and section.")
            self.message_user(request, message, messages.ERROR)
            return HttpResponseRedirect("../change/")
        return HttpResponseRedirect(reverse(page, args=[id_], current_app=self.admin_site.name))

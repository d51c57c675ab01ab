"""Answers the panel's script. The query string's `action` says what it wants."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.db.models import Model
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect

from django_recsim import error_log
from django_recsim.models import RuleKind
from django_recsim.reports import panel
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql
from django_recsim.views.panel import changes, forms, parts

_METHODS = {
    **dict.fromkeys(["frame", "box", "figures"], "GET"),
    **dict.fromkeys(["links", "pin", "ban", "unpin", "unban"], "POST"),
}


def has_source(model: type[Model]) -> bool:
    """Return whether the model's rows are articles. A source may name its proxy or parent."""
    of_sources = (source.model._meta for source in configured.sources().values())
    return any(issubclass(model, each.concrete_model or each.model) for each in of_sources)


@never_cache
@csrf_protect
def respond(
    request: HttpRequest, article: Model | None, bind_form: Callable[[], ModelForm[Any]]
) -> HttpResponse:
    """Answer a user who may edit the article, which is None on the page that adds one.

    `bind_form` returns the edit page's form, with the request's data.
    """
    action = request.GET.get("action", "frame")
    if action not in _METHODS:
        return _text(_("The panel can’t do that."), HTTPStatus.BAD_REQUEST)
    if request.method != _METHODS[action]:
        return HttpResponseNotAllowed([_METHODS[action]])
    if action == "frame":
        return HttpResponse(parts.frame(request, article))
    with error_log.reported("The panel on an edit page failed"), sql.contained():
        if action == "links":
            return HttpResponse(parts.suggestions(request, forms.read_draft(bind_form())))
        if article is None:
            return _text(_("Save the article first."), HTTPStatus.BAD_REQUEST)
        if action == "box":
            return HttpResponse(parts.box(request, article))
        if action == "figures":
            return HttpResponse(parts.figures(request, article))
        return _change(request, action, article)
    return _text(_("That did not work. The site’s log says why."), HTTPStatus.SERVICE_UNAVAILABLE)


def _change(request: HttpRequest, action: str, page: Model) -> HttpResponse:
    """Pin or ban the story that the request names, or undo that, and say what holds now."""
    is_undoing = action in ("unpin", "unban")
    if not request.user.has_perm(parts.MAY_DELETE if is_undoing else parts.MAY_ADD):
        return _text(_("You don’t have the permission to change rules."), HTTPStatus.FORBIDDEN)
    ref, page_ref = Ref.parse(request.POST.get("story", "")), Ref.from_article(page)
    if ref is None or ref == page_ref:
        return _text(_("Choose another story."), HTTPStatus.BAD_REQUEST)

    if action == "unpin":
        placement = request.GET.get("placement", "").replace("\0", "")  # PostgreSQL refuses it.
        pins = panel.pins_under(page_ref.id, placement)
        changes.remove(request.user, pins.filter(article=ref.id))
        return _text(_("The pin is removed."))
    if action == "unban":
        changes.remove(request.user, panel.current(RuleKind.BAN).filter(article=ref.id))
        return _text(_("The ban is lifted."))

    if (story := hooks.visible([ref]).get(ref)) is None:
        return _text(_("That story is no longer published."), HTTPStatus.CONFLICT)
    title = configured.source_of(story).get_title(story)
    if action == "pin":
        changes.add(request.user, RuleKind.PIN, story, under=page)
        return _text(_("“%s” is pinned under this article.") % title)
    changes.add(request.user, RuleKind.BAN, story)
    return _text(_("“%s” is banned from every box and campaign.") % title)


def _text(message: str, status: int = HTTPStatus.OK) -> HttpResponse:
    return HttpResponse(message, "text/plain; charset=utf-8", status)

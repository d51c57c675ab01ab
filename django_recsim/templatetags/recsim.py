"""The template tags. They take no reader, so that a page is the same for everyone.

With DEBUG on, a failure in one raises. Otherwise it is logged, and the page goes out without it.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from inspect import signature
from typing import Any

from django import template
from django.core.exceptions import SynchronousOnlyOperation
from django.db.models import Model
from django.http import HttpRequest
from django.template import Context
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from django_recsim.error_log import mistakes_reported
from django_recsim.models import Depth
from django_recsim.recommend.boxes import DEFAULT_TEMPLATE, BoxToken, render_box
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import get_article, make_query
from django_recsim.recommend.results import Recommendation
from django_recsim.sources.refs import Ref
from django_recsim.storage import timeouts
from django_recsim.tracking import pages, robots

register = template.Library()


def _tag_with_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Register a tag whose `**options` are those of `make_query`. Any other is a syntax error."""
    tag = signature(function)
    options = [p for p in signature(make_query).parameters.values() if p.kind is p.KEYWORD_ONLY]
    named = [p for p in tag.parameters.values() if p.kind is not p.VAR_KEYWORD]
    vars(function)["__signature__"] = tag.replace(parameters=named + options)
    return register.simple_tag(function, takes_context=True)


@_tag_with_options
def read_next(
    context: Context,
    article: Model | str | None = None,
    *,
    template: str = DEFAULT_TEMPLATE,
    **options: Any,
) -> str:
    """Render a box, with the token and the script that may swap a better one in."""
    with mistakes_reported("{% read_next %} failed"):
        request = _request(context)
        is_preview = robots.is_preview(request)
        if is_preview and isinstance(article, Model) and article.pk is None:
            article = None  # It was never saved.
        with timeouts.reading():
            query = make_query(article or None, request, **options)
            query = replace(query, is_reported=not is_preview)
            try:
                items = recommend(query)
            except SynchronousOnlyOperation:
                items = []  # An async view may run no query, so the script fills this box.
            html = mark_safe(render_box(template, query, items))
            if is_preview:
                return html
            token = BoxToken.for_box(template, query, items)
        if request and token.ref:
            pages.note(request, pages.Page(Depth.READ, token.ref))
        if request and items and query.placement not in query.rules.experiments:
            pages.note_fresh_box(request, token.fingerprint())
        wrapper = '<div data-recsim-box="{}" data-recsim-article="{}">{}</div>{}'
        return format_html(wrapper, token.sign(), query.article_id or "", html, _script(context))
    return ""


@_tag_with_options
def recommendations(
    context: Context,
    article: Model | str | None = None,
    **options: Any,
) -> list[Recommendation]:
    """Return the entries of a box, for the template to render itself."""
    with mistakes_reported("{% recommendations %} failed"), timeouts.reading():
        return recommend(make_query(article or None, _request(context), **options))
    return []


@register.simple_tag(takes_context=True)
def track_read(context: Context, article: Model | str, *, walled: object = False) -> str:
    """Mark the end of an article's text, and say whether a paywall has stopped this view."""
    with mistakes_reported("{% track_read %} failed"):
        request = _request(context)
        if robots.is_preview(request):
            return ""
        with timeouts.reading() if isinstance(article, str) else nullcontext():
            ref = Ref.from_article(get_article(article))
        page = pages.Page(Depth.WALLED if walled else Depth.READ, ref, is_certain=True)
        if request:
            pages.note(request, page)
        marker = '<div data-recsim-end="{}" data-recsim-article="{}"></div>{}'
        return format_html(marker, page.sign(), ref.id, _script(context))
    return ""


@register.simple_tag(takes_context=True)
def privacy_control(context: Context) -> str:
    """Render the control with which a reader fetches or erases their history."""
    with mistakes_reported("{% privacy_control %} failed"):
        html = render_to_string("django_recsim/privacy.html", {"csp_nonce": _nonce(context)})
        return mark_safe(html)
    return ""


def _request(context: Context) -> HttpRequest | None:
    request = getattr(context, "request", None) or context.get("request")
    return request if isinstance(request, HttpRequest) else None


def _nonce(context: Context) -> object:
    """Return the CSP nonce. Django's own is in the context, and django-csp's is on the request."""
    nonce = context.get("csp_nonce")
    return getattr(_request(context), "csp_nonce", None) if nonce is None else nonce


def _script(context: Context) -> str:
    """Return our script element. Each tag adds one, since a cached fragment may have no other."""
    nonce = _nonce(context)
    return format_html(
        '<script defer src="{}" data-view="{}" data-beacon="{}"{}></script>',
        static("django_recsim/recsim.js"),
        reverse("django_recsim:view"),
        reverse("django_recsim:beacon"),
        "" if nonce is None else format_html(' nonce="{}"', nonce),
    )

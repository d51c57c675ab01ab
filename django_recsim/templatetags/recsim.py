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
from django_recsim.extensions.recommending import get_strategy
from django_recsim.models import Depth
from django_recsim.recommend.arguments import get_article, make_query
from django_recsim.recommend.boxes import DEFAULT_TEMPLATE, BoxToken, render_box
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import Query
from django_recsim.recommend.results import Recommendation
from django_recsim.serving import lists, repeats
from django_recsim.serving.lists import Recommendations
from django_recsim.sources.refs import Ref
from django_recsim.storage import timeouts
from django_recsim.tracking import pages, robots
from django_recsim.tracking.box_counts import box_counts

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
    heading: object = "",
    allow_repeats: bool = False,
    **options: Any,
) -> str:
    """Render a box of recommendations, with the script that may replace it by a personal one.

    Args:
        article: The article that is being read. Leave it out on a front page.
        template: The name of the box's template.
        heading: The text above the box. The default depends on the strategy.
        allow_repeats: Whether the box may show articles that the page already shows.
        **options: Any other arguments of `recommend`, except `reader`.
    """
    with mistakes_reported("{% read_next %} failed"):
        request, heading = _request(context), str(heading or "")
        is_preview = robots.is_preview(request)
        if is_preview and isinstance(article, Model) and article.pk is None:
            article = None  # It was never saved.
        with timeouts.reading():
            asked = make_query(article or None, request, **options)
            gives_way = _gives_way(asked, allow_repeats)
            query = replace(_on_page(asked, context, gives_way), is_reported=not is_preview)
            is_ranked = True
            try:
                items = recommend(query)
            except SynchronousOnlyOperation:
                # An async view may run no query, so the script fills this box.
                items, is_ranked = [], False
            _note_shown(context, query, items)
            html = mark_safe(render_box(template, query, items, heading))
            if is_preview:
                return html
            token = BoxToken.for_box(template, asked, items, heading=heading, gives_way=gives_way)
            if is_ranked:
                box_counts.count(query, items)
        if request and token.ref:
            pages.note(request, pages.Page(Depth.READ, token.ref))
        if request and items and query.placement not in query.rules.experiments:
            pages.note_fresh_box(request, token.fingerprint())
        return _wrap(context, token, html)
    box_counts.count_failure()
    return ""


@_tag_with_options
def recommendations(
    context: Context,
    article: Model | str | None = None,
    *,
    allow_repeats: bool = False,
    **options: Any,
) -> Recommendations:
    """Return a list of recommendations, for the template to render itself.

    The list is the same for every reader. The arguments are those of `read_next`, without
    `template` and `heading`.
    """
    with mistakes_reported("{% recommendations %} failed"), timeouts.reading():
        query = make_query(article or None, _request(context), **options)
        items = lists.serve(_on_page(query, context, _gives_way(query, allow_repeats)), None)
        _note_shown(context, query, items)
        return items
    box_counts.count_failure()
    return Recommendations()


@register.simple_block_tag(takes_context=True)
def track_box(context: Context, content: str, items: Recommendations) -> str:
    """Wrap a list that the template renders, so that the script reports its views and clicks.

    `items` is the list, from `{% recommendations %}` or `recommend`.
    """
    with mistakes_reported("{% track_box %} failed"):
        if not isinstance(items, Recommendations):
            raise TypeError(
                "{% track_box %} takes a list from {% recommendations %} or recommend()."
            )
        if not robots.is_preview(_request(context)):
            return _wrap(context, items.box, content)
    return content


@register.simple_tag
def attributes(**values: Any) -> dict[str, Any]:
    """Return its arguments as a dict for `where` or `without`, since templates can't write one."""
    return values


@register.simple_tag(takes_context=True)
def track_read(context: Context, article: Model | str, *, walled: object = False) -> str:
    """Mark the end of an article's text. A reader who gets there has finished the article.

    Args:
        article: The article that the page shows.
        walled: Whether a paywall has stopped this reader.
    """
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


def _gives_way(query: Query, allow_repeats: bool) -> bool:
    return not allow_repeats and get_strategy(query.strategy).gives_way


def _on_page(query: Query, context: Context, gives_way: bool) -> Query:
    """Return the query without what the page's earlier tags have shown, if it gives way."""
    return query.excluding(_shown(context)) if gives_way else query


def _note_shown(context: Context, query: Query, items: list[Recommendation]) -> None:
    _shown(context).update([query.article_id or 0], (Ref.from_article(e.article).id for e in items))


def _shown(context: Context) -> set[int]:
    # Blocks and includes have contexts of their own, but share the request.
    return repeats.shown_so_far(_request(context) or context.render_context)


def _wrap(context: Context, token: BoxToken, html: str) -> str:
    """Return a box as the script and `serving.repeats` find it."""
    wrapper = '<div data-recsim-box="{}" data-recsim-article="{}">{}</div>{}'
    article = token.ref.id if token.ref else ""
    return format_html(wrapper, token.sign(), article, html, _script(context))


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

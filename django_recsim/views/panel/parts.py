"""Renders the parts of the panel. Its script asks for each, so that one can fail alone."""

from typing import Any, NamedTuple, Self
from urllib.parse import urljoin

from django.db.models import Model
from django.http import HttpRequest
from django.template.loader import render_to_string

from django_recsim import conf
from django_recsim.recommend.results import Recommendation
from django_recsim.reports import articles, links, panel
from django_recsim.reports.drafts import Draft
from django_recsim.reports.placements import running_experiment
from django_recsim.sources import hooks
from django_recsim.sources.refs import Ref

MAY_ADD = "django_recsim.add_rule"
MAY_DELETE = "django_recsim.delete_rule"
MAX_JUST_BANNED = 50


class Story(NamedTuple):
    """A recommendation, with what its buttons and its link need."""

    entry: Recommendation
    ref: str
    url: str

    @classmethod
    def from_entry(cls, request: HttpRequest, entry: Recommendation) -> Self:
        # The admin may be on a host of its own, which readers can't reach.
        site = conf.site_url() or request.build_absolute_uri("/")
        return cls(entry, str(Ref.from_article(entry.article)), urljoin(site, str(entry.url)))


def frame(request: HttpRequest, article: Model | None) -> str:
    """Render the headings and the places of the other parts. It uses none of our tables."""
    return _render(request, "frame", is_saved=article is not None)


def box(request: HttpRequest, article: Model) -> str:
    placements = panel.placements_under_articles()
    wanted = request.GET.get("placement")
    placement = next((each for each in placements if each.name == wanted), placements[0])
    just_banned = map(Ref.parse, request.GET.getlist("banned")[-MAX_JUST_BANNED:])
    found = panel.box(article, placement, [ref.id for ref in just_banned if ref])

    stories = [Story.from_entry(request, entry) for entry in found.entries]
    pins = {str(rule.article.ref): (rule, state) for rule, state in found.pins if rule.article}
    shown = {story.ref for story in stories}
    return _render(
        request,
        "box",
        placements=placements,
        placement=placement,
        stories=stories,
        pinned=list(pins),
        unshown_pins=[pin for ref, pin in pins.items() if ref not in shown],
        experiment=running_experiment(placement.name),
        bans=found.bans,
        is_forbidden=found.is_forbidden,
        is_visible=bool(hooks.visible([Ref.from_article(article)])),
    )


def figures(request: HttpRequest, article: Model) -> str:
    id_ = Ref.from_article(article).id
    clicks = articles.clicks(id_)
    return _render(request, "figures", reads=panel.reads(id_), clicks=clicks, days=articles.DAYS)


def suggestions(request: HttpRequest, draft: Draft) -> str:
    stories = [Story.from_entry(request, entry) for entry in links.for_draft(draft)]
    return _render(request, "links", stories=stories, is_saved=draft.article is not None)


def _render(request: HttpRequest, template: str, **context: Any) -> str:
    user = request.user
    allowed = {"may_add": user.has_perm(MAY_ADD), "may_delete": user.has_perm(MAY_DELETE)}
    return render_to_string(f"django_recsim/panel/{template}.html", allowed | context)

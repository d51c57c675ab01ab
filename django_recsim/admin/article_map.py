"""The map's page, and the JSON that its script fetches."""

import json
from collections import defaultdict
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern
from django.utils.translation import pgettext

from django_recsim import clock
from django_recsim.admin.base import SinglePageAdmin
from django_recsim.admin.search import limit_notice
from django_recsim.engine.folding import search_terms
from django_recsim.engine.neighbours import Neighbours
from django_recsim.jobs.article_map import MapJob
from django_recsim.models import Article, ArtifactKind
from django_recsim.reports import search
from django_recsim.sources import configured, hooks
from django_recsim.storage import sql, statements

NEIGHBOURS = 10


class MapAdmin(SinglePageAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            *super().get_urls(),
            self.route("points/", "points", self._points),
            self.route("search/", "search", self._search),
            self.route("closest/<int:article>/", "closest", self._closest),
        ]

    def page_view(self, request: HttpRequest) -> HttpResponse:
        job = MapJob().get_record()
        return self.page(
            request,
            "map",
            title=pgettext("map of articles", "Map"),
            built=job.succeeded and clock.moment(job.succeeded),
            colours=json.dumps(job.notes.get("colours")),
        )

    def _points(self, request: HttpRequest) -> HttpResponse:
        """Return the points as they were drawn, less the articles withdrawn since."""
        rows = statements.published(([ArtifactKind.MAP], [0]))
        drawn = json.loads(rows.get((ArtifactKind.MAP, 0), b"[]"))
        titles = _visible_titles([int(id_) for id_, *_rest in drawn])
        points = [
            [id_, titles[int(id_)], *rest] for id_, _old, *rest in drawn if int(id_) in titles
        ]
        return JsonResponse(points, safe=False)

    def _search(self, request: HttpRequest) -> HttpResponse:
        """Return the articles whose headlines match, including those not on the map."""
        terms = search_terms(request.GET.get("q", ""))
        ids = search.find_articles(Article.objects.filter(listed=True), terms) if terms else []
        titles = _visible_titles(ids)
        found = [[str(id_), titles[id_]] for id_ in ids if id_ in titles]
        notice = limit_notice() if len(ids) == search.MAX_RESULTS else ""
        return JsonResponse({"found": found, "notice": notice})

    def _closest(self, request: HttpRequest, article: int) -> HttpResponse:
        """Return the articles with the most similar text, including those not on the map."""
        rows = statements.published(([ArtifactKind.TEXT], [article % 2**63]))
        neighbours = Neighbours.unpack(rows.get((ArtifactKind.TEXT, article), b""))
        scores = dict(zip(neighbours.articles.tolist(), neighbours.scores.tolist(), strict=True))
        titles = _visible_titles(list(scores))
        closest = [[str(id_), titles[id_], score] for id_, score in scores.items() if id_ in titles]
        return JsonResponse({"closest": closest[:NEIGHBOURS]})


def _visible_titles(ids: Sequence[int]) -> dict[int, str]:
    """Return the headlines of those articles that their sources show now.

    The catalogue alone won't do, since it can take hours to notice that an old article has gone.
    """
    by_source: dict[str, dict[str, tuple[int, str]]] = defaultdict(dict)
    for id_, label, key, title in sql.rows_by_id(Article, ["source", "key", "title"], ids):
        by_source[label][key] = id_, title
    titles: dict[int, str] = {}
    for label, source in configured.sources().items():
        for keys in sql.batches(list(by_source[label])):
            visible = set(map(str, hooks.visible_keys(source).filter(pk__in=keys)))
            titles.update(by_source[label][key] for key in keys if key in visible)
    return titles

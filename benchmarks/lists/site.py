"""The source and the page of the site that is measured."""

from functools import cache

from django.http import HttpResponse
from django.template import engines
from django.urls import path

from example_site import urls
from example_site.news.models import Story
from example_site.news.recsim import StorySource


class AttributedSource(StorySource):
    def get_attributes(self, article):
        key = article.pk
        return {"premium": key % 5 == 0, "region": key % 8, "author": key % 200, "series": key // 3}


@cache
def compiled(source):
    return engines["django"].from_string("{% load recsim %}" + source)


def page(request):
    """Render the template in the query, with a story and the stories that it lists."""
    context = {
        "story": Story.objects.get(pk=request.GET["story"]),
        "stories": Story.objects.filter(pk__in=request.GET.getlist("listed")),
        "strategy": request.GET.get("strategy", "blend"),
        "where": request.GET.getlist("where"),
        "without": request.GET.getlist("without"),
        "section": request.GET.getlist("section"),
    }
    return HttpResponse(compiled(request.GET["template"]).render(context, request))


urlpatterns = [path("page/", page), *urls.urlpatterns]

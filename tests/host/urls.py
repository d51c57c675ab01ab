from django.contrib import admin
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template import RequestContext, Template
from django.urls import include, path
from django.views.decorators.cache import cache_page

from tests.host.models import Story


def story(request, pk, slug):
    """The query string stands in for what a real site's view would decide."""
    if "wagtail" in request.GET:
        request.is_preview = True
    if "json" in request.GET:
        return JsonResponse({})
    context = {"story": get_object_or_404(Story, pk=pk), "walled": "wall" in request.GET}
    status = int(request.GET.get("status", 200))
    response = render(request, "host/story.html", context, status=status)
    response["Content-Security-Policy"] = "default-src 'self'; style-src-attr 'unsafe-inline'"
    return response


def page(request):
    """A test gives the template in the query string, and the stories are in its context."""
    template = Template("{% load recsim cache %}<!doctype html>" + request.GET["template"])
    return HttpResponse(
        template.render(RequestContext(request, {"stories": Story.objects.order_by("pk")}))
    )


def plain(request, **kwargs):
    return HttpResponse("<p>A page without our tags.</p>")


urlpatterns = [
    path("", plain),
    path("page/", page),
    path("cached/page/", cache_page(600)(page)),
    path("note", plain),
    path("videos/<code>", plain),
    path("stories/<int:pk>/<slug>/", story),
    path("cached/<int:pk>/<slug>/", cache_page(600)(story)),
    path("admin/", admin.site.urls),
    path("recsim/", include("django_recsim.urls")),
]

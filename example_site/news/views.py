from typing import Any

from django.contrib import messages
from django.contrib.auth.views import LogoutView
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from django_recsim.shortcuts import is_profiled, set_profiled
from example_site.news import checkout, front_page, paywall
from example_site.news.models import District, Profile, Section, Story, Tag
from example_site.news.recsim import CONSENT_CHOICES, CONSENT_COOKIE, ConsentSwitch

YEAR = 365 * 24 * 3600


def masthead(request: HttpRequest) -> dict[str, Any]:
    return {"sections": Section.objects.order_by("pk")}


def front(request: HttpRequest) -> HttpResponse:
    """Show the editors' own stories, and boxes around them. The template chooses the boxes."""
    top = front_page.top_stories()
    chosen = request.GET.get("district", "")
    context = {
        "top": top,
        "background": front_page.background(top[0]) if top else [],
        "districts": front_page.districts(),
        "district": District(chosen) if chosen in District.values else front_page.HOME_DISTRICT,
        "feature_sections": front_page.FEATURE_SECTIONS,
        "practical_formats": front_page.PRACTICAL_FORMATS,
    }
    return render(request, "news/front.html", context)


@never_cache
def feed(request: HttpRequest) -> HttpResponse:
    """Show the page that `feed.js` fills from the API.

    After Back, the script puts the old list in place only if `owner` is what it was. So the
    browser must ask for this page again, and may keep no copy.
    """
    owner = f"{request.user.pk} {ConsentSwitch().get_consent(request)}"
    return render(request, "news/feed.html", {"title": "Your feed", "owner": owner})


def section(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Section, pk=pk)
    stories = Story.objects.live().filter(section=found)
    # A filter is told who the reader is only if they have agreed to be remembered.
    may_mute = request.user.is_authenticated and ConsentSwitch().get_consent(request) == "history"
    is_muted = may_mute and found.muted_by.filter(user__pk=str(request.user.pk)).exists()
    context = {"section": found, "may_mute": may_mute, "is_muted": is_muted}
    return _listing(request, stories, title=found.name, **context)


@require_POST
def mute(request: HttpRequest, pk: int) -> HttpResponse:
    """Keep a section out of the reader's boxes, or let it back in."""
    found = get_object_or_404(Section, pk=pk)
    if request.user.is_authenticated:
        muted = Profile.objects.get_or_create(user=request.user)[0].muted_sections
        if request.POST.get("mute") == "yes":
            muted.add(found)
        else:
            muted.remove(found)
    else:
        messages.error(request, "You are no longer signed in, so nothing was changed.")
    return redirect("section", pk)


def tag(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Tag, pk=pk)
    return _listing(request, Story.objects.live().filter(tags=found), title=found.name)


def story(request: HttpRequest, pk: int, slug: str) -> HttpResponse:
    """Show a story, or on POST subscribe its reader and let them read on."""
    found = get_object_or_404(Story.objects.live(), pk=pk)
    if request.method == "POST":
        if not request.user.is_authenticated:
            checkout.subscribe(request)
            messages.success(request, "Thank you for subscribing. This is a demo, so it was free.")
        return redirect(found)
    left = paywall.free_stories_left(request, found)
    context = {"story": found, "title": found.title, "left": left, "walled": (left or 0) < 0}
    return render(request, "news/story.html", {**context, "price": checkout.PRICE})


@never_cache
def privacy(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        # Profiling may be off for the account, or for whoever uses this browser.
        is_off = not is_profiled(request) or request.COOKIES.get("recsim") == "off"
        consent = "none" if is_off else ConsentSwitch().get_consent(request)
        context = {"title": "Your privacy", "choices": CONSENT_CHOICES, "consent": consent}
        return render(request, "news/privacy.html", context)
    response = redirect("privacy")
    if request.POST.get("user") != str(request.user.pk):
        messages.error(request, "Someone has signed in or out meanwhile, so nothing was saved.")
    elif (choice := request.POST.get("consent")) in CONSENT_CHOICES:
        if request.user.is_authenticated:
            Profile.objects.update_or_create(user=request.user, defaults={"consent": choice})
            response.delete_cookie(CONSENT_COOKIE)
        else:
            response.set_cookie(CONSENT_COOKIE, choice, max_age=YEAR, samesite="Lax")
        if choice != "none":
            set_profiled(request, True)
        messages.success(request, "Your choice is saved.")
    return response


def sign_out(request: HttpRequest) -> HttpResponseBase:
    """Sign out, and end this browser's agreement to a history. The next person has not given it."""
    response = LogoutView.as_view()(request)
    if request.method == "POST" and request.COOKIES.get(CONSENT_COOKIE) == "history":
        response.delete_cookie(CONSENT_COOKIE)
    return response


def _listing(request: HttpRequest, stories: QuerySet[Story], **context: Any) -> HttpResponse:
    return render(request, "news/listing.html", {"stories": list(stories[:40]), **context})

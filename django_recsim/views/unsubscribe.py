"""The page behind a mail's unsubscribe link, which is also its one-click URL (RFC 8058)."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from django_recsim.campaigns import links, unsubscribes
from django_recsim.campaigns.mail import tokens
from django_recsim.models import UnsubscribeCause
from django_recsim.views import guards


# A mail provider posts with no cookie, and from few IP addresses. So there is no CSRF token and no
# rate limit: the URL's own token is the proof, and a wrong one costs no query.
@guards.standalone
@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, token: str) -> HttpResponse:
    """Unsubscribe on a POST. A GET only shows the button, since mail scanners open every link."""
    if token == tokens.SAMPLE:
        return _render(request, "sample")
    if not (addressee := tokens.read(token)):
        return _render(request, "invalid", status=404)
    if request.method == "POST":
        return _act(request, addressee)
    return _render(request, _state(request, addressee), addressee.email)


def _act(request: HttpRequest, addressee: tokens.Addressee) -> HttpResponse:
    action = request.POST.get("action")
    if action != "resubscribe":
        unsubscribes.add(addressee.email, UnsubscribeCause.UNSUBSCRIBED.value, addressee.key)
    # To mail someone who has complained would harm all of the site's sending.
    elif not unsubscribes.find(*addressee).filter(cause=UnsubscribeCause.COMPLAINED).exists():
        unsubscribes.remove(*addressee)
    if action:  # One of our page's buttons. A mail provider's one click must not be redirected.
        return HttpResponseRedirect("?again" if action == "resubscribe" else "./")
    return _render(request, _state(request, addressee), addressee.email)


def _state(request: HttpRequest, addressee: tokens.Addressee) -> str:
    causes = set(unsubscribes.find(*addressee).values_list("cause", flat=True))
    for cause in (UnsubscribeCause.COMPLAINED, UnsubscribeCause.UNSUBSCRIBED):
        if cause in causes:
            return cause.value
    return "resubscribed" if "again" in request.GET else "subscribed"


def _render(request: HttpRequest, state: str, email: str = "", status: int = 200) -> HttpResponse:
    context = {"state": state, "email": email, "site_url": links.site_url(request)}
    html = render_to_string("django_recsim/mail/unsubscribe.html", context, request)
    return HttpResponse(html, status=status, headers={"Referrer-Policy": "no-referrer"})

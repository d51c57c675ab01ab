"""The page behind a mail's unsubscribe link, which is also its one-click URL (RFC 8058)."""

from django.http import HttpRequest, HttpResponse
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
    """Unsubscribe on a POST. A GET only asks, since mail scanners open every link."""
    if token == tokens.SAMPLE:
        return _render(request, "sample")
    if not (addressee := tokens.read(token)):
        return _render(request, "invalid", status=404)
    if request.method == "POST" and "resubscribe" not in request.POST:
        unsubscribes.add(addressee.email, UnsubscribeCause.UNSUBSCRIBED.value, addressee.key)
    causes = set(unsubscribes.find(*addressee).values_list("cause", flat=True))
    if UnsubscribeCause.COMPLAINED in causes:  # Mailing them again would harm the site's sending.
        return _render(request, "complained", addressee.email)
    if "resubscribe" in request.POST:
        unsubscribes.remove(*addressee)
        return _render(request, "resubscribed", addressee.email)
    state = "unsubscribed" if UnsubscribeCause.UNSUBSCRIBED in causes else "subscribed"
    return _render(request, state, addressee.email)


def _render(request: HttpRequest, state: str, email: str = "", status: int = 200) -> HttpResponse:
    context = {"state": state, "email": email, "site_url": links.site_url(request)}
    html = render_to_string("django_recsim/mail/unsubscribe.html", context, request)
    return HttpResponse(html, status=status, headers={"Referrer-Policy": "no-referrer"})

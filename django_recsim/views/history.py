"""The page on which a reader sees what they have read, and removes single articles from it."""

from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import get_script_prefix, reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_http_methods

from django_recsim import shortcuts
from django_recsim.privacy.history_pages import ENTRY_ID
from django_recsim.tracking.visitors import Visitor
from django_recsim.views import guards, privacy

SEE_OTHER = 303
MAX_PAGE_DIGITS = 9


@privacy.guarded
@xframe_options_sameorigin
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    """Show a page of the reader's history, and on POST remove one article from it."""
    visitor = Visitor.from_request(request)
    if request.method == "POST":
        return _remove(request, visitor)
    context = {
        "recsim_page": shortcuts.history_page(request, request.GET.get("page")),
        "recsim_message": _message(request.GET.get("result")),
        "recsim_reader": _history_token(visitor),
        "recsim_is_signed_in": visitor.account is not None,
        "recsim_is_recording": visitor.consent == "history" and visitor.may_be_logged(),
        "recsim_home": get_script_prefix(),
    }
    return render(request, "django_recsim/history_page.html", context)


def _remove(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    """Remove an article and redirect, so that neither Back nor a reload sends the form again."""
    entry, number = request.POST.get("remove", ""), request.POST.get("page", "")
    if not ENTRY_ID.fullmatch(entry):
        raise guards.RefusedError(400, _("Choose an article to remove."))
    if constant_time_compare(request.POST.get("reader", ""), _history_token(visitor)):
        # The second click of a double click finds nothing to remove, and gets the same answer.
        shortcuts.forget_read(request, entry)
        is_number = number.isdecimal() and len(number) <= MAX_PAGE_DIGITS
        query = {"page": number if is_number else "1", "result": "removed"}
    else:
        query = {"result": "changed"}
    if language := privacy.page_language(request):
        query["language"] = language
    url = f"{reverse('django_recsim:history_page')}?{urlencode(query)}"
    return HttpResponseRedirect(url, status=SEE_OTHER)


def _message(result: str | None) -> str:
    if result == "removed":
        return _("The article was removed from your history.")
    if result == "changed":
        return _("Someone has signed in or out since that page was opened, so nothing was removed.")
    return ""


def _history_token(visitor: Visitor) -> str:
    """Return a secret that ties a form to one account's or cookie's history.

    Another site can't know it, so it also does the work of a CSRF token, and needs no cookie.
    """
    reader = visitor.account or visitor.cookie_id
    return salted_hmac("django_recsim.history", str(reader), algorithm="sha256").hexdigest()[:32]

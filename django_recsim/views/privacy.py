"""The reader's privacy control, as a page of its own or as the part that its script swaps in."""

from contextlib import suppress
from functools import wraps

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import get_script_prefix
from django.utils import translation
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_http_methods, require_safe

from django_recsim import error_log, shortcuts
from django_recsim.storage import timeouts
from django_recsim.tracking import cookies
from django_recsim.tracking.visitors import Visitor
from django_recsim.views import guards

_ANONYMOUS = "anonymous"


def guarded(view: guards.View) -> guards.View:
    """Add the request guards, longer timeouts and the page's language to a reader's view.

    The view answers 503 while the database is down.
    """

    @guards.guarded(guards.text_error)
    @wraps(view)
    def guarded_view(request: HttpRequest) -> HttpResponse:
        with translation.override(page_language(request) or translation.get_language()):
            try:
                with timeouts.longer():
                    return view(request)
            except error_log.UNAVAILABLE as error:
                error_log.report("The privacy control failed", error)
                message = _("That can’t be done just now. Try again in a minute.")
                return guards.text_error(503, message)

    return guarded_view


def page_language(request: HttpRequest) -> str | None:
    """Return the language of the page that the reader came from, if it is one of the site's.

    Our own URLs are often outside `i18n_patterns`, so each form and link passes the language on.
    """
    asked = (request.POST if request.method == "POST" else request.GET).get("language", "")
    with suppress(LookupError):
        supported = translation.get_supported_language_variant(asked)
        # A site with "en" in LANGUAGES may run in "en-gb", which writes its dates differently.
        return asked if asked == settings.LANGUAGE_CODE.lower() else supported
    return None


@guarded
@xframe_options_sameorigin
@require_http_methods(["GET", "HEAD", "POST"])
def control(request: HttpRequest) -> HttpResponse:
    """Show the reader's choices, and on POST carry one out."""
    if _reader_has_changed(request):
        return _reader_changed(request)
    message = _apply_choice(request) if request.method == "POST" else ""
    return _render(request, message, _state(request), _reader_fingerprint(request))


def _render(
    request: HttpRequest, message: str, state: str, reader: str, status: int = 200
) -> HttpResponse:
    context = {
        "recsim_message": message,
        "recsim_state": state,
        "recsim_reader": reader,
        "recsim_is_signed_in": reader != _ANONYMOUS,
        "recsim_home": get_script_prefix(),
    }
    if "part" in request.GET:
        html = render_to_string("django_recsim/privacy_form.html", context)
    else:
        html = render_to_string("django_recsim/privacy_page.html", context, request)
    response = HttpResponse(html, status=status)
    cookies.send_change(request, response)
    return response


@guarded
@require_safe
def history(request: HttpRequest) -> HttpResponse:
    """Let the reader download their own reading history."""
    return _reader_changed(request) if _reader_has_changed(request) else history_file(request)


def history_file(reader: object) -> HttpResponse:
    """Return a reader's history as a JSON attachment."""
    return JsonResponse(
        shortcuts.reading_history(reader),
        json_dumps_params={"indent": 2, "ensure_ascii": False},
        headers={"Content-Disposition": 'attachment; filename="reading-history.json"'},
    )


def _reader_fingerprint(request: HttpRequest) -> str:
    """Return a hash that differs between accounts, but does not reveal the account."""
    if (account := Visitor.from_request(request).account) is None:
        return _ANONYMOUS
    return salted_hmac("django_recsim.privacy", str(account), algorithm="sha256").hexdigest()[:20]


def _form_reader(request: HttpRequest) -> str:
    """Return the fingerprint of the reader whom the form was made for. A cached form has none."""
    return (request.POST if request.method == "POST" else request.GET).get("reader", "")


def _reader_has_changed(request: HttpRequest) -> bool:
    return _form_reader(request) not in ("", _reader_fingerprint(request))


def _reader_changed(request: HttpRequest) -> HttpResponse:
    """Refuse a form made for another reader, as after signing out or pressing Back."""
    if _reader_fingerprint(request) == _ANONYMOUS:
        message = _("You are no longer signed in, so nothing was done. Sign in and try again.")
    else:
        message = _("Someone has signed in since this page was opened, so nothing was done.")
    return _render(request, message, "changed", _form_reader(request), status=409)


def _state(request: HttpRequest) -> str:
    if not shortcuts.is_profiled(request):
        return "stopped"
    return "stopped_here" if cookies.value(request) == cookies.OPTED_OUT else "profiled"


def _apply_choice(request: HttpRequest) -> str:
    """Carry out the choice that the form sent, and return a message for the reader."""
    match request.POST.get("act"):
        case "erase":
            erased = shortcuts.forget(request)
        case "stop":
            erased = shortcuts.set_profiled(request, False)
        case "resume":
            shortcuts.set_profiled(request, True)
            return _("Your choice is saved.")
        case _:
            raise guards.RefusedError(400, _("Choose to erase, stop or resume."))
    if not erased:  # For example, after a double click.
        return _("Your reading history is erased.")
    return ngettext("%d read was erased.", "%d reads were erased.", erased) % erased

"""The page on which staff download or erase a reader's history, or stop their profiling."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from django.core.exceptions import BadRequest, ValidationError
from django.db.models import Model, Q
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from django_recsim import shortcuts
from django_recsim.admin.base import SinglePageAdmin
from django_recsim.models import Conversion, Read
from django_recsim.privacy import PERMISSION
from django_recsim.sources.refs import key_id, key_of
from django_recsim.tracking.importing.members import account_fields
from django_recsim.views.privacy import history_file

MAX_FOUND = 20
_ERASING = ("erase", "stop")
_LOG_MESSAGES = {
    "download": gettext_noop("Downloaded their history."),
    "erase": gettext_noop("Erased their history."),
    "stop": gettext_noop("Erased their history and stopped profiling."),
    "resume": gettext_noop("Allowed profiling again."),
}


class PrivacyAdmin(SinglePageAdmin):
    view_permissions = (PERMISSION,)

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), self.route("act/", "act", self._action_view)]

    def page_view(self, request: HttpRequest) -> HttpResponse:
        """Search for a reader."""
        query = _param(request.GET, "q").strip()
        found = [
            (key, name, _read_count(key), _conversion_count(key), shortcuts.is_profiled(key))
            for key, name in (_find_readers(query) if query else {}).items()
        ]
        return self.page(request, "privacy", title=_("Privacy requests"), query=query, found=found)

    def _action_view(self, request: HttpRequest) -> HttpResponse:
        """Carry out a request, after a confirmation if it erases anything."""
        params = request.POST if request.method == "POST" else request.GET
        key, action, query = (_param(params, name) for name in ("key", "act", "q"))
        if not key or action not in _LOG_MESSAGES:
            raise BadRequest
        back_url = f"{self.url('changelist')}?{urlencode({'q': query or key})}"
        if action in _ERASING and not request.POST.get("confirmed"):
            return self.page(
                request,
                "confirmation",
                title=_("Erase the history of %s?") % (_find_readers(key).get(key) or key),
                consequences=_consequences(key, action),
                button=_("Yes, erase it"),
                back_url=back_url,
                fields={"key": key, "act": action, "q": query},
            )
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        # The reader may have asked to be erased.
        self.log_anonymously(request, "A reader", _LOG_MESSAGES[action])
        if action == "download":
            return history_file(key)
        if action == "resume":
            shortcuts.set_profiled(key, True)
            self.message_user(request, _(_LOG_MESSAGES[action]))
        else:
            conversions = _conversion_count(key)
            reads = (
                shortcuts.forget(key) if action == "erase" else shortcuts.set_profiled(key, False)
            )
            self.message_user(request, " ".join(_erased(reads, conversions)))
        return redirect(back_url)


def _param(params: QueryDict, name: str) -> str:
    return params.get(name, "").replace("\0", "")


def _consequences(key: str, action: str) -> Iterator[str]:
    reads = _read_count(key)
    yield ngettext("Their %d read will be erased.", "Their %d reads will be erased.", reads) % reads
    if conversions := _conversion_count(key):
        message = ngettext(
            "Their %d conversion will be erased. Their account does not change.",
            "Their %d conversions will be erased. Their account does not change.",
            conversions,
        )
        yield message % conversions
    yield _("They will be taken off every campaign’s list. This can’t be undone.")
    if action == "stop":
        yield _("No history of theirs will be kept, until profiling is allowed again.")


def _erased(reads: int, conversions: int) -> Iterator[str]:
    if reads:
        yield ngettext("%d read was erased.", "%d reads were erased.", reads) % reads
    else:  # After a double click, the browser shows the second response, which finds no reads.
        yield _("No read of theirs is left.")
    if conversions:
        message = ngettext("%d conversion was erased.", "%d conversions were erased.", conversions)
        yield message % conversions


def _find_readers(query: str) -> dict[str, str]:
    """Return names by key. Only whole names match, so that the page lists nobody by accident."""
    found: dict[str, str] = {}
    for account in _accounts_named(query):
        if (key := key_of(account)) is not None:
            found.setdefault(key, str(account))
    for model, key_field, _name_fields in account_fields():
        with suppress(ValueError, ValidationError):  # The query is not a key of this type.
            for account in model._base_manager.filter(**{key_field: query})[:1]:
                if key_of(account) == query:
                    found.setdefault(query, str(account))
    if _read_count(query) or _conversion_count(query) or not shortcuts.is_profiled(query):
        found.setdefault(query, "")
    return found


def _accounts_named(name: str) -> Iterator[Model]:
    """Yield the accounts with this username or email, including those that may not be mailed.

    No ordinary index ignores case, so each query reads a whole table. There is one for each model.
    """
    fields: dict[type[Model], set[str]] = defaultdict(set)
    for model, _key_field, name_fields in account_fields():
        fields[model].update(name_fields)
    for model, names in fields.items():
        matches = Q(*((f"{field}__iexact", name) for field in sorted(names)), _connector=Q.OR)
        yield from model._base_manager.filter(matches)[: MAX_FOUND * len(names)]


def _conversion_count(key: str) -> int:
    return Conversion.objects.filter(reader=key_id(key)).count()


def _read_count(key: str) -> int:
    return Read.objects.filter(reader=key_id(key)).count()

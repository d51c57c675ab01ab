"""The URL from which a script, or a service's import, fetches a repeating campaign's list.

It serves every format, also those for which the campaign's page offers no URL.
"""

import re
from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from django_recsim.campaigns import feed_clients, feed_keys, rechecks, repeats, results
from django_recsim.campaigns.files.export import Export
from django_recsim.campaigns.files.formats import get_formats
from django_recsim.campaigns.files.responses import streamed
from django_recsim.campaigns.options import CampaignError
from django_recsim.models import Campaign, State
from django_recsim.views import guards

RETRY_SECONDS = 60

_ONLY_FOR_TOOLS = f"""\
This address is for a mail tool. Nothing was downloaded, and nothing was marked as sent.

To look at the list, open the campaign in the site's admin, under Recommendations.
Keep this address as you would a password. If you have pasted it into a chat or a mail,
press "Replace the addresses" there.

If your tool gets this answer, have it send the key as "Authorization: Bearer KEY",
or add "&{feed_clients.TOOL_PARAMETER}=1" to the address.
"""
_NO_ZIP = (
    "This edition needs several files, and the service can't import a zip archive. "
    'For one article\'s list, add "&list=1", "&list=2" and so on to the address. '
    "A single list that is too large needs fewer readers or articles."
)


@guards.standalone
@never_cache
@require_safe
def feed(request: HttpRequest, pk: int, format_name: str) -> HttpResponseBase:
    """Stream the current edition.

    Nobody is there to press a button, so a fetch that runs to its end marks the edition as sent.
    """
    if not feed_clients.is_tool(request):
        return guards.text_error(403, _ONLY_FOR_TOOLS)
    key = request.headers.get("Authorization", "").removeprefix("Bearer ")
    first = Campaign.objects.filter(pk=pk, series=None).first()
    user = first and feed_keys.owner(first, request.GET.get("key", key), feed_keys.Scope.FEED)
    if not (first and user):
        return guards.text_error(
            403, "The key is wrong or was replaced, or its owner lost the permission."
        )
    if format_name not in (formats := get_formats()):
        return guards.text_error(404, f"The format must be one of {', '.join(formats)}.")
    if not first.next_edition:
        return guards.text_error(410, "This campaign no longer repeats.")
    number = request.GET.get("list", "")
    if number and not re.fullmatch("[1-9][0-9]{0,2}", number):
        return guards.text_error(404, "The list must be a number, counting from 1.")
    edition = repeats.current_edition(first)
    try:
        rechecks.check_not_mailed(edition)
        export = Export(edition, format_name, only=int(number) - 1 if number else None)
        export.refuse_if_emptied()
        return _deliver(request, export, edition, user.get_username())
    except CampaignError as error:
        if edition.state == State.WAITING:
            return guards.text_error(503, str(error), {"Retry-After": str(RETRY_SECONDS)})
        return guards.text_error(409, str(error))


def _deliver(
    request: HttpRequest, export: Export, edition: Campaign, user: str
) -> HttpResponseBase:
    # A script, which can send a header, can also unzip.
    can_unzip = export.format.allows_zip or feed_clients.has_key_in_header(request)
    if export.is_zip and not can_unzip:
        raise CampaignError(_NO_ZIP)
    if request.method == "HEAD":
        return HttpResponse(content_type=export.content_type)

    def then_mark_sent(chunks: Iterator[bytes]) -> Iterator[bytes]:
        yield from chunks
        results.mark_sent(edition, user)

    return streamed(request, export, then_mark_sent(export.chunks(user, by_feed=True)))

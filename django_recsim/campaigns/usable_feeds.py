"""Which feed URLs a campaign's page shows: those that can be fetched, and would give a file."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from django_recsim.campaigns import rechecks
from django_recsim.campaigns.files.export import Export
from django_recsim.campaigns.files.formats import get_formats
from django_recsim.campaigns.files.mail_services import MailService
from django_recsim.campaigns.options import CampaignError
from django_recsim.campaigns.per_recipient.checks import is_shaped_by_sensitive_reads
from django_recsim.campaigns.reports import Report
from django_recsim.extensions import ExportFormat
from django_recsim.models import Campaign, State

# Up to this many recipients, a campaign's page checks the list again, as a download would.
MAX_RECHECKED = 50_000


class Feed(NamedTuple):
    """One format's feed. With a `problem` its URL would answer 409, and is not shown."""

    name: str
    format: ExportFormat
    list_number: int | None = None  # Counting from 1, if a URL can give only one of several lists
    problem: str = ""

    @property
    def is_for_service(self) -> bool:
        return isinstance(self.format, MailService)


def edition_problem(edition: Campaign) -> str:
    """Return why an edition can't be fetched in any way, or "" if it can, or soon can."""
    if edition.state == State.WAITING:
        return ""
    try:
        rechecks.check_ready(edition)
        # One that has not gone out is made again at its first fetch.
        if edition.has_gone_out() and is_shaped_by_sensitive_reads(edition):
            rechecks.check_sensitivity(edition)
    except CampaignError as error:
        return str(error)
    return ""


def of_edition(edition: Campaign) -> list[Feed]:
    """Return a feed for each format, but those of the services that can't fetch a URL."""
    return [
        _feed(edition, name, export_format)
        for name, export_format in get_formats().items()
        if not isinstance(export_format, MailService) or export_format.imports_from_url
    ]


def _feed(edition: Campaign, name: str, export_format: ExportFormat) -> Feed:
    feed = Feed(name, export_format)
    has_limits = feed.is_for_service or not export_format.allows_zip
    if edition.state == State.WAITING:
        return feed._replace(problem=_("Shown once the edition is made.")) if has_limits else feed
    is_small = edition.recipients <= MAX_RECHECKED
    if not (is_small or has_limits):
        return feed
    lists = [each.article for each in Report.load(edition.report).lists if each.recipients]
    only = lists[0] if len(lists) > 1 and not export_format.allows_zip else None
    try:
        export = Export(edition, name, only=only, checks_sensitivity=False)
        if is_small:
            export.refuse_if_emptied()
    except CampaignError as error:
        return feed._replace(problem=str(error))
    if export.is_zip and not export_format.allows_zip:
        problem = _("This edition is too large for one file. Choose fewer readers or articles.")
        return feed._replace(problem=problem)
    return feed._replace(list_number=None if only is None else only + 1)

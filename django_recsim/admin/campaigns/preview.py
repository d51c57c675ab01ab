"""What a campaign's page shows. None of it says what any one person has read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from django_recsim import clock
from django_recsim.admin.campaigns import buttons, feeds
from django_recsim.admin.campaigns.chart import Chart
from django_recsim.admin.saved_values import display_value
from django_recsim.campaigns import lifecycle, members, repeats, results
from django_recsim.campaigns.articles import sendable, stored_refs
from django_recsim.campaigns.files.export import Export
from django_recsim.campaigns.files.formats import get_formats
from django_recsim.campaigns.forms import CampaignForm
from django_recsim.campaigns.options import CampaignError, Kind, Options, Repeat
from django_recsim.campaigns.reports import MIN_GROUP_SIZE, Report, Step, describe_left_out
from django_recsim.campaigns.usable_feeds import MAX_RECHECKED
from django_recsim.models import Campaign, CampaignPart, MailingState, PartKind, State
from django_recsim.models.lines import FILLER
from django_recsim.reports import campaign_results
from django_recsim.reports.health.base import SCHEDULE_HINT

SAMPLE_ROWS = 5
# Lines to draw the samples from, since some of their readers may have left the audience.
SAMPLE_POOL = 100
EDITIONS_SHOWN = 10
DOWNLOADS_SHOWN = 100
# The schedule looks for work every minute at the least.
OVERDUE_SECONDS = 90


def get_context(campaign: Campaign, request: HttpRequest) -> dict[str, Any]:
    """Return the template context for a campaign's page."""
    report = Report.load(campaign.report)
    first = repeats.first_of(campaign)
    formats = get_formats()
    is_ready = campaign.state == State.READY
    is_available = is_ready and not campaign.has_expired
    campaign_results.refresh(campaign)
    list_results = campaign_results.by_list(campaign)
    is_overdue = not campaign.attempts and clock.now() - campaign.created > OVERDUE_SECONDS
    times = {
        "made": campaign.made or campaign.created,
        "expires": campaign.expires,
        "sent": campaign.sent,
        "measured": campaign.measured,
        "ends": results.ends(campaign),
        "next": first.next_edition,
    }
    editions = repeats.editions(first).exclude(pk=campaign.pk).select_related("mailing")
    return {
        "campaign": campaign,
        "status": status(campaign),
        "times": {name: clock.moment(at) for name, at in times.items() if at},
        "schedule_hint": SCHEDULE_HINT if is_overdue else "",
        "report": report,
        "lists": [
            (each, list(report.funnel(each)), Chart.from_report(each)) for each in report.lists
        ],
        # Beside the results, names could tell who read it.
        "samples": list(_samples(campaign)) if is_available and not campaign.sent else [],
        "may_download": is_available and campaign.recipients,
        "warning": _download_warning(campaign, report) if is_available else "",
        "may_discard": buttons.may_discard(campaign),
        "formats": formats,
        "results": list_results,
        "has_conversions": any(each.conversions for each in list_results),
        "min_group_size": MIN_GROUP_SIZE,
        "options": list(_options(campaign)),
        "downloads": [
            (
                each,
                clock.moment(each.at),
                formats.get(each.format),  # The site may have removed it since.
                [(Step(cause).label, count) for cause, count in each.left_out.items()],
            )
            for each in campaign.downloads.order_by("-pk")[:DOWNLOADS_SHOWN]
        ],
        "repetition": repetition(campaign),
        "is_stopped": repeats.is_stopped(first),
        "feeds": feeds.get_context(campaign, request) if first.next_edition else {},
        "editions": [
            (each, clock.moment(each.created), status(each)) for each in editions[:EDITIONS_SHOWN]
        ],
    }


def status(campaign: Campaign) -> str:
    """Return the label of the campaign's state, or of its mail's while that is unfinished."""
    mailing = getattr(campaign, "mailing", None) if campaign.state == State.READY else None
    if mailing and (mailing.is_active or mailing.state == MailingState.STOPPED):
        return str(MailingState(mailing.state).label)
    if campaign.sent:
        return _("Sent")
    return str(State(State.CLEARED if campaign.has_expired else campaign.state).label)


def repetition(campaign: Campaign) -> str:
    """Return the label of how often the campaign repeats, or "" if it doesn't."""
    if not repeats.first_of(campaign).next_edition:
        return ""
    return str(Repeat(Options(**campaign.options).repeat).label)


def _download_warning(campaign: Campaign, report: Report) -> str:
    """Return why a download would now hold fewer readers than the list, or "" if it would not."""
    is_large = campaign.recipients > MAX_RECHECKED or report.articles > lifecycle.SMALL_ARCHIVE
    if campaign.sent or is_large:
        return ""
    try:
        left_out = Export(campaign, "csv", checks_sensitivity=False).recipients.count_left_out()
    except CampaignError as error:
        return str(error)
    if campaign.recipients < MIN_GROUP_SIZE:  # It would tell that one of them has read it.
        del left_out[Step.NO_ARTICLE]
    if not left_out:
        return ""
    message = _("A download now holds {left:,} of the {made:,}.")
    counts = message.format(left=campaign.recipients - left_out.total(), made=campaign.recipients)
    return f"{counts} {describe_left_out(left_out)}"


def _samples(campaign: Campaign) -> Iterator[tuple[str, list[tuple[str, float | None]]]]:
    """Yield a few recipients' emails, each with titles and strengths. A filler's is None.

    Lines are stored in the order of a digest, so the first part is a fair sample.
    """
    lines = CampaignPart.objects.lines_of(campaign.pk).order_by("id")[0].lines()
    lines = lines[np.flatnonzero(~lines.held_out & (lines.key != b""))[:SAMPLE_POOL]]
    mailable = members.mailable([key.decode() for key in lines.key.tolist()])
    lines = lines[np.flatnonzero([key.decode() in mailable for key in lines.key])[:SAMPLE_ROWS]]
    refs = stored_refs(campaign.pk, PartKind.ARTICLES) or []
    used = [refs[position] for position in np.unique(lines.article[lines.article >= 0]).tolist()]
    titles = {each.ref: each.title for each in sendable(used)}
    for row in np.argsort(lines.position).tolist():
        slots = zip(lines.article[row].tolist(), lines.strength[row].tolist(), strict=True)
        articles = [
            (titles[refs[position]], None if strength == FILLER else strength)
            for position, strength in slots
            if position >= 0 and refs[position] in titles
        ]
        email = mailable[lines.key[row].decode()].email
        yield email, articles[: Options(**campaign.options).slots]


def _options(campaign: Campaign) -> Iterator[tuple[str, object]]:
    """Yield the label and value of each option that affected this campaign."""
    options = Options(**campaign.options)
    chosen = CampaignPart.objects.filter(campaign=campaign, kind=PartKind.CHOSEN_ARTICLES)
    unused = {
        "per_reader": options.kind != Kind.PERSONAL,
        "hours": chosen.exists(),
        "cap_days": not options.cap,
    }
    for name, field in CampaignForm.base_fields.items():
        value = getattr(options, name, None)
        if (value or name == "hours") and not unused.get(name):
            label = field.label if name.startswith("utm") else capfirst(field.label)
            yield str(label), display_value(field, value)
    suppressed = CampaignPart.objects.read(campaign.pk, PartKind.SUPPRESSED)
    if suppressed is not None:
        message = ngettext("%d address", "%d addresses", len(suppressed))
        yield _("Suppression list"), message % len(suppressed)

"""The checks that a stored list passes again on its way out, in a file or as mail."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from django_recsim.campaigns import emails, history, lifecycle, repeats
from django_recsim.campaigns.articles import sensitive_ids
from django_recsim.campaigns.keep_apart import KeepApart
from django_recsim.campaigns.members import Member
from django_recsim.campaigns.options import CampaignError, Include, Options
from django_recsim.campaigns.people import People
from django_recsim.campaigns.reports import Step
from django_recsim.campaigns.unsubscribes import Unsubscribed
from django_recsim.engine.arrays import Flags, Ints, ints, is_in, locate
from django_recsim.engine.ids import digests
from django_recsim.models import Campaign, CampaignPart, PartKind, Read, State
from django_recsim.models.lines import Lines, first_slots
from django_recsim.storage import sql


def check_ready(campaign: Campaign) -> None:
    """Raise CampaignError, with the cause, unless the campaign has a list to give out."""
    if campaign.has_expired:
        raise CampaignError(_("This list has expired. Make it again from the same options."))
    if campaign.state == State.FAILED:
        raise CampaignError(campaign.message)
    if campaign.state != State.READY:
        raise CampaignError(_("This list has not been made yet."))


def check_not_mailed(campaign: Campaign) -> None:
    """Raise CampaignError if a tool that fetches the list would mail its readers a second time."""
    if campaign.is_mailed_or_scheduled():
        raise CampaignError(_("The site mails this edition itself."))


def check_sensitivity(campaign: Campaign) -> None:
    """Raise CampaignError if the list was ranked on reads of an article that is now sensitive.

    A list that has not gone out is also queued to be generated again.
    """
    read = CampaignPart.objects.read(campaign.pk, PartKind.READ_ARTICLES)
    if read is None or not is_in(ints(sensitive_ids()), read).any():
        return
    cause = _("An article whose reads shaped this list has since been marked as sensitive.")
    if campaign.has_gone_out():
        raise CampaignError(f"{cause} {_('Make the list again.')}")
    lifecycle.queue(campaign)
    raise CampaignError(f"{cause} {_('The list is being made again.')}")


class Changes(NamedTuple):
    """The slots that were read or sent since a list was made, and the lines now at the cap."""

    stale: Flags
    capped: Flags


def changes_since_generation(campaign: Campaign, lines: Lines, until: int) -> Changes:
    """Return what has changed for any of a campaign's lines, up to the time `until`."""
    options = Options(**campaign.options)
    articles = history.article_ids(campaign)
    people = People(lines.reader, lines.email_digest)
    others = history.sent_campaigns().filter(sent__lt=until).exclude(pk=campaign.pk)
    later = history.given_out_since(others, campaign.made, until)
    known = history.sent_pairs(people, articles, later)
    if options.include != Include.ALL:
        recent = Read.objects.filter(at__lt=until)
        if len(lines) <= sql.BATCH // 2:  # A few readers have far fewer reads than the whole site.
            theirs = recent.filter(reader__in=lines.reader.tolist())
            *columns, last_at = sql.integer_columns(theirs, "reader", "article", "depth", "last_at")
            reads = np.stack(columns)[:, last_at >= campaign.made]
        else:
            reads = recent.of_articles(articles, since=campaign.made)
        known = np.hstack([known, history.read_pairs(people, articles, *reads)])
    capped = history.at_cap(people, options, others if later.exists() else later, until)
    return Changes(history.matching_slots(lines, people, known), capped[people.person])


def shown_slots(lines: Lines, usable: Flags, keep_apart: KeepApart, count: int) -> Flags:
    """Return the first `count` usable slots of each line that may appear together."""
    return first_slots(keep_apart.filter(lines.article, usable), count)


class MemberChecks:
    """Decides which members of a campaign may be mailed now.

    `accepts` takes a key and an email, and says whether the file or the mail can hold them.
    """

    def __init__(self, campaign: Campaign, accepts: Callable[[str, str], bool]) -> None:
        self._accepts = accepts
        self._suppressed = _suppressed(campaign)
        self._unsubscribed = Unsubscribed()

    def causes(
        self, keys: list[str], readers: Ints, found: Mapping[str, Member], seen: set[int]
    ) -> list[Step | None]:
        """Return, for each member, the cause for leaving them out, or None if they may be mailed.

        `found` has those who are in the audience. `seen` has the digests of the emails that are
        taken, and gets those of the members who pass.
        """
        normalized = [emails.normalize(found[key].email) if key in found else "" for key in keys]
        email_digests = digests(normalized)
        is_suppressed = locate(self._suppressed, email_digests)[1].tolist()
        has_left = self._unsubscribed.among(readers, email_digests).tolist()
        causes: list[Step | None] = []
        for index, (key, digest) in enumerate(zip(keys, email_digests.tolist(), strict=True)):
            if key not in found:
                causes.append(Step.LEFT_AUDIENCE)
            elif not normalized[index]:
                causes.append(Step.NO_EMAIL)
            elif is_suppressed[index]:
                causes.append(Step.SUPPRESSED)
            elif has_left[index]:
                causes.append(Step.UNSUBSCRIBED)
            elif digest in seen:
                causes.append(Step.SAME_EMAIL)
            elif not self._accepts(key, found[key].email):
                causes.append(Step.REJECTED_BY_FORMAT)
            else:
                seen.add(digest)
                causes.append(None)
        return causes


def _suppressed(campaign: Campaign) -> Ints:
    """Return the campaign's suppression list, joined by any that its series was given since."""
    latest = repeats.latest_of(repeats.first_of(campaign))
    lists = (CampaignPart.objects.read(pk, PartKind.SUPPRESSED) for pk in {campaign.pk, latest.pk})
    return np.unique(np.concatenate([ints(), *(each for each in lists if each is not None)]))

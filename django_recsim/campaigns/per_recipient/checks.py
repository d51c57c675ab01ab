"""The checks that concern a whole edition, kept in each process so that a call need not wait."""

from functools import lru_cache

from django_recsim import clock
from django_recsim.campaigns import rechecks, repeats
from django_recsim.campaigns.options import CampaignError
from django_recsim.engine.arrays import ints, is_in
from django_recsim.models import Article, Campaign, CampaignPart, PartKind
from django_recsim.sources.refs import Ref

SENSITIVITY_SECONDS = 60
# How many editions a process remembers. Few are being sent at one time.
MAX_CACHED = 4


def check_edition(edition: Campaign) -> rechecks.MemberChecks:
    """Return the checks for an edition's members, or raise CampaignError if it can't go out."""
    rechecks.check_ready(edition)
    rechecks.check_not_mailed(edition)
    latest = repeats.latest_of(repeats.first_of(edition))
    # A part is replaced and never changed, so these ids tell of a new list or suppression list.
    parts = CampaignPart.objects.filter(
        campaign__in=[edition.pk, latest.pk], kind__in=[PartKind.ARTICLES, PartKind.SUPPRESSED]
    )
    version = (edition.secret, *sorted(parts.values_list("id", flat=True)))
    if cause := _sensitivity_error(edition, version, clock.now() // SENSITIVITY_SECONDS):
        raise CampaignError(cause)
    return _member_checks(edition, version)


def is_shaped_by_sensitive_reads(edition: Campaign) -> bool:
    """Return whether the catalogue now calls an article sensitive whose reads shaped the list.

    The catalogue may lag, but to ask the sources about a whole archive takes seconds.
    """
    sensitive = Article.objects.filter(sensitive=True).values_list("source", "key")
    ids = ints(Ref(*ref).id for ref in sensitive)
    read = CampaignPart.objects.read(edition.pk, PartKind.READ_ARTICLES) if len(ids) else None
    return read is not None and bool(is_in(ids, read).any())


@lru_cache(MAX_CACHED)
def _sensitivity_error(edition: Campaign, version: tuple[int, ...], period: int) -> str:
    """Return why the edition can't go out, or "". The last two arguments are the cache's key."""
    try:
        if is_shaped_by_sensitive_reads(edition):
            rechecks.check_sensitivity(edition)
    except CampaignError as error:
        return str(error)
    return ""


@lru_cache(MAX_CACHED)
def _member_checks(edition: Campaign, version: tuple[int, ...]) -> rechecks.MemberChecks:
    """Load the suppression list. For one member, unsubscribes are still looked up each time."""
    return rechecks.MemberChecks(edition, lambda key, email: True)

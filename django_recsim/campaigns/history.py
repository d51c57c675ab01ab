"""What people have read and been sent, which a list must not recommend to them again.

"Pairs" are an array of two rows: numbers of people, and positions among a campaign's articles.
"""

from collections.abc import Callable, Iterator
from datetime import date

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet

from django_recsim import clock
from django_recsim.campaigns.articles import stored_refs
from django_recsim.campaigns.options import Options
from django_recsim.campaigns.people import People
from django_recsim.engine.arrays import EMPTY, Flags, Ints, Lookup, ints, is_in
from django_recsim.models import Campaign, CampaignPart, Depth, Download, Mailing, PartKind, State
from django_recsim.models.lines import FILLER, Lines, first_slots

# More than any position of an article, so that `person * _STRIDE + article` is unique to a pair.
_STRIDE = 2**32


def sent_campaigns() -> QuerySet[Campaign]:
    """Return the campaigns that were marked as sent, and whose lists are still stored."""
    return Campaign.objects.filter(state=State.READY, sent__gt=0).defer("report", "results")


def given_out_since(campaigns: QuerySet[Campaign], since: int, until: int) -> QuerySet[Campaign]:
    """Return those of some sent campaigns that may have given out articles in this time."""
    # A download after sending, in another format, can give out further articles.
    downloads = Download.objects.filter(campaign=OuterRef("pk"), at__range=(since, until))
    mailings = Mailing.objects.filter(campaign=OuterRef("pk"), started__gt=0)
    still_mailed = mailings.exclude(ended__range=(1, since - 1))
    return campaigns.filter(Q(sent__gte=since) | Exists(downloads) | Exists(still_mailed))


def within_cap_days(
    campaigns: QuerySet[Campaign], options: Options, now: int
) -> QuerySet[Campaign]:
    """Return those of some sent campaigns that count toward the cap."""
    # By the calendar, or last week's edition would count for being sent minutes after its hour.
    since = clock.seconds(date.fromordinal(clock.day(now) - options.cap_days + 1))
    return campaigns.filter(sent__gte=since)


def article_ids(campaign: Campaign) -> Ints:
    """Return the ids of the articles that the campaign's lines point to, by position."""
    return ints(ref.id for ref in stored_refs(campaign.pk, PartKind.ARTICLES) or ())


def read_pairs(people: People, articles: Ints, reader: Ints, article: Ints, depth: Ints) -> Ints:
    """Return who has read which of `articles`, given the columns of some reads.

    A view that the paywall stopped leaves the article unread.
    """
    rows = np.flatnonzero(is_in(article, articles) & (depth != Depth.WALLED))
    person, found = people.by_reader(reader[rows])
    return np.stack([person, Lookup(articles)(article[rows[found]])[0]])


def sent_pairs(people: People, articles: Ints, campaigns: QuerySet[Campaign]) -> Ints:
    """Return who was sent which of `articles` by any of `campaigns`."""
    pairs = [np.empty((2, 0), np.int64)]
    find = Lookup(articles)
    for campaign in campaigns:
        positions, is_shared = find(article_ids(campaign))
        if not is_shared.any():
            continue
        # From positions among that campaign's articles to positions in `articles`.
        translated = np.zeros(len(is_shared), np.int64)
        translated[is_shared] = positions
        for lines, slots in exported_slots(campaign, people):
            slots &= lines.slots_with(is_shared) & ~lines.held_out[:, None]
            rows = np.nonzero(slots)[0]
            person, found = people.by_reader_or_email(lines.reader[rows], lines.email_digest[rows])
            pairs.append(np.stack([person, translated[lines.article[slots][found]]]))
    return np.hstack(pairs)


def matching_slots(lines: Lines, people: People, pairs: Ints) -> Flags:
    """Return the slots whose person and article are among `pairs`. `people` are the lines' own."""
    person, article = pairs
    matches = np.zeros(lines.article.shape, np.bool_)
    rows = np.isin(people.person, person)
    slots = people.person[rows, None] * _STRIDE + lines.article[rows]
    matches[rows] = np.isin(slots, person * _STRIDE + article)
    return matches


def at_cap(people: People, options: Options, campaigns: QuerySet[Campaign], now: int) -> Flags:
    """Return, for each person, whether they were sent as many of `campaigns` as the cap allows."""
    if options.cap is None:
        return np.zeros(people.count, np.bool_)
    mailings = np.zeros(people.count, np.int64)
    for campaign in within_cap_days(campaigns, options, now):
        reached = np.zeros(people.count, np.bool_)
        for lines, slots in exported_slots(campaign, people):
            mailed = lines[slots.any(axis=1) & ~lines.held_out]
            reached[people.by_reader_or_email(mailed.reader, mailed.email_digest)[0]] = True
        mailings += reached
    return mailings >= options.cap


def exported_slots(
    campaign: Campaign, people: People | None = None
) -> Iterator[tuple[Lines, Flags]]:
    """Yield each stored part of the campaign's lines, with the slots that it gave out.

    Parts without any of `people` may be left out.
    """
    given_out = slots_given_out(campaign)
    parts = people.parts_of(campaign.pk) if people else CampaignPart.objects.iter_lines(campaign.pk)
    for part in parts:
        lines = part.lines()
        yield lines, given_out(part, lines)


def slots_given_out(campaign: Campaign) -> Callable[[CampaignPart, Lines], Flags]:
    """Return a function that says which slots of a part's lines the campaign gave out.

    Those are the slots that its downloads or its mails held. If there were none, they are the
    slots that plain CSV would have held at first.
    """
    is_recorded = campaign.downloads.filter(rows__isnull=False).exists() or campaign.is_mailed()
    count = Options(**campaign.options).slots

    def given_out(part: CampaignPart, lines: Lines) -> Flags:
        filled: Flags = lines.article != EMPTY
        if is_recorded:
            return filled & part.exported_slots(filled.shape)
        return first_slots(filled & (lines.strength != FILLER), count)

    return given_out

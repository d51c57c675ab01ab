"""Choosing the articles of one recipient's mail, and recording that they were given out."""

from typing import NamedTuple

import numpy as np
from django.db.models import F
from django.utils.translation import gettext as _

from django_recsim import clock
from django_recsim.campaigns import links, members, results
from django_recsim.campaigns.articles import Sendable, sendable
from django_recsim.campaigns.keep_apart import KeepApart
from django_recsim.campaigns.options import CampaignError, Options
from django_recsim.campaigns.per_recipient import checks, stored
from django_recsim.engine.arrays import EMPTY, Flags, ints
from django_recsim.models import Campaign, CampaignPart, Download, OptOut
from django_recsim.models.lines import Lines, first_slots
from django_recsim.sources.refs import key_id
from django_recsim.storage import sql
from django_recsim.tracking import link_tokens

#: In place of a format's name in the campaign's record. No format's name has a space.
RECORDED_FORMAT = "per recipient"


class Entry(NamedTuple):
    """One article of a mail. The text is not escaped, and the URLs are absolute."""

    id: str
    title: str
    url: str
    summary: str
    image: str


def give_out(edition: Campaign, key: str, user: str) -> list[Entry]:
    """Return the articles to mail the reader with this key, and record them as sent by `user`.

    The list is empty for a reader who is to get no mail. It does not say why, since that could
    tell what they have read. CampaignError is raised if the edition can't go out to anyone.
    """
    member_checks = checks.check_edition(edition)
    reader = key_id(key)
    found = stored.find(edition, reader)
    # A line with no key is another account's at a listed email, and gets no mail of its own.
    if not found or not found.lines.key[found.rows].all() or OptOut.has(reader):
        return []
    [cause] = member_checks.causes([key], ints([reader]), members.mailable([key]), set())
    if cause:
        return []
    history = stored.ReaderHistory(edition, reader)
    if history.is_at_cap():
        return []
    lines = found.lines[found.rows]
    slots, articles = _choose(edition, lines, history)
    if not articles:
        return []
    entries = [_entry(edition, article, reader) for article in articles]
    # The holdout passes the same checks and is recorded too, to stay comparable.
    is_held_out = bool(lines.held_out.any())
    _record(edition, found, slots, user, is_mailed=not is_held_out)
    return [] if is_held_out else entries


def _choose(
    edition: Campaign, lines: Lines, history: stored.ReaderHistory
) -> tuple[Flags, list[Sendable]]:
    """Return the slots of a reader's lines that the mail shows, and their articles.

    Of several lists that the reader is on, it shows the one for which they are strongest.
    """
    options = Options(**edition.options)
    is_filled = lines.article != EMPTY
    refs = stored.refs_at(edition, lines.article[is_filled].astype(np.int64))
    known = history.read_or_sent([ref.id for ref in refs])
    allowed = {
        each.ref: each
        for each in sendable([ref for ref in refs if ref.id not in known])
        if options.attribute_limits.admits(each.attributes)
    }
    # From here on, positions are among the reader's own articles.
    articles = [allowed.get(ref) for ref in refs]
    positions = np.full(is_filled.shape, EMPTY)
    positions[is_filled] = np.arange(len(refs))
    usable = is_filled.copy()
    usable[is_filled] = [each is not None for each in articles]
    slots = first_slots(KeepApart(articles).filter(positions, usable), options.slots)
    strongest = np.where(slots, lines.strength, -np.inf).max(axis=1).argmax()
    slots[np.arange(len(lines)) != strongest] = False
    return slots, [allowed[refs[position]] for position in positions[slots].tolist()]


def _entry(edition: Campaign, article: Sendable, reader: int) -> Entry:
    options = Options(**edition.options)
    parameters = links.utm_parameters(options, edition)
    if options.link_tokens:
        parameters[link_tokens.PARAMETER] = link_tokens.writer(edition.pk)(reader, article.ref.id)
    return Entry(
        str(article.ref),
        article.title.strip(),
        links.with_parameters(links.absolute(article.url, article, options.base_url), parameters),
        article.summary.strip(),
        article.image and links.absolute(article.image, article, options.base_url),
    )


def _record(
    edition: Campaign, found: stored.Found, slots: Flags, user: str, *, is_mailed: bool
) -> None:
    """Add the reader's slots to those that were given out, and mark the edition as sent."""
    shape = found.lines.article.shape
    # A service may ask several times for one mail, and only the first call has to write.
    if (slots & ~found.part.exported_slots(shape)[found.rows]).any() or not edition.sent:
        download = _download(edition, user)
        exported = np.zeros(shape, np.bool_)
        exported[found.rows] = slots
        with CampaignPart.objects.locked(found.part.pk, "exported") as part:
            if not part:
                raise _changed()
            is_new = is_mailed and not part.exported_slots(shape)[found.rows].any()
            if part.add_exported(exported):
                part.save(update_fields=["exported"])
            # By its time, a list that was made during the send knows to look at this one again.
            Download.objects.filter(pk=download).update(
                rows=F("rows") + int(is_new), at=clock.now()
            )
    if not edition.sent:
        results.mark_sent(edition, user)


def _download(edition: Campaign, user: str) -> int:
    """Return the id of the one entry in the edition's record that counts all of `user`'s calls."""
    entries = edition.downloads.filter(user=user, format=RECORDED_FORMAT)
    if entry := entries.first():
        return entry.pk
    with sql.atomic():
        as_loaded = (edition.state, edition.created, edition.options)
        edition.lock()
        if (edition.state, edition.created, edition.options) != as_loaded:
            raise _changed()
        entry = entries.first() or edition.downloads.create(
            user=user, format=RECORDED_FORMAT, at=clock.now(), rows=0
        )
    return entry.pk


def _changed() -> CampaignError:
    return CampaignError(_("The options were changed just now. Download it again."))

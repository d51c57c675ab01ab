"""One download of a campaign: its checks, its content, and its entry in the campaign's record."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from django.db import reset_queries
from django.utils.text import slugify
from django.utils.translation import gettext as _

from django_recsim import clock
from django_recsim.campaigns import members, rechecks
from django_recsim.campaigns.files import archives
from django_recsim.campaigns.files.columns import Columns
from django_recsim.campaigns.files.formats import get_formats
from django_recsim.campaigns.files.recipients import Recipients
from django_recsim.campaigns.files.stored_lines import StoredLines
from django_recsim.campaigns.options import CampaignError, Options
from django_recsim.campaigns.reports import describe_left_out
from django_recsim.models import Campaign, Download
from django_recsim.storage import sql

MAX_STEM_LENGTH = 60
# More than the longest email and its key take.
_MEMBER_BYTES = 300


class Export:
    """A campaign's list in one format.

    Creating it raises CampaignError if the list can't be exported, so that a file which has begun
    can run to its end. `only` is the position of one article, to export its list alone.
    """

    def __init__(
        self,
        campaign: Campaign,
        format_name: str,
        *,
        only: int | None = None,
        checks_sensitivity: bool = True,
    ) -> None:
        rechecks.check_ready(campaign)
        if checks_sensitivity:
            rechecks.check_sensitivity(campaign)
        formats = get_formats()
        if format_name not in formats:
            raise CampaignError(_("The format must be one of %s.") % ", ".join(formats))
        self.format = formats[format_name]
        self._format_name = format_name
        self._campaign = campaign
        self._columns = columns = Columns(campaign, self.format)
        if not Options(**campaign.options).base_url:
            columns.load_articles()  # Any link that can't be made absolute must raise now.
        sample = members.sample_columns()
        self._by_heading = columns.by_heading(sample[0] if sample else ())
        stored = StoredLines(campaign)
        if only is not None:
            if only not in stored.lists:
                raise CampaignError(_("This campaign has no such list, or nobody is on it."))
            stored.lists = {only: stored.lists[only]}
        self._lists = stored.lists
        recipients = Recipients(campaign, stored, columns.load_articles, self.format)
        self.recipients = recipients
        needs_every_slot = campaign.recipients and not self.format.allows_blanks
        if needs_every_slot and not recipients.has_enough_articles():
            message = _(
                "A mail service’s file leaves no slot blank, and no reader has enough articles "
                "that are unread, unsent and still published. Choose other or fewer articles."
            )
            raise CampaignError(message)
        # The audience's columns are known only for a sample, so allow for twice its longest.
        audience_bytes = 2 * max((len(str(each).encode()) for each in sample), default=0)
        self.is_zip = self._needs_zip(_MEMBER_BYTES + audience_bytes)
        self.content_type = "application/zip" if self.is_zip else self.format.content_type

    @property
    def filename(self) -> str:
        suffix = "" if self._format_name == self.format.extension else f"-{self._format_name}"
        extension = "zip" if self.is_zip else self.format.extension
        return f"{self._stem(self._campaign.name)}{suffix}.{extension}"

    def refuse_if_emptied(self) -> None:
        """Raise CampaignError if the list had recipients, and this file would have none."""
        if self._campaign.recipients and not self.recipients.has_anyone():
            message = _("Nobody on this list can be mailed now, so there is no file. %s")
            raise CampaignError(message % describe_left_out(self.recipients.count_left_out()))

    def chunks(
        self, user: str, *, by_feed: bool = False, in_admin: bool = False
    ) -> Iterator[bytes]:
        """Record the download and return the file's chunks. It is complete once all are read."""
        campaign = self._campaign
        with sql.atomic():
            as_loaded = (campaign.state, campaign.created, campaign.options)
            campaign.lock()
            if (campaign.state, campaign.created, campaign.options) != as_loaded:
                raise CampaignError(_("The options were changed just now. Download it again."))
            download = Download.objects.create(
                campaign=campaign,
                user=user,
                by_feed=by_feed,
                at=clock.now(),
                format=self._format_name,
            )
        return self._stream(download, in_admin)

    def _stream(self, download: Download, in_admin: bool) -> Iterator[bytes]:
        if self.is_zip:
            yield from filter(None, archives.zipped(self._files()))
        else:
            bom = BOM_UTF8 if in_admin and self.format.bom_in_admin else b""
            content = self._write(*self._lists)
            yield from archives.in_blocks(chain([bom], content))
        self.recipients.record_exported()
        download.rows = self.recipients.count
        download.left_out = self.recipients.left_out
        download.save()

    def _write(self, *positions: int) -> Iterator[bytes]:
        """Return the chunks of a file that holds these lists. With none, it is the header."""
        rows = chain.from_iterable(map(self._rows, positions))
        return self.format.write(list(self._by_heading), rows)

    def _rows(self, position: int) -> Iterator[tuple[Any, ...]]:
        for batch in self.recipients.batches(position):
            yield from zip(*(column(batch) for column in self._by_heading.values()), strict=True)
            reset_queries()  # With DEBUG on, Django would keep every statement.

    def _needs_zip(self, member_bytes: int) -> bool:
        if not self.format.max_file_bytes:
            return False
        # An import keeps one row for each email, so each list needs a file of its own.
        if len(self._lists) > 1:
            return True
        rows = sum(map(len, self._lists.values()))
        room = self.format.max_file_bytes - sum(map(len, self._write())) - rows * member_bytes
        # A long list is too large even by the articles of its first lines, and need not wait.
        if rows * self._columns.max_article_bytes <= room:
            self._columns.load_articles()
        return rows * self._columns.max_article_bytes > room

    def _files(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Yield the name and the chunks of each file in the zip archive."""
        assert self.format.max_file_bytes
        header = list(self._write())
        room = self.format.max_file_bytes - sum(map(len, header))
        for position in self._lists:
            stem = self._stem(self._campaign.name)
            if len(self._lists) > 1 and (article := self._columns.load_articles()[position]):
                stem = f"{position + 1}-{self._stem(article.title)}"
            rows = islice(self._write(position), len(header), None)
            for number, part in enumerate(archives.split(rows, room), 1):
                yield f"{stem}-part-{number}.{self.format.extension}", chain(header, part)

    def _stem(self, name: str) -> str:
        slug = slugify(name, allow_unicode=True)
        return slug[:MAX_STEM_LENGTH] or f"campaign-{self._campaign.pk}"

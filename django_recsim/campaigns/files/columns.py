"""The columns of an exported file: their headings, and their cells for a batch of recipients."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from django.templatetags.static import static
from django.utils.translation import gettext as _

from django_recsim.campaigns import history, links
from django_recsim.campaigns.articles import Sendable, stored_articles
from django_recsim.campaigns.files.mail_services import ZERO_WIDTH_SPACE
from django_recsim.campaigns.files.recipients import Batch
from django_recsim.campaigns.options import CampaignError, Kind, Options
from django_recsim.engine.arrays import EMPTY, Ints
from django_recsim.extensions import ExportFormat
from django_recsim.models import Campaign
from django_recsim.models.lines import FILLER
from django_recsim.sources.configured import any_source_has
from django_recsim.tracking import link_tokens

#: A function that returns a column's cell for each line of a batch.
type Column = Callable[[Batch], Iterable[Any]]

_ARTICLE_FIELDS = ("id", "title", "url", "summary", "image", "why")
# Fields that a file has only if some source defines their hook.
_OPTIONAL_FIELDS = {"summary": "get_summary", "image": "get_image_url"}
# More than a slot's strength and delimiters take.
_SLOT_EXTRA_BYTES = 40


class Columns:
    """Makes the cells of one download. An article has none until it is loaded."""

    def __init__(self, campaign: Campaign, export_format: ExportFormat) -> None:
        self._campaign = campaign
        self._options = Options(**campaign.options)
        self._format = export_format
        self._ids = history.article_ids(campaign).tolist()
        self._omitted = tuple(
            field for field, hook in _OPTIONAL_FIELDS.items() if not any_source_has(hook)
        )
        self._matched_by_text = set(campaign.report["text_articles"])
        self._why_with_no_strength = (
            "trending" if campaign.report.get("is_newsletter") else "chosen"
        )
        count = len(self._ids)
        self._articles: list[Sendable | None] = [None] * count
        self._is_loaded = np.zeros(count, np.bool_)
        self._blank = export_format.format_value(None)
        # The extra entry at the end is what EMPTY (-1) indexes.
        self._cells = {
            field: np.fromiter([self._blank] * (count + 1), object) for field in _ARTICLE_FIELDS
        }
        self._widest = 0

    @property
    def max_article_bytes(self) -> int:
        """Return the most bytes that a row of the articles loaded so far can take."""
        return self._options.slots * (self._widest + _SLOT_EXTRA_BYTES)

    def load_articles(self, positions: Ints | None = None) -> list[Sendable | None]:
        """Load the articles at these positions, or all, unless they are loaded already.

        Return the campaign's articles, with None for any that is not loaded or can't be shown.
        """
        if positions is None:
            positions = np.arange(len(self._articles))
        missing = positions[~self._is_loaded[positions]].tolist()
        self._is_loaded[positions] = True
        found = stored_articles(self._campaign, only=missing) if missing else []
        for position, article in enumerate(found):
            if article and (cells := self._article_cells(position, article)):
                self._articles[position] = article
                for field, cell in cells.items():
                    self._cells[field][position] = cell
                self._widest = max(self._widest, len("".join(map(str, cells.values())).encode()))
        return self._articles

    def by_heading(self, audience_columns: Iterable[str]) -> dict[str, Column]:
        """Return the format's columns and then the audience's, each under a unique heading."""
        available = self._available()
        columns: list[tuple[str, Column]] = []
        for name in self._format.get_columns(self._options.kind, self._options.slots):
            if name not in available:
                message = _("This format needs a column “%s”, which this campaign doesn’t have.")
                raise CampaignError(message % name)
            if not name.endswith(self._omitted):
                columns.append((name, available[name]))
        columns += [(str(name), partial(self._audience, name)) for name in audience_columns]

        found: dict[str, Column] = {}
        for name, column in columns:
            heading = self._format.get_heading(name)
            if heading is not None:
                found[_unique(heading, found, self._format.max_heading_length)] = column
        try:
            self._format.check_headings(list(found))
        except ValueError as error:
            raise CampaignError(str(error)) from error
        return found

    def _available(self) -> dict[str, Column]:
        """Return every column that a format can ask for, by name."""
        columns: dict[str, Column] = {
            "reader_id": lambda batch: map(self._format.format_identifier, batch.keys),
            "email": self._emails,
            "rank": lambda batch: map(self._format.format_value, batch.ranks),
            "recsim_campaign": self._list_names,
            "strength": partial(self._strengths, 0),
        }
        for slot in range(self._options.slots):
            columns[f"article_{slot + 1}_strength"] = partial(self._strengths, slot)
            for field in _ARTICLE_FIELDS:
                columns[f"article_{slot + 1}_{field}"] = partial(self._field, field, slot)
        for field in _ARTICLE_FIELDS:
            columns[f"article_{field}"] = columns[f"article_1_{field}"]
        return columns

    def _emails(self, batch: Batch) -> Iterable[Any]:
        return [self._format.format_identifier(each.email) for each in batch.members]

    def _list_names(self, batch: Batch) -> Iterable[Any]:
        name = str(self._campaign.pk)
        if len(self._ids) > 1 and self._options.kind == Kind.EACH:
            name = f"{name}-{batch.article[0, 0] + 1}"
        return [self._format.format_value(name)] * len(batch.keys)

    def _audience(self, name: str, batch: Batch) -> Iterable[Any]:
        return [self._format.format_value(each.columns.get(name)) for each in batch.members]

    def _strengths(self, slot: int, batch: Batch) -> Iterable[Any]:
        strengths = batch.strength[:, slot].clip(0).tolist()
        cells = list(map(self._format.format_strength, strengths))
        for row in np.flatnonzero(batch.article[:, slot] == EMPTY).tolist():
            cells[row] = self._blank
        return cells

    def _field(self, field: str, slot: int, batch: Batch) -> Any:
        positions = batch.article[:, slot]
        cells = self._cells[field][positions]
        if field == "why":
            strength = np.where(positions == EMPTY, np.nan, batch.strength[:, slot])
            cells[strength == FILLER] = self._format.format_value("trending")
            cells[strength == 0] = self._format.format_value(self._why_with_no_strength)
        if field == "url" and self._options.link_tokens:
            make_token = link_tokens.writer(self._campaign.pk)
            rows = zip(cells, batch.reader.tolist(), positions.tolist(), strict=True)
            return [
                url
                and url.replace(link_tokens.PLACEHOLDER, make_token(reader, self._ids[position]))
                for url, reader, position in rows
            ]
        return cells.tolist()

    def _article_cells(self, position: int, article: Sendable) -> dict[str, Any]:
        """Return an article's cells by field, or none if the format accepts no link to it."""
        base_url = self._options.base_url
        page = links.absolute(article.url, article, base_url)
        token = (
            {link_tokens.PARAMETER: link_tokens.PLACEHOLDER} if self._options.link_tokens else {}
        )
        utm = links.utm_parameters(self._options, self._campaign)
        choices = (links.with_parameters(page, each) for each in (utm | token, token, {}))
        url = next(filter(self._format.accepts_url, choices), None)
        if not url:
            return {}
        image = article.image and links.absolute(article.image, article, base_url)
        if not self._format.accepts_url(image):
            image = ""
        if not (image or self._format.allows_blanks or "image" in self._omitted):
            image = links.absolute(static("django_recsim/blank.png"), article, base_url)
        blank = "" if self._format.allows_blanks else ZERO_WIDTH_SPACE
        cell = self._format.format_value
        return {
            "id": cell(str(article.ref)),
            "title": cell(article.title.strip() or blank),
            "url": self._format.format_identifier(url),
            "summary": cell(article.summary.strip() or blank),
            "image": self._format.format_identifier(image),
            "why": cell("text" if position in self._matched_by_text else "readers"),
        }


def _unique(heading: str, taken: Iterable[str], max_length: int) -> str:
    """Return the heading, cut to `max_length`, and numbered if it is taken in any letter case."""
    used = {each.lower() for each in taken}
    unique = heading[:max_length]
    number = 1
    while unique.lower() in used:
        number += 1
        unique = f"{heading[: max_length - len(str(number))]}{number}"
    return unique

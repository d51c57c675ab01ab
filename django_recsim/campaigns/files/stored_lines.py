"""A campaign's stored lines, of which a download loads a few at first, and the others later."""

import numpy as np
from django.utils.translation import gettext as _

from django_recsim.campaigns.options import CampaignError, Kind, Options
from django_recsim.campaigns.outlines import load_parts, outlines
from django_recsim.engine.arrays import EMPTY, Flags, Ints, is_in
from django_recsim.models import Campaign, CampaignPart
from django_recsim.models.lines import Lines, Outline


class StoredLines:
    """Numbers a campaign's lines as they are stored. Such a number is called a row.

    `lists` has the rows of each list, in order, under its article's position, or under EMPTY if
    there is one list.
    """

    def __init__(self, campaign: Campaign) -> None:
        parts: dict[int, Outline] = {}
        first_articles = []
        if Options(**campaign.options).kind == Kind.EACH:
            # Its article tells a line's list. With one slot, an outline would save little.
            for part in CampaignPart.objects.iter_lines(campaign.pk):
                lines = part.lines()
                parts[part.pk] = lines.outline
                first_articles.append(lines.article[:, 0])
        else:
            parts.update(outlines(campaign.pk))
        if not parts:
            raise _deleted()
        self._ids = list(parts)
        #: Each part's first row, and lastly the number of rows.
        self._starts = np.cumsum([0, *(len(each.position) for each in parts.values())])
        position, _reader, self._email_digest, key = map(
            np.concatenate, zip(*parts.values(), strict=True)
        )
        rows = np.argsort(position)
        rows = rows[(key != b"")[rows]]
        self.lists = {EMPTY: rows}
        if first_articles:
            articles, starts = np.unique(np.concatenate(first_articles)[rows], return_index=True)
            self.lists = dict(zip(articles.tolist(), np.split(rows, starts[1:]), strict=False))

    def __len__(self) -> int:
        return int(self._starts[-1])

    def of_same_people(self, rows: Ints) -> Ints:
        """Return, in order, these rows and all others that share an email with one of them."""
        return np.flatnonzero(is_in(self._email_digest, self._email_digest[rows]))

    def load(self, rows: Ints) -> Lines:
        """Return the lines of these rows, which must be in order."""
        bounds = rows.searchsorted(self._starts)
        wanted = {
            id_: rows[bounds[number] : bounds[number + 1]] - self._starts[number]
            for number, id_ in enumerate(self._ids)
            if bounds[number] < bounds[number + 1]
        }
        loaded = [part.lines()[wanted[part.pk]] for part in load_parts(list(wanted))]
        if len(loaded) < len(wanted):
            raise _deleted()
        return Lines.concatenate(loaded)

    def record_exported(self, slots: Flags) -> None:
        """Add these slots of every row to those that earlier downloads held."""
        for id_, of_part in zip(self._ids, np.split(slots, self._starts[1:-1]), strict=True):
            with CampaignPart.objects.locked(id_, "exported") as part:
                if part and part.add_exported(of_part):
                    part.save(update_fields=["exported"])


def _deleted() -> CampaignError:
    return CampaignError(_("The list was changed or deleted just now. Download it again."))

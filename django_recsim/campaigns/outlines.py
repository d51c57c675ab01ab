"""Finding a few lines of a long list without loading all of it.

Parts are sorted by reader, so a position or an email may be in any of them. But who is on a line is
packed before its slots, so the start of each part tells which parts are worth loading.
"""

from collections.abc import Iterator

from django.db.models import BinaryField
from django.db.models.functions import Substr

from django_recsim.models import CampaignPart
from django_recsim.models.campaigns import PARTS_PER_QUERY
from django_recsim.models.lines import Outline
from django_recsim.storage import sql

# A campaign's parts are of nearly one size. This much more is fetched than the first one needs.
_MARGIN = 1.02


def outlines(campaign: int) -> Iterator[tuple[int, Outline]]:
    """Yield the id and the outline of each part of a campaign's lines, in the order of the ids."""
    parts = CampaignPart.objects.lines_of(campaign).order_by("id")
    if not (first := parts.first()):
        return
    outline = first.lines().outline
    yield first.pk, outline
    start = Substr("data", 1, int(_MARGIN * outline.max_packed_bytes), output_field=BinaryField())
    others = list(parts.filter(id__gt=first.pk).values_list("id", flat=True))
    for batch in sql.batches(others, PARTS_PER_QUERY):
        for id_, data in parts.filter(id__in=batch).values_list("id", start):
            if (found := Outline.unpack(bytes(data))) is not None:
                yield id_, found
            elif part := parts.filter(id=id_).first():
                yield id_, part.lines().outline


def load_parts(ids: list[int]) -> Iterator[CampaignPart]:
    """Yield those of these parts that are still stored, given their ids in order."""
    for batch in sql.batches(ids, PARTS_PER_QUERY):
        yield from CampaignPart.objects.filter(id__in=batch).order_by("id")

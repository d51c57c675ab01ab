"""The file of those on a list whom its mail did not reach, or may not have."""

from codecs import BOM_UTF8
from collections.abc import Iterator

import numpy as np

from django_recsim import clock
from django_recsim.campaigns import members, rechecks
from django_recsim.extensions import ExportFormat
from django_recsim.models import Campaign, CampaignPart, Outcome

#: Whoever bounced is on no export, and whoever was left out was not meant to be mailed.
OUTCOMES = (Outcome.UNKNOWN, Outcome.DEFERRED, Outcome.REFUSED, Outcome.WAITING)
#: In place of a format's name in the campaign's record. No format's name has a space.
RECORDED_FORMAT = "missed readers"


def chunks(campaign: Campaign, user: str) -> Iterator[bytes]:
    """Yield a CSV file of those who were missed and may still be mailed, with their outcomes."""
    download = campaign.downloads.create(user=user, format=RECORDED_FORMAT, at=clock.now())
    count = 0
    csv = ExportFormat()
    yield BOM_UTF8 + b"".join(csv.write(["reader_id", "email", "outcome"], []))
    checks = rechecks.MemberChecks(campaign, csv.accepts_recipient)
    for part in CampaignPart.objects.iter_lines(campaign.pk):
        lines = part.lines()
        outcomes = part.line_outcomes(len(lines))
        is_missed = np.isin(outcomes, OUTCOMES) & ~lines.held_out & (lines.key != b"")
        keys = [key.decode() for key in lines.key[is_missed].tolist()]
        found = members.mailable(keys)
        causes = checks.causes(keys, lines.reader[is_missed], found, set())
        rows = [
            [csv.format_value(each) for each in (key, found[key].email, Outcome(outcome).label)]
            for key, outcome, cause in zip(keys, outcomes[is_missed].tolist(), causes, strict=True)
            if not cause
        ]
        count += len(rows)
        if rows:
            _header, *written = csv.write([], rows)
            yield b"".join(written)
    download.rows = count
    download.save()

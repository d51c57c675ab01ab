"""Segments, a sent campaign with a simulated response, and a daily newsletter."""

import csv
import random
from io import StringIO

from django.core.management import call_command

from django_recsim.campaigns import lifecycle, repeats
from django_recsim.campaigns.mail import mailings
from django_recsim.campaigns.options import Options
from django_recsim.models import Mailing
from django_recsim.shortcuts import record_read
from example_site.demo import segments
from example_site.news.models import Story

RESPONSE = 0.3


def create(base_url: str) -> None:
    if not (story := Story.objects.live().filter(sensitive=False).first()):
        return
    segments.create()
    chance = random.Random(1)
    sent = ["--name", f"Simulated: {story.title}"[:200], "--holdout", "25", "--mark-sent"]
    for row in _rows(base_url, "--article", str(story.pk), "--top", "60%", *sent):
        if chance.random() < RESPONSE:
            record_read(row["reader_id"], story, from_box=True)
    _add_newsletter(base_url)


def _add_newsletter(base_url: str) -> None:
    """Leave a daily newsletter ready for the marketer to send, with a test of it in the outbox."""
    options = Options(
        per_reader=3, hours=0, cap=5, include="zero", repeat="daily", base_url=base_url
    )
    campaign = lifecycle.draft("marketer", options)
    lifecycle.queue(campaign, name="Morning newsletter")
    repeats.schedule(campaign, None, former_repeat="never")
    lifecycle.generate(campaign)
    mailing = Mailing.objects.create(
        campaign=campaign,
        subject="{headline}, and more for you",
        introduction="Good morning. Here are three stories that you have not read yet.",
        footer="You get this because you asked for our newsletter.\n1 Quay Street, Saltmere",
    )
    mailings.send_test(campaign, mailing, "marketer@example.com")


def _rows(base_url: str, *options: str) -> list[dict[str, str]]:
    out = StringIO()
    call_command("recsim_targets", *options, base_url=base_url, stdout=out, verbosity=0)
    return list(csv.DictReader(StringIO(out.getvalue())))

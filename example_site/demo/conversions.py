"""Simulated sign-ups and subscriptions, which follow simulated reads and the sent campaign."""

import random
from collections.abc import Sequence
from decimal import Decimal

from django_recsim import clock
from django_recsim.building.leases import Lease
from django_recsim.jobs import JOBS
from django_recsim.models import Read
from django_recsim.shortcuts import record_conversion
from django_recsim.sources.refs import Ref, known_reader_id
from example_site.news.checkout import PRICE
from example_site.news.models import Story

# The chance that a read is followed by a subscription, or else by a sign-up.
AFTER_PREMIUM, AFTER_FREE, SIGN_UP = 0.1, 0.01, 0.04
# The chance for a read of a story that a campaign sent.
AFTER_MAIL = 0.4
YEARLY_PRICE, PAYS_YEARLY = Decimal("49.00"), 0.2
CHECKOUT_SECONDS = 30


def simulate(readers: Sequence[object]) -> None:
    """Each reader subscribes once at most, and most likely after a premium story or a mail."""
    chance = random.Random(1)
    premium = {Ref.from_article(story).id for story in Story.objects.filter(premium=True)}
    for reader in readers:
        for read in Read.objects.filter(reader=known_reader_id(reader) or 0).order_by("at"):
            is_mailed = read.from_box and not read.box_view
            odds = AFTER_PREMIUM if read.article in premium else AFTER_FREE
            at = clock.moment(read.at + CHECKOUT_SECONDS)
            if chance.random() < (AFTER_MAIL if is_mailed else odds):
                price = YEARLY_PRICE if chance.random() < PAYS_YEARLY else PRICE
                record_conversion(reader, "subscribed", price, at)
                break
            if chance.random() < SIGN_UP:
                record_conversion(reader, "signed up", at=at)


def count() -> None:
    """Bring the editors' figures up to date, as the schedule does every minute."""
    Lease("rollups", lambda message: None).run(JOBS["rollups"].run)

"""Two named segments, and simulated subscribers for the ready-made ones to find."""

import random
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from django_recsim.campaigns.segments import edits
from django_recsim.campaigns.segments.criteria import Criteria
from django_recsim.models import Segment, catalogue
from django_recsim.shortcuts import record_read
from example_site.news.models import Profile, Story

EARLIER_DAYS = 70
ONE_NEW_IN = 7
READERS_PER_HABIT = 14
# How many days ago each kind of subscriber read. The other simulated readers visit too seldom.
HABITS = {"regular": range(1, 13), "drifting": range(11, 17), "former": (45, 60)}


def create() -> None:
    _simulate_earlier_reads()
    _simulate_habits()
    edits.save(Segment(), "Read this week", Criteria(days=7), "marketer")
    for section in catalogue.sections()[-1:]:
        criteria = Criteria(sections=[section], min_articles=2, days=30)
        edits.save(Segment(), f"{section[:80]} fans", criteria, "marketer")


def _simulate_earlier_reads() -> None:
    """Give most subscribers a past. With only the simulated two weeks, all would be new."""
    at = timezone.now() - timedelta(days=EARLIER_DAYS)
    if story := Story.objects.live().filter(sensitive=False, published_at__lt=at).first():
        for number, user in enumerate(User.objects.filter(username__startswith="simulated-")):
            if number % ONE_NEW_IN:
                record_read(user, story, at=at)


def _simulate_habits() -> None:
    chance, now = random.Random(1), timezone.now()
    stories = Story.objects.live().filter(sensitive=False).order_by("-published_at")
    for habit, days_ago in HABITS.items():
        times = [now - timedelta(days=days) for days in days_ago]
        latest = {at: list(stories.filter(published_at__lt=at)[:10]) for at in times}
        for number in range(READERS_PER_HABIT):
            name = f"simulated-{habit}-{number:02}"
            user = User.objects.create_user(name, f"{name}@example.com")
            Profile.objects.create(user=user, newsletter=True)
            for at in filter(latest.get, times):
                record_read(user, chance.choice(latest[at]), at=at)

"""Simulated reading. Each reader follows a few subjects, prefers the new, and sometimes strays."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from django_recsim.shortcuts import record_read
from example_site.news.models import Story

DAYS = 14
MOST_STORIES = 2_000


def simulate(readers: Sequence[object]) -> None:
    chance, now = random.Random(1), timezone.now()
    stories = list(Story.objects.live().prefetch_related("tags")[:MOST_STORIES])
    related = _related(stories)
    for reader in readers if stories else ():
        followed = [each for story in chance.choices(stories, k=3) for each in related[story]]
        for _visit in range(chance.randint(1, 5)):
            at = now - timedelta(days=DAYS * chance.random() ** 2, minutes=15)
            options = followed
            for _page in range(chance.randint(1, 4)):
                options = options if chance.random() < 0.8 else stories
                if not (out := [story for story in options if story.published_at < at]):
                    break
                newness = [1 / (2 + (at - story.published_at).days) for story in out]
                [story] = chance.choices(out, newness)
                record_read(reader, story, at=at, finished=chance.random() < 0.5)
                at += timedelta(seconds=chance.randint(40, 240))
                options = related[story]


def _related(stories: list[Story]) -> dict[Story, list[Story]]:
    """Stories that share a tag or, without tags, a name in the headline; once for each."""
    subjects = {
        story: [tag.name for tag in story.tags.all()] or re.findall(r"[A-Z]\w{3,}", story.title)
        for story in stories
    }
    about = defaultdict(list)
    for story, names in subjects.items():
        for name in names:
            about[name].append(story)
    return {
        story: [each for name in names for each in about[name]] for story, names in subjects.items()
    }

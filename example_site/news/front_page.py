"""The parts of the front page that the newspaper chooses itself, without the recommender."""

from django.db.models import F
from django.utils import timezone

from example_site.news.models import District, Format, Story

TOP_STORIES = 5
MAX_BACKGROUND_STORIES = 30
HOME_DISTRICT = District.HARBOURSIDE
FEATURE_SECTIONS = ("Culture", "Science")
PRACTICAL_FORMATS = (Format.WEATHER, Format.NOTICE, Format.GUIDE)


def top_stories() -> list[Story]:
    """Return the stories that editors have placed, with the lead first, and then the newest."""
    current = Story.objects.live().exclude(expires_at__lte=timezone.now())
    position = F("front_page_position").asc(nulls_last=True)
    return list(current.order_by(position, "-published_at")[:TOP_STORIES])


def background(lead: Story) -> list[Story]:
    """Return the newest stories that share a tag with the lead, for a box to choose among."""
    tagged = Story.objects.live().filter(tags__story=lead).exclude(pk=lead.pk)
    return list(tagged.distinct()[:MAX_BACKGROUND_STORIES])


def districts() -> list[District]:
    """Return the districts that have any stories. Articles from a file have no district."""
    used = set(Story.objects.live().order_by().values_list("district", flat=True).distinct())
    return [each for each in District if each in used]

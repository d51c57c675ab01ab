"""A metered wall: a few stories a month are free, but never a premium one.

Those who sign in are subscribers, and may read them all.
"""

from django.http import HttpRequest
from django.utils import timezone

from example_site.news.models import Story

FREE_STORIES = 5


def free_stories_left(request: HttpRequest, story: Story) -> int | None:
    """After this one: below 0 if the wall stops it, and None for a subscriber."""
    if request.user.is_authenticated:
        return None
    if story.premium:
        return -1
    month = timezone.localdate().strftime("%Y-%m")
    opened = request.session.get("meter", {}).get(month, [])
    if story.pk not in opened:
        if len(opened) >= FREE_STORIES:
            return -1
        opened = [*opened, story.pk]
        request.session["meter"] = {month: opened}
    return FREE_STORIES - len(opened)

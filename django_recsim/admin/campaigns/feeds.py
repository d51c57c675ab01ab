"""The feed URLs and the key on a repeating campaign's page in the admin."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from django_recsim.admin.campaigns import mail_status
from django_recsim.campaigns import feed_keys, repeats, usable_feeds
from django_recsim.models import Campaign


def get_context(campaign: Campaign, request: HttpRequest) -> dict[str, Any]:
    """Return the ways in which the requesting user can have the current edition fetched."""
    first = repeats.first_of(campaign)
    edition = repeats.editions(first).filter(is_edition=True).first() or first
    if mail_status.is_approved_for_editions(first) or edition.is_mailed_or_scheduled():
        return {"is_mailed": True}
    if problem := usable_feeds.edition_problem(edition):
        return {"problem": problem}

    def feed_url(feed: usable_feeds.Feed) -> str:
        query = {"key": feed_keys.make(first, request.user, feed_keys.Scope.FEED)}
        if feed.list_number:
            query["list"] = str(feed.list_number)
        url = reverse("django_recsim:feed", args=[first.pk, feed.name], query=query)
        return request.build_absolute_uri(url)

    files = [(feed, feed_url(feed)) for feed in usable_feeds.of_edition(edition)]
    recipient_url = reverse("django_recsim:recipient", args=[first.pk])
    return {
        "for_scripts": [(feed, url) for feed, url in files if not feed.is_for_service],
        "for_services": [(feed, url) for feed, url in files if feed.is_for_service],
        "recipient_url": request.build_absolute_uri(recipient_url),
        "recipient_key": feed_keys.make(first, request.user, feed_keys.Scope.RECIPIENT),
    }

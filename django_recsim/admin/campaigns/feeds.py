"""The feed URLs and the key on a repeating campaign's page in the admin."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from django_recsim.admin.campaigns import mail_status
from django_recsim.campaigns import feed_keys, feed_offers, repeats
from django_recsim.models import Campaign


def get_context(campaign: Campaign, request: HttpRequest) -> dict[str, Any]:
    """Return the ways in which the requesting user can have the current edition fetched."""
    first = repeats.first_of(campaign)
    edition = repeats.editions(first).filter(is_edition=True).first() or first
    if mail_status.is_approved_for_editions(first) or edition.is_mailed_or_scheduled():
        return {"is_mailed": True}
    if problem := feed_offers.edition_problem(edition):
        return {"problem": problem}

    def feed_url(offer: feed_offers.Offer) -> str:
        query = {"key": feed_keys.make(first, request.user, feed_keys.Scope.FEED)}
        if offer.list_number:
            query["list"] = str(offer.list_number)
        url = reverse("django_recsim:feed", args=[first.pk, offer.name], query=query)
        return request.build_absolute_uri(url)

    files = [(offer, feed_url(offer)) for offer in feed_offers.offers(edition)]
    recipient_url = reverse("django_recsim:recipient", args=[first.pk])
    return {
        "for_scripts": [(offer, url) for offer, url in files if not offer.is_for_service],
        "for_services": [(offer, url) for offer, url in files if offer.is_for_service],
        "recipient_url": request.build_absolute_uri(recipient_url),
        "recipient_key": feed_keys.make(first, request.user, feed_keys.Scope.RECIPIENT),
    }

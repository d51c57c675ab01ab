"""The operation that a mail service calls for each recipient, as it sends their mail."""

from base64 import b64decode
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request

from django_recsim.api.base import BaseView, Operation
from django_recsim.api.campaigns import CampaignPath
from django_recsim.api.errors import error_response
from django_recsim.api.fields import NameField, Serializer
from django_recsim.campaigns import feed_keys, repeats
from django_recsim.campaigns.options import CampaignError
from django_recsim.campaigns.per_recipient import content
from django_recsim.models import Campaign, State

_ERRORS = {
    401: "The campaign's key is missing, wrong or replaced, or its owner lost the permission.",
    404: "The id is not a number.",
    409: "The edition failed, has expired or has to be made again.",
    410: "This campaign no longer repeats.",
    503: "The edition is being made, or the database can't be reached.",
}


class RecipientQuery(Serializer):
    reader = NameField("The recipient's key on this site.")


class MailArticle(Serializer):
    id = serializers.CharField()
    title = serializers.CharField(help_text="Plain text, which HTML must escape.")
    url = serializers.CharField(help_text="Absolute, with the campaign's parameters.")
    summary = serializers.CharField(help_text="Plain text, or empty.")
    image = serializers.CharField(help_text="An absolute URL, or empty.")


class RecipientArticles(Serializer):
    edition = serializers.IntegerField(help_text="The id of the edition that they come from.")
    articles = MailArticle(many=True, help_text="If there are none, send no mail.")


class RecipientView(BaseView):
    url_name = "recipient"
    http_method_names = ["get"]  # A HEAD would be recorded as a mail.
    # Only the campaign's key opens it. The host's classes would take that for a user's password.
    authentication_classes = ()
    permission_classes = ()
    # A service makes a call for every mail, from a few IP addresses.
    throttle_classes: Any = ()

    @Operation(
        "getRecipientArticles",
        RecipientArticles,
        path=CampaignPath,
        query=RecipientQuery,
        errors=_ERRORS,
    )
    def get(self, request: Request, **kwargs: str) -> dict[str, Any] | HttpResponse:
        """Return a recipient's articles in the current edition, and record them as sent.

        It takes the key from the campaign's page, as a Basic password or as a Bearer token.
        """
        first = Campaign.objects.filter(pk=self.params["id"], series=None).first()
        user = first and feed_keys.owner(first, _key(request), feed_keys.Scope.RECIPIENT)
        if not (first and user):
            response = error_response(401, _ERRORS[401])
            response["WWW-Authenticate"] = 'Basic realm="campaign"'
            return response
        if not first.next_edition:
            return error_response(410, _ERRORS[410])
        edition = repeats.current_edition(first)
        try:
            entries = content.give_out(edition, self.params["reader"], user.get_username())
        except (CampaignError, ImproperlyConfigured) as error:
            return error_response(503 if edition.state == State.WAITING else 409, str(error))
        return {"edition": edition.pk, "articles": [each._asdict() for each in entries]}


def _key(request: Request) -> str:
    """Return the Bearer token or the Basic password, or "" if there is neither."""
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials
    if scheme.lower() != "basic":
        return ""
    try:
        return b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""

"""What the script sends."""

from collections.abc import Callable
from typing import Any

from django.core.signing import BadSignature
from rest_framework import serializers

from django_recsim.serving.boxes import Ticket
from django_recsim.sources.addresses import Location
from django_recsim.tracking.pages import Page

MOST_BOXES = 20
LONGEST_URL = 8_000


class Signed(serializers.CharField):
    """A token that one of our tags wrote."""

    def __init__(self, read: Callable[[str], Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.read = read

    def run_validation(self, data: Any = ...) -> Any:
        token = super().run_validation(data)
        try:
            return token and self.read(token)
        except BadSignature as error:
            raise serializers.ValidationError("The signature does not match.") from error


class Url(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=LONGEST_URL, **kwargs)
        self.validators.append(self._check)

    def _check(self, url: str) -> None:
        try:
            Location.parse(url)
        except ValueError as error:
            raise serializers.ValidationError("Not a URL.") from error


class PagePayload(serializers.Serializer[Any]):
    url = Url()
    page = Signed(Page.read, default=None, allow_null=True)


class ViewPayload(PagePayload):
    referrer = Url(default="", allow_blank=True)
    boxes = serializers.ListField(child=Signed(Ticket.read), max_length=MOST_BOXES, default=list)
    counts = serializers.BooleanField(default=True)


class SeenBox(serializers.Serializer[Any]):
    box = Signed(Ticket.read)
    id = serializers.CharField(max_length=64)
    clicked = Url(default="", allow_blank=True)


class BeaconPayload(PagePayload):
    finished = serializers.BooleanField(default=False)
    seen = serializers.ListField(child=SeenBox(), max_length=MOST_BOXES, default=list)

"""The operation that records a conversion."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from django_recsim import conf, shortcuts
from django_recsim.api import fields
from django_recsim.api.base import BaseView, Operation
from django_recsim.api.fields import BodySerializer, IsoDateTimeField, Serializer
from django_recsim.api.policies import CanActForAnyReader
from django_recsim.models.conversions import KIND_PATTERN, MAX_KIND_LENGTH


class NewConversion(BodySerializer):
    reader = fields.NameField("The key of the reader who converted.")
    kind = serializers.RegexField(
        KIND_PATTERN,
        max_length=MAX_KIND_LENGTH,
        help_text="What they did, such as `subscribed`.",
        error_messages={"invalid": "Must be a name in lower case, such as 'subscribed'."},
    )
    value = serializers.RegexField(
        r"^[0-9]{1,9}(\.[0-9]{1,4})?$",
        required=False,
        help_text="An amount of money, such as `9.99`. It is text, so that it stays exact.",
        error_messages={"invalid": "Must be an amount below a billion, such as '9.99'."},
    )
    at = IsoDateTimeField(required=False, help_text="By default now. A time to come counts as now.")


class RecordedConversion(Serializer):
    recorded = serializers.BooleanField(
        help_text="False after an opt-out, for a time past retention, or while tracking is off."
    )


class ConversionsView(BaseView):
    permission_classes = (CanActForAnyReader,)

    @Operation("recordConversion", RecordedConversion, body=NewConversion)
    def post(self, request: Request) -> dict[str, Any]:
        """Record a sign-up or a subscription, from a server. A repeat within a week counts once."""
        reader, params = self.get_reader(), self.params
        arguments = params["kind"], params.get("value"), params.get("at")
        return {"recorded": conf.is_tracking() and shortcuts.record_conversion(reader, *arguments)}

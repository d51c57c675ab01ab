"""Takes hard bounces, complaints and unsubscribes from django-anymail's webhooks."""

from collections.abc import Callable
from typing import Any

from anymail.signals import EventType, RejectReason, tracking

from django_recsim.campaigns import emails, unsubscribes
from django_recsim.models import UnsubscribeCause

# Anymail reports a full mailbox as a bounce too. So, by Anymail's name for each service, this
# tells from the service's own event whether the bounce is for good.
_IS_PERMANENT: dict[str, Callable[[Any], bool]] = {
    "Amazon SES": lambda event: event.description.startswith("Permanent"),
    "Brevo": lambda event: event.esp_event["event"] == "hard_bounce",
    "MailerSend": lambda event: event.esp_event["type"].endswith("hard_bounced"),
    "Mailgun": lambda event: event.reject_reason == RejectReason.BOUNCED,
    "Mailjet": lambda event: bool(event.esp_event.get("hard_bounce")),
    "Mailtrap": lambda event: True,
    "Mandrill": lambda event: event.esp_event.get("event") == "hard_bounce",
    "Postmark": lambda event: event.esp_event.get("Type") == "HardBounce",
    "Resend": lambda event: "hard bounce" in (event.description or ""),
    "SendGrid": lambda event: event.esp_event.get("type", "bounce") == "bounce",
    "Unisender Go": lambda event: True,
}


def connect() -> None:
    tracking.connect(_tracked)


def _tracked(event: Any, esp_name: str, **kwargs: Any) -> None:
    """Take the recipient off every list. If this raises, the service sends the event again."""
    if (cause := _cause(event, esp_name)) and emails.normalize(event.recipient):
        unsubscribes.add(event.recipient, cause.value)


def _cause(event: Any, esp_name: str) -> UnsubscribeCause | None:
    is_invalid = event.reject_reason == RejectReason.INVALID
    match event.event_type:
        case EventType.COMPLAINED:
            return UnsubscribeCause.COMPLAINED
        case EventType.UNSUBSCRIBED:
            return UnsubscribeCause.UNSUBSCRIBED
        case EventType.BOUNCED | EventType.REJECTED if is_invalid:
            return UnsubscribeCause.BOUNCED
        case EventType.BOUNCED if esp_name in _IS_PERMANENT and _IS_PERMANENT[esp_name](event):
            return UnsubscribeCause.BOUNCED
    return None

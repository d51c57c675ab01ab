from collections.abc import Sequence

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from example_site.outbox.models import Mail


class OutboxBackend(BaseEmailBackend):
    """A mail backend that saves each mail in the database."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        for message in email_messages:
            html = "".join(content for content, _type in getattr(message, "alternatives", ()))
            Mail.objects.create(
                to=", ".join(message.to),
                subject=str(message.subject),
                text=str(message.body),
                html=html,
            )
        return len(email_messages)

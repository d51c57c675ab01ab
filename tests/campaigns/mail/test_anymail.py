"""django-anymail's real backend and webhooks, with a stand-in for the service on loopback."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.test import RequestFactory
from django.utils.module_loading import import_string

from django_recsim.models import Unsubscribe
from tests.campaigns.mail.sending import missed, send, status, tick
from tests.mail_server import backend_settings

pytest.importorskip("anymail")
pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore::Warning:anymail")]
BACKEND = "anymail.backends.brevo.EmailBackend"
EMAIL = "ann@example.com"


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        mail = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = mail["to"][0]["email"].partition("@")[0]
        answer = self.server.answers.get(name, 201)
        if answer == 201:
            self.server.mails[name] = mail
        self.send_response(answer)
        self.end_headers()
        self.wfile.write(b'{"messageId": "<1@example.com>"}')

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service(campaign, settings):
    with HTTPServer(("127.0.0.1", 0), Service) as service:
        service.answers, service.mails = {}, {}
        threading.Thread(target=service.serve_forever, args=[0.01], daemon=True).start()
        options = {"api_key": "test", "api_url": f"http://127.0.0.1:{service.server_port}/"}
        settings.ANYMAIL = {f"BREVO_{name.upper()}": value for name, value in options.items()}
        for name, value in backend_settings(BACKEND, **options).items():
            setattr(settings, name, value)
        yield service
        service.shutdown()


def test_a_service_gets_both_bodies_and_the_one_click_headers(service, sender):
    send(sender)
    mail = service.mails["ann"]
    assert "Candidate" in mail["htmlContent"]
    assert "Candidate" in mail["textContent"]
    assert mail["headers"]["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"


def test_only_a_mail_that_the_service_cannot_have_taken_is_tried_again(
    service, sender, time_machine
):
    service.answers = {"ann": 429, "bob": 500, "cat": 400}
    send(sender)
    del service.answers["ann"]
    for _ in range(3):
        time_machine.shift(timedelta(minutes=2))
        tick()
    assert list(service.mails) == ["ann"]
    assert missed(sender) == {"bob": "May have been missed", "cat": "Refused by the mail server"}


def test_a_service_that_refuses_the_connection_loses_nobody(service, sender):
    service.shutdown()
    service.server_close()
    send(sender)
    assert "Not sent yet 3" in status(sender)


def ses(**event):
    message = {"mail": {"destination": [EMAIL]}, **event}
    return {"Type": "Notification", "MessageId": "1", "Message": json.dumps(message)}


def ses_bounce(kind):
    recipients = [{"emailAddress": EMAIL}]
    bounce = {"bounceType": kind, "bounceSubType": "General", "bouncedRecipients": recipients}
    return ses(eventType="Bounce", bounce=bounce)


def postmark(record, kind):
    return {"RecordType": record, "Type": kind, "Email": EMAIL}


@pytest.mark.parametrize(
    ("view", "payload", "cause"),
    [
        ("brevo.Brevo", {"event": "hard_bounce", "email": EMAIL}, "bounced"),
        ("brevo.Brevo", {"event": "soft_bounce", "email": EMAIL}, None),
        ("brevo.Brevo", {"event": "invalid_email", "email": EMAIL}, "bounced"),
        ("brevo.Brevo", {"event": "spam", "email": EMAIL}, "complained"),
        ("brevo.Brevo", {"event": "unsubscribe", "email": EMAIL}, "unsubscribed"),
        ("brevo.Brevo", {"event": "delivered", "email": EMAIL}, None),
        ("brevo.Brevo", {"event": "spam"}, None),
        ("postmark.Postmark", postmark("Bounce", "HardBounce"), "bounced"),
        ("postmark.Postmark", postmark("Bounce", "SoftBounce"), None),
        ("postmark.Postmark", postmark("SpamComplaint", "SpamComplaint"), "complained"),
        ("mailjet.Mailjet", [{"event": "bounce", "email": EMAIL, "hard_bounce": True}], "bounced"),
        ("mailjet.Mailjet", [{"event": "bounce", "email": EMAIL, "hard_bounce": False}], None),
        ("sendgrid.SendGrid", [{"event": "bounce", "email": EMAIL, "type": "bounce"}], "bounced"),
        ("sendgrid.SendGrid", [{"event": "bounce", "email": EMAIL, "type": "blocked"}], None),
        ("amazon_ses.AmazonSES", ses_bounce("Permanent"), "bounced"),
        ("amazon_ses.AmazonSES", ses_bounce("Transient"), None),
    ],
)
def test_a_webhook_takes_off_those_who_bounce_for_good_or_complain(settings, view, payload, cause):
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "anymail"]
    headers = {"X-Amz-Sns-Message-Type": "Notification", "X-Amz-Sns-Message-Id": "1"}
    request = RequestFactory(headers=headers).post("/", json.dumps(payload), "application/json")
    response = import_string(f"anymail.webhooks.{view}TrackingWebhookView").as_view()(request)
    assert response.status_code == 200
    assert list(Unsubscribe.objects.values_list("cause", flat=True)) == [cause] * bool(cause)

"""What a marketer does to mail a campaign, for the tests of this folder."""

from django_recsim import schedule
from django_recsim.campaigns.mail import backend
from tests.campaigns.marketing import form_on
from tests.newsroom import campaign_url, downloaded_rows, page_text

SENDER = "Zürich Courier <news@courier.example>"


def write(client, campaign=None, **text):
    page = client.get(campaign_url("mail", campaign), follow=True)
    return form_on(client, page)(**{"subject": "Today", **text})


def confirmation(client, campaign=None):
    """Open the confirmation, and return a function that confirms, however much later."""
    return form_on(client, client.get(campaign_url("send", campaign)))


def approve(client, campaign=None, **choices):
    write(client, campaign)
    return confirmation(client, campaign)(**choices)


def tick():
    schedule.mail(lambda message: None)


def send(client, campaign=None, **choices):
    approve(client, campaign, **choices)
    tick()


def status(client, campaign=None):
    return page_text(client.get(campaign_url("change", campaign)))


def missed(client):
    rows = downloaded_rows(client.get(campaign_url("missed")))
    return {row["email"].partition("@")[0]: row["outcome"] for row in rows}


def body(mail, subtype="html"):
    return mail.get_body([subtype]).get_content()


def unsubscribe_url(mail):
    return mail["List-Unsubscribe"].strip("<>")


def after_first_mail(monkeypatch, change):
    """Call `change` with the names of those who have had the mail, once one has left."""
    deliver, done = backend.deliver, []

    def deliver_then_change(connection, message):
        delivery = deliver(connection, message)
        if not done:
            done.append(message)
            change(message.to[0].partition("@")[0])
        return delivery

    monkeypatch.setattr(backend, "deliver", deliver_then_change)

import pytest

from tests.campaigns.mail.sending import SENDER
from tests.campaigns.marketing import newsletter
from tests.mail_server import MailServer, smtp_settings
from tests.newsroom import browser, fans, latest_campaign, staff


@pytest.fixture
def server(settings, configure):
    server = MailServer()
    for name, value in smtp_settings(server.port).items():
        setattr(settings, name, value)
    configure(MAIL_FROM=SENDER, MAILS_PER_MINUTE=10**7, SITE_URL="https://courier.example")
    server.start()
    yield server
    server.stop()


@pytest.fixture
def sender():
    return browser(staff("sender", "export_targets", "send_campaigns"))


@pytest.fixture
def readers(seed, candidate):
    return fans(seed, "ann", "bob", "cat")


@pytest.fixture
def campaign(server, sender, readers):
    """A list of three readers, each with the candidate."""
    newsletter(sender)
    return latest_campaign()


@pytest.fixture
def one_by_one(monkeypatch):
    monkeypatch.setattr("django_recsim.campaigns.mail.sending.MAX_BATCH_SIZE", 1)

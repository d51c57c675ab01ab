"""A campaign's page offers only the feed URLs that can be fetched."""

import html
import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from django_recsim.campaigns import usable_feeds
from django_recsim.campaigns.files.mail_services import Brevo
from django_recsim.models import Campaign
from tests.campaigns.marketing import make_due, newsletter, press
from tests.host.models import Story
from tests.newsroom import ago, campaign_url, crowd_reads, fans, page_text, publish, run, targets

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def ann(seed, candidate):
    return fans(seed, "ann")[0]


def offered(page):
    """The status that each feed URL on the page answers with, by format."""
    urls = re.findall(r'value="http://testserver(/recsim/campaigns/\d+/(\w+)/[^"]+)"', page.text)
    return {name: Client().head(html.unescape(url)).status_code for url, name in urls}


def test_only_a_service_that_imports_from_a_url_is_offered_one(marketer):
    page = newsletter(marketer, repeat="daily", per_reader=1)
    assert offered(page) == {"csv": 200, "xlsx": 200, "brevo": 200}
    assert "Mailchimp, Klaviyo and Braze can’t fetch a list" in page_text(page)


def test_brevo_is_offered_one_of_several_lists(candidate, seed, marketer):
    crowd_reads(seed, second := publish("Second"))
    targets("--article", candidate.pk, "--article", second.pk, "--repeat", "daily")
    page = marketer.get(campaign_url("change"))
    assert offered(page) == {"csv": 200, "xlsx": 200, "brevo": 200}
    assert "change the number at its end" in page.text


@pytest.mark.parametrize("max_rechecked", [0, usable_feeds.MAX_RECHECKED])
def test_a_format_that_would_refuse_gives_its_cause(max_rechecked, marketer, monkeypatch):
    monkeypatch.setattr(usable_feeds, "MAX_RECHECKED", max_rechecked)
    unfilled = newsletter(marketer, repeat="daily", per_reader=5)
    assert offered(unfilled) == {"csv": 200, "xlsx": 200}
    assert "no reader has enough articles" in unfilled.text
    monkeypatch.setattr(Brevo, "max_file_bytes", 300)
    too_large = newsletter(marketer, repeat="daily", per_reader=1)
    assert offered(too_large) == {"csv": 200, "xlsx": 200}
    assert "too large for one file" in too_large.text


def test_an_emptied_or_stopped_series_offers_no_feed(marketer):
    newsletter(marketer, repeat="daily", per_reader=1)
    User.objects.filter(username="ann").update(is_active=False)
    assert offered(marketer.get(campaign_url("change"))) == {}
    stopped = press(marketer, "stop")
    assert "recsim-address" not in stopped.text


def test_a_failed_edition_hides_the_addresses_on_every_editions_page(marketer, time_machine):
    newsletter(marketer, repeat="weekly")
    first = Campaign.objects.get()
    time_machine.move_to(ago(days=-7, hours=-2))
    make_due()
    page = marketer.get(campaign_url("change", first))
    assert "recsim-address" not in page.text
    assert "will work again with the next. No article from the last 48" in page_text(page)


def test_a_sent_edition_that_was_ranked_on_sensitive_reads_offers_nothing(marketer, seed):
    newsletter(marketer, repeat="daily", per_reader=1)
    press(marketer, "sent")
    Story.objects.filter(pk=seed.pk).update(sensitive=True)
    run("recsim_build", "update")
    page = marketer.get(campaign_url("change"))
    assert ("recsim-address" in page.text, "marked as sensitive" in page.text) == (False, True)

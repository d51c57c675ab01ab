"""A marketer in Chromium makes a segment, watches its count, and starts a campaign from it."""

import pytest
from django.db import connection

from django_recsim.models import Segment
from django_recsim.tasks import update
from tests.newsroom import fans, publish, staff

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def page(chromium, live_server):
    staff("marketer", "export_targets")
    page = chromium()
    page.goto(f"{live_server.url}/admin/django_recsim/segment/")
    page.get_by_label("Username").fill("marketer")
    page.get_by_label("Password:").fill("secret")
    page.get_by_role("button", name="Log in").click()
    yield page
    connection.close()  # Under Playwright's event loop, this thread has a second one.


def test_a_marketer_counts_saves_and_mails_a_segment(page):
    page.get_by_role("row", name="Fading").wait_for()
    for section, readers in (("Sport", 12), ("News", 11), ("Arts", 10)):
        fans(publish(section, section=section), *(f"{section}{n}" for n in range(readers)))
    publish("Offer")
    update()

    def wait_for_count(text):
        page.locator(".recsim-live").get_by_text(text).wait_for()

    page.get_by_role("link", name="Add segment").last.click()
    wait_for_count("Nearly all of 33")
    page.get_by_label("Sport").check()
    wait_for_count("12 of 33")
    page.get_by_label("Within the last").fill("500")
    wait_for_count("keeps reads for 90 days only")
    page.get_by_label("Within the last").fill("7")
    page.get_by_label("News").check()
    wait_for_count("23 of 33")

    # After Back, the count is of the form as the browser has filled it in again.
    page.get_by_role("link", name="Home").click()
    page.go_back(wait_until="commit")
    wait_for_count("23 of 33")

    page.get_by_label("Name:").fill("Sport and news")
    page.get_by_role("button", name="Save", exact=True).dblclick()
    row = page.get_by_role("row", name="Sport and news")
    row.get_by_text("23 of 33").wait_for()
    assert Segment.objects.count() == 1

    row.get_by_role("button", name="Start a campaign").click()
    assert page.locator("#id_segments").get_by_label("Sport and news").is_checked()
    page.get_by_label("Include:").select_option("zero")
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("23 recipients", exact=True).wait_for()
    assert "10" in page.get_by_role("row", name="In none of the segments").inner_text()

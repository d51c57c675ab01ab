import pytest

from django_recsim.models import Conversion
from django_recsim.shortcuts import reading_history, set_profiled
from tests.newsroom import ago, api, browser, reader, staff

pytestmark = pytest.mark.django_db

PAID = {"reader": "ann", "kind": "subscribed", "value": "9.99"}


@pytest.fixture
def server():
    return browser(staff("server", "act_for_readers"))


def test_a_webhook_that_is_delivered_twice_counts_once(server):
    at = ago(hours=1).replace(microsecond=0)
    for _ in range(2):
        answer = api(server, "post", "conversions", {**PAID, "at": at.isoformat()})
        assert answer.json() == {"recorded": True}
    [conversion] = reading_history("ann")["conversions"]
    assert (conversion["value"], Conversion.objects.get().at) == ("9.99", at.timestamp())


@pytest.mark.parametrize("whose", ["me", "ann"])
def test_a_browser_cannot_record_a_conversion_even_its_own(whose):
    for client in (browser(), browser(reader("bob")), browser(staff("ed", "view_article"))):
        answer = api(client, "post", "conversions", {**PAID, "reader": whose})
        assert (answer.status_code, "act_for_readers" in answer.json()["detail"]) == (403, True)
    assert not Conversion.objects.exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("value", each) for each in (9.99, "-1", "9,99", "NaN", "1e3", "1" * 10)),
        *(("kind", each) for each in ("", "Paid", "a\0b", "x" * 51)),
        ("at", "yesterday"),
        ("reader", ""),
    ],
)
def test_a_bad_field_is_named(server, name, value):
    answer = api(server, "post", "conversions", {**PAID, name: value})
    assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (400, name)


def test_nothing_is_recorded_after_an_opt_out_or_while_tracking_is_off(server, configure):
    set_profiled("ann", False)
    assert api(server, "post", "conversions", PAID).json() == {"recorded": False}
    configure(TRACKING=False)
    assert api(server, "post", "conversions", {**PAID, "reader": "bob"}).json() == {
        "recorded": False
    }
    assert not Conversion.objects.exists()

"""What `record_conversion` stores, for whom, and what it does when it can't."""

import decimal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from decimal import Decimal
from threading import Barrier

import pytest
from django.contrib.auth import login
from django.contrib.auth.models import AnonymousUser, User
from django.db import connection, transaction
from hypothesis import given
from hypothesis import strategies as st

from django_recsim.engine import money
from django_recsim.models import Conversion
from django_recsim.shortcuts import (
    forget,
    reading_history,
    record_conversion,
    record_read,
    set_profiled,
)
from django_recsim.tracking.retry_queue import retry_queue
from tests.host.recsim import CookieConsent
from tests.newsroom import (
    ago,
    browser,
    build,
    call,
    page_text,
    reader,
    request_from,
    run,
    script_payload,
    staff,
)

pytestmark = pytest.mark.django_db


def conversions(who):
    return [(each["kind"], each["value"]) for each in reading_history(who)["conversions"]]


def credited(who):
    [conversion] = reading_history(who)["conversions"]
    return conversion["credit"] and conversion["credit"]["title"]


def visit(client, story):
    call(client, "view", script_payload(client.get(story.get_absolute_url())))


@pytest.mark.every_database
def test_a_repeat_within_a_week_counts_once_and_may_supply_the_value(time_machine):
    ann = reader("ann")
    assert record_conversion(request_from(browser(ann)), "subscribed")
    for value in ("9.99", "5", None):
        time_machine.move_to(ago(days=-2))
        assert record_conversion(ann.pk, "subscribed", value)
    record_conversion(ann, "signed_up", at=ago(days=6, hours=1))
    assert conversions(ann) == [("subscribed", "9.99"), ("signed_up", None)]
    time_machine.move_to(ago(days=-1))
    record_conversion(ann, "subscribed", 12)
    assert conversions(ann)[:2] == [("subscribed", "12.00"), ("subscribed", "9.99")]


@pytest.mark.only_on("postgresql", "mariadb")
@pytest.mark.django_db(transaction=True)
@pytest.mark.every_database
def test_webhooks_that_arrive_together_count_once_and_each_checkout_commits():
    together = Barrier(4)

    def checkout(name):
        with closing(connection), transaction.atomic():
            User.objects.create(username=name)
            together.wait(30)
            return record_conversion("ann", "subscribed", 5)

    with ThreadPoolExecutor(together.parties) as workers:
        assert all(workers.map(checkout, "abcd"))
    assert (conversions("ann"), User.objects.count()) == ([("subscribed", "5.00")], 4)


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (Decimal("999999999.9999"), "999999999.9999"),
        (0.1 + 0.2, "0.30"),
        (19.99, "19.99"),
        (Decimal(100) / 12, "8.3333"),
        ("1.005", "1.005"),
        (0, "0.00"),
    ],
)
@pytest.mark.every_database
def test_a_value_is_exact_whatever_precision_the_host_has_set(value, stored):
    with decimal.localcontext(prec=3, traps=[decimal.Inexact]):
        record_conversion("ann", "paid", value)
        assert conversions("ann") == [("paid", stored)]


@given(st.decimals(0, money.MAX_AMOUNT, places=4), st.integers(1, 50))
def test_shares_of_an_amount_add_up_to_it(amount, count):
    shares = money.split(money.to_units(amount), count)
    assert (sum(map(money.to_decimal, shares)), len(shares)) == (amount, count)
    assert max(shares) - min(shares) <= 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((None, "subscribed"), ValueError, "Pass the request"),
        ((AnonymousUser(), "subscribed"), ValueError, "Pass the request"),
        (("ann", None), TypeError, "kind must be text"),
        *(
            (("ann", kind), ValueError, "kind must be a name")
            for kind in ("", "Paid", "paid\n", "<b>", "x" * 51)
        ),
        *(
            (("ann", "paid", value), ValueError, "value must be a number from 0")
            for value in (-1, "9,99", "NaN", float("inf"), "1e999999999", 10**5000)
        ),
        (("ann", "paid", True), TypeError, "value must be a Decimal"),
        (("ann", "paid", 1, 1_700_000_000), TypeError, "at must be a datetime"),
    ],
    ids=lambda each: "",
)
def test_a_bad_argument_raises_and_says_why(arguments, error, message):
    with pytest.raises(error, match=message):
        record_conversion(*arguments)
    assert not Conversion.objects.exists()


def test_a_time_to_come_is_now_and_one_past_retention_is_not_stored():
    assert not record_conversion("ann", "paid", at=ago(days=91))
    record_conversion("ann", "paid", at=ago(days=-400))
    assert Conversion.objects.get().at == int(ago().timestamp())


def test_nothing_is_stored_without_consent_or_after_an_opt_out():
    ann, bob, stopped = reader("ann"), reader("bob"), browser()
    set_profiled(bob, False)
    stopped.post("/recsim/privacy/", {"act": "stop"})
    for who in (request_from(browser(ann, "none")), bob, request_from(stopped)):
        assert record_conversion(who, "subscribed") is False
    assert not Conversion.objects.exists()


def test_with_consent_to_counting_alone_it_is_counted_but_is_in_no_history():
    users = [reader("ann"), reader("bob")]
    requests = [request_from(browser(user, "count")) for user in users]
    for request in requests * 2:
        assert record_conversion(request, "subscribed")
    assert (Conversion.objects.count(), conversions(users[0])) == (2, [])
    forget(requests[0])
    assert Conversion.objects.count() == 1


@pytest.mark.parametrize(
    "order", ["login, request", "request, login", "login, user", "user, login"]
)
@pytest.mark.every_database
def test_a_reader_who_signs_up_and_converts_in_one_request_keeps_their_reads(stories, order):
    visit(client := browser(consent="history"), stories[0])
    request, ann = request_from(client), reader("ann")
    steps = {
        "login": lambda: login(request, ann),
        "request": lambda: record_conversion(request, "signed_up"),
        "user": lambda: record_conversion(ann, "signed_up"),
    }
    for step in order.split(", "):
        steps[step]()
    record_conversion(ann, "signed_up")  # The webhook follows.
    assert (credited(ann), Conversion.objects.count()) == ("Story0", 1)


@pytest.mark.parametrize("is_signed_in_first", [True, False])
def test_so_does_one_who_does_both_in_a_transaction(
    stories, is_signed_in_first, django_capture_on_commit_callbacks
):
    visit(client := browser(consent="history"), stories[0])
    request, ann = request_from(client), reader("ann")
    steps = [lambda: record_conversion(request, "signed_up"), lambda: login(request, ann)]
    with django_capture_on_commit_callbacks(execute=True), transaction.atomic():
        for step in reversed(steps) if is_signed_in_first else steps:
            step()
        assert not Conversion.objects.exists()
    assert credited(ann) == "Story0"


@pytest.mark.parametrize("consent", ["count", "history"])
def test_a_read_that_may_be_another_persons_gets_credit_but_is_not_shown_to_the_reader(
    stories, consent, time_machine
):
    time_machine.move_to(ago(days=-1).replace(hour=9))
    visit(client := browser(consent=consent if consent == "history" else None), stories[0])
    time_machine.move_to(ago(hours=-2))
    login(request := request_from(client), ann := reader("ann"))
    record_conversion(request, "subscribed")
    assert Conversion.objects.get().article is not None
    assert (credited(ann), reading_history(ann)["reads"]) == (None, [])


def test_signing_in_to_an_account_that_opted_out_erases_the_visits_conversion(stories):
    set_profiled(ann := reader("ann"), False)
    visit(client := browser(consent="history"), stories[0])
    record_conversion(request := request_from(client), "subscribed")
    login(request, ann)
    assert not Conversion.objects.exists()


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ([(0, {"hours": 3}), (1, {"hours": 2})], "Story1"),
        ([(0, {"hours": 4}), (1, {"hours": 3}), (0, {"hours": 2})], "Story0"),
        ([(0, {"hours": 3}), (1, {"hours": 2}), (1, {"minutes": 5})], "Story1"),
        ([(0, {"hours": 3}), (1, {"minutes": 5})], "Story0"),
        ([(0, {"days": 7})], "Story0"),
        ([(0, {"days": 8})], None),
        ([(0, {"days": 8}), (0, {"minutes": 5})], None),
    ],
)
@pytest.mark.every_database
def test_the_last_story_opened_in_the_week_before_gets_the_credit(stories, reads, expected):
    for number, when in reads:
        record_read("ann", stories[number], at=ago(**when))
    record_conversion("ann", "subscribed", at=ago(hours=1))
    assert credited("ann") == expected


def test_a_story_behind_the_wall_gets_credit_and_a_sensitive_one_is_passed_over(stories):
    stories[2].sensitive = True
    stories[2].save()
    build()
    record_read("ann", stories[0], at=ago(minutes=9), finished=True)
    record_read("ann", stories[1], at=ago(minutes=6), walled=True)
    record_read("ann", stories[2], at=ago(minutes=3))
    record_conversion("ann", "subscribed")
    assert credited("ann") == "Story1"


@pytest.mark.django_db(transaction=True)
@pytest.mark.every_database
def test_a_checkout_that_is_rolled_back_leaves_no_conversion():
    with suppress(ZeroDivisionError), transaction.atomic():
        record_conversion("ann", "subscribed")
        raise ZeroDivisionError
    assert conversions("ann") == []


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.django_db(transaction=True)
@pytest.mark.every_database
def test_a_checkout_goes_on_while_our_table_is_missing_and_is_counted_later_if_it_commits(
    monkeypatch, logged_faults, is_committed
):
    with monkeypatch.context() as broken, transaction.atomic():
        broken.setattr(Conversion._meta, "db_table", "django_recsim_missing")
        assert record_conversion("ann", "subscribed", "5")
        reader("bob")
        transaction.set_rollback(not is_committed)
    retry_queue.finish()
    assert User.objects.exists() == is_committed
    assert conversions("ann") == [("subscribed", "5.00")] * is_committed
    assert bool(logged_faults()) == is_committed


def test_a_hook_that_raises_breaks_no_checkout_unless_debug_is_on(
    monkeypatch, settings, logged_faults
):
    request = request_from(browser())
    monkeypatch.setattr(CookieConsent, "get_consent", lambda self, request: 1 / 0)
    assert record_conversion(request, "subscribed") is False
    assert "A conversion was lost" in logged_faults()[0]
    settings.DEBUG = True
    with pytest.raises(ZeroDivisionError):
        record_conversion(request, "subscribed")


def test_retention_deletes_old_conversions(time_machine):
    record_conversion("ann", "signed_up", at=ago(days=5))
    record_conversion("ann", "subscribed")
    time_machine.move_to(ago(days=-88))
    run("recsim_build", "retention")
    assert conversions("ann") == [("subscribed", None)]


def test_a_reader_downloads_and_erases_their_own_conversions():
    client = browser(ann := reader("ann"))
    record_conversion(ann, "subscribed", "9.99")
    record_conversion("bob", "donated")
    [conversion] = client.get("/recsim/privacy/history/").json()["conversions"]
    assert (conversion["kind"], conversion["value"]) == ("subscribed", "9.99")
    client.post("/recsim/privacy/", {"act": "erase"})
    assert (conversions(ann), conversions("bob")) == ([], [("donated", None)])


def test_staff_find_a_reader_who_has_only_converted_and_are_told_what_erasing_does():
    record_conversion("customer-7", "subscribed")
    support, url = (
        browser(staff("support", "handle_privacy")),
        "/admin/django_recsim/privacyrequest/",
    )
    assert "customer-7 0 1 Allowed" in page_text(support.get(url, {"q": "customer-7"}))
    asked = support.get(f"{url}act/", {"key": "customer-7", "act": "erase"})
    assert "Their 1 conversion will be erased" in page_text(asked)
    erased = support.post(
        f"{url}act/", {"key": "customer-7", "act": "erase", "confirmed": "yes"}, follow=True
    )
    assert "No read of theirs is left. 1 conversion was erased." in erased.text

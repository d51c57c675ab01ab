import json
import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.db import transaction
from django.test.utils import CaptureQueriesContext

from django_recsim.campaigns.targeting import lists
from django_recsim.models import CampaignPart, OptOut, PendingView, Read
from django_recsim.shortcuts import (
    forget,
    is_profiled,
    reading_history,
    record_conversion,
    record_read,
    set_profiled,
)
from django_recsim.storage import sql
from tests.host.models import Subscriber
from tests.host.recsim import Paywall
from tests.newsroom import (
    ago,
    browser,
    build,
    call,
    campaign_url,
    crowd_reads,
    downloaded_rows,
    fans,
    latest_campaign,
    names,
    open_page,
    page_text,
    publish_many,
    reader,
    run,
    script_payload,
    see_box,
    staff,
    targets,
    write_log,
)

# On a database of our own, erasing waits for the deletion's commit.
pytestmark = pytest.mark.django_db(transaction=sql.alias() != "default")

CONTROL = "/recsim/privacy/"
STAFF_PAGE = "/admin/django_recsim/privacyrequest/"


@pytest.fixture
def stories():
    stories = publish_many(8)
    crowd_reads(stories[0], stories[1])
    build()
    return stories


@pytest.fixture
def outside(configure):
    configure(AUDIENCE="tests.host.recsim.Subscribers", READERS="tests.host.recsim.Paywall")


def titles(who):
    return sorted(read["title"] for read in reading_history(who)["reads"])


def visit(client, story):
    return call(client, "view", script_payload(client.get(story.get_absolute_url())))


def on_lists():
    parts = CampaignPart.objects.lines_of(latest_campaign().pk)
    return {key.decode() for part in parts for key in part.lines().key if key}


@pytest.mark.parametrize("how", ["instance", "queryset", "forget", "opt out"])
@pytest.mark.every_database
def test_a_reader_is_removed_everywhere(stories, how):
    ann, bob = fans(stories[0], "ann", "bob")
    browser(ann).get("/")
    record_conversion(ann, "subscribed")
    targets("--article", stories[1].pk)
    key = ann.pk
    {
        "instance": ann.delete,
        "queryset": User.objects.filter(pk=key).delete,
        "forget": lambda: forget(ann),
        "opt out": lambda: set_profiled(ann, False),
    }[how]()
    nothing = {"reads": [], "conversions": [], "lists": [], "unsubscribes": []}
    assert reading_history(key) == {"profiled": how != "opt out", **nothing}
    assert (on_lists(), titles(bob)) == ({str(bob.pk)}, ["Story0"])
    assert not PendingView.objects.exists()


def test_an_opt_out_outlasts_erasing_but_not_the_account():
    set_profiled(ann := reader("ann"), False)
    forget(ann)
    assert not is_profiled(ann)
    ann.delete()
    assert not OptOut.objects.exists()


def test_a_deletion_that_is_rolled_back_erases_nothing(stories):
    [ann] = fans(stories[0], "ann")
    with transaction.atomic():
        User.objects.get().delete()
        transaction.set_rollback(True)
    assert titles(ann) == ["Story0"]


@pytest.mark.every_database
def test_a_user_can_be_deleted_while_our_tables_are_missing(monkeypatch, logged_faults):
    monkeypatch.setattr(PendingView._meta, "db_table", "missing")
    reader("ann").delete()
    assert not User.objects.exists()
    assert "was not erased" in logged_faults()[0]


@pytest.mark.usefixtures("outside")
def test_deleting_a_user_spares_the_customer_whose_key_is_the_same(stories):
    ann = reader("ann")
    record_read(key := str(ann.pk), stories[0])
    assert forget(ann) == 0
    ann.delete()
    assert titles(key) == ["Story0"]


@pytest.mark.usefixtures("outside")
def test_deleting_a_user_erases_the_key_that_the_policy_gives_them(stories, monkeypatch):
    monkeypatch.setattr(Paywall, "get_key", lambda self, request: request.user.username)
    record_read("ann", stories[0])
    reader("ann").delete()
    assert titles("ann") == []


@pytest.mark.usefixtures("outside")
def test_an_outside_subscriber_goes_from_tracking_to_export_to_erasure(stories):
    first, second = (Subscriber.objects.create(customer="C-7", address="c@x.org") for _ in "12")
    client = browser()
    client.get(stories[0].get_absolute_url(), headers={"X-Customer": "C-7"})
    client.get(f"{stories[1].get_absolute_url()}?wall", headers={"X-Customer": "C-7"})
    [row] = targets("--article", stories[1].pk)
    assert (row["reader_id"], row["email"]) == ("C-7", "c@x.org")
    first.delete()
    assert titles(second) == ["Story0", "Story1"]
    second.delete()
    assert (titles("C-7"), on_lists()) == ([], set())


def test_a_reader_erased_while_a_list_is_being_made_is_not_on_it(stories, monkeypatch):
    ann, bob = fans(stories[0], "ann", "bob")
    rank = lists.build_lines
    monkeypatch.setattr(lists, "build_lines", lambda *given: (rank(*given), forget(ann))[0])
    assert names(targets("--article", stories[1].pk)) == ["bob"]
    assert on_lists() == {str(bob.pk)}


def test_nothing_logs_or_lists_a_reader_who_opted_out(stories, tmp_path):
    ann, _bob = fans(stories[0], "ann", "bob")
    set_profiled(ann, False)
    before, client = Read.objects.count(), browser(ann)
    see_box(client, script_payload(client.get(stories[2].get_absolute_url())), stories[3], True)
    client.get("/")
    assert record_read(ann, stories[0]) is False
    log = write_log(tmp_path / "log.csv", [(ann.email, stories[0].pk, ago().isoformat())])
    assert "not to be profiled" in run("recsim_import", log, "--readers", "email")
    assert (Read.objects.count(), PendingView.objects.count()) == (before, 0)
    assert names(targets("--article", stories[1].pk, "--include-all")) == ["bob"]
    marketer = browser(staff("marketer", "export_targets"))
    assert "Asked not to be profiled 1" in page_text(marketer.get(campaign_url("change")))

    set_profiled(ann, True)
    assert names(downloaded_rows(marketer.get(campaign_url("download")))) == ["bob"]
    client.get(stories[2].get_absolute_url())
    assert titles(ann) == ["Story2"]


def test_the_history_has_reads_and_lists_but_no_withdrawn_headline(stories):
    [ann] = fans(stories[0], "ann")
    record_read(ann, stories[2], at=ago(hours=1), finished=True)
    targets("--article", stories[1].pk)
    type(stories[2]).objects.filter(pk=stories[2].pk).update(draft=True)
    response = browser(ann).get(f"{CONTROL}history/")
    assert "no-store" in response["Cache-Control"]
    past = json.loads(response.content)
    assert [(read["article"], read["title"], read["depth"]) for read in past["reads"]] == [
        (f"host.story:{stories[0].pk}", "Story0", "read"),
        (f"host.story:{stories[2].pk}", None, "finished"),
    ]
    assert [article["title"] for article in past["lists"][0]["articles"]] == ["Story1"]


def test_someone_at_the_same_address_cannot_fetch_what_was_only_counted(stories):
    browser().get(stories[0].get_absolute_url())
    assert browser().get(f"{CONTROL}history/").json()["reads"] == []


def test_an_anonymous_reader_can_stop_and_resume_in_their_browser(stories):
    before, client = Read.objects.count(), browser(consent="history")
    visit(client, stories[2])
    assert "1 read was erased" in client.post(CONTROL, {"act": "stop"}).content.decode()
    visit(client, stories[3])
    assert (Read.objects.count(), client.cookies["recsim"].value) == (before, "off")
    assert "Profiling is off" in client.get(CONTROL).content.decode()
    client.post(CONTROL, {"act": "resume"})
    visit(client, stories[3])
    assert [read["title"] for read in client.get(f"{CONTROL}history/").json()["reads"]] == [
        "Story3"
    ]


def test_another_site_or_a_link_cannot_erase_a_reader(stories):
    [ann] = fans(stories[0], "ann")
    client = browser(ann)
    for headers in ({"Origin": "https://elsewhere.example"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.post(CONTROL, {"act": "erase"}, headers=headers).status_code == 403
    client.get(f"{CONTROL}?act=erase")
    assert client.post(CONTROL, {"act": "other"}).status_code == 400
    assert titles(ann) == ["Story0"]


@pytest.mark.every_database
def test_signing_in_brings_the_history_along_and_signing_out_leaves_none(stories):
    ann, client = staff("ann"), browser(consent="history")
    record_read(ann, stories[2], at=ago(hours=1), finished=True)
    before = Read.objects.count()
    for story in stories[2:4]:
        visit(client, story)
    name = client.cookies["recsim"].value
    sign_in(client, "ann")
    past = {read["title"]: read["depth"] for read in reading_history(ann)["reads"]}
    assert past == {"Story2": "finished", "Story3": "read"}
    assert (Read.objects.count(), client.cookies["recsim"].value) == (before + 1, "")

    client.cookies["recsim"] = name  # As another tab may have renewed it.
    assert client.post("/admin/logout/").cookies["recsim"]["max-age"] == 0
    client.cookies["recsim"] = name
    assert client.get(f"{CONTROL}history/").json()["reads"] == []


def sign_in(client, name):
    client.post("/admin/login/", {"username": name, "password": "secret"})


def downloaded(client):
    return sorted(read["title"] for read in client.get(f"{CONTROL}history/").json()["reads"])


@pytest.mark.parametrize(("pauses", "taken"), [((5, 5), 2), ((180, 5), 1), ((5, 180), 0)])
def test_an_account_takes_over_only_the_visit_that_is_under_way(
    stories, time_machine, pauses, taken
):
    ann, client = staff("ann"), browser(consent="history")
    for story, minutes in zip(stories[2:], pauses, strict=False):
        visit(client, story)
        time_machine.move_to(ago(minutes=-minutes))
    name = client.cookies["recsim"].value
    sign_in(client, "ann")
    assert titles(ann) == ["Story2", "Story3"][2 - taken :]
    client.cookies["recsim"] = name  # As another tab may have renewed it.
    assert downloaded(client) == titles(ann)


def test_an_article_that_was_left_open_for_hours_is_not_part_of_the_next_persons_visit(
    stories, time_machine
):
    ann, client = staff("ann"), browser(consent="history")
    beacon = open_page(client, script_payload(client.get(stories[2].get_absolute_url())))[1]
    time_machine.move_to(ago(hours=-3))
    call(client, "beacon", {**beacon, "finished": True})  # Sent as she clicks "Sign in".
    assert client.get(f"{CONTROL}history/").json()["reads"][0]["depth"] == "finished"
    sign_in(client, "ann")
    assert titles(ann) == []


def test_an_article_that_an_earlier_visit_had_opened_stays_out_of_the_account(
    stories, time_machine
):
    ann, client = staff("ann"), browser(consent="history")
    visit(client, stories[2])
    time_machine.move_to(ago(hours=-3))
    for story in stories[2:4]:
        visit(client, story)
    sign_in(client, "ann")
    assert titles(ann) == ["Story3"]


@pytest.mark.parametrize("withdrawn", ["none", "count", ""])
def test_an_account_takes_over_nothing_once_consent_is_withdrawn(stories, withdrawn):
    ann, client = staff("ann"), browser(consent="history")
    visit(client, stories[2])
    client.cookies["consent"] = withdrawn  # With none chosen, signing in brings the default.
    sign_in(client, "ann")
    assert downloaded(client) == []
    client.cookies["consent"] = "history"
    visit(client, stories[3])
    assert titles(ann) == ["Story3"]


def test_a_finish_neither_brings_an_erased_read_back_nor_counts_for_the_next_reader(stories):
    ann, bob = reader("ann"), *fans(stories[2], "bob")
    page = script_payload(browser(ann).get(stories[2].get_absolute_url()))
    finish = {**open_page(browser(ann), page)[1], "finished": True}
    forget(ann)
    for who in (ann, bob):
        call(browser(who), "beacon", finish)
    assert (titles(ann), reading_history(bob)["reads"][0]["depth"]) == ([], "read")


@pytest.mark.parametrize("now_there", ["nobody", "bob"])
def test_a_control_that_was_made_for_one_reader_acts_on_no_other(stories, now_there):
    ann, bob = fans(stories[0], "ann", "bob")
    form = browser(ann).get(CONTROL).content.decode()
    made_for = {"reader": re.search(r'name="reader" value="(\w+)"', form)[1]}
    client = browser(bob if now_there == "bob" else None)
    for response in (
        client.post(CONTROL, {**made_for, "act": "stop"}),
        client.get(f"{CONTROL}history/", made_for),
    ):
        assert (response.status_code, b"nothing was done" in response.content) == (409, True)
        assert (b"Profiling is off" in response.content, bool(response.cookies)) == (False, False)
    assert titles(ann) == titles(bob) == ["Story0"]
    assert b"1 read was erased" in browser(ann).post(CONTROL, {**made_for, "act": "erase"}).content


def test_a_visitor_who_is_not_signed_in_is_told_that_no_account_is_changed():
    assert b"change nothing in an account" in browser().post(CONTROL, {"act": "stop"}).content


def test_erasing_tells_nothing_of_what_others_read_at_the_same_address(stories):
    for story in stories[2:5]:
        browser().get(story.get_absolute_url())
    answer = browser().post(CONTROL, {"act": "erase"}).content.decode()
    assert ("Your reading history is erased." in answer, "were erased" in answer) == (True, False)


def test_signing_in_to_an_account_that_opted_out_erases_the_cookies_history(stories):
    set_profiled(staff("ann"), False)
    before, client = Read.objects.count(), browser(consent="history")
    visit(client, stories[2])
    sign_in(client, "ann")
    assert Read.objects.count() == before


def test_without_consent_signing_in_joins_nothing(stories):
    ann, client = staff("ann"), browser(consent="history")
    visit(client, stories[2])
    client.cookies["consent"] = "count"
    sign_in(client, "ann")
    visit(client, stories[3])
    assert titles(ann) == []


@pytest.mark.usefixtures("outside")
def test_a_paywalls_own_sign_in_brings_the_history_along(stories, monkeypatch):
    monkeypatch.setattr(Paywall, "get_consent", lambda self, request: "history")
    visit(client := browser(), stories[2])
    client.defaults["HTTP_X_CUSTOMER"] = "C-7"
    visit(client, stories[3])
    assert (titles("C-7"), client.cookies["recsim"].value) == (["Story2", "Story3"], "")


def test_staff_act_for_a_reader_and_the_log_keeps_no_name(stories):
    [ann] = fans(stories[0], "ann", is_active=False)
    client = browser(staff("support", "handle_privacy"))
    for query in ("ANN@example.com", "ann", ann.pk):
        assert f"ann {ann.pk} 1 0 Allowed" in page_text(client.get(STAFF_PAGE, {"q": query}))
    assert "Nobody is known" in page_text(client.get(STAFF_PAGE, {"q": "an"}))

    def act(what):
        sent = {"key": ann.pk, "act": what, "confirmed": "yes"}
        return client.post(f"{STAFF_PAGE}act/", sent, follow=True)

    assert act("download").json()["reads"][0]["title"] == "Story0"
    assert "0 0 Stopped" in page_text(act("stop"))
    assert "0 0 Allowed" in page_text(act("resume"))
    assert LogEntry.objects.count() == 3
    assert set(LogEntry.objects.values_list("object_repr", "object_id")) == {("A reader", None)}


def test_editors_and_marketers_see_nobodys_history(stories):
    [ann] = fans(stories[0], "ann")
    client = browser(staff("both", "view_article", "export_targets"))
    assert client.get(STAFF_PAGE).status_code == 403
    assert client.post(f"{STAFF_PAGE}act/", {"key": ann.pk, "act": "download"}).status_code == 403


@pytest.mark.every_database
def test_the_schedule_deletes_old_reads_in_batches(stories, monkeypatch, time_machine):
    crowd_reads(stories[2], readers=5, name="old", days=89)
    monkeypatch.setattr(sql, "BATCH", 2)
    time_machine.move_to(ago(days=-2))
    with CaptureQueriesContext(sql.connection()) as queries:
        run("recsim_build", "--due")
    deletes = [q for q in queries if q["sql"].replace("`", '"').startswith(DELETES_READS)]
    assert (len(deletes), Read.objects.count()) == (3, 6)


DELETES_READS = 'DELETE FROM "django_recsim_read" '

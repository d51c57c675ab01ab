"""Readers see their history on a page, and remove single articles from it."""

import re

import pytest
from django.test import Client
from django.utils import translation

from django_recsim.campaigns.targeting import lists
from django_recsim.models import Conversion, Erasure, Read
from django_recsim.shortcuts import (
    feed,
    forget,
    forget_read,
    history_page,
    reading_history,
    recommend,
    record_conversion,
    record_read,
    record_view,
)
from django_recsim.tracking.retry_queue import retry_queue
from tests.host.models import Story
from tests.newsroom import (
    ago,
    api,
    boxed,
    browser,
    build,
    call,
    campaign_url,
    crowd_reads,
    downloaded_rows,
    fans,
    id_of,
    names,
    open_page,
    publish,
    publish_many,
    reader,
    render,
    run,
    script_payload,
    staff,
    targets,
)

pytestmark = pytest.mark.django_db

PAGE = "/recsim/privacy/reads/"
REMOVED = "The article was removed from your history."


@pytest.fixture
def stories():
    stories = publish_many(8)
    crowd_reads(stories[0], stories[1])
    build()
    return stories


@pytest.fixture(params=["one article", "everything"])
def erase(request):
    return forget_read if request.param == "one article" else lambda who, story: forget(who)


def shown(response):
    return re.findall(r"<bdi[^>]*>([^<]*)</bdi>", response.text)


def titles(who):
    return [entry.title for entry in history_page(who)]


def first_removal(response):
    """What the first "Remove" button on the page sends."""
    fields = re.findall(r'name="(reader|page|remove)" value="([^"]*)"', response.text)
    return dict(reversed(fields))


def visit(client, story):
    call(client, "view", script_payload(client.get(story.get_absolute_url())))


def listed(who):
    return [[each["title"] for each in line["articles"]] for line in reading_history(who)["lists"]]


@pytest.mark.every_database
def test_the_page_has_headlines_links_and_dates_with_the_latest_first(time_machine):
    time_machine.move_to("2027-01-04T12:00:00Z", tick=False)
    ann, stories = reader("ann"), publish_many(21)
    for hours, story in enumerate(stories):
        record_read(ann, story, at=ago(hours=hours))
    run("recsim_build", "update")
    first = browser(ann).get(PAGE)
    assert shown(first) == [story.title for story in stories[:20]]
    assert f'href="{stories[0].get_absolute_url()}"' in first.text
    assert "Last read on Jan. 4, 2027" in first.text
    assert ("Page 1 of 2" in first.text, 'href="?page=2"' in first.text) == (True, True)
    assert {"no-store", "private"} <= set(first["Cache-Control"].split(", "))

    last = browser(ann).get(PAGE, {"page": 2})
    assert shown(last) == ["Story20"]
    after = browser(ann).post(PAGE, first_removal(last), follow=True)
    assert (REMOVED in after.text, shown(after)) == (True, shown(first))


@pytest.mark.parametrize("number", ["", "0", "-1", "x", "1.5", "²", "\0", "9" * 30, "9" * 5000])
def test_a_nonsense_page_number_gives_a_page(stories, number):
    client = browser(*fans(stories[0], "ann"))
    response = client.get(PAGE, {"page": number, "result": "<b>"})
    assert (shown(response), 'role="status"' in response.text) == (["Story0"], False)
    after = client.post(PAGE, {**first_removal(response), "page": number}, follow=True)
    assert "There is nothing in your reading history." in after.text


@pytest.mark.parametrize("entry", ["", "1", "~", "~" + "f" * 16, "~" + "0" * 9000, "\0"])
def test_a_nonsense_entry_is_refused(stories, entry):
    client = browser(*fans(stories[0], "ann"))
    response = client.post(PAGE, {**first_removal(client.get(PAGE)), "remove": entry})
    assert (response.status_code, response.text) == (400, "Choose an article to remove.")


def test_a_headline_stays_text_and_the_page_follows_the_language():
    [ann] = fans(publish("<b>Otter</b>"), "ann")
    run("recsim_build", "update")
    response = browser(ann).get(PAGE, {"language": "ar"})
    assert shown(response) == ["&lt;b&gt;Otter&lt;/b&gt;"]
    assert '<bdi dir="ltr">' in response.text
    after = browser(ann).post(PAGE, {**first_removal(response), "language": "ar"}, follow=True)
    assert all('<html lang="ar" dir="rtl">' in each.text for each in (response, after))


@pytest.mark.parametrize("url", [PAGE, "/recsim/privacy/"])
@pytest.mark.parametrize("language", ["xx", "../de", "\0", "xx-" * 900])
def test_a_language_that_the_site_lacks_is_ignored(url, language):
    assert '<html lang="en' in browser().get(url, {"language": language}).text


def test_the_control_keeps_the_language_of_the_page_that_it_is_on():
    with translation.override("de"):
        control = render("{% privacy_control %}")
    assert 'name="language" value="de"' in control
    swapped = browser().get("/recsim/privacy/", {"part": "", "language": "de"})
    assert ("Erase my history" in swapped.text, f"{PAGE}?language=de" in swapped.text) == (
        False,
        True,
    )


@pytest.mark.parametrize("how", ["hidden", "deleted"])
def test_a_withdrawn_article_has_no_headline_and_can_be_removed(stories, how):
    client = browser(*fans(stories[2], "ann"))
    rows = Story.objects.filter(pk=stories[2].pk)
    rows.update(draft=True) if how == "hidden" else rows.delete()
    response = client.get(PAGE)
    assert "This article is not available." in response.text
    assert "story2" not in response.text.lower()
    assert "nothing in your" in client.post(PAGE, first_removal(response), follow=True).text


def test_a_double_click_removes_one_article_and_says_so_both_times(stories):
    [ann] = fans(stories[0], "ann")
    record_read(ann, stories[1], at=ago(hours=1))
    form = first_removal(browser(ann).get(PAGE))
    for _click in range(2):
        response = browser(ann).post(PAGE, form, follow=True)
        assert (response.redirect_chain[0][1], REMOVED in response.text) == (303, True)
    assert titles(ann) == ["Story1"]


def test_a_form_works_only_for_its_own_reader_and_from_this_site(stories):
    ann, bob = fans(stories[0], "ann", "bob")
    form = first_removal(browser(ann).get(PAGE))
    for client, sent in (
        (browser(bob), form),
        (browser(), form),
        (browser(ann), {"remove": form["remove"]}),
        (browser(ann), {**form, "reader": "é\0"}),
    ):
        assert "nothing was removed" in client.post(PAGE, sent, follow=True).text
    foreign = browser(ann).post(PAGE, form, headers={"Origin": "https://elsewhere.example"})
    assert foreign.status_code == 403
    browser(ann).get(PAGE, form)
    assert titles(ann) == titles(bob) == ["Story0"]


def test_an_anonymous_reader_has_their_cookies_history_and_nobody_elses(stories):
    first, second = browser(consent="history"), browser(consent="history")
    for client in (first, second):
        visit(client, stories[2])
    visit(browser(), stories[3])
    response = first.get(PAGE)
    assert (shown(response), "history of this browser" in response.text) == (["Story2"], True)
    assert "nothing was removed" in second.post(PAGE, first_removal(response), follow=True).text
    assert shown(first.post(PAGE, first_removal(response), follow=True)) == []
    assert shown(second.get(PAGE)) == ["Story2"]
    counted = browser().get(PAGE)
    assert (shown(counted), "not being added" in counted.text) == ([], True)


def test_a_removed_article_stops_shaping_boxes_feeds_and_campaigns(stories):
    ann, bob = fans(stories[0], "ann", "bob")
    assert boxed(reader=ann) != boxed(reader="newcomer")
    assert (forget_read(ann, stories[0]), forget_read(ann, stories[0])) == (True, False)
    assert boxed(reader=ann) == boxed(reader="newcomer")
    assert feed(reader=ann).items == feed(reader="newcomer").items
    assert names(targets("--article", stories[1].pk)) == ["bob"]
    assert titles(bob) == ["Story0"]


def test_a_conversion_stays_but_no_longer_names_the_removed_article(stories):
    [ann] = fans(stories[0], "ann")
    record_conversion(ann, "subscribed")
    assert Conversion.objects.get().article == id_of(stories[0])
    forget_read(ann, stories[0])
    assert Conversion.objects.get().article is None
    assert id_of(stories[0]) not in Erasure.objects.values_list().get()


@pytest.mark.every_database
def test_a_list_that_the_read_shaped_leaves_the_reader_out_unless_it_was_sent(stories):
    ann, _bob = fans(stories[0], "ann", "bob")
    crowd_reads(stories[0], stories[2])
    targets("--article", stories[1].pk, "--mark-sent")
    assert names(targets("--article", stories[2].pk)) == ["ann", "bob"]
    forget_read(ann, stories[0])
    marketer = browser(staff("marketer", "export_targets"))
    assert names(downloaded_rows(marketer.get(campaign_url("download")))) == ["bob"]
    assert listed(ann) == [["Story1"]]


def test_a_sent_list_loses_the_removed_article_and_keeps_the_others(stories, time_machine):
    ann, bob = fans(stories[0], "ann", "bob")
    crowd_reads(stories[0], stories[2])
    chosen = ("--article", stories[1].pk, "--article", stories[2].pk)
    targets(*chosen, "--per-reader", 2, "--mark-sent")
    time_machine.move_to(ago(hours=-1), tick=False)
    record_read(ann, stories[1])
    before = listed(bob)
    forget_read(ann, stories[1])
    assert (listed(ann), listed(bob)) == ([["Story2"]], before)
    marketer = browser(staff("marketer", "export_targets"))
    assert "bob" in names(downloaded_rows(marketer.get(campaign_url("download"))))
    time_machine.move_to(ago(hours=-2), tick=False)
    assert "results" in run("recsim_build", "results")


def test_a_later_read_that_is_removed_leaves_an_unsent_list_alone(stories, time_machine):
    [ann] = fans(stories[0], "ann")
    targets("--article", stories[1].pk)
    time_machine.move_to(ago(hours=-1), tick=False)
    record_read(ann, stories[5])
    forget_read(ann, stories[5])
    assert listed(ann) == [["Story1"]]


def test_a_removal_while_a_list_is_being_made_affects_only_that_list(stories, monkeypatch):
    ann, _bob = fans(stories[0], "ann", "bob")
    crowd_reads(stories[0], stories[2])
    targets("--article", stories[1].pk, "--mark-sent")
    rank = lists.build_lines
    monkeypatch.setattr(
        lists, "build_lines", lambda *given: (rank(*given), forget_read(ann, stories[0]))[0]
    )
    assert names(targets("--article", stories[2].pk)) == ["bob"]
    assert listed(ann) == [["Story1"]]


@pytest.mark.every_database
def test_a_waiting_write_does_not_bring_an_erased_read_back_but_a_new_view_does(
    stories, erase, monkeypatch, time_machine
):
    [ann], waiting = fans(stories[2], "ann"), []
    with monkeypatch.context() as patch:
        patch.setattr(retry_queue, "write_or_postpone", waiting.append)
        visit(browser(ann), stories[2])
    erase(ann, stories[2])
    time_machine.move_to(ago(seconds=-5), tick=False)
    assert waiting
    for write in waiting:
        write()
    assert (record_read(ann, stories[2], at=ago(minutes=1)), titles(ann)) == (False, [])
    visit(browser(ann), stories[2])
    assert titles(ann) == ["Story2"]


def test_a_late_report_of_a_click_or_a_finish_does_not_bring_a_read_back(
    stories, erase, time_machine
):
    client, clicked = browser(ann := reader("ann")), boxed(stories[0])[0]
    page = script_payload(client.get(stories[0].get_absolute_url()))
    answer, beacon = open_page(client, page)
    box = answer["tokens"][0] or page["boxes"][0]
    click = {**beacon, "seen": [{"box": box, "number": 0, "clicked": clicked.get_absolute_url()}]}
    token = recommend(reader=ann, among=[clicked]).token
    call(client, "beacon", click)
    assert clicked.title in titles(ann)
    finish = open_page(client, script_payload(client.get(clicked.get_absolute_url())))[1]
    erase(ann, clicked)
    time_machine.move_to(ago(minutes=-5), tick=False)
    call(client, "beacon", click)
    call(client, "beacon", {**finish, "finished": True})
    record_view(ann, token, clicked=clicked)
    assert clicked.title not in titles(ann)


def test_a_newsletters_article_that_is_still_open_does_not_bring_its_read_back(
    stories, erase, time_machine
):
    [ann] = fans(stories[0], "ann")
    [row] = targets("--article", stories[1].pk, "--link-tokens")
    [url] = [value for value in row.values() if "recsim=" in value]
    client = browser(ann)
    beacon = open_page(client, script_payload(client.get(url)))[1]
    assert "Story1" in titles(ann)
    erase(ann, stories[1])
    time_machine.move_to(ago(minutes=-5), tick=False)
    call(client, "beacon", {**beacon, "present": True})
    assert "Story1" not in titles(ann)


def test_a_view_of_a_url_that_is_not_known_yet_does_not_bring_a_read_back(stories):
    ann, bob, story = reader("ann"), reader("bob"), publish("Breaking")
    for user in (ann, bob):
        call(browser(user), "view", {"url": f"http://testserver{story.get_absolute_url()}"})
    assert not Read.objects.filter(article=id_of(story)).exists()
    forget_read(ann, story)
    run("recsim_build", "update")
    assert (titles(ann), titles(bob)) == ([], ["Breaking"])


def test_signing_in_on_another_device_does_not_bring_a_read_back(stories, time_machine):
    ann, laptop = staff("ann"), browser(consent="history")
    for story in stories[2:4]:
        visit(laptop, story)
    record_read(ann, stories[2])
    forget_read(ann, stories[2])
    laptop.post("/admin/login/", {"username": "ann", "password": "secret"})
    assert titles(ann) == ["Story3"]


def test_the_record_of_a_removal_is_deleted_after_a_day(stories, time_machine):
    forget_read("ann", stories[0])
    time_machine.move_to(ago(hours=-25), tick=False)
    run("recsim_build", "retention")
    assert not Erasure.objects.exists()


def test_the_shortcuts_name_the_cause_of_a_bad_argument(stories):
    with pytest.raises(ValueError, match="limit must be a whole number from 1 to 100"):
        history_page("ann", limit=0)
    with pytest.raises(TypeError, match="not int"):
        forget_read("ann", stories[0].pk)


@pytest.mark.every_database
def test_the_api_pages_through_a_history_and_removes_by_id_name_or_url(stories):
    ann = reader("ann")
    for hours, story in enumerate(stories[:3]):
        record_read(ann, story, at=ago(hours=hours))
    Story.objects.filter(pk__in=[stories[0].pk, stories[1].pk]).update(draft=True)
    client = browser(ann)
    response = api(client, "get", "history/reads", page=2, limit=2)
    page = response.json()
    assert "no-store" in response["Cache-Control"]
    assert [page[name] for name in ("count", "page", "pages")] == [3, 2, 2]
    [entry] = page["items"]
    assert (entry["title"], entry["url"]) == ("Story2", stories[2].get_absolute_url())
    for name in (entry["id"], f"host.story:{stories[0].pk}", stories[1].get_absolute_url()):
        answers = [api(client, "delete", "history/reads", article=name).json() for _ in range(2)]
        assert answers == [{"erased": 1}, {"erased": 0}]
    assert api(client, "delete", "history/reads", article="9" * 30).json() == {"erased": 0}
    assert api(client, "delete", "history/reads").status_code == 400
    assert api(client, "get", "history/reads", limit=101).status_code == 400


def test_the_api_needs_a_permission_for_another_reader_and_a_token_with_a_session(stories):
    [ann] = fans(stories[0], "ann")
    query = {"reader": ann.pk, "article": stories[0].pk}
    other = browser(staff("front", "act_for_readers"))
    assert api(other, "get", "history/reads", reader=ann.pk).status_code == 403
    assert api(other, "delete", "history/reads", **query).status_code == 403
    (strict := Client(enforce_csrf_checks=True)).force_login(ann)
    assert api(strict, "delete", "history/reads", article=stories[0].pk).status_code == 403
    support = browser(staff("support", "handle_privacy"))
    assert api(support, "delete", "history/reads", **query).json() == {"erased": 1}

"""The overview, an article's page and the map."""

import math
import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from django_recsim.building.leases import Lease
from django_recsim.models import DroppedReads, Experiment
from django_recsim.shortcuts import record_read
from tests.newsroom import (
    ago,
    boxed,
    browser,
    build_everything,
    cached_page,
    call,
    crowd_reads,
    id_of,
    open_page,
    page_text,
    prose,
    publish,
    publish_many,
    reader,
    rule,
    run,
    see_box,
)

pytestmark = pytest.mark.django_db

OVERVIEW, MAP = "/admin/django_recsim/overview/", "/admin/django_recsim/map/"


def article_url(story):
    return f"/admin/django_recsim/article/{id_of(story)}/change/"


@pytest.fixture
def tick(time_machine):
    def tick():
        time_machine.move_to(ago(minutes=-1))
        run("recsim_build", "--due")

    return tick


@pytest.fixture
def clicked(stories, tick):
    """Four readers see Story0's box. Two click its first entry, and one of them finishes that."""
    page, first = cached_page(stories[0]), boxed(stories[0])[0]
    for number, outcome in enumerate([{}, {}, {"click": first}, {"click": first, "finish": True}]):
        see_box(browser(address=f"203.0.{number}.1"), page, **outcome)
    tick()
    return first


def test_the_overview_counts_reads_finishes_clicks_and_coverage(editor, clicked):
    for days in (2, 14):
        text = page_text(editor.get(OVERVIEW, {"days": days}))
        for expected in (
            "Reads 6 ",
            "Finish rate 16.7%",
            "Box click-through 50.0%",
            "foot 4 2 50.0% 1",
        ):
            assert expected in text
    assert "31% was recommended: 5 of 16" in text
    assert re.search(r"Trending now Article Reads an hour Story0 \d", text)


@pytest.mark.every_database
def test_a_click_and_a_finish_that_come_after_a_count_are_added_once(stories, editor, tick):
    page, client = cached_page(stories[0]), browser()
    url = f"http://testserver{boxed(stories[0])[0].get_absolute_url()}"
    beacon, seen = open_page(client, page)[1], {"box": page["boxes"][0]}
    click = {**beacon, "seen": [{**seen, "clicked": url}]}
    finish = {**open_page(client, {"url": url})[1], "finished": True}
    for sent, expected in [
        ({**beacon, "seen": [seen]}, "1 0 0.0% 0"),
        (click, "1 1 100.0% 0"),
        (finish, "1 1 100.0% 1"),
        (click, "1 1 100.0% 1"),
        (finish, "1 1 100.0% 1"),
    ]:
        call(client, "beacon", sent)
        tick()
        assert f"foot {expected}" in page_text(editor.get(OVERVIEW))
    build_everything()
    assert f"foot {expected}" in page_text(editor.get(OVERVIEW))


def test_of_two_clicks_in_one_box_the_first_counts_with_its_own_finish(stories, editor, tick):
    for number, (first, second) in enumerate([boxed(stories[0])[:2], boxed(stories[0])[1::-1]]):
        page, client = cached_page(stories[0]), browser(address=f"203.0.{number}.1")
        beacon = open_page(client, page)[1]
        for story in (first, second):
            seen = {"box": page["boxes"][0], "clicked": story.get_absolute_url()}
            call(client, "beacon", {**beacon, "seen": [seen]})
        beacon = open_page(client, {"url": second.get_absolute_url()})[1]
        call(client, "beacon", {**beacon, "finished": True})
    tick()
    for story in (first, second):
        assert "Those that recommend it 2 1 50.0% 0" in page_text(editor.get(article_url(story)))


@pytest.mark.every_database
def test_reads_from_the_past_reach_their_own_day(stories, editor, tick):
    crowd_reads(stories[0], readers=7, days=5)
    tick()
    text = page_text(editor.get(OVERVIEW))
    day = ago(days=5).astimezone(ZoneInfo("Europe/Berlin"))
    assert f"{day:%B} {day.day}: 7 " in text
    assert "Finish rate –" in text


def told(editor, capsys):
    """What the overview and the command both say is wrong."""
    try:
        call_command("recsim_status")
        failed = False
    except CommandError:
        failed = True
    text = page_text(editor.get(OVERVIEW))
    lines = [
        line[5:].partition(" (")[0]
        for line in capsys.readouterr().out.splitlines()
        if line[:2] != "ok"
    ]
    assert all(line in text for line in lines)
    return failed, " ".join(lines)


def test_a_healthy_site_says_so_and_a_stopped_schedule_gives_the_fix(
    editor, clicked, capsys, time_machine
):
    assert told(editor, capsys) == (False, "")
    time_machine.move_to(ago(minutes=-3))
    assert told(editor, capsys) == (False, "")
    time_machine.move_to(ago(minutes=-2))
    failed, text = told(editor, capsys)
    assert (failed, "The schedule has stopped" in text, "--watch" in text) == (True, True, True)


def work_for(minutes, job, time_machine):
    """Hold a job's lease for so long, as the only worker process would. Returns the lease."""
    lease = Lease(job, print)
    for _minute in range(minutes):
        time_machine.shift(60)
        with lease.transaction():
            pass
    return lease


@pytest.mark.every_database
@pytest.mark.parametrize("job", ["text", "update"])
def test_a_long_job_is_no_failure_until_its_process_dies(
    editor, clicked, capsys, time_machine, job
):
    work_for(10, job, time_machine)
    assert told(editor, capsys) == (False, "")
    time_machine.shift(5 * 60)
    failed, text = told(editor, capsys)
    assert (failed, "The schedule has stopped" in text) == (True, True)


def test_jobs_that_a_very_long_one_holds_up_say_so_until_they_have_had_their_turn(
    editor, clicked, capsys, time_machine
):
    lease = work_for(50, "text", time_machine)
    for _state in ("while it runs", "just after"):
        failed, text = told(editor, capsys)
        assert not failed
        assert "New articles and trends: waiting for “Text similarity”" in text
        lease.run(lambda lease: "done")
    time_machine.shift(5 * 60)
    assert told(editor, capsys)[0]


def test_the_overview_says_how_old_its_figures_are(editor, listed, time_machine):
    time_machine.move_to(datetime(2031, 2, 3, 9, 5, tzinfo=ZoneInfo("Europe/Berlin")), tick=False)
    run("recsim_build", "rollups")
    time_machine.shift(120)
    editor.force_login(User.objects.get(username="editor"))
    text = page_text(editor.get(OVERVIEW))
    assert "Checked on Feb. 3, 2031, 9:07 a.m. · Figures as of Feb. 3, 2031, 9:05 a.m." in text


def test_a_silence_is_a_fault_when_yesterday_had_reads_at_that_time(stories, editor, capsys):
    crowd_reads(stories[0], hours=4)
    build_everything()
    assert told(editor, capsys) == (False, "")
    crowd_reads(stories[1], readers=50, hours=26)
    build_everything()
    failed, text = told(editor, capsys)
    assert (failed, "No reads have arrived since" in text, "middleware" in text) == (
        True,
        True,
        True,
    )


@pytest.mark.parametrize("behind_a_proxy", [True, False])
def test_readers_collapsing_onto_one_address_are_noticed(stories, editor, capsys, behind_a_proxy):
    build_everything()
    for number in range(10):
        client = browser(address="10.0.0.1" if behind_a_proxy else f"203.0.{number}.1")
        for story in stories[:5]:
            client.get(
                story.get_absolute_url(),
                headers={"User-Agent": f"Mozilla/5.0 Firefox/14{number}.0"},
            )
    failed, text = told(editor, capsys)
    assert failed == ("X-Forwarded-For" in text) == behind_a_proxy


def test_reads_with_no_word_from_the_script_are_a_warning(stories, editor, capsys):
    crowd_reads(stories[0], readers=50)
    build_everything()
    failed, text = told(editor, capsys)
    assert (failed, "Our script has reported nothing" in text) == (False, True)


def test_dropped_reads_are_told(editor, clicked, capsys):
    DroppedReads.objects.create(day=int(time.time()) // 86_400, count=3)
    failed, text = told(editor, capsys)
    assert (failed, "3 reads were dropped" in text) == (True, True)


def test_an_articles_page_explains_each_strategys_box(editor):
    story = publish("Otters return to the harbour", "The otters swam by the pier.")
    close = publish("Harbour otter has cubs", "Cubs were seen at the pier.")
    publish("<b>Budget</b> passes", "The council voted.")
    crowd_reads(story, close, readers=4)
    build_everything()
    rule("boost", close)
    response = editor.get(article_url(story))
    blend, similar, also_read, trending = re.split(
        "Blend|Similar|Also read|Trending", page_text(response)
    )[1:]
    assert all(close.title in each for each in (blend, similar, also_read, trending))
    for expected in (
        "Text similarity 0.",
        "Reader similarity 1.00",
        "read both: 4",
        "Boosted by a rule",
        "harbour",
        "pier",
    ):
        assert expected in also_read
    assert sum(map(int, re.findall(r"(\d+)%", blend.partition("<b>")[0]))) == pytest.approx(
        100, abs=2
    )
    assert "<b>" not in response.text


def test_an_articles_page_cites_no_reading_of_fewer_than_three(stories, editor):
    for story in stories[:2]:
        record_read(reader(f"ann{story.pk}"), story)
        record_read("bob", story)
    build_everything()
    text = page_text(editor.get(article_url(stories[0])))
    assert not re.search("ann|bob|read both|Reader similarity|readers \\d", text)


def test_an_articles_page_says_where_it_is_recommended_and_its_clicks(stories, editor, clicked):
    text = page_text(editor.get(article_url(clicked)))
    assert "Those that recommend it 4 2 50.0% 1" in text
    assert "Story0 foot 4 2 50.0% 1" in text
    assert "Its own 4 2 50.0% 1" in page_text(editor.get(article_url(stories[0])))


def test_the_map_puts_each_article_among_its_own_subject(editor):
    stories = publish_many(90, subjects=6)
    build_everything()
    points = {title: place for _id, title, _section, *place in editor.get(f"{MAP}points/").json()}
    assert len(points) == 90
    for number in range(90):
        own = points[f"Story{number}"]
        nearest = sorted(points, key=lambda title: math.dist(own, points[title]))[1:4]
        assert {int(title[5:]) % 6 for title in nearest} == {number % 6}
    closest = editor.get(f"{MAP}closest/{id_of(stories[0])}/").json()["closest"]
    assert [title for _id, title, _score in closest[:3]] == [
        each.title for each in boxed(stories[0], strategy="similar", limit=3)
    ]


@pytest.mark.parametrize("articles", [0, 1, 2])
def test_every_page_opens_on_a_site_with_next_to_nothing(editor, articles):
    stories = [publish("Same") for _ in range(articles)]
    for _state in ("before a build", "after it"):
        assert {
            editor.get(url).status_code for url in (OVERVIEW, MAP, f"{MAP}closest/{'9' * 30}/")
        } == {200}
        build_everything()
    assert all(0 <= x <= 1 and 0 <= y <= 1 for *_, x, y in editor.get(f"{MAP}points/").json())
    assert all(editor.get(article_url(each)).status_code == 200 for each in stories)


@pytest.mark.slow
def test_more_data_costs_no_page_a_query_more(stories, editor, clicked, tick):
    lists = [f"/admin/django_recsim/{each}/" for each in ("article", "rule", "experiment")]

    def queries():
        counts = []
        for url in (OVERVIEW, MAP, article_url(clicked), *lists):
            editor.get(url)
            with CaptureQueriesContext(connection) as captured:
                editor.get(url)
            counts.append(len(captured))
        return counts

    def grow(name, count):
        more = [
            publish(f"{name}{n}", prose(f"{name}{n}y"), section=f"{name}{n}") for n in range(count)
        ]
        crowd_reads(*stories, *more)
        build_everything()
        for story in more:
            rule("pin", clicked, under_article=story)
            see_box(browser(), cached_page(story), click=clicked)
        Experiment.objects.create(name=name, placement=name)
        tick()
        return queries()

    # A box that has to look further for variety takes two queries more.
    assert grow("few", 5) == pytest.approx(grow("many", 40), abs=2)


def test_charts_keep_their_coordinates_in_any_locale(editor, clicked, settings):
    settings.LANGUAGE_CODE, settings.USE_THOUSAND_SEPARATOR = "de", True
    with translation.override("de"):
        for url in (OVERVIEW, article_url(clicked)):
            markup = editor.get(url).text
            assert "50,0%" in markup
            assert not re.search(r'\b(x|y|cx|cy|height|width|href)="[^"]*\d(,\d|\.\d{3}\.)', markup)

"""What an editor submits is applied once, or refused aloud."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.db import IntegrityError, connections
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from django_recsim.models import Experiment, Read, Rule
from django_recsim.shortcuts import is_profiled
from django_recsim.storage import sql
from django_recsim.tasks import update
from tests.newsroom import (
    boxed,
    browser,
    cached_page,
    fans,
    id_of,
    page_text,
    publish,
    render,
    rule,
    run,
    see_box,
    staff,
)

pytestmark = pytest.mark.django_db

OURS = "/admin/django_recsim/"
BAN = {"kind": "ban", "section": "News"}
TRIAL = {"name": "Test", "placement": "foot", "first": "blend", "second": "latest", "share": 50}


def told(response):
    return " ".join(map(str, response.context["messages"]))


@pytest.mark.every_database
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("model", "fields"), [(Rule, BAN), (Experiment, TRIAL)])
def test_a_double_click_on_save_adds_one(listed, editor, model, fields):
    together = Barrier(2)

    def click(client):
        together.wait()
        try:
            return client.post(f"{OURS}{model._meta.model_name}/add/", fields, follow=True)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        responses = list(pool.map(click, [editor, browser(User.objects.get())]))
    assert (model.objects.count(), LogEntry.objects.count()) == (1, 1)
    assert sorted("is saved already" in each.text for each in responses) == [False, True]


def test_a_rule_that_differs_only_in_its_note_is_added(listed, editor):
    for note in ("Legal", "Taste"):
        editor.post(f"{OURS}rule/add/", {**BAN, "note": note})
    assert Rule.objects.count() == 2


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("ban", "under_section", "News"),
        ("ban", "placement", "foot"),
        ("bury", "other_section", "News"),
        ("pin", "section", "News"),
        ("boost", "section", "News"),
    ],
)
def test_a_field_that_a_rule_cannot_use_is_refused(listed, editor, kind, field, value):
    sent = {"kind": kind, "article": id_of(listed[0]), field: value}
    response = editor.post(f"{OURS}rule/add/", sent)
    assert not Rule.objects.exists()
    assert "has no use for this" in response.context["adminform"].form.errors[field][0]


def test_a_second_editor_is_told_before_overwriting_a_change(listed, editor):
    url = f"{OURS}rule/{rule('bury', section='News').pk}/change/"

    def save(page, **fields):
        version = page.context["adminform"].form["version"].value()
        return editor.post(url, {"section": "News", "version": version, **fields})

    opened = editor.get(url)
    assert [save(opened, kind="ban").status_code for _click in range(2)] == [302, 302]
    refused = save(opened, kind="bury", note="Dull")
    assert "It now says: Never recommend the section News" in page_text(refused)
    assert Rule.objects.get().kind == "ban"
    save(refused, kind="bury", note="Dull")
    assert Rule.objects.get().note == "Dull"


def test_rules_changed_in_bulk_hold_at_once(listed):
    first, second, third, *_ = boxed(listed[0])
    Rule.objects.bulk_create([Rule(kind="ban", article_id=id_of(first))])
    assert boxed(listed[0])[0] == second
    Rule.objects.update(article=id_of(third), kind="pin")
    assert boxed(listed[0])[0] == third
    Rule.objects.bulk_update([Rule(pk=Rule.objects.get().pk, kind="ban")], ["kind"])
    assert third not in boxed(listed[0])


@pytest.mark.every_database
def test_the_database_allows_one_running_experiment_in_a_placement():
    for stopped in (timezone.now(), timezone.now(), None):
        Experiment.objects.create(**TRIAL, stopped=stopped)
    Experiment.objects.create(name="Elsewhere")
    for placement in ("foot", ""):
        with pytest.raises(IntegrityError), sql.atomic():
            Experiment.objects.create(name="Second", placement=placement)


@pytest.mark.every_database
@pytest.mark.django_db(transaction=True)
def test_an_upgrade_stops_all_but_the_latest_experiment_in_a_placement():
    graph = MigrationLoader(sql.connection()).graph
    [migration] = (each for each in graph.nodes if "one_running" in each[1])
    [previous] = (each.key for each in graph.node_map[migration].parents)
    before = graph.make_state(previous).apps
    old = before.get_model("django_recsim.Experiment").objects.using(sql.alias())
    run("migrate", *previous, "--database", sql.alias())
    try:
        for name, placement in [("Earlier", "foot"), ("Later", "foot"), ("Side", "side")]:
            old.create(name=name, placement=placement)
    finally:
        run("migrate", "django_recsim", "--database", sql.alias())
    old.create(name="By the last release", placement="top")
    stopped = Experiment.objects.exclude(stopped=None).get()
    assert (stopped.name, Experiment.objects.count()) == ("Earlier", 4)


@pytest.mark.parametrize("arm", ["similar", "also_read"])
def test_a_strategy_that_needs_an_article_is_refused_where_boxes_have_none(listed, editor, arm):
    front = render('{% read_next placement="front" %}').partition('data-recsim-box="')[2]
    see_box(browser(), {"url": "http://testserver/", "boxes": [front.partition('"')[0]]})
    see_box(browser(), cached_page(listed[0]))
    update()
    sent = {**TRIAL, "second": arm}
    refused = editor.post(f"{OURS}experiment/add/", {**sent, "placement": "front"})
    assert "are under no article" in page_text(refused)
    assert editor.post(f"{OURS}experiment/add/", sent).status_code == 302


@pytest.mark.parametrize("act", ["erase", "stop"])
def test_erasing_a_reader_is_asked_about_first(act):
    [ann] = fans(publish("Story"), "ann")
    client, url = browser(staff("support", "handle_privacy")), f"{OURS}privacyrequest/act/"
    sent = {"key": ann.pk, "act": act, "q": "ann"}
    assert "Erase the history of ann" in page_text(client.post(url, sent, follow=True))
    assert (Read.objects.count(), is_profiled(ann), LogEntry.objects.count()) == (1, True, 0)
    first, second = (client.post(url, {**sent, "confirmed": "yes"}, follow=True) for _ in range(2))
    assert (Read.objects.count(), is_profiled(ann)) == (0, act == "erase")
    assert (told(first), told(second)) == ("1 read was erased.", "No read of theirs is left.")

"""Runs the code in the editors' and marketers' guides, and in the page on text similarity."""

import json
import re
import shlex
from ast import literal_eval
from base64 import b64encode
from dataclasses import asdict
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from django.contrib import admin
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from django_recsim import conf, signals
from django_recsim.engine.text.options import TextOptions
from django_recsim.models import Campaign
from django_recsim.reports import campaign_results, overview_tables
from django_recsim.shortcuts import reading_history
from django_recsim.sources import configured
from tests.campaigns.mail.sending import body, send
from tests.campaigns.marketing import newsletter, recipient_access
from tests.docs.guides import blocks_under, execute, table_rows
from tests.host.models import Story
from tests.mail_server import MailServer, smtp_settings
from tests.newsroom import (
    ago,
    api,
    boxed,
    browser,
    build,
    cached_page,
    crowd_reads,
    fans,
    names,
    prose,
    publish,
    publish_many,
    reader,
    request_from,
    rows_of,
    run,
    see_box,
    staff,
    targets,
)

pytestmark = pytest.mark.django_db


def curl(command):
    """Make a curl command's request with the test client, typing the password that it asks for."""
    words = shlex.split(command.replace("\\\n", ""))
    options = {word: words[n + 1] for n, word in enumerate(words) if word in ("-u", "-H", "-d")}
    [url] = [urlsplit(word) for word in words if word.startswith("https://")]
    credentials = b64encode(f"{options['-u']}:secret".encode()).decode()
    client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Basic {credentials}"})
    if "-d" in options:
        return client.post(url.path, options["-d"], options["-H"].removeprefix("Content-Type: "))
    return client.get(f"{url.path}?{url.query}")


def apply_settings(block, configure):
    configure(**execute(block, RECSIM={})["RECSIM"])


@pytest.fixture
def members():
    """Ann and Bob, who each have some strength for the story "Candidate"."""
    seed = publish("Seed")
    crowd_reads(seed, publish("Candidate"))
    return fans(seed, "ann", "bob")


@pytest.fixture
def story():
    stories = publish_many(6, subjects=2)
    build()
    return stories[0]


@pytest.fixture
def show_box(story, time_machine):
    """Return a function that shows the story's box to one reader for each outcome."""

    def show(*outcomes):
        page = cached_page(story)
        for number, outcome in enumerate(outcomes):
            see_box(browser(address=f"203.0.{number}.1"), page, **outcome)
        time_machine.move_to(ago(minutes=-1))
        run("recsim_build", "rollups")

    return show


def test_the_panels_example_prints_the_stories_on_the_drafts_subject(capsys):
    stories = publish_many(40)
    build()
    [block] = blocks_under("panel.md", "In Python")
    execute(block, Story=Story, html=f"<p>{prose('subject0y', 'draft')}</p>")
    printed = {tuple(line.split()[:2]) for line in capsys.readouterr().out.splitlines()}
    assert printed == {(story.title, story.get_absolute_url()) for story in stories[::10]}


def test_the_mixins_add_their_actions_and_our_pages_to_a_sites_own_admin(rf):
    [block] = blocks_under("campaigns.md", "Adding the actions to your own admin")
    classes, site = execute(block, admin=admin), admin.AdminSite(name="own")
    site.register(Story, classes["StoryAdmin"])
    site.register(User, classes["SubscriberAdmin"])
    request = rf.get("/")
    request.user = staff("marketer", "export_targets")

    def actions(model):
        return [label for _, label in site.get_model_admin(model).get_action_choices(request, [])]

    assert actions(Story) == [
        "Campaign: who should hear about these?",
        "Campaign: each reader’s best of these",
    ]
    assert actions(User) == ["Campaign: what should each get?"]
    assert site.is_registered(Campaign)


def test_a_mail_has_the_documented_sender_links_and_greeting(
    members, settings, configure, monkeypatch, tmp_path, request
):
    server = MailServer()
    server.start()
    request.addfinalizer(server.stop)
    for name, value in smtp_settings(server.port).items():
        setattr(settings, name, value)
    apply_settings(*blocks_under("mail.md", "Setting it up"), configure)
    configure(MAILS_PER_MINUTE=10**7)
    template = tmp_path / "django_recsim" / "mail" / "campaign.html"
    template.parent.mkdir(parents=True)
    template.write_text(*blocks_under("mail.md", "Your own templates"))
    settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": [tmp_path]}]
    User.objects.filter(username="ann").update(first_name="Ann")
    monkeypatch.setattr(
        type(configured.audience()),
        "get_columns",
        lambda self, member: {"first_name": member.first_name},
    )

    sender = browser(staff("sender", "export_targets", "send_campaigns"))
    newsletter(sender)
    send(sender)

    mail = server.mail_to("ann")
    assert mail["From"] == "The Courier <news@example.com>"
    assert "<h1>Good morning, Ann</h1>" in body(mail)
    path = Story.objects.get(title="Candidate").get_absolute_url()
    assert f"https://example.com{path}" in body(mail)
    assert "<h1>Good morning, reader</h1>" in body(server.mail_to("bob"))


def test_the_unsubscribing_calls_change_the_lists_and_reach_the_receivers(
    members, django_capture_on_commit_callbacks, request
):
    calls, receivers = blocks_under("mail.md", "Bounces and your own preference page")
    heard = []
    receivers = execute(receivers.replace(": ...", ": heard.append(locals())"), heard=heard)
    request.addfinalizer(lambda: signals.unsubscribed.disconnect(receivers["on_unsubscribed"]))
    request.addfinalizer(lambda: signals.resubscribed.disconnect(receivers["on_resubscribed"]))
    with django_capture_on_commit_callbacks(execute=True):
        execute(calls)
    ann, bob = (str(member.pk) for member in members)
    assert [(each["email"], each["reader_key"], each.get("cause")) for each in heard] == [
        ("ann@example.com", ann, "unsubscribed"),
        ("bob@example.com", bob, "bounced"),
        ("ann@example.com", ann, None),
    ]
    assert names(targets("--per-reader", 1)) == ["ann"]


def test_the_example_views_record_a_sign_up_and_a_payment():
    [block] = blocks_under("conversions.md", "Recording a conversion")
    user, paid_at = reader("ann"), timezone.now().replace(microsecond=0)
    views = execute(block, login=login, user=user, paid_at=paid_at)
    views["sign_up"](request_from(browser()))
    views["payment_webhook"](request_from(browser()))
    recorded = {each["kind"]: each["value"] for each in reading_history(user)["conversions"]}
    assert recorded == {"signed_up": None, "subscribed": "9.99"}


def test_the_curl_command_records_one_conversion_however_often_it_runs(time_machine):
    time_machine.move_to(datetime(2027, 1, 10, 10, tzinfo=UTC), tick=False)
    staff("checkout", "act_for_readers")
    [command] = blocks_under("conversions.md", "In the API")
    assert [curl(command).json() for _ in range(2)] == [{"recorded": True}] * 2
    [conversion] = reading_history("42")["conversions"]
    assert (conversion["kind"], conversion["value"]) == ("subscribed", "9.99")
    assert datetime.fromisoformat(conversion["at"]) == datetime(2027, 1, 10, 9, 30, tzinfo=UTC)


def test_the_curl_commands_fetch_the_figures_that_the_page_shows(story, show_box):
    clicked = boxed(story)[0]
    show_box({}, {}, {"click": clicked}, {"click": clicked, "finish": True})
    staff("editor", "view_article")
    commands, example = blocks_under("figures.md", "In the API")
    as_json, as_csv = map(curl, commands.splitlines())
    answer, example = as_json.json(), json.loads(example)
    assert answer["days"] == example["days"]
    assert answer["tables"]["boxes"] == example["tables"]["boxes"]
    [row] = example["tables"]["boxes"]
    assert rows_of(as_csv.text) == [{name: str(value) for name, value in row.items()}]
    assert as_csv["Content-Disposition"].endswith('-boxes.csv"')


def test_the_page_on_figures_lists_every_table_with_its_columns():
    documented = [
        (name, re.sub(r" \(.*?\)", "", rest[-1]).split(", "))
        for name, *rest in table_rows("figures.md")
        if len(rest) == 2
    ]
    tables = [*overview_tables.TABLES.values(), *campaign_results.TABLES.values()]
    assert sorted(documented) == sorted((table.name, list(table.columns)) for table in tables)


def test_the_example_table_gets_a_file_and_rows(show_box, request):
    show_box({}, {})
    [block] = blocks_under("figures.md", "Adding a table")
    request.addfinalizer(lambda: overview_tables.TABLES.pop("quiet_boxes"))
    execute(block, **vars(overview_tables))
    editor = browser(staff("editor", "view_article"))
    file = editor.get("/admin/django_recsim/overview/quiet_boxes/csv/").content
    assert rows_of(file.decode("utf-8-sig")) == [{"placement": "foot", "seen": "2"}]
    tables = api(editor, "get", "overview").json()["tables"]
    assert tables["quiet_boxes"] == [{"placement": "foot", "seen": 2}]


def test_the_call_for_a_recipient_answers_with_the_documented_fields(members):
    marketer = browser(staff("marketer", "export_targets"))
    path, key = recipient_access(newsletter(marketer, repeat="daily", per_reader=1))
    headers = {"Authorization": f"Bearer {key}"}
    answer = Client().get(path, {"reader": members[0].pk}, headers=headers).json()
    example = json.loads(*blocks_under("feeds.md", "The call"))
    assert answer.keys() == example.keys()
    [article] = answer["articles"]
    assert article.keys() == example["articles"][0].keys()
    assert article["title"] == "Candidate"


def test_the_classic_text_pipeline_finds_the_articles_on_a_topic(configure):
    apply_settings(*blocks_under("text.md", "CONTENT options"), configure)
    assert conf.text_options() == TextOptions(weighting="presence", ngrams=3, reduced_share=1)
    first, *others = publish_many(40)[::10]
    build()
    assert set(boxed(first, strategy="similar")) == set(others)


def test_the_page_on_text_gives_the_default_of_every_option():
    documented = {name: literal_eval(default) for name, default, _ in table_rows("text.md")}
    assert documented == asdict(TextOptions())

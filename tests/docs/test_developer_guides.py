"""Runs the code blocks of the developers' guides, and checks what the text says of them.

Other tests run the blocks of django-cms.md, jinja2.md and testing.md, most of those of
extending.md and recipes.md, the nginx block, and the management commands.
"""

import ast
import json
import re
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
from django.contrib.staticfiles import finders
from django.db.models import F, Value
from django.http import HttpResponse
from django.test import RequestFactory

from django_recsim import conf
from django_recsim.api.urls import ROUTES
from django_recsim.models import BoxView, Depth, Read
from django_recsim.shortcuts import reading_history, recommend, record_read
from django_recsim.sources import ArticleSource, ReaderPolicy
from example_site.news import embeddings
from tests.docs.guides import blocks_under, execute, table_rows
from tests.host.models import Story, Subscriber, Tag
from tests.host.recsim import ActiveUsers, NewsroomSource, StorySource
from tests.newsroom import (
    boxed,
    browser,
    build,
    crowd_reads,
    headlines,
    id_of,
    prose,
    publish,
    publish_many,
    reader,
    render,
    request_from,
    rule,
    run,
    script_payload,
    see_box,
    targets,
)

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def news(monkeypatch):
    """The guides' app `news`. Its Story is the test site's, with two fields more."""

    def add_module(name, code="", **names):
        monkeypatch.setitem(sys.modules, f"news.{name}", module := ModuleType(name))
        vars(module).update(execute(code, **names))
        return module

    for name, key in {"is_premium": "premium", "author": "author"}.items():
        field = property(lambda story, key=key: story.attributes.get(key))
        monkeypatch.setattr(Story, name, field, raising=False)
    add_module("models", Story=Story)
    return add_module


@pytest.fixture
def apply_settings(settings):
    def apply(code):
        settings.RECSIM = execute(code, RECSIM=dict(settings.RECSIM))["RECSIM"]

    return apply


@pytest.fixture
def complete_source(news, configure):
    """Uses a StorySource in which `...` stands for the rest. The test site's supplies that."""

    def use(code, **names):
        news("recsim", code, ArticleSource=StorySource, **names)
        configure(SOURCES=["news.recsim.StorySource"])

    return use


def links(markup):
    return re.findall(r"<a href=[^>]*>([^<]*)<", markup)


def titles(items):
    return [item.title for item in items]


def titles_read_by(who):
    return [read["title"] for read in reading_history(who)["reads"]]


class TestSources:
    def test_the_first_source_lists_published_stories_with_their_sections(
        self, news, apply_settings
    ):
        source, settings = blocks_under("sources.md")
        news("recsim", source)
        apply_settings(settings)
        derby, budget = publish("Derby", section="Sport"), publish("Budget", days_ago=2)
        publish("Draft", draft=True)
        publish("Tomorrow", days_ago=-1)
        build()
        assert boxed(strategy="latest") == [derby, budget]
        assert boxed(section="Sport") == [derby]

    def test_attributes_come_from_booleans_strings_and_querysets(self, complete_source):
        complete_source(*blocks_under("sources.md", "Attributes"))
        story = publish("Otter", attributes={"premium": True, "author": "Ann"})
        story.tags.set(Tag.objects.create(name=name) for name in ("nature", "harbour"))
        publish("Budget")
        build()
        for attribute in ("premium:true", "author:Ann", "tag:nature", "tag:harbour"):
            assert boxed(where=attribute) == [story]
        assert boxed(where="author:ann") == []

    def test_the_original_label_keeps_a_ban(self, news, configure, complete_source):
        class Before(StorySource):
            original_label = "news.story"

        news("before", Before=Before)
        configure(SOURCES=["news.before.Before"])
        banned, other = publish("Banned"), publish("Other")
        build()
        rule("ban", banned)
        complete_source(*blocks_under("sources.md", "Renaming a model"), Article=Story)
        build()
        assert boxed() == [other]

    def test_a_customers_page_view_reaches_their_campaign(self, news, configure):
        customers = Subscriber.objects.annotate(
            customer_id=F("customer"), email=F("address"), newsletter=Value(True)
        )
        news("models", Customer=SimpleNamespace(objects=customers))
        news("recsim", *blocks_under("sources.md", "Audience"))
        configure(AUDIENCE="news.recsim.Customers", READERS="news.recsim.Paywall")
        Subscriber.objects.create(customer="c7", address="ann@example.com")
        read, unread = publish("Otter"), publish("Cubs")
        crowd_reads(read, unread)
        build()
        ann = browser()
        (signed_in := HttpResponse()).set_signed_cookie("customer", "c7")
        ann.cookies.update(signed_in.cookies)
        ann.get(read.get_absolute_url())
        build()
        assert titles_read_by("c7") == ["Otter"]
        assert [row["email"] for row in targets("--article", unread.pk)] == ["ann@example.com"]


class TestSettings:
    def test_every_setting_is_listed_with_its_default(self):
        listed = {key: ast.literal_eval(default) for key, default, _ in table_rows("settings.md")}
        assert listed == {key: [] if each == () else each for key, each in conf.DEFAULTS.items()}

    def test_the_example_passes_the_checks(self, news, apply_settings):
        news("recsim", StorySource=StorySource, Subscribers=ActiveUsers)
        apply_settings(*blocks_under("settings.md"))
        assert "no issues" in run("check", "--fail-level", "WARNING")

    def test_two_proxies_are_skipped_to_find_the_reader(self, apply_settings):
        forged, client, cdn = "192.0.2.9", "203.0.113.1", "198.51.100.7"
        request = RequestFactory().get("/", HTTP_X_FORWARDED_FOR=f"{forged}, {client}, {cdn}")
        assert ReaderPolicy().get_address(request) == cdn
        apply_settings(*blocks_under("caches.md"))
        assert ReaderPolicy().get_address(request) == client

    def test_a_strategy_works_under_its_name(self, news, apply_settings):
        strategy, settings = blocks_under("extending.md", "A strategy")
        news("strategies", strategy)
        apply_settings(settings)
        story, _ = (publish(title, section="Sport") for title in ("Derby", "Cup"))
        publish("Budget")
        box = render('{% read_next story strategy="same_section" %}', story=story)
        assert (headlines(box), "From the same section" in box) == (["Cup"], True)


class TestBoxes:
    def test_the_first_box_has_five_other_stories(self):
        story, *others = publish_many(7)
        first, _ = blocks_under("boxes.md")
        assert headlines(render(first, story=story)) == titles(others[:5])

    def test_the_sidebar_has_the_three_most_read_in_sport(self):
        for readers in range(3, 8):
            story = publish(f"Read{readers}", section="Sport" if readers < 7 else "News")
            crowd_reads(story, readers=readers)
        build()
        _, sidebar = blocks_under("boxes.md")
        assert headlines(render(sidebar)) == ["Read6", "Read5", "Read4"]

    def test_a_template_renders_the_similar_stories_itself(self):
        story = publish_many(20)[0]
        build()
        [loop] = blocks_under("boxes.md", "Template tags")
        assert links(render(loop, story=story)) == ["Story10"]

    def test_recommend_leaves_out_what_the_requests_reader_has_read(self, capsys):
        story, read, _ = (publish(title, section="Sport", days_ago=2) for title in "ABC")
        record_read(ann := reader("ann"), read)
        [code] = blocks_under("boxes.md", "recommend")
        execute(code, story=story, request=request_from(browser(ann)))
        assert capsys.readouterr().out == "C More from Sport\n"

    @pytest.fixture
    def story(self, newsroom_source):
        for title, section, region, author, premium in [
            ("North", "News", "north", "Bob", False),
            ("Coast", "Sport", "coast", "Ann", False),
            ("Premium", "Culture", "coast", "Bob", True),
            ("Current", "Sport", "south", "Ann", False),
        ]:
            attributes = {"region": region, "author": author, "premium": premium}
            story = publish(title, section=section, attributes=attributes)
        build()
        return story

    def test_python_filters_by_attributes_and_ranks_a_given_list(self, story):
        code, _ = blocks_under("boxes.md", "Filtering")
        found = Story.objects.filter(title__in=["North", "Premium"])
        request = request_from(browser())
        lists = execute(
            code, recommend=recommend, story=story, request=request, search_results=found
        )
        assert sorted(titles(lists["regional"])) == ["Coast", "North"]
        assert titles(lists["by_others"]) == ["Premium"]
        assert sorted(titles(lists["ranked"])) == ["North", "Premium"]

    def test_a_template_filters_by_a_string_or_a_dict(self, story):
        _, template = blocks_under("boxes.md", "Filtering")
        first, second = render(template, story=story).split('aria-label="More by this author"')
        assert (headlines(first), headlines(second)) == (["North"], ["Coast"])

    def test_the_stylesheet_uses_each_css_variable(self):
        css, _ = blocks_under("boxes.md", "Restyling")
        used = re.findall(
            r"var\((--[\w-]+)", Path(finders.find("django_recsim/box.css")).read_text()
        )
        listed = {row[0] for row in table_rows("boxes.md") if row[0].startswith("--")}
        assert set(re.findall(r"--[\w-]+", css)) < listed == set(used)

    @pytest.mark.parametrize(
        ("name", "tag"),
        [
            ("news/box.html", '{% read_next template="news/box.html" %}'),
            ("django_recsim/box.html", "{% read_next %}"),
        ],
    )
    def test_a_template_adds_summaries(self, name, tag, settings, tmp_path, monkeypatch):
        _, template = blocks_under("boxes.md", "Restyling")
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(template)
        settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": [tmp_path]}]
        monkeypatch.setattr(StorySource, "get_summary", lambda self, story: story.body)
        publish("Otter", "It has cubs.")
        box = render(tag)
        assert ("Otter</a> It has cubs.</li>" in box, "For you</h2>" in box) == (True, True)


class TestLists:
    def test_a_feeds_cursor_leads_to_the_rest(self):
        stories = publish_many(30)
        build()
        [code] = blocks_under("lists.md", "A feed")
        names = execute(code, request=request_from(browser(reader("ann"))))
        page, more = names["page"], names["more"]
        assert (len(page.items), more.next_cursor) == (20, None)
        assert sorted(titles(page.items + more.items)) == sorted(titles(stories))

    def test_the_script_reports_a_list_in_track_box(self):
        stories = publish_many(4)
        crowd_reads(*stories[:3])
        build()
        [template] = blocks_under("lists.md", "In a template")
        page = (client := browser()).get("/page/", query_params={"template": template})
        assert "<h2>Most read</h2>" in page.text
        assert sorted(links(page.text)) == titles(stories[:3])
        see_box(client, script_payload(page), click=stories[1])
        views = BoxView.objects.values_list("placement", "clicked")
        assert list(views) == [("strip", id_of(stories[1]))]

    def test_python_reports_one_view_with_a_click_and_a_finished_read(self):
        story = publish("Otter")
        execute(*blocks_under("lists.md", "In Python or an app"), user=reader("ann"))
        views = BoxView.objects.values_list("placement", "clicked", "finished")
        assert list(views) == [("app", id_of(story), 1)]
        assert list(Read.objects.values_list("from_box", "depth")) == [(1, Depth.FINISHED)]


class TestApi:
    def test_the_request_gets_the_response_that_is_shown(self, news, configure, time_machine):
        class Source(NewsroomSource):
            original_label = "news.story"
            public_attributes = ["premium"]

            def get_url(self, article):
                return f"/story/{article.pk}/"

        news("recsim", Source=Source)
        configure(SOURCES=["news.recsim.Source"])
        time_machine.move_to(datetime(2027, 1, 3, 9, 30, tzinfo=UTC), tick=False)
        publish("Harbour otter has cubs", prose("otter"), pk=40, attributes={"premium": False})
        publish("Otter seen in harbour", prose("otter", 1), pk=42)
        for number in range(10):
            publish(f"Other{number}", prose(f"other{number}y"), pk=number + 1)
        build()
        command, shown = blocks_under("api.md")
        _curl, url = shlex.split(command)
        answer = browser().get(url.removeprefix("https://example.com")).json()
        expected = json.loads(shown)
        assert 0 < answer["items"][0].pop("score") <= 1
        del expected["items"][0]["score"]
        assert answer == {**expected, "token": answer["token"]}

    def test_every_endpoint_is_listed(self):
        cells = (row[0] for row in table_rows("api.md"))
        listed = {re.sub(r"{\w+}", "*", cell) for cell in cells if cell.endswith("/")}
        assert listed == {
            f"{method.upper()} {re.sub(r'<\w+>', '*', route)}"
            for route, view in ROUTES.items()
            for method in ("get", "post", "put", "delete")
            if hasattr(view, method)
        }


def test_the_csv_file_gives_each_member_their_read(news, configure, tmp_path, time_machine):
    class Source(StorySource):
        original_label = "news.story"

        def get_url(self, article):
            return f"/2027/{article.slug}/"

    news("recsim", Source=Source)
    configure(SOURCES=["news.recsim.Source"])
    time_machine.move_to(datetime(2027, 1, 3, tzinfo=UTC), tick=False)
    publish("Otter", pk=42)
    publish("Floods", pk=43, slug="harbour-floods")
    ann, bob = reader("ann"), reader("bob")
    rows, command = blocks_under("importing.md", "CSV")
    (tmp_path / "reads.csv").write_text(rows)
    arguments = shlex.split(command.replace("reads.csv", str(tmp_path / "reads.csv")))[2:]
    assert "2 reads added" in run(*arguments)
    assert (titles_read_by(ann), titles_read_by(bob)) == (["Otter"], ["Floods"])
    assert "0 reads added" in run(*arguments)


class TestEmbeddings:
    def test_minilm_gives_a_source_its_method_and_name(self, news):
        """tests/live/test_embeddings.py runs such a source with the real model."""
        news("embeddings", MiniLM=embeddings.MiniLM)
        source = execute(*blocks_under("embeddings.md", "With all-MiniLM-L6-v2"))["StorySource"]
        assert issubclass(source, ArticleSource)
        assert source.embed is embeddings.MiniLM.embed
        assert source.embedding_name == embeddings.REPOSITORY

    def test_a_sites_own_model_links_stories_that_share_no_word(self, complete_source, configure):
        meanings = {"Car": [1, 0], "Automobile": [2, 0], "Doctor": [0, 1]}
        model = SimpleNamespace(encode=lambda texts: [meanings[text.strip()] for text in texts])
        [code] = blocks_under("embeddings.md", "With your own model")
        complete_source(code, load_model=lambda: model)
        configure(CONTENT={"reduction": None})  # The topics of three words are noise.
        car, automobile, _ = map(publish, meanings)
        build()
        assert boxed(car, strategy="similar") == [automobile]

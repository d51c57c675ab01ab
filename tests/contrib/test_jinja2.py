"""A site set up by the code blocks of docs/jinja2.md."""

import re

import jinja2
import pytest
from django.http import HttpResponse
from django.shortcuts import render
from django.template import engines
from django.template.loader import render_to_string
from django.urls import include, path
from django.utils import translation
from django.utils.functional import SimpleLazyObject

from django_recsim.models import Depth, Read
from django_recsim.shortcuts import record_read
from django_recsim.templatetags.recsim import register
from tests.contrib.recipes import code_blocks
from tests.host.models import Story
from tests.newsroom import browser, build, call, headlines, publish, reader, script_payload

pytestmark = pytest.mark.django_db

BLOCKS = code_blocks("jinja2.md")
TEMPLATES = {
    **{name.removeprefix("news/jinja2/"): text for name, text in BLOCKS.items()},
    "news/macros.html": "{% macro most_read() %}{{ read_next() }}{% endmacro %}",
}
ESCAPED = "Otters &amp; &lt;seals&gt;"


def story_page(request, pk, slug):
    context = {"story": Story.objects.get(pk=pk), "paywalled": "wall" in request.GET}
    if text := request.GET.get("template"):
        return HttpResponse(rendered(text, request, **context))
    return render(request, "news/story.html", context)


class Site:
    urlpatterns = [
        path("stories/<int:pk>/<slug>/", story_page),
        path("recsim/", include("django_recsim.urls")),
    ]


@pytest.fixture(autouse=True)
def set_up(settings):
    settings.ROOT_URLCONF = Site
    before = settings.TEMPLATES

    def with_options(templates=TEMPLATES, **options):
        names = {"TEMPLATES": before}
        exec(BLOCKS["settings.py"], names)
        names["TEMPLATES"][0]["OPTIONS"].update(loader=jinja2.DictLoader(templates), **options)
        settings.TEMPLATES = names["TEMPLATES"]

    with_options()
    return with_options


@pytest.fixture
def story():
    publish("Otters & <seals>", days_ago=1)
    publish("Budget passes", days_ago=2)
    return publish("Derby drawn", days_ago=3)


def rendered(text, request=None, **context):
    return engines["jinja2"].from_string(text).render(context, request)


def test_every_tag_is_a_function():
    assert register.tags.keys() <= engines["jinja2"].env.globals.keys()


def test_the_page_has_a_box_and_a_list(story):
    publish("Bridge shut", days_ago=4)
    page = browser().get(story.get_absolute_url()).text
    assert (headlines(page), page.count("data-recsim-box")) == (["Bridge shut"], 2)
    assert re.findall(r'class="latest"[^>]*>([^<]*)', page) == [ESCAPED, "Budget passes"]


@pytest.mark.parametrize(("query", "depth"), [("", Depth.READ), ("?wall", Depth.WALLED)])
def test_the_page_reports_its_paywall(story, query, depth):
    build()
    browser().get(story.get_absolute_url() + query)
    assert Read.objects.get().depth == depth


def test_the_page_is_the_same_for_every_reader(story):
    build()
    user = reader("ann")
    record_read(user, Story.objects.get(title="Budget passes"))
    known, unknown = (browser(who).get(story.get_absolute_url()) for who in (user, None))
    assert known.content == unknown.content
    assert not known.cookies
    assert not known.has_header("Vary")


def test_lazy_variables_such_as_the_user_are_left_alone(story):
    user = SimpleLazyObject(lambda: pytest.fail("This would make the page vary by cookie."))
    assert headlines(rendered("{{ read_next(story) }}", story=story, user=user))


@pytest.mark.parametrize("autoescape", [True, False])
@pytest.mark.parametrize("filters", ["", "|trim", "|e"])
def test_the_html_is_that_of_the_tags(set_up, story, rf, autoescape, filters):
    set_up(autoescape=autoescape)
    tags = "{% load recsim %}{% track_read story %}{% read_next story limit=1 %}"
    functions = "{{ track_read(story) }}{{ read_next(story, limit=1) }}"
    page = rendered(functions.replace(")", f"){filters}"), story=story, request=rf.get("/"))
    assert page == engines["django"].from_string(tags).render({"story": story}, rf.get("/"))
    assert headlines(page) == [ESCAPED]


def test_the_privacy_control_is_that_of_the_tag():
    tag = engines["django"].from_string("{% load recsim %}{% privacy_control %}")
    page = rendered("{{ privacy_control() }}", csp_nonce="abc")
    assert page == tag.render({"csp_nonce": "abc"})
    assert 'nonce="abc"' in page


@pytest.mark.parametrize("undefined", [jinja2.Undefined, jinja2.DebugUndefined])
def test_an_undefined_argument_counts_as_not_given(set_up, story, undefined):
    set_up(undefined=undefined)
    text = "{{ read_next(a, section=b, limit=c, template=d, placement=e, exclude=f) }}"
    assert rendered(text) == rendered("{{ read_next() }}")
    assert len(headlines(rendered(text))) == 3


def test_strict_undefined_raises(set_up):
    set_up(undefined=jinja2.StrictUndefined)
    with pytest.raises(jinja2.UndefinedError, match="'stroy' is undefined"):
        rendered("{{ read_next(stroy) }}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("read_next(reader=1)", r"read_next\(\).*'reader'"),
        ("recommendations(limt=3)", r"recommendations\(\).*'limt'"),
        ("read_next(none, 3)", r"read_next\(\): too many"),
        ("track_read()", r"track_read\(\).*'article'"),
    ],
)
def test_a_wrong_argument_raises(text, message):
    with pytest.raises(TypeError, match=message):
        rendered("{{ " + text + " }}")


@pytest.mark.parametrize("text", ["{{ read_next(strategy='best') }}", "{{ track_read(stroy) }}"])
def test_a_wrong_value_is_logged_and_the_page_goes_out(text, logged_faults):
    assert rendered(f"<p>{text}</p>") == "<p></p>"
    assert len(logged_faults()) == 1


@pytest.mark.parametrize(
    "text",
    [
        "{{ read_next() }}",
        "{% block a %}{% for _ in [1] %}{{ read_next() }}{% endfor %}{% endblock %}",
        "{% macro box() %}{{ read_next() }}{% endmacro %}{{ box() }}",
        "{% include 'news/sidebar.html' %}",
    ],
)
def test_the_request_and_the_nonce_reach_the_box(text, rf):
    publish("Otter", language="en")
    publish("Fischotter", language="de")
    with translation.override("de"):
        page = rendered(text, rf.get("/"), csp_nonce="abc")
    assert headlines(page) == ["Fischotter"]
    assert 'nonce="abc"' in page


def test_a_macro_with_no_context_still_gives_a_box(story, rf):
    text = TEMPLATES["news/sidebar.html"].replace(" with context", "")
    page = rendered(text, rf.get("/"), csp_nonce="abc")
    assert len(headlines(page)) == 3
    assert "<script" in page
    assert "nonce" not in page


def test_the_nonce_is_the_one_in_djangos_own_header(set_up, settings, story):
    csp = pytest.importorskip("django.utils.csp", reason="needs Django 6")
    set_up(context_processors=["django.template.context_processors.csp"])
    middleware = "django.middleware.csp.ContentSecurityPolicyMiddleware"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, middleware]
    settings.SECURE_CSP = {"script-src": [csp.CSP.NONCE]}
    response = browser().get(story.get_absolute_url())
    [nonce] = set(re.findall(r'nonce="([^"]+)"', response.text))
    assert f"'nonce-{nonce}'" in response["Content-Security-Policy"]


def test_a_preview_gets_a_box_and_no_script(story, rf):
    request = rf.get("/")
    request.is_preview = True
    page = render_to_string("news/story.html", {"story": story}, request)
    assert headlines(page)
    assert "<script" not in page


@pytest.mark.parametrize("autoescape", [True, False])
def test_a_box_written_in_jinja2_is_shown_and_swapped(set_up, story, autoescape):
    set_up(autoescape=autoescape)
    build()
    user = reader("ann")
    record_read(user, Story.objects.get(title="Budget passes"))
    client, text = browser(user), "{{ read_next(story, template='news/box.html') }}"
    response = client.get(story.get_absolute_url(), {"template": text})
    assert set(headlines(response.text)) == {ESCAPED, "Budget passes"}
    [swapped] = call(client, "view", script_payload(response)).json()["boxes"]
    assert headlines(swapped) == [ESCAPED]
    assert "recsim-list" not in response.text + swapped


def test_a_jinja2_template_can_replace_the_default_box(set_up, story):
    set_up({"django_recsim/box.html": "{{ items|length }} more, {{ request is defined }}"})
    assert "2 more, False" in rendered("{{ read_next(story) }}", story=story)

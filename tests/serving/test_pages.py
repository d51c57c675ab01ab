"""A page's boxes repeat neither each other nor the stories that the page shows."""

import gzip
import re

import pytest
from asgiref.sync import async_to_sync
from django.test import AsyncClient

from django_recsim.models import Experiment
from django_recsim.shortcuts import record_read
from tests.newsroom import (
    boxed,
    browser,
    build,
    call,
    crowd_reads,
    headlines,
    publish_many,
    reader,
    render,
    rule,
    script_payload,
)

pytestmark = pytest.mark.django_db

TEASERS = (
    '{% for s in stories|slice:":4" %}<h2><a href="{{ s.get_absolute_url }}">T</a></h2>{% endfor %}'
)
FOUR_BOXES = (
    '{% read_next %}{% read_next placement="second" %}'
    '{% read_next strategy="trending" %}{% read_next section=None %}'
)


@pytest.fixture(autouse=True)
def stories():
    stories = publish_many(40, subjects=10)
    for number, story in enumerate(stories[:12]):
        crowd_reads(story, readers=15 - number, name=f"crowd{number}-")
    build()
    return stories


def open_page(template, client=None, path="/page/"):
    return (client or browser()).get(path, query_params={"template": template})


def boxes_of(response):
    return [headlines(each) for each in response.text.split("data-recsim-box=")[1:]]


def swapped(client, response, links=()):
    """Return the boxes as they are after the script's call."""
    answer = call(client, "view", {**script_payload(response), "links": list(links)}).json()
    pairs = zip(boxes_of(response), answer["boxes"], strict=True)
    return [before if html is None else headlines(html) for before, html in pairs]


def distinct(boxes):
    return len({title for box in boxes for title in box})


def titles(stories):
    return [each.title for each in stories]


def test_four_boxes_show_twenty_stories_and_trending_does_not_give_way():
    response = open_page(FOUR_BOXES)
    assert distinct(boxes_of(response)) == 20
    assert boxes_of(response)[2] == titles(boxed(strategy="trending"))
    assert int(response["Content-Length"]) == len(response.content)
    assert swapped(browser(), response) == boxes_of(response)


def test_two_boxes_under_one_article_differ_even_without_the_middleware(stories):
    html = render("{% read_next story %}{% read_next story %}", story=stories[0])
    assert len(set(headlines(html))) == 10


@pytest.mark.parametrize("template", [TEASERS + "{% read_next %}", "{% read_next %}" + TEASERS])
def test_a_box_leaves_out_the_stories_that_the_page_links_to(stories, template):
    assert boxed()[:4] == stories[:4]
    [box] = boxes_of(open_page(template))
    assert (len(box), set(box) & set(titles(stories[:4]))) == (5, set())


def test_a_link_in_running_text_is_no_story_on_the_page(stories):
    text = '<p>As we wrote in <a href="{{ stories.0.get_absolute_url }}">May</a>, it was so.</p>'
    assert boxes_of(open_page(text + "{% read_next %}")) == [titles(boxed())]


def test_a_sidebar_leaves_out_the_article_that_it_stands_beside(stories):
    [box] = boxes_of(open_page("{% read_next %}{% track_read stories.0 %}"))
    assert stories[0].title not in box


def test_a_box_can_opt_out_and_the_others_then_avoid_it():
    first, second = boxes_of(open_page("{% read_next %}{% read_next allow_repeats=True %}"))
    assert (second, distinct([first, second])) == (titles(boxed()), 10)


def test_cached_fragments_and_hand_rendered_lists_count_too():
    fragment = "{% cache 600 box %}{% read_next %}{% endcache %}"
    alone = boxes_of(open_page(fragment))
    own = (
        '{% recommendations as items %}{% for i in items %}<a href="{{ i.url }}">x</a>{% endfor %}'
    )
    assert distinct(alone + boxes_of(open_page(own + fragment))) == 10
    assert distinct(boxes_of(open_page(fragment + "{% read_next %}" + fragment))) == 15


def test_a_cached_page_has_no_repeats_and_is_put_right_only_once(django_assert_num_queries):
    client = browser(consent="none")
    first = open_page(TEASERS + FOUR_BOXES, client, "/cached/page/")
    with django_assert_num_queries(0):
        second = open_page(TEASERS + FOUR_BOXES, client, "/cached/page/")
    assert (distinct(boxes_of(first)), second.content) == (20, first.content)


def test_a_compressed_page_has_no_repeats(settings):
    ours, *others = settings.MIDDLEWARE
    settings.MIDDLEWARE = [ours, "django.middleware.gzip.GZipMiddleware", *others]
    query, headers = {"template": FOUR_BOXES}, {"accept-encoding": "gzip"}
    response = browser().get("/page/", query_params=query, headers=headers)
    assert int(response["Content-Length"]) == len(response.content)
    assert len(set(headlines(gzip.decompress(response.content).decode()))) == 20


@pytest.mark.django_db(transaction=True)
def test_under_asgi_a_page_has_no_repeats():
    response = async_to_sync(AsyncClient().get)("/page/", query_params={"template": FOUR_BOXES})
    assert distinct(boxes_of(response)) == 20


def test_personal_boxes_have_no_repeats_after_one_call(stories):
    ann = reader("ann")
    for story in stories[4:7]:
        record_read(ann, story)
    response = open_page(TEASERS + FOUR_BOXES)
    links = [each.get_absolute_url() for each in stories[:4]]
    *blends, trending, last = boxes = swapped(browser(ann), response, links)
    assert distinct(boxes) == 20
    assert trending == titles(boxed(reader=ann, strategy="trending"))
    assert not set(titles(stories[:7])) & {title for box in (*blends, last) for title in box}


def test_a_pin_is_in_one_box_of_the_page(stories):
    rule("pin", stories[30])
    first, second = boxes_of(open_page("{% read_next %}{% read_next %}"))
    assert (first[0], stories[30].title in second) == (stories[30].title, False)


@pytest.mark.parametrize(
    ("arguments", "heading"),
    [
        ("story", "Read next"),
        ("", "For you"),
        ('story strategy="similar"', "More on this story"),
        ('strategy="trending"', "Most read"),
        ('strategy="latest"', "Latest"),
        ("heading=own", "Ours &lt;b&gt;"),
    ],
)
def test_each_strategy_has_a_heading_and_a_host_can_set_its_own(stories, arguments, heading):
    html = render(f"{{% read_next {arguments} %}}", story=stories[0], own="Ours <b>")
    assert re.findall(r'(?:aria-label="|heading">)([^"<]*)', html) == [heading] * 2


@pytest.mark.parametrize(("own", "heading"), [('heading="Ours"', "Ours"), ("", "Read next")])
def test_both_arms_of_an_experiment_have_one_heading(own, heading):
    Experiment.objects.create(name="Test", first="trending", second="latest")
    response = open_page(f"{{% read_next {own} %}}")
    for number in range(6):
        answer = call(browser(address=f"203.0.{number}.1"), "view", script_payload(response)).json()
        assert f">{heading}</h2>" in (answer["boxes"][0] or response.text)

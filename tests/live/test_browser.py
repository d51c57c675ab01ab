from urllib.parse import urlencode, urlsplit

import pytest

from django_recsim.models import BoxView, Depth, Read
from django_recsim.shortcuts import forget
from django_recsim.sources.refs import Ref
from tests.live.services import wait_for
from tests.newsroom import build, crowd_reads, fans, publish_many, targets

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def stories(live_server):
    stories = {story.title: story for story in publish_many(14, subjects=2)}
    build()
    return stories


@pytest.fixture
def visit(live_server, stories):
    def visit(page, title, query=""):
        with page.expect_response("**/recsim/view/"):
            page.goto(live_server.url + stories[title].get_absolute_url() + query)
        page.wait_for_load_state("networkidle")
        return page.locator(".recsim-link").all_inner_texts()

    return visit


def test_a_consenting_reader_gets_a_personal_box_and_each_view_counts_once(
    chromium, live_server, visit
):
    general = visit(chromium(), "Story0")
    Read.objects.all().delete()
    page = chromium()
    page.context.add_cookies([{"name": "consent", "value": "history", "url": live_server.url}])
    visit(page, general[0])
    personal = visit(page, "Story0")
    assert (len(personal), general[0] in personal) == (5, False)
    assert page.locator("link[rel=stylesheet]").count() == 1
    assert len(set(Read.objects.values_list("reader"))) == 1
    assert Read.objects.count() == 2


def test_finishing_seeing_and_clicking_are_reported_and_the_next_box_does_not_lead_back(
    chromium, stories, visit
):
    page = chromium()
    page.clock.install()
    first = visit(page, "Story0")[0]
    page.get_by_role("navigation", name="Read next").scroll_into_view_if_needed()
    page.clock.fast_forward(15_000)
    page.mouse.move(0, 0)
    with page.expect_response("**/recsim/view/"):
        page.get_by_role("link", name=first, exact=True).press("Enter")
    page.wait_for_load_state("networkidle")

    assert "Story0" not in page.locator(".recsim-link").all_inner_texts()
    seen = wait_for(BoxView.objects.first)
    assert wait_for(Read.objects.filter(from_box=1).first).article == seen.clicked
    assert seen.clicked == Ref.from_article(stories[first]).id
    assert Read.objects.get(article=seen.article).depth == Depth.FINISHED
    assert page.context.cookies() == []


def test_an_error_page_is_no_read(chromium, visit):
    visit(chromium(), "Story1", "?status=404")
    assert not Read.objects.exists()


def test_a_reader_who_never_scrolls_down_neither_finishes_nor_sees_the_box(chromium, visit):
    page = chromium()
    page.clock.install()
    visit(page, "Story0")
    page.clock.fast_forward(15_000)
    visit(page, "Story1")
    assert list(Read.objects.values_list("depth", flat=True)) == [Depth.READ] * 2
    assert not BoxView.objects.exists()


def test_the_box_fits_a_phone_and_works_without_javascript(chromium, live_server, stories):
    stories["Story2"].title = "Donaudampfschifffahrtsgesellschaftskapitän" * 3
    stories["Story2"].save()
    page = chromium(java_script_enabled=False, viewport={"width": 320, "height": 600})
    page.goto(live_server.url + stories["Story0"].get_absolute_url())
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert all(entry.bounding_box()["height"] >= 44 for entry in page.get_by_role("listitem").all())
    page.get_by_role("listitem").first.click()
    wait_for(lambda: Read.objects.count() == 2)


def test_a_campaigns_link_counts_once_and_its_token_leaves_the_address_bar(
    chromium, stories, visit
):
    crowd_reads(stories["Story0"], stories["Story1"])
    [ann] = fans(stories["Story0"], "ann")
    [row] = targets("--article", stories["Story1"].pk, "--link-tokens")
    before, page, query = Read.objects.count(), chromium(), urlsplit(row["article_url"]).query
    visit(page, "Story1", f"?{query}#end")
    assert page.url.endswith(f"?{query.partition('&recsim=')[0]}#end")
    assert Read.objects.count() == before  # So far it could be a mail scanner.
    page.mouse.wheel(0, 100)
    wait_for(lambda: Read.objects.count() > before)
    assert (Read.objects.count() - before, forget(ann)) == (1, 2)


def test_personal_boxes_avoid_each_other_and_the_pages_own_links(chromium, live_server, visit):
    page = chromium()
    page.context.add_cookies([{"name": "consent", "value": "history", "url": live_server.url}])
    visit(page, "Story5")
    template = (
        '{% for s in stories|slice:":3" %}<h2><a href="{{ s.get_absolute_url }}">{{ s }}</a></h2>'
        "{% endfor %}{% read_next %}{% read_next %}"
    )
    with page.expect_response("**/recsim/view/"):
        html = page.goto(f"{live_server.url}/page/?{urlencode({'template': template})}").text()
    page.wait_for_load_state("networkidle")
    shown = page.locator("h2 a, .recsim-link").all_inner_texts()
    assert ">Story5<" in html
    assert (len(set(shown)), len(shown), "Story5" in shown) == (13, 13, False)

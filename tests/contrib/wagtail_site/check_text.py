import re

import pytest
from wagtail.images.models import Image
from wagtail.images.tests.utils import get_test_image_file

from django_recsim.shortcuts import recommend
from tests.contrib.wagtail_site.models import ArticlePage, Page, ReviewPage
from tests.contrib.wagtail_site.newsroom import box, build, publish
from tests.contrib.wagtail_site.recsim import ArticlePageSource, ReviewPageSource


def weights(page, source=ArticlePageSource):
    pieces = source().get_text(type(page).objects.get(pk=page.pk))
    return {word: weight for text, weight in pieces for word in re.findall(r"\w+", text)}


def stream(**blocks):
    return [{"type": name, "value": value} for name, value in blocks.items()]


def test_the_default_text_is_the_title_tags_and_prose_fields(home):
    fields = {"standfirst": "sleek", "credit": "agency", "verdict": "<p>superb</p>"}
    page = publish(home, "Otters", model=ReviewPage, body=stream(paragraph="<p>swim</p>"), **fields)
    page.tags.add("wildlife")
    page.save()
    expected = {"Otters": 3, "wildlife": 2, "sleek": 1, "swim": 1, "superb": 1}
    assert weights(page, ReviewPageSource) == expected


def test_nested_blocks_give_their_words_but_no_links_keys_or_choices(home):
    card = {
        "heading": "heading",
        "colour": "crimson",
        "css_class": "wide",
        "link": "https://example.com/elsewhere",
        "page": home.pk,
        "points": [{"type": "item", "id": "abc", "value": "point https://example.com/x"}, "bare"],
        "more": stream(quote="quote"),
    }
    typed = {
        "caption": "caption",
        "columns": [{"type": "text", "heading": "column"}, {"type": "page", "heading": ""}],
        "rows": [{"values": ["typed", home.pk]}],
    }
    body = stream(
        paragraph='<p data-block-key="k">one</p><p><a linktype="page" id="7">two</a></p>',
        html="<script>code()</script><div>legacy</div>",
        card=card,
        video="https://example.com/watch",
        table={"data": [["cell", None]]},
        typed_table=typed,
    )
    page = publish(home, "Title", body=body + box(strategy="trending", limit=3))
    expected = "Title one two legacy heading point bare quote cell caption column typed"
    assert set(weights(page)) == set(expected.split())


def test_blocks_that_were_removed_or_retyped_are_passed_over(home):
    body = stream(gone="old", card="now a struct", image=7, html={"was": "one"}, paragraph="kept")
    page = publish(home, "Title")
    page.body = body
    assert {text for text, _ in ArticlePageSource().get_text(page)} - {""} == {"Title", "kept"}


def test_text_fields_can_be_set_by_hand(home):
    class Credits(ArticlePageSource):
        text_fields = {"credit": 2, "body": 1}

    page = publish(home, "Title", credit="agency", body=stream(paragraph="<p>swim</p>"))
    assert weights(page, Credits) == {"agency": 2, "swim": 1}


def test_pages_are_similar_by_their_streams(home):
    texts = [
        "otters swim upriver",
        "cubs follow otters upriver",
        "budget passes",
        "derby drawn",
        "rain",
    ]
    pages = [publish(home, f"T{n}", body=stream(paragraph=text)) for n, text in enumerate(texts)]
    build()
    assert recommend(pages[0], strategy="similar")[0].article == pages[1]


@pytest.mark.skipif(not hasattr(Page, "search_description"), reason="this page model has none")
def test_the_summary_is_the_search_description(home):
    publish(home, "Otters", search_description="Seen at dawn.")
    [entry] = recommend()
    assert (entry.summary, entry.date) == (
        "Seen at dawn.",
        ArticlePage.objects.get().first_published_at,
    )


def test_a_picture_becomes_a_rendition_and_a_lost_one_is_left_out(home):
    kept, lost = (Image.objects.create(title=t, file=get_test_image_file()) for t in "ab")
    lost.file.storage.delete(lost.file.name)
    publish(home, "Kept", model=ReviewPage, picture=kept)
    publish(home, "Lost", model=ReviewPage, picture=lost)
    publish(home, "None", model=ReviewPage)
    pictures = {entry.title: entry.image_url for entry in recommend()}
    assert "fill-480x320" in pictures.pop("Kept")
    assert pictures == {"Lost": "", "None": ""}

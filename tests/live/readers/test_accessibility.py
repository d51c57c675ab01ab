"""What readers see passes axe-core, and the history works by keyboard and without JavaScript."""

from django_recsim.campaigns.mail import tokens
from django_recsim.shortcuts import history_page, record_read
from tests.host.models import Story
from tests.live.axe import serious_findings
from tests.live.services import wait_for
from tests.newsroom import fans, reader

HISTORY = "/recsim/privacy/reads/"
PHONE = {"width": 320, "height": 640}


def test_readers_pages_have_no_serious_finding_in_light_or_dark(chromium, paper, stories):
    ann = reader("ann")
    for title in ("Story1", "Story2", "Story3"):
        record_read(ann, stories[title])
    Story.objects.filter(title="Story1").update(draft=True)
    Story.objects.filter(title="Story2").update(title="Donaudampfschifffahrt" * 4)
    tab = paper(page := chromium(viewport=PHONE))
    tab.go("/become/ann/")
    unsubscribe = tokens.write(tokens.Addressee(ann.email, str(ann.pk)))
    for path, part in {
        stories["Story0"].get_absolute_url(): ".recsim",
        "/recsim/privacy/": None,
        f"{HISTORY}?result=removed&language=ar": None,
        f"/recsim/unsubscribe/{unsubscribe}/": None,
    }.items():
        tab.go(path)
        if part:  # The box takes the colours of the site, so give the site a dark theme.
            tab.wait_for_answers(1)
            page.add_style_tag(content=":root { color-scheme: light dark; background: Canvas }")
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert serious_findings(page, part) == [], (path, scheme)
        assert tab.js("document.documentElement.scrollWidth") <= PHONE["width"], path


def test_erasing_puts_the_focus_on_the_result(chromium, paper, stories):
    fans(stories["Story0"], "ann")
    tab = paper(page := chromium())
    tab.go("/become/ann/?next=/privacy/")
    page.locator("[name=reader]").wait_for(state="attached")
    page.get_by_role("button", name="Erase my history").press("Enter")
    assert page.locator("[role=status]:focus").inner_text() == "1 read was erased."


def test_an_article_is_removed_without_javascript(chromium, paper, stories):
    [ann] = fans(stories["Story0"], "ann")
    record_read(ann, stories["Story1"])
    tab = paper(page := chromium(java_script_enabled=False))
    tab.go("/become/ann/?next=/privacy/")
    page.get_by_role("link", name="See my history").click()
    page.get_by_role("button", name="Remove Story0").press("Enter")
    assert "was removed" in page.locator("[role=status]:focus").inner_text()
    assert [entry.title for entry in history_page(ann)] == ["Story1"]


def test_back_does_not_show_a_history_to_the_next_person(chromium, paper, stories):
    fans(stories["Story0"], "ann")
    tab = paper(chromium())
    tab.go(f"/become/ann/?next={HISTORY}")
    assert "Story0" in tab.js("document.body.innerText")
    tab.go("/become/nobody/")
    tab.back(1, "Articles that you have read")
    wait_for(lambda: "nothing in your reading history" in (tab.js("document.body.innerText") or ""))

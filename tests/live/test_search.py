"""The searches that a script takes part in."""

import pytest

from django_recsim.tasks import update
from tests.newsroom import build, id_of, publish, reader
from tests.searching import SEARCHES, UNMATCHED

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_map_and_a_campaigns_picker_find_what_the_list_finds(chromium, live_server):
    for title in SEARCHES:
        publish(title, "The same few words", section="News")
    build("map")
    new = publish("Zürich’s new tram")
    update()
    reader("editor", is_staff=True, is_superuser=True)
    page = chromium()
    page.goto(f"{live_server.url}/admin/django_recsim/map/")
    page.get_by_label("Username").fill("editor")
    page.get_by_label("Password:").fill("secret")
    page.get_by_role("button", name="Log in").click()

    page.get_by_label("News", exact=True).wait_for()
    page.get_by_label("Search the headlines").fill("zurich")
    page.get_by_text("too new to be drawn yet").wait_for()
    listed = [each.strip() for each in page.locator("aside li").all_inner_texts()]
    assert sorted(listed) == ["Zürich votes", "Zürich’s new tram Not on the map"]
    page.get_by_role("link", name=new.title).click()
    page.wait_for_url(f"**/article/{id_of(new)}/change/")

    new.delete()
    update()
    page.goto(f"{live_server.url}/admin/django_recsim/campaign/")
    page.get_by_role("link", name="Add campaign").last.click()
    page.locator("#id_picked_input").press_sequentially("lodz")
    assert page.locator("#id_picked_from option").all_inner_texts() == ["Tromsø and Łódź"]
    expected = {query: [title] for title, queries in SEARCHES.items() for query in queries}
    expected |= {query: [] for query in UNMATCHED}
    type_each = """(queries) => queries.map((query) => {
      id_picked_input.value = query;
      id_picked_input.dispatchEvent(new KeyboardEvent("keyup"));
      return [query, Array.from(id_picked_from.options, (option) => option.text)];
    })"""
    assert dict(page.evaluate(type_each, list(expected))) == expected

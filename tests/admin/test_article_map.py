"""What the map shows between one drawing and the next."""

import json

import pytest

from django_recsim.building import article_map
from django_recsim.reports import search
from django_recsim.tasks import update
from tests.host.models import Story
from tests.newsroom import id_of, publish, run

pytestmark = pytest.mark.django_db

MAP = "/admin/django_recsim/map/"


def found(client, query):
    return [title for _id, title in client.get(f"{MAP}search/", {"q": query}).json()["found"]]


def test_a_withdrawn_article_leaves_at_once_and_a_new_one_is_found(stories, editor, monkeypatch):
    run("recsim_build", "map")
    Story.objects.filter(title="Story10").update(draft=True)
    Story.objects.filter(title="Story12").delete()
    left = {each.title for each in stories} - {"Story10", "Story12"}
    assert {title for _id, title, *_rest in editor.get(f"{MAP}points/").json()} == left
    assert found(editor, "story1") == ["Story1", "Story11", "Story13", "Story14", "Story15"]
    closest = editor.get(f"{MAP}closest/{id_of(stories[0])}/").json()["closest"]
    assert {"Story2"} <= {title for _id, title, _score in closest} <= left

    publish("Zürich’s new tram")
    Story.objects.filter(title="Story0").update(title="Corrected")
    update()
    assert found(editor, "zurich's") == ["Zürich’s new tram"]
    assert editor.get(f"{MAP}points/").json()[0][1] == "Corrected"
    assert found(editor, " ") == []

    assert not editor.get(f"{MAP}search/", {"q": "story"}).json()["notice"]
    monkeypatch.setattr(search, "MAX_RESULTS", 2)
    assert "newest 2 matches" in editor.get(f"{MAP}search/", {"q": "story"}).json()["notice"]


def test_a_section_keeps_its_colour_while_it_is_on_the_map(stories, editor, monkeypatch):
    monkeypatch.setattr(article_map, "COLOURS", 3)

    def colours_after(**sizes):
        names = [name for name, size in sizes.items() for _ in range(size)]
        for story, name in zip(stories, names, strict=True):
            story.section = name
            story.save()
        run("recsim_build", "update", "map")
        return json.loads(editor.get(MAP).context["colours"])

    assert colours_after(Travel=7, News=9) == ["News", "Travel"]
    assert colours_after(Arts=3, Sport=10, Travel=2, News=1) == ["News", "Travel", "Sport"]
    assert colours_after(Arts=3, Sport=11, Travel=2) == ["Arts", "Travel", "Sport"]

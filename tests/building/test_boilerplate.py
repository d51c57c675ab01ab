"""Text that a site repeats must not make its articles similar."""

import pytest
from django.db import connection

from django_recsim import tasks
from django_recsim.building import blocks
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.text.relatedness import RELATED
from django_recsim.models import Article, Artifact, ArtifactKind
from django_recsim.reports.shared_terms import shared_terms
from django_recsim.storage.statements import published_generation
from tests.host.recsim import StorySource
from tests.newsroom import (
    boxed,
    build,
    fans,
    id_of,
    names,
    prose,
    publish,
    publish_many,
    run,
    targets,
)

pytestmark = pytest.mark.django_db


def words(name, count):
    return " ".join(f"{name}{number}x" for number in range(count))


NOTE = words("note", 60)


def brief(number, note=NOTE, **fields):
    """Publish a story that has nothing but the note in common with any other."""
    return publish(f"Brief{number}", f"{words(f'own{number}y', 25)}\n\n{note}", **fields)


def scores(story):
    rows = Artifact.objects.read(published_generation("text"), ArtifactKind.TEXT, [id_of(story)])
    return dict(zip(*Neighbours.unpack(rows[id_of(story)]), strict=True))


def score(story, other):
    return scores(story).get(id_of(other), 0)


@pytest.mark.parametrize(("count", "others"), [(3, 0), (3, 30), (12, 30)])
def test_a_note_ties_no_stories_together(count, others):
    publish_many(others)
    first, *rest = map(brief, range(count))
    build()
    assert not any(score(first, other) for other in rest)


def test_a_new_story_with_a_known_note_is_tied_by_its_own_words_only():
    publish_many(30)
    first, *rest = map(brief, range(3))
    build()
    sequel = publish("Sequel", f"{NOTE} {' '.join(reversed(words('own0y', 25).split()))}")
    tasks.update()
    assert score(sequel, first) >= RELATED
    assert not any(score(sequel, other) for other in rest)


def test_follow_ups_keep_their_background_and_lose_their_note():
    publish_many(30)
    background = prose("flood", words=60)
    first, *sequels = [
        publish(f"Day{day}", f"{prose('flood', day, words=40)}\n{background}\n{NOTE}")
        for day in range(1, 4)
    ]
    briefs = list(map(brief, range(5)))
    build()
    assert all(score(first, sequel) > 0.6 for sequel in sequels)
    assert not any(score(first, other) for other in briefs)
    assert not any(
        word.startswith("note")
        for found in shared_terms(first, [id_of(each) for each in sequels + briefs]).values()
        for word in found
    )


@pytest.mark.parametrize("count", [3, 8])
def test_copies_of_a_wire_story_stay_similar_and_stay_copies(count):
    publish_many(30)
    first, *copies = [publish(f"Headline{n}", prose("wire", words=200)) for n in range(count)]
    build()
    assert all(score(first, copy) > 0.9 for copy in copies)
    assert not set(boxed(first, limit=40)) & set(copies)


def test_a_long_note_makes_no_near_copies():
    note = words("note", 400)
    first, *rest = (brief(number, note) for number in range(4))
    build()
    assert set(boxed(first)) == set(rest)
    rest.append(brief(4, note))
    twin = publish("Twin", first.body)
    tasks.update()
    assert set(boxed(first)) == set(rest)
    assert score(first, twin) >= RELATED


def test_a_placeholder_under_many_headlines_ties_nothing():
    publish_many(30)
    first, *rest = (publish(f"Video{number}", NOTE) for number in range(12))
    build()
    assert not any(score(first, other) for other in rest)


def test_the_embed_hook_is_given_no_boilerplate(monkeypatch):
    given = []

    def embed(source, texts):
        given.extend(texts)
        return [[0]] * len(texts)

    monkeypatch.setattr(StorySource, "embed", embed)
    for number in range(3):
        brief(number)
    build()
    brief(3)
    tasks.update()
    assert sorted(given) == [f"Brief{n}\n{words(f'own{n}y', 25)}" for n in range(4)]


@pytest.mark.django_db(transaction=True)
@pytest.mark.every_database
def test_workers_build_the_same_model_and_sketches(configure, monkeypatch):
    def stored():
        rows = Artifact.objects.filter(kind=ArtifactKind.TEXT).values_list("item", "data")
        return dict(rows), dict(Article.objects.values_list("id", "sketch"))

    def send_task(name, arguments, **options):
        steps.add(arguments[1].rpartition(".")[2])
        tasks.assist(*arguments)
        connection.close()

    monkeypatch.setattr("django_recsim.sources.hooks.BATCH", 5)
    monkeypatch.setattr("django_recsim.engine.text.nearest.MAX_GROUP", 3)
    for number in range(12):
        brief(number)
    publish_many(20)
    build()
    alone, steps = stored(), set()
    Article.objects.filter(title__startswith="Brief").update(sketch=b"")
    configure(BUILD_WORKERS=3)
    monkeypatch.setattr(blocks, "MAX_SEND_SECONDS", 60)
    monkeypatch.setattr(blocks.current_app, "send_task", send_task)
    run("recsim_build", "text")
    assert steps >= {"ReadingStep", "CleaningStep", "NeighbourStep"}
    assert stored() == alone


@pytest.mark.parametrize("is_built", [False, True])
def test_a_campaign_targets_by_the_story_and_not_by_its_note(is_built):
    fans(publish("Otters", prose("otter")), "otter")
    fans(brief(0), "bystander")
    if is_built:  # The campaign doesn't read these, so only the build can know the note.
        brief(1)
        brief(2)
        build()
    else:
        fans(brief(1), "passer")
    fresh = publish("Fresh", f"{prose('otter', 1)}\n{NOTE}", days_ago=0)
    assert names(targets("--article", fresh.pk)) == ["otter"]


def test_a_model_without_boilerplate_or_key_terms_takes_in_new_stories():
    stories = publish_many(30)
    build()
    for row in Artifact.objects.filter(kind=ArtifactKind.TEXT_VECTOR):
        key_terms = ~int.from_bytes(row.data[:8], "little", signed=True)
        Artifact.objects.filter(pk=row.pk).update(data=bytes(row.data[8 + 12 * key_terms :]))
    head = Artifact.objects.get(kind=ArtifactKind.TEXT_HEAD)
    head.data = bytes(head.data).partition(b', "small_languages"')[0] + b"}"
    head.save()
    new = publish("New", prose("subject0y", 99))
    tasks.update()
    related = {id_ for id_, value in scores(new).items() if value >= RELATED}
    assert related == {id_of(story) for story in stories[::10]}
    assert shared_terms(new, [id_of(stories[0])])[id_of(stories[0])]

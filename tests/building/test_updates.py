import pytest

from django_recsim.building import catalogue, text_model, trends
from django_recsim.models import Article, Artifact, ArtifactKind, Job, Read
from django_recsim.shortcuts import recommend, record_read
from django_recsim.sources.refs import Ref, key_id
from django_recsim.tasks import update
from tests.host import recsim as host
from tests.host.models import Story
from tests.newsroom import (
    ago,
    boxed,
    build,
    build_everything,
    crowd_reads,
    id_of,
    prose,
    publish,
    publish_many,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def stories():
    stories = publish_many(40)
    build_everything()
    generations = dict(Job.objects.values_list("name", "generation"))
    yield stories
    assert dict(Job.objects.values_list("name", "generation")) == generations, "a full rebuild ran"


def similar(story, limit=4):
    return set(boxed(story, strategy="similar", limit=limit))


def test_one_update_gives_a_new_article_a_box_and_links_old_ones_to_it(stories):
    new = publish("New", prose("subject3y", "new"), days_ago=0)
    update()
    assert similar(new) == set(stories[3::10])
    assert new in similar(stories[3])
    assert new in boxed(stories[3])


def test_the_archive_is_searched_too(stories, monkeypatch):
    monkeypatch.setattr(text_model, "RECENT", 2)
    new = publish("New", prose("subject9y", "new"), days_ago=0)
    update()
    assert similar(new) == set(stories[9::10])
    assert new in similar(stories[39])


def test_articles_on_a_subject_that_the_model_never_saw_find_each_other(stories):
    first = publish("First", prose("volcano", 1), days_ago=0)
    update()
    second = publish("Second", prose("volcano", 2), days_ago=0)
    update()
    assert (similar(first, 1), similar(second, 1)) == ({second}, {first})


@pytest.mark.every_database
def test_an_edited_article_moves_to_its_new_subject(stories):
    edited = stories[1]
    Story.objects.filter(pk=edited.pk).update(body=prose("subject2y", "edit"))
    update()
    assert similar(edited) == set(stories[2::10])
    assert edited in similar(stories[2])
    assert edited not in similar(stories[11], 3)


@pytest.mark.parametrize(("modified_field", "updates"), [("modified_at", 1), (None, 4)])
def test_an_edit_deep_in_the_archive_is_found(stories, monkeypatch, modified_field, updates):
    for name, size in {"NEWEST": 2, "SLICE": 10, "SLICE_WITH_MODIFIED_FIELD": 1}.items():
        monkeypatch.setattr(catalogue, name, size)
    monkeypatch.setattr(host.StorySource, "modified_field", modified_field)
    stories[-1].title = "Corrected"
    stories[-1].save()
    for _ in range(updates):
        update()
    assert Article.objects.filter(title="Corrected").exists()


def test_a_backdated_article_is_found_even_as_another_is_withdrawn(stories, monkeypatch):
    monkeypatch.setattr(catalogue, "NEWEST", 2)
    monkeypatch.setattr(catalogue, "SLICE", 2)
    old = publish("From the vault", prose("subject5y", "old"), days_ago=900)
    Story.objects.filter(pk=stories[20].pk).update(draft=True)
    update()
    assert old in similar(stories[5])


def test_an_update_with_nothing_new_changes_nothing(stories):
    update()
    assert Job.objects.get(name="update").summary == "0 new or changed articles, 0 reads"


@pytest.mark.every_database
def test_new_reads_reach_trending_and_also_read_with_the_next_update(stories):
    crowd_reads(stories[0])
    update()
    crowd_reads(stories[1], readers=4)
    update()
    assert boxed(strategy="trending") == [stories[1], stories[0]]
    assert boxed(stories[0], strategy="also_read") == [stories[1]]


@pytest.mark.every_database
def test_covisitation_is_deleted_once_it_is_older_than_the_window(stories, configure, time_machine):
    configure(WINDOW_DAYS=2)
    for pair in (stories[:2], stories[2:4]):
        crowd_reads(*pair, name=pair[0].title)
        update()
        time_machine.move_to(ago(hours=-30))
    update()
    rows = Artifact.objects.filter(kind=ArtifactKind.COVISITATION)
    assert set(rows.values_list("item", flat=True)) == set(map(id_of, stories[2:4]))


def test_a_read_that_commits_late_is_counted_once(stories, time_machine):
    record_read("ann", stories[0])
    record_read("bob", stories[1])
    slow = Read.objects.filter(reader=key_id("ann")).values().get()
    Read.objects.filter(pk=slow["id"]).delete()
    update()
    Read.objects.create(**slow)
    for _ in range(3):
        time_machine.move_to(ago(minutes=-4))
        update()
    one, other = recommend(strategy="trending")
    assert one.score == pytest.approx(other.score, rel=1e-3)


def test_a_flood_of_reads_restarts_the_trends_with_the_same_result(monkeypatch):
    stories = publish_many(3)
    build()
    monkeypatch.setattr(trends, "MAX_READS_PER_UPDATE", 4)
    monkeypatch.setattr(trends, "READS_PER_ROUND", 3)
    crowd_reads(stories[0], stories[1], readers=5)
    crowd_reads(stories[1], name="more")
    update()
    second, first = recommend(strategy="trending")
    assert (second.article, second.score / first.score) == (stories[1], pytest.approx(8 / 5, 0.01))
    assert boxed(stories[0], strategy="also_read") == [stories[1]]


def test_an_article_whose_hook_raises_is_skipped_and_reported(monkeypatch):
    broken, *others = publish_many(4, subjects=1)
    text = lambda self, article: 1 / 0 if article == broken else article.body  # noqa: E731
    monkeypatch.setattr(host.StorySource, "get_text", text)
    assert f"skipped 1: {Ref.from_article(broken)} (ZeroDivisionError" in build()
    assert similar(others[0]) == set(others[1:])


def test_a_slice_at_a_time_finds_all_that_came_or_went_deep_in_the_archive(stories, monkeypatch):
    for name in ("NEWEST", "SLICE", "NEWEST_KEYS"):
        monkeypatch.setattr(catalogue, name, 1)
    monkeypatch.setattr(catalogue, "KEY_SLICE", 15)
    for hidden in (stories[10:30], stories[20:22]):
        Story.objects.update(draft=False)
        Story.objects.filter(pk__in=[story.pk for story in hidden]).update(draft=True)
        for _ in range(4):
            update()
        listed = Article.objects.filter(listed=True).values_list("title", flat=True)
        assert set(listed) == {story.title for story in stories if story not in hidden}

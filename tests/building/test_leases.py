import threading

import pytest
from celery.exceptions import SoftTimeLimitExceeded
from django.core.management import CommandError
from django.db import connection

from django_recsim import schedule
from django_recsim.building import cosine, leases, text, trends
from django_recsim.building.leases import BusyError, Lease, LeaseLostError
from django_recsim.models import Artifact, ArtifactKind
from django_recsim.storage import sql
from tests.host.models import Story
from tests.host.recsim import StorySource
from tests.newsroom import ago, boxed, build, crowd_reads, prose, publish_many

pytestmark = pytest.mark.django_db


def test_a_build_that_fails_midway_leaves_the_old_model_and_the_next_clears_up(monkeypatch):
    stories = publish_many(20)
    build()
    before = boxed(stories[0], strategy="similar", limit=1)
    Story.objects.filter(pk=stories[0].pk).update(body=prose("subject1y"))
    with monkeypatch.context() as patch:
        patch.setattr(text.Head, "pack", lambda self: 1 / 0)  # The last row that it writes.
        with pytest.raises(ZeroDivisionError):
            build()
    assert boxed(stories[0], strategy="similar", limit=1) == before == [stories[10]]

    build()
    assert boxed(stories[0], strategy="similar", limit=1) != before
    assert Artifact.objects.filter(kind=ArtifactKind.TEXT).count() == 20


@pytest.mark.parametrize("job", ["update", "text"])
def test_a_time_limit_ends_the_job_and_is_not_taken_for_an_articles_fault(job, monkeypatch):
    stories = publish_many(20)
    schedule.build_now(["update", "text"], print)

    def get_language(source, article):
        if article == stories[10]:
            raise SoftTimeLimitExceeded
        return ""

    with monkeypatch.context() as patch:
        patch.setattr(StorySource, "get_language", get_language)
        with pytest.raises(SoftTimeLimitExceeded):
            schedule.build_now([job], print)
    assert boxed(stories[0], strategy="similar", limit=1) == [stories[10]]


def test_a_second_build_of_a_kind_is_turned_away(monkeypatch):
    Lease("cosine", print)
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    with pytest.raises(CommandError, match="Another process is running the cosine job"):
        build()


@pytest.mark.every_database
def test_a_stalled_build_that_wakes_after_its_lease_can_neither_write_nor_publish(time_machine):
    stories = publish_many(4, subjects=2)
    stalled = Lease("text", print)
    time_machine.move_to(ago(minutes=-4))
    build()
    with pytest.raises(LeaseLostError):
        stalled.write_aside(ArtifactKind.TEXT, [(1, b"")])
    with pytest.raises(LeaseLostError):
        stalled.publish()
    assert boxed(stories[0], strategy="similar", limit=1) == [stories[2]]


@pytest.mark.every_database
@pytest.mark.django_db(transaction=True)
def test_of_many_racing_for_a_lease_one_wins():
    start, outcomes = threading.Barrier(6), []

    def race():
        start.wait()
        try:
            outcomes.append(bool(Lease("text", print)))
        except BusyError:
            outcomes.append(False)
        finally:
            connection.close()

    threads = [threading.Thread(target=race) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(outcomes) == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("module", "step"),
    [(text, "fit"), (trends.Recount, "popularity"), (cosine.Cosines, "from_matrix")],
)
def test_a_lease_is_kept_through_a_computation_however_long(module, step, monkeypatch):
    crowd_reads(*publish_many(4))
    compute, renewed = getattr(module, step), threading.Event()

    def slowly(*arguments):
        renewed.clear()
        assert renewed.wait(10)
        return compute(*arguments)

    def notice_renewal(execute, statement, *rest):
        if statement.startswith("UPDATE") and "lease_until" in statement:
            renewed.set()
        return execute(statement, *rest)

    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.01)
    monkeypatch.setattr(module, step, slowly)
    with sql.connection().execute_wrapper(notice_renewal):
        assert "cosine: 12 reads link 4 articles" in build()


def test_a_computation_neither_hides_its_error_nor_keeps_the_process_alive():
    lease = Lease("text", print)
    assert lease.during(lambda: threading.current_thread().daemon)
    with pytest.raises(ZeroDivisionError):
        lease.during(lambda: 1 / 0)

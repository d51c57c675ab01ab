import re

import pytest
from django.core.management import CommandError, call_command

from django_recsim import clock
from django_recsim.building import text
from django_recsim.building.leases import Lease
from django_recsim.jobs import JOBS
from django_recsim.models import Job, Read
from django_recsim.storage.artifacts import STORED_MODELS
from tests.newsroom import ago, boxed, build_everything, crowd_reads, publish_many, run

pytestmark = pytest.mark.django_db


def due():
    """Run what is due, and return those jobs, but for the rollups and the map."""
    names = re.findall(r"^(\w+): .* s\)$", run("recsim_build", "--due"), re.MULTILINE)
    return [name for name in names if name not in ("rollups", "map")]


def test_each_job_runs_when_it_is_due(time_machine):
    stories = publish_many(20)
    assert due() == ["update", "text", "cosine", "results", "retention", "segments", "blend"]
    assert boxed(stories[0], strategy="similar", limit=1) == [stories[10]]
    assert due() == ["update"]
    time_machine.move_to(ago(minutes=-61))
    assert due() == ["update", "cosine", "results", "retention", "segments"]
    time_machine.move_to(ago(hours=-23))
    assert due() == ["update", "text", "cosine", "results", "retention", "segments", "blend"]


def test_the_text_model_is_refitted_early_after_new_options_or_many_articles(
    configure, time_machine
):
    publish_many(20)
    build_everything()
    publish_many(2)
    assert due() == ["update"]
    publish_many(5)
    time_machine.shift(60)
    assert due() == ["update", "text", "blend"]
    time_machine.shift(60)
    configure(CONTENT={"ngrams": 2, "stop_words": {"said", "says"}})
    assert (due(), due()) == (["update", "text", "blend"], ["update"])


def test_a_failing_job_is_shown_by_status_spares_the_others_and_is_retried(
    monkeypatch, time_machine, capsys
):
    with monkeypatch.context() as patch:
        patch.setattr(text, "fit", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            due()
    with pytest.raises(CommandError):
        call_command("recsim_status")
    status = capsys.readouterr().out
    assert "FAIL Text similarity: failed" in status
    assert "WARN Learning the blend: waiting for “Text similarity”" in status
    assert "ok   Deleting old reads" in status
    assert due() == ["update"]
    time_machine.move_to(ago(minutes=-11))
    assert due() == ["update", "text", "blend"]
    assert "FAIL" not in run("recsim_status")


def test_the_blend_waits_for_a_text_model_that_another_process_is_building():
    publish_many(20)
    elsewhere = Lease("text", print)
    assert due() == ["update", "cosine", "results", "retention", "segments"]
    elsewhere.run(text.build)
    assert due() == ["update", "blend"]


def test_the_blend_waits_for_the_days_text_model_and_is_fitted_once(time_machine):
    publish_many(20)
    build_everything()
    time_machine.move_to(ago(days=-1))
    elsewhere = Lease("text", print)
    assert "blend" not in due()
    elsewhere.run(text.build)
    assert (due(), due()) == (["update", "blend"], ["update"])


def test_a_job_whose_process_was_killed_runs_again_once_its_lease_ends(time_machine):
    build_everything()
    time_machine.shift(60)
    Lease("cosine", print)
    assert due() == ["update"]
    time_machine.move_to(ago(minutes=-4))
    assert due() == ["update", "cosine"]


def test_named_jobs_are_built_with_what_they_lack():
    def built(*names):
        return re.findall(r"^(\w+): .* s\)$", run("recsim_build", *names), re.MULTILINE)

    publish_many(4)
    assert built("map") == ["update", "text", "map"]
    assert built("map", "cosine") == ["cosine", "map"]
    with pytest.raises(CommandError, match=r"no job 'txt'. Choose from: update, "):
        built("txt")
    with pytest.raises(CommandError, match="not both"):
        built("text", "--due")


def test_every_job_is_listed_after_those_that_it_depends_on():
    order = list(JOBS)
    for place, job in enumerate(JOBS.values()):
        assert {other.name for other in job.depends_on} <= set(order[:place])


def test_every_stored_model_belongs_to_a_job():
    assert STORED_MODELS.keys() <= JOBS.keys()


def test_the_rollups_never_run_beside_a_worker_of_the_first_release():
    Job.objects.create(name="tallies", owner=1, lease_until=clock.now() + 60)
    assert "rollups: Another process is running the rollups job." in run("recsim_build", "--due")


def test_status_fails_before_the_first_build_and_once_the_schedule_stops(time_machine):
    with pytest.raises(CommandError):
        run("recsim_status")
    build_everything()
    assert "WARN No reads have arrived yet" in run("recsim_status")
    time_machine.move_to(ago(minutes=-15))
    with pytest.raises(CommandError):
        run("recsim_status")


def test_reads_past_retention_are_deleted(configure):
    old, recent = publish_many(2, days_ago=99)
    crowd_reads(old, days=41)
    crowd_reads(recent, readers=2, days=39)
    configure(RETENTION_DAYS=40)
    due()
    assert Read.objects.count() == 2


def test_every_job_runs_with_debug_on(settings):
    settings.DEBUG = True
    first, second, *_ = publish_many(5)
    crowd_reads(first, second)
    build_everything()
    assert boxed(first, strategy="also_read") == [second]

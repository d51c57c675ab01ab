"""Processes are killed or frozen before a statement chosen by a seeded draw."""

import os
import random
import signal
import time

import pytest
from django.db import connection

from django_recsim.building import blocks, leases
from django_recsim.building.leases import Lease
from django_recsim.models import Artifact, Block, Campaign, Job, Read, State
from tests.host.models import Story
from tests.newsroom import (
    boxed,
    build_everything,
    fans,
    names,
    prose,
    run,
    targets,
    write_log,
)

pytestmark = pytest.mark.django_db(transaction=True)


def points(statements, count=6):
    """One in each part of the job."""
    rng = random.Random(statements)
    return [int((part + rng.random()) * statements / count) for part in range(count)]


def leases_run_out():
    Job.objects.update(lease_until=0)


@pytest.mark.every_database
def test_after_a_killed_build_the_old_model_serves_and_the_next_recovers(site, victim, model):
    statements, whole = victim("recsim_build"), model()
    for after in points(statements, 10):
        assert victim("recsim_build", after=after) == "killed"
        assert model() == whole
        assert len(boxed(site[0])) == len(boxed(site[0], strategy="similar")) == 5
        leases_run_out()
    Story.objects.filter(pk=site[0].pk).update(body=prose("subject1y"))
    build_everything()
    assert boxed(site[0], strategy="similar", limit=1)[0] in site[1::6]
    assert not Artifact.objects.exclude(generation__in=Job.objects.values("generation")).exists()
    assert "FAIL" not in run("recsim_status")


def test_a_command_waits_for_the_lease_of_a_process_that_died(site, monkeypatch):
    monkeypatch.setattr(leases, "WAIT_SECONDS", 0)
    Job.objects.filter(name="text").update(owner=1, lease_until=int(time.time()) + 3)
    assert "seems to have died" in build_everything()


def test_a_build_that_wakes_after_its_lease_ended_does_no_harm(site, victim, model):
    for number, after in enumerate(points(victim("recsim_build"), 4), 1):
        pid = victim("recsim_build", signal="SIGSTOP", after=after)["stopped"]
        try:
            leases_run_out()
            Story.objects.filter(pk=site[0].pk).update(body=prose(f"subject{number}y"))
            build_everything()
            newer = model()
        finally:
            os.kill(pid, signal.SIGCONT)
        assert victim() != "raised"
        assert model() == newer


@pytest.mark.only_on("postgresql")
def test_postgresql_frees_the_lease_of_a_build_frozen_in_a_transaction(monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1)
    with pytest.raises(Exception, match=r"closed|terminating"), Lease("text", print).transaction():
        time.sleep(2.5)
    connection.close()
    assert Lease("text", print).owner


def test_a_killed_import_can_be_run_again(site, victim, tmp_path):
    now, before = int(time.time()), Read.objects.count()
    # All are later than the site's past reads, so that none can pass for a repeat of one.
    rows = [(f"new{n // 4}", site[n % 48].pk, now - n // 3) for n in range(9_000)]
    path = write_log(tmp_path / "log.csv", rows)
    statements = victim("recsim_import", path)
    Read.objects.filter(pk__gt=Read.objects.order_by("pk")[before - 1].pk).delete()
    for after in [*points(statements - 8, 3), statements - 4]:
        assert victim("recsim_import", path, after=after) == "killed"
        leases_run_out()
    assert before < Read.objects.count() < before + len(rows)
    run("recsim_import", path)
    assert Read.objects.count() == before + len(rows)


def test_a_killed_export_is_finished_by_the_schedule_and_is_never_taken_for_sent(site, victim):
    fans(site[0], "ann", "bob", "cy")
    export = ["recsim_targets", "--article", site[6].pk, "--base-url", "https://example.com"]
    for after in points(victim(*export)):
        assert victim(*export, "--mark-sent", after=after) == "killed"
        leases_run_out()
        run("recsim_build", "--due")
        assert not Campaign.objects.filter(state__in=[State.WAITING, State.FAILED]).exists()
    assert set(Campaign.objects.filter(state=State.READY).values_list("recipients", "sent")) == {
        (3, 0)
    }
    assert names(targets(*export[1:])) == ["ann", "bob", "cy"]


@pytest.mark.every_database
def test_a_build_computes_the_blocks_that_a_killed_worker_left(
    site, victim, model, configure, monkeypatch
):
    whole, rng, ends = model(), random.Random(0), []

    def send_task(name, arguments, **options):
        ends.append(victim("assist", *arguments, after=rng.randrange(5, 25)))

    configure(BUILD_WORKERS=3)
    monkeypatch.setattr(blocks, "MAX_SEND_SECONDS", 90)
    monkeypatch.setattr(blocks.current_app, "send_task", send_task)
    build_everything()
    assert "killed" in ends
    assert "raised" not in ends
    assert (model(), Block.objects.count()) == (whole, 0)

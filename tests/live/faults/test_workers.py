"""Celery workers on Redis."""

import re
import socket
import time
from contextlib import ExitStack, closing

import pytest
from celery import Celery
from django.db import connection

from django_recsim import schedule
from django_recsim.building import blocks
from django_recsim.jobs import JOBS
from django_recsim.models import ArtifactKind, Block, Job
from tests.live.services import ROOT, broker, free_port, python_running, require_module, wait_for
from tests.newsroom import boxed, build, build_everything, publish_many, run

pytestmark = pytest.mark.django_db(transaction=True)


def worker(stack, url, folder, app="small_blocks", queue="celery", **variables):
    """With a folder of its own. Returns a function that gives its output so far."""
    folder.mkdir()
    pipes = {"stdout": stack.enter_context((folder / "output").open("w"))}
    celery = ["-m", "celery", "-A", f"tests.live.faults.{app}", "-b", url, "worker", "-Q", queue]
    options = ["--concurrency", 1, "--prefetch-multiplier", 1, "--hostname", folder.name]
    own = {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder), "HOME": str(folder), **variables}
    stack.enter_context(python_running(*celery, *options, cwd=folder, pipes=pipes, **own))
    return (folder / "output").read_text


def client(stack, url, monkeypatch):
    app = stack.enter_context(Celery(broker=url, set_as_current=False))
    monkeypatch.setattr(blocks, "current_app", app)
    return app


def leave_every_block_to_workers(app, monkeypatch):
    """Hold the build up after it sends each task, until the task's blocks have results."""

    def send_task(name, arguments, send=app.send_task, **options):
        send(name, arguments, **options)
        with closing(connection):
            wait_for(lambda: not Block.objects.filter(number__in=arguments[2], data=None), 90)

    monkeypatch.setattr(blocks, "MAX_SEND_SECONDS", 300)
    monkeypatch.setattr(app, "send_task", send_task)


def shares(output):
    """Return, for each step, how many blocks other workers did, and how many it had."""
    found = re.findall(r"other workers did (\d+) of (\d+) blocks", output)
    return [(int(done), int(total)) for done, total in found]


@pytest.mark.long
@pytest.mark.every_database
def test_two_workers_on_the_hosts_queue_build_what_one_process_does(
    site, model, configure, tmp_path, monkeypatch, time_machine
):
    kinds = [
        ArtifactKind.COVISITATION,
        ArtifactKind.COSINE,
        ArtifactKind.TEXT,
        ArtifactKind.TEXT_VECTOR,
        ArtifactKind.TEXT_TERM,
    ]
    with ExitStack() as stack:
        app = client(stack, url := stack.enter_context(broker(tmp_path)), monkeypatch)
        app.conf.task_routes = {"django_recsim.tasks.assist": {"queue": "builds"}}
        outputs = [worker(stack, url, tmp_path / name, queue="builds") for name in ("one", "two")]
        wait_for(lambda: len(app.control.ping(timeout=0.3)) == 2, seconds=90)
        time_machine.move_to(time.time(), tick=False)  # Co-visitation decays.
        build()
        alone = model(*kinds)

        configure(BUILD_WORKERS=5)
        build()  # The build and the workers race for the blocks.
        assert model(*kinds) == alone

        leave_every_block_to_workers(app, monkeypatch)
        steps = shares(build())
    assert [done == total > 1 for done, total in steps] == [True] * 4
    assert all("ran django_recsim.tasks.assist" in output() for output in outputs)
    assert (model(*kinds), Block.objects.count()) == (alone, 0)


def test_celery_resumes_a_task_after_its_process_is_killed_and_after_a_database_error(
    site, model, configure, tmp_path, monkeypatch
):
    whole = model()
    configure(BUILD_WORKERS=2)
    with ExitStack() as stack:
        app = client(stack, url := stack.enter_context(broker(tmp_path)), monkeypatch)
        output = worker(stack, url, tmp_path / "one")
        faults = [tmp_path / "one" / name for name in ("kill", "fail")]
        for fault in faults:
            fault.touch()
        leave_every_block_to_workers(app, monkeypatch)
        [(done, total)] = shares(run("recsim_build", "cosine"))
    assert not any(fault.exists() for fault in faults)
    assert re.findall(r"did block (\d+)", output()) == [str(number) for number in range(total)]
    assert (done, model()) == (total, whole)


def test_a_build_in_the_only_worker_process_ends_and_its_late_tasks_do_nothing(
    site, model, tmp_path, monkeypatch
):
    whole = model()
    Job.objects.filter(name="cosine").update(succeeded=1, generation=0)
    with ExitStack() as stack:
        app = client(stack, url := stack.enter_context(broker(tmp_path)), monkeypatch)
        output = worker(stack, url, tmp_path / "one", TEST_BUILD_WORKERS="3")
        app.send_task("django_recsim.tasks.rebuild")
        wait_for(lambda: output().count("ran django_recsim.tasks.assist") == 2, seconds=90)
    assert "did block" not in output().partition("ran django_recsim.tasks.rebuild")[2]
    assert (model(), Block.objects.count()) == (whole, 0)


def test_a_build_goes_on_alone_while_the_broker_is_down(
    site, model, configure, monkeypatch, logged_faults
):
    require_module("redis")
    whole = model()
    configure(BUILD_WORKERS=2)
    with ExitStack() as stack:
        app = client(stack, f"redis://127.0.0.1:{free_port()}", monkeypatch)
        app.conf.broker_transport_options = {"max_retries": 0}
        build_everything()
    assert model() == whole
    assert len(logged_faults()) == 1


def test_a_build_goes_on_alone_while_the_broker_never_answers(
    site, model, configure, monkeypatch, logged_faults
):
    require_module("redis")
    whole = model()
    configure(BUILD_WORKERS=2)
    monkeypatch.setattr(blocks, "MAX_SEND_SECONDS", 0.5)
    with ExitStack() as stack, socket.create_server(("127.0.0.1", 0)) as silent:
        app = client(stack, f"redis://127.0.0.1:{silent.getsockname()[1]}", monkeypatch)
        app.conf.broker_transport_options = {"max_retries": 0}
        [(done, _total)] = shares(run("recsim_build", "cosine"))
        silent.close()
        wait_for(logged_faults)
    assert (done, model()) == (0, whole)


def test_a_backlog_of_ticks_collapses_to_one(site, tmp_path, monkeypatch):
    Job.objects.filter(name__in=["update", "cosine"]).update(succeeded=1)
    with ExitStack() as stack:
        app = client(stack, url := stack.enter_context(broker(tmp_path)), monkeypatch)
        for task in ["update", "rebuild"] * 15:
            app.send_task(f"django_recsim.tasks.{task}")
        output = worker(stack, url, tmp_path / "one")
        wait_for(lambda: output().count("ran django_recsim") == 30, seconds=90)
    assert sorted(re.findall(r"leased (\w+)", output())) == [
        "cosine",
        "rollups",
        "update",
    ]


def test_each_slow_job_has_time_limits_of_its_own_and_publishes_whole_or_not_at_all(
    tmp_path, monkeypatch
):
    stories = publish_many(20)
    schedule.build_now(["update"], print)

    def rebuild(tasks, **options):
        """Send one tick, wait for so many tasks, and return the jobs' errors."""
        before = output().count("ran django_recsim")
        app.send_task("django_recsim.tasks.rebuild", queue="slow", **options)
        wait_for(lambda: output().count("ran django_recsim") == before + tasks, seconds=60)
        assert boxed(stories[0], strategy="similar", limit=1) == [stories[10]]
        return dict(Job.objects.exclude(error="").values_list("name", "error"))

    with ExitStack() as stack:
        app = client(stack, url := stack.enter_context(broker(tmp_path)), monkeypatch)
        output = worker(stack, url, tmp_path / "one", app="time_limits", queue="slow")
        assert rebuild(tasks=sum(job.is_slow for job in JOBS.values())) == {}
        assert Job.objects.get(name="text").summary.startswith("20 articles")

        Job.objects.filter(name__in=["text", "cosine"]).update(succeeded=1)
        [(job, error)] = rebuild(tasks=2, soft_time_limit=2).items()
    assert (job, error.partition(":")[0]) == ("text", "SoftTimeLimitExceeded")
    assert Job.objects.get(name="cosine").succeeded > 1

"""Celery, the brokerless schedule and a web worker, as real processes."""

import json

import pytest

from django_recsim.campaigns import lifecycle
from django_recsim.campaigns.options import Options
from django_recsim.jobs import JOBS
from django_recsim.models import Campaign, Job, State
from tests.live.services import (
    broker,
    python_running,
    wait_for,
)
from tests.newsroom import boxed, build, crowd_reads, publish_many

pytestmark = pytest.mark.django_db(transaction=True)


def all_jobs_have_run():
    made = Campaign.objects.get().state == State.READY
    return made and Job.objects.filter(succeeded__gt=0).count() == len(JOBS)


@pytest.fixture
def waiting_campaign():
    lifecycle.queue(lifecycle.draft("marketer", Options(hours=0, base_url="https://example.com")))


@pytest.mark.usefixtures("waiting_campaign")
def test_beat_and_a_worker_build_every_model_with_no_entry_in_the_hosts_schedule(tmp_path):
    stories = publish_many(20)
    crowd_reads(stories[0], stories[1])
    with broker(tmp_path) as url:
        celery = ["-m", "celery", "-A", "tests.host.celery", "-b", url]
        with (
            python_running(*celery, "worker", "--concurrency", 2),
            python_running(*celery, "beat", "--schedule", tmp_path / "schedule"),
        ):
            wait_for(all_jobs_have_run, seconds=180)
    assert boxed(stories[0], strategy="similar", limit=1) == [stories[10]]
    assert boxed(stories[0], strategy="also_read") == [stories[1]]


@pytest.mark.usefixtures("waiting_campaign")
def test_watch_builds_every_model_with_no_broker_and_stops_when_told():
    stories = publish_many(20)
    with python_running("-m", "django", "recsim_build", "--watch") as watch:
        wait_for(all_jobs_have_run, seconds=40)
    assert watch.returncode == 0
    assert boxed(stories[0], strategy="similar", limit=1) == [stories[10]]


WEB_WORKER = """
import django, json, sys
django.setup()
import django_recsim.reports.health, django_recsim.tasks
from tests.newsroom import browser, call, headlines, script_payload
client = browser(consent="history")
page = client.get(sys.argv[1])
call(client, "view", script_payload(page))
heavy = [name for name in ("scipy", "sklearn", "nltk") if name in sys.modules]
json.dump([len(headlines(page.content.decode())), heavy], open(sys.argv[2], "w"))
"""


def test_a_web_worker_never_loads_the_heavy_libraries(tmp_path):
    url, result = publish_many(10)[0].get_absolute_url(), tmp_path / "result.json"
    for _state in ("before the first build", "after it"):
        with python_running("-c", WEB_WORKER, url, result) as worker:
            assert worker.wait() == 0
        assert json.loads(result.read_text()) == [5, []]
        build()

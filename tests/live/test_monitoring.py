"""Monitoring with several real web processes, and while the database is locked or gone."""

import time
from urllib.request import Request, urlopen

import pytest

from django_recsim.models import Job
from tests.databases import sqlite, using_databases
from tests.live.faults.test_outages import locked
from tests.live.services import (
    SERVERS,
    free_port,
    listening,
    python_running,
    require_module,
    wait_for,
)
from tests.monitors import BEARER, TOKEN, parse_metrics, probe, scrape
from tests.moving import ROUTER
from tests.newsroom import BROWSER, build, publish_many, run

# The servers are as patient as the tests' own process. The test database has no write-ahead log,
# so on a busy machine one worker's write can keep another's scrape waiting for over a second.
SETTINGS = f"""
from django_recsim.storage import timeouts
from tests.host.settings import *
timeouts.PAGE_MS, timeouts.SQLITE_PAGE_MS = 10_000, 5_000
RECSIM["MONITORING_TOKEN"] = {TOKEN!r}
"""
COUNTERS = ("recsim_boxes_ranked_total", "recsim_boxes_empty_total", "recsim_reads_logged_total")


@pytest.fixture
def patient():
    """Here the limits are the product's own."""


@pytest.fixture(autouse=True)
def token(configure):
    configure(MONITORING_TOKEN=TOKEN)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("server", ["gunicorn", pytest.param("uvicorn", marks=pytest.mark.long)])
def test_several_workers_report_one_total_that_outlives_them(tmp_path, server):
    require_module(server)
    stories = publish_many(12)
    build()
    (tmp_path / "monitored.py").write_text(SETTINGS)
    port = free_port()

    def get(path, **headers):
        request = Request(
            f"http://127.0.0.1:{port}{path}", None, {"User-Agent": BROWSER, **headers}
        )
        with urlopen(request, timeout=60) as response:
            return response.read().decode()

    def counters(metrics):
        return [metrics[name] for name in COUNTERS]

    options = [*SERVERS[server].format(port).split(), "--workers", 2]
    if server == "gunicorn":
        # Each worker is replaced after 15 requests, so some stop while others go on.
        options += ["--preload", "--threads", 1, "--max-requests", 15]
    else:  # It would replace a worker that takes five seconds to start on a busy machine.
        options += ["--timeout-worker-healthcheck", 60]
    variables = {"DJANGO_SETTINGS_MODULE": "monitored", "PYTHONPATH": str(tmp_path)}
    scrapes = []
    with python_running("-m", server, *options, **variables):
        wait_for(lambda: listening(port))
        for story in stories:
            get(story.get_absolute_url())
            get("/recsim/api/recommendations/?section=Nowhere")
            scrapes.append(counters(parse_metrics(get("/recsim/metrics/", **BEARER))))
    for series in zip(*scrapes, strict=True):
        assert list(series) == sorted(series)
    run("recsim_build", "rollups")
    assert counters(scrape()) == [24, 12, 12]


@pytest.mark.django_db(transaction=True)
@pytest.mark.only_on("postgresql", "mariadb")
def test_locked_tables_get_a_quick_answer_and_take_no_server_out_of_rotation(logged_faults):
    with locked(Job):
        started = time.monotonic()
        response = probe()
        assert time.monotonic() - started < 3
        assert (response.status_code, response.json()["database"]) == (200, "unreadable")
        assert probe("health/strict/").status_code == 503
    assert probe().json()["database"] == "ok"
    assert len(logged_faults()) == 1


@pytest.mark.parametrize(("broken", "expected"), [("default", 503), ("recsim", 200)])
def test_a_server_leaves_the_rotation_only_if_it_has_lost_the_sites_own_database(
    django_db_blocker, tmp_path, logged_faults, broken, expected
):
    databases = {"default": sqlite(tmp_path / "site"), broken: sqlite(tmp_path / "gone" / "file")}
    with using_databases(django_db_blocker, [ROUTER] if broken == "recsim" else [], **databases):
        response, metrics = probe(), scrape()
    assert (response.status_code, response.json()["database"]) == (expected, "unreachable")
    assert metrics == {
        "recsim_database_up": 0,
        "recsim_findings database fail": 1,
        "recsim_findings database warn": 0,
    }
    assert len(logged_faults()) == 1

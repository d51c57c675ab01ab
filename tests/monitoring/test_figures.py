"""What the health address, the metrics and `recsim_status --json` say."""

import io
import json
import re
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.test.utils import CaptureQueriesContext
from prometheus_client import REGISTRY

from django_recsim import clock, conf
from django_recsim.models import DroppedReads, Job, Read
from django_recsim.reports.health import rules, sources
from django_recsim.shortcuts import forget, record_read
from django_recsim.storage import sql
from tests.host.recsim import StorySource
from tests.monitors import probe, scrape
from tests.newsroom import run

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]


def test_the_three_interfaces_give_the_same_figures(stories, time_machine):
    DroppedReads.objects.create(day=clock.now() // conf.DAY - 5, count=3)
    time_machine.shift(90)
    health, metrics = probe().json(), scrape()
    assert json.loads(run("recsim_status", "--json")) == health
    assert (health["status"], probe("health/strict/").status_code) == ("ok", 200)
    assert health["models"]["text"] == {"age_seconds": 90}
    assert health["jobs"]["cosine"] == {
        "age_seconds": 90,
        "period_seconds": 3600,
        "failed": False,
        "running": False,
    }
    assert health["reads"] == {"logged": 6, "dropped": 3, "latest_age_seconds": 90}
    expected = {
        "recsim_database_up": 1,
        "recsim_findings jobs fail": 0,
        "recsim_model_age_seconds text": 90,
        "recsim_job_age_seconds rollups": 90,
        "recsim_job_period_seconds cosine": 3600,
        "recsim_reads_logged_total": 6,
        "recsim_reads_dropped_total": 3,
        "recsim_latest_read_age_seconds": 90,
    }
    assert {name: metrics[name] for name in expected} == expected


def test_a_new_site_has_no_ages_and_stays_in_rotation():
    response = probe()
    assert (response.status_code, response.json()["status"]) == (200, "fail")
    assert {model["age_seconds"] for model in response.json()["models"].values()} == {None}
    assert not [name for name in scrape() if "_age_" in name]


def test_a_failed_job_alarms_a_monitor_and_not_a_load_balancer(stories):
    Job.objects.filter(name="text").update(error="MemoryError: ")
    assert (probe().status_code, probe("health/strict/").status_code) == (200, 503)
    metrics = scrape()
    assert (metrics["recsim_job_failed text"], metrics["recsim_findings jobs fail"]) == (1, 1)
    out = io.StringIO()
    with pytest.raises(CommandError):
        call_command("recsim_status", "--json", stdout=out)
    worst = json.loads(out.getvalue())["findings"][0]
    assert (worst["check"], worst["level"]) == ("jobs", "fail")
    assert worst["detail"] == "text: MemoryError: "


def test_a_model_of_another_format_has_no_age(stories):
    Job.objects.filter(name="text").update(format=99)
    assert probe().json()["models"]["text"] == {"age_seconds": None}


def test_a_check_that_raises_takes_no_server_out_of_rotation(monkeypatch, logged_faults):
    monkeypatch.setattr(rules, "check", lambda now: 1 / 0)
    response = probe()
    assert (response.status_code, response.json()["status"]) == (200, "fail")
    assert response.json()["findings"][0]["detail"].startswith("ZeroDivisionError")
    assert len(logged_faults()) == 1


def test_no_counter_falls_or_counts_twice_when_reads_are_deleted(stories, time_machine):
    def counters_after(*jobs):
        run("recsim_build", *jobs)
        metrics = scrape()
        return metrics["recsim_reads_logged_total"], metrics["recsim_reads_dropped_total"]

    DroppedReads.objects.create(day=clock.now() // conf.DAY, count=3)
    for _page_view in range(2):
        record_read("ann", stories[0])
    assert counters_after("rollups") == (7, 3)
    forget("ann")
    assert counters_after("rollups") == (7, 3)
    time_machine.shift(100 * conf.DAY)
    assert counters_after("retention", "rollups") == (7, 3)
    assert not Read.objects.exists()
    record_read("bob", stories[0])
    assert counters_after("rollups") == (8, 3)


class Renamed(StorySource):
    original_label = "news.article"


# The catalogue has eight articles under each label, so any nine include a former one.
@pytest.mark.parametrize("sample_size", [9, 2_000])
def test_a_renamed_model_is_noticed_in_a_sample_of_the_catalogue(
    stories, configure, monkeypatch, sample_size
):
    monkeypatch.setattr(sources, "QUICK_ARTICLES", sample_size)
    configure(SOURCES=[f"{__name__}.Renamed"])
    run("recsim_build", "update")
    assert scrape()["recsim_findings sources fail"] == 1


@pytest.mark.only_on("sqlite")
def test_a_probe_scans_no_table_that_grows_with_traffic(stories):
    with CaptureQueriesContext(sql.connection()) as queries:
        probe()
    selects = [each["sql"] for each in queries if each["sql"].lstrip().startswith("SELECT")]
    scanning = [
        query
        for query in selects
        for *_, step in sql.select(f"EXPLAIN QUERY PLAN {query}")
        if re.match(r"SCAN django_recsim_(read|boxview|row)\b", step)
    ]
    # This one walks back along the primary key, and stops after its sample.
    assert [query.partition(" ORDER BY ")[2] for query in scanning] == [
        '"django_recsim_read"."id" DESC LIMIT 1000'
    ]


def test_the_hosts_own_registry_gets_none_of_our_metrics():
    scrape()
    assert not [family for family in REGISTRY.collect() if family.name.startswith("recsim")]


def test_the_docs_name_every_metric_and_no_other(stories):
    page = (Path(__file__).parents[2] / "docs" / "monitoring.md").read_text()
    documented = set(re.findall(r"\brecsim_\w+", page)) - {"recsim_status", "recsim_build"}
    assert documented == {name.split()[0] for name in scrape()}

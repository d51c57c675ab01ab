"""Turns a status into Prometheus metrics. Only a scrape imports this module."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from django_recsim.reports.health.status import Status

# What `generate_latest` writes. The library's own constant names a version that depends on its
# release, and that older Prometheus servers don't know.
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def render(status: Status) -> bytes:
    """Return the text for a scrape. It leaves alone the global registry, which is the host's."""
    registry = CollectorRegistry()
    registry.register(_StatusCollector(status))
    return generate_latest(registry)


class _StatusCollector(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        yield from _health(self._status)
        # Without figures the series are left out. A 0 would look like a counter that was reset.
        if self._status.jobs:
            yield from _builds(self._status)
            yield from _traffic(self._status)


def _health(status: Status) -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "recsim_database_up",
        "1 if the recommender's tables could be read, and otherwise 0.",
        value=status.database == "ok",
    )
    findings = GaugeMetricFamily(
        "recsim_findings",
        "How many problems each health check has found, by level.",
        labels=["check", "level"],
    )
    for check, found in status.findings.items():
        for level in ("fail", "warn"):
            findings.add_metric([check, level], sum(each.level == level for each in found))
    yield findings


def _builds(status: Status) -> Iterator[Metric]:
    jobs = status.jobs.items()
    yield _gauge_by_name(
        "recsim_model_age_seconds",
        "Seconds since each stored model was last built or updated.",
        {name: model.age_seconds for name, model in status.models.items()},
    )
    yield _gauge_by_name(
        "recsim_job_age_seconds",
        "Seconds since each job last succeeded.",
        {name: job.age_seconds for name, job in jobs},
    )
    yield _gauge_by_name(
        "recsim_job_period_seconds",
        "The seconds that should pass between two runs of each job.",
        {name: job.period_seconds for name, job in jobs},
    )
    yield _gauge_by_name(
        "recsim_job_failed",
        "1 if the job's last run failed, and otherwise 0.",
        {name: job.failed for name, job in jobs},
    )
    yield _gauge_by_name(
        "recsim_job_running",
        "1 if the job is running now, and otherwise 0.",
        {name: job.running for name, job in jobs},
    )


def _traffic(status: Status) -> Iterator[Metric]:
    if reads := status.reads:
        yield CounterMetricFamily(
            "recsim_reads_logged_total", "New reads that were stored.", reads.logged
        )
        yield CounterMetricFamily(
            "recsim_reads_dropped_total", "Reads that could not be stored.", reads.dropped
        )
        yield GaugeMetricFamily(
            "recsim_latest_read_age_seconds",
            "Seconds since the latest read.",
            reads.latest_age_seconds,
        )
    if boxes := status.boxes:
        yield CounterMetricFamily(
            "recsim_boxes_ranked_total", "Boxes that web processes were asked for.", boxes.ranked
        )
        yield CounterMetricFamily(
            "recsim_boxes_empty_total", "Boxes that had no entry, or failed.", boxes.empty
        )


def _gauge_by_name(name: str, description: str, values: Mapping[str, int | None]) -> Metric:
    """Return a gauge with a series for each known value. Prometheus keeps the label `job`."""
    gauge = GaugeMetricFamily(name, description, labels=["name"])
    for label, value in values.items():
        if value is not None:
            gauge.add_metric([label], value)
    return gauge

"""Asks the monitoring addresses as a load balancer and Prometheus do."""

from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

TOKEN = "a-token-for-tests+0123456789-abcdefghij"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def probe(path="health/"):
    return Client().get(f"/recsim/{path}", headers=BEARER)


def parse_metrics(text):
    """Return each value by its metric's name, followed by its labels' values if it has any."""
    return {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def scrape():
    response = probe("metrics/")
    assert response.status_code == 200
    return parse_metrics(response.content.decode())

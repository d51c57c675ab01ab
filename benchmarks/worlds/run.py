"""Runs one world in this process, and prints its figures as JSON. `__main__` starts it."""

import json
import sys
import time
from unittest import mock

import time_machine

from benchmarks import scratch
from benchmarks.worlds.parameters import WORLDS
from benchmarks.worlds.population import Population
from benchmarks.worlds.report import BASELINE
from benchmarks.worlds.traffic import Traffic


def run(version, world, seed):
    """Return the figures for one version of the package in one world."""
    population = Population(WORLDS[world], seed)
    with (
        scratch.start(settings="benchmarks.worlds.settings"),
        # The editors' map is slow to draw, and no box depends on it.
        mock.patch("django_recsim.building.article_map.build", return_value="skipped"),
    ):
        # These modules need Django to be set up, and only the working tree can import the second.
        from benchmarks.worlds.site import START, Site, show_unreported_box

        if version == BASELINE:
            show_box, check_stored = show_unreported_box, lambda: None
        else:
            from benchmarks.worlds.reported_boxes import check_stored
            from benchmarks.worlds.reported_boxes import show_reported_box as show_box

        with time_machine.travel(START, tick=False) as clock:
            figures = Traffic(population, Site(population, clock, show_box), seed).play()
        check_stored()
        return figures


if __name__ == "__main__":
    version, world, seed = sys.argv[1:]
    print(json.dumps(run(version, world, int(seed)) | {"seconds": time.process_time()}))

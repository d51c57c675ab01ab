"""Times the job that counts segments, their pages, and a campaign, on a simulated month."""

import argparse
import time
from statistics import median

from benchmarks import large_site, scratch
from benchmarks.timing import cost

PAGES = "/admin/django_recsim/segment/"
SAVED_SEGMENTS = 10


def count_segments():
    from django_recsim import schedule

    schedule.build_now(["segments"], lambda message: None)


def time_request(label, send, *arguments):
    """Print the medians of five requests: the time that passed, and this process's CPU time."""
    seconds, cpu_seconds = [], []
    for _ in range(5):
        started, cpu_started = time.perf_counter(), time.process_time()
        response = send(*arguments)
        seconds.append(time.perf_counter() - started)
        cpu_seconds.append(time.process_time() - cpu_started)
        if response.status_code != 200:
            raise RuntimeError(f"{label} answered {response.status_code}.")
    print(f"{label:40}{median(seconds):.2f} s, {median(cpu_seconds):.2f} s of CPU")


def measure(article):
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client()
    User.objects.filter(pk=1).update(is_staff=True, is_superuser=True)
    client.force_login(User.objects.get(pk=1))
    for number in range(SAVED_SEGMENTS):
        name = f"Section {number}"
        client.post(f"{PAGES}add/", {"name": name, "sections": name, "min_days": 2})
    print(f"{'the job':40}{cost('benchmarks.segments.count_segments')}")
    time_request("the list of segments", client.get, PAGES)
    unsaved = {"stage": "fading", "sections": ["Section 1", "Section 2"], "min_days": 2}
    time_request("a live count", client.post, f"{PAGES}count/", unsaved)
    top = ["--article", str(article), "--top", "10%", "--verbosity", "0"]
    for label, options in (
        ("an article's top 10%", top),
        ("the same without the fading", [*top, "--without-segment", "fading"]),
    ):
        print(f"{label:40}{cost('benchmarks.campaigns.write_list', *options)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=10_000_000, help="A tenth as many readers.")
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="sqlite")
    arguments = parser.parse_args()
    with scratch.start(arguments.database):
        measure(large_site.fill(arguments.reads))


if __name__ == "__main__":
    main()

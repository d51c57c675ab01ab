"""Times the call that a mail service makes for each recipient, on a simulated newsletter."""

import argparse
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

from benchmarks import large_site, scratch
from benchmarks.campaigns import SERVERS, write_list

READS = 100_000
BATCH = 5_000
CALLS = 200
WORKERS = 2
START_SECONDS = 8


def add_subscribers(total):
    """Add subscribers who have read nothing, until there are `total`."""
    from django.contrib.auth.models import User

    from example_site.news.models import Profile

    for start in range(User.objects.count() + 1, total + 1, BATCH):
        keys = range(start, min(total + 1, start + BATCH))
        User.objects.bulk_create(
            User(pk=key, username=f"u{key}", email=f"u{key}@example.com") for key in keys
        )
        Profile.objects.bulk_create(Profile(user_id=key, newsletter=True) for key in keys)


def make_newsletter():
    """Make a daily newsletter for everyone, and return its call's path and key."""
    from django.contrib.auth.models import Permission, User
    from django.urls import reverse

    from django_recsim.campaigns import feed_keys
    from django_recsim.models import Campaign, CampaignPart

    write_list("--per-reader=5", "--include-zero", "--link-tokens", "--cap=3", "--repeat=daily")
    marketer = User.objects.get(pk=1)
    marketer.user_permissions.add(Permission.objects.get(codename="export_targets"))
    campaign = Campaign.objects.get()
    campaign.downloads.all().delete()  # So that every call has to record its reader.
    CampaignPart.objects.update(exported=b"")
    print(f"{campaign.recipients:,} recipients")
    key = feed_keys.make(campaign, marketer, feed_keys.Scope.RECIPIENT)
    return reverse("django_recsim:recipient", args=[campaign.pk]), key


def workers_cpu_seconds(pid):
    """Return the processor time that a server's workers have used."""
    workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    nanoseconds = (Path(f"/proc/{each}/schedstat").read_text().split()[0] for each in workers)
    return sum(map(int, nanoseconds)) / 1e9


def measure(readers, port):
    path, key = make_newsletter()
    scratch.settle()

    def call(reader):
        started = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            headers = {"Authorization": f"Bearer {key}"}
            connection.request("GET", f"{path}?reader={reader}", headers=headers)
            response = connection.getresponse()
            body = response.read()
        assert b'"title"' in body, (response.status, body)
        return 1000 * (time.perf_counter() - started)

    sample = random.Random(0).sample(range(1, readers + 1), 2 * CALLS + 1)
    command = [sys.executable, "-m", "gunicorn", *SERVERS["gunicorn"].format(port).split()]
    with subprocess.Popen([*command, "--workers", str(WORKERS)]) as server:
        try:
            time.sleep(START_SECONDS)
            print(f"a new worker's first call: {call(sample.pop()):.0f} ms")
            for label, keys, clients in [
                ("first call for a reader", sample[:CALLS], 1),
                ("repeated call", sample[:CALLS], 1),
                ("first call, 8 at a time", sample[CALLS:], 8),
            ]:
                started, cpu_before = time.perf_counter(), workers_cpu_seconds(server.pid)
                with ThreadPoolExecutor(clients) as pool:
                    median, high = np.percentile(list(pool.map(call, keys)), [50, 99])
                rate = CALLS / (time.perf_counter() - started)
                cpu = 1000 * (workers_cpu_seconds(server.pid) - cpu_before) / CALLS
                times = f"{median:5.0f} ms, 99% in {high:4.0f} ms, {cpu:3.0f} ms of CPU"
                print(f"{label:26}{times}, {rate:4.0f} a second")
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readers", type=int, default=1_000_000, help="At least 10,000.")
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="sqlite")
    parser.add_argument("--port", type=int, default=8765)
    arguments = parser.parse_args()
    with scratch.start(arguments.database):
        large_site.fill(READS)
        add_subscribers(arguments.readers)
        measure(arguments.readers, arguments.port)


if __name__ == "__main__":
    main()

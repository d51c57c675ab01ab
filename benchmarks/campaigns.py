"""Times campaigns on a simulated month, beside fetching its reads' two integer columns."""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from urllib.request import Request, urlopen

from django.core.management import call_command

from benchmarks import large_site, scratch
from benchmarks.timing import cost, peak_mebibytes

SERVERS = {
    "gunicorn": "django.core.wsgi:get_wsgi_application() -t 600 --log-level error -b 127.0.0.1:{}",
    "uvicorn": "django.core.asgi:get_asgi_application --factory --log-level error --port {}",
}


def baseline_seconds():
    """Return how long it takes to fetch every read's reader and article."""
    from django_recsim.models import Read

    started = time.perf_counter()
    rows = list(Read.objects.values_list("reader", "article"))
    seconds = time.perf_counter() - started
    del rows
    return seconds


def server_mebibytes(pid):
    """Return the peak memory of a running process or of its largest child."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return max(map(peak_mebibytes, [pid, *children]))


def server_cpu_seconds(pid):
    """Return the CPU time so far of a running process and its children."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    stats = (Path(f"/proc/{each}/stat").read_text().rpartition(")")[2] for each in [pid, *children])
    ticks = sum(int(user_or_system) for stat in stats for user_or_system in stat.split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def has_row(start):
    """Return whether the start of a file, or of an archive's first file, has two whole lines."""
    if start.startswith(b"PK"):
        header_length = 30 + sum(struct.unpack("<26xHH", start[:30]))
        start = zlib.decompressobj(-zlib.MAX_WBITS).decompress(start[header_length:])
    return start.count(b"\n") >= 2


def write_list(*options):
    with tempfile.TemporaryFile("w") as file:
        call_command("recsim_targets", "--base-url", "https://example.com", *options, stdout=file)


def command(label, *options):
    """Run `recsim_targets`, and print and return its seconds, with Python's start-up."""
    started = time.perf_counter()
    memory = cost("benchmarks.campaigns.write_list", *map(str, options)).mebibytes
    seconds = time.perf_counter() - started
    print(f"{label:46}{seconds:7.1f} s {memory:6.0f} MiB")
    return seconds


def download(server, port, format_name):
    """Time a download of the latest campaign from the admin, and its first row."""
    from django.contrib.auth.models import User
    from django.test import Client

    from django_recsim.models import Campaign

    client = Client()
    User.objects.filter(pk=1).update(is_staff=True, is_superuser=True)
    client.force_login(User.objects.get(pk=1))
    page = (
        f"http://127.0.0.1:{port}/admin/django_recsim/campaign/{Campaign.objects.latest('pk').pk}"
    )
    headers = {"Cookie": f"sessionid={client.cookies['sessionid'].value}"}
    with subprocess.Popen(
        [sys.executable, "-m", server, *SERVERS[server].format(port).split()]
    ) as process:
        time.sleep(5)
        urlopen(Request(f"{page}/change/", headers=headers)).read()
        started = time.perf_counter()
        idle_cpu = server_cpu_seconds(process.pid)
        with urlopen(
            Request(f"{page}/download/?format={format_name}", headers=headers)
        ) as response:
            start = response.read(30)
            # A workbook comes all at once.
            while format_name != "xlsx" and not has_row(start) and (chunk := response.read1()):
                start += chunk
            first = time.perf_counter() - started
            first_cpu = server_cpu_seconds(process.pid) - idle_cpu
            size = len(start)
            while chunk := response.read(2**20):
                size += len(chunk)
        seconds = time.perf_counter() - started
        cpu = server_cpu_seconds(process.pid) - idle_cpu
        memory = server_mebibytes(process.pid)
        process.terminate()
    label = f"download as {format_name}, {server}"
    details = (
        f"{size / 1e6:,.0f} MB, the first row after {first:.1f} s; "
        f"the server's CPU {first_cpu:.1f} s until then, and {cpu:.1f} s in all"
    )
    print(f"{label:46}{seconds:7.1f} s {memory:6.0f} MiB  {details}")


def measure(article, port):
    baseline_seconds()  # Warms the caches for both sides.
    before = baseline_seconds()
    everyone = ["--per-reader", 5, "--include-zero"]
    for label, options in [
        *[("an article's top 10%", ["--article", article, "--top", "10%"])] * 3,
        ("top 5 for everyone, by cosine", [*everyone, "--strength", "cosine"]),
        ("top 5 for everyone", [*everyone, "--cap", 3]),
    ]:
        seconds = command(label, *options)
        after = baseline_seconds()
        around = (before + after) / 2
        before = after
        print(
            f"{'':46}{seconds / around:7.1f}× the {around:.1f} s of values_list, before and after"
        )
    for server, format_name in [
        ("gunicorn", "csv"),
        ("uvicorn", "csv"),
        ("gunicorn", "xlsx"),
        ("uvicorn", "klaviyo"),
    ]:
        download(server, port, format_name)
    print("With the other four campaigns sent since, which count toward its cap:")
    mark_others_sent()
    download("gunicorn", port, "csv")


def mark_others_sent():
    from django_recsim.campaigns import results
    from django_recsim.models import Campaign

    for campaign in Campaign.objects.order_by("-pk")[1:]:
        results.mark_sent(campaign, "benchmark")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=10_000_000, help="A tenth as many readers.")
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="sqlite")
    parser.add_argument("--port", type=int, default=8765)
    arguments = parser.parse_args()
    with scratch.start(arguments.database):
        measure(large_site.fill(arguments.reads), arguments.port)


if __name__ == "__main__":
    main()

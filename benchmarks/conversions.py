"""Times recording, crediting and showing conversions, on a simulated site and on ten times that."""

import argparse
import statistics
import time
from io import StringIO

from benchmarks import large_site, scratch

READS_PER_CONVERSION = 100
# One in so many conversions follows a campaign's mail.
ONE_BY_MAIL_IN = 10
ROUNDS = 9


def cpu_ms(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return 1000 * (time.process_time() - started)


def record(reads, story):
    """Have readers convert after their last read or a mail, and return the median milliseconds."""
    from django.core.management import call_command
    from django.db.models import Max

    from django_recsim import clock
    from django_recsim.models import Read
    from django_recsim.shortcuts import record_conversion, record_read
    from django_recsim.sources.refs import key_id

    options = ["--article", str(story), "--include-all", "--mark-sent"]
    quietly = {"stdout": StringIO(), "stderr": StringIO()}
    call_command("recsim_targets", *options, base_url="https://example.com", **quietly)
    times = []
    for key in range(1, reads // READS_PER_CONVERSION + 1):
        if key % ONE_BY_MAIL_IN == 0:
            record_read(key, f"news.story:{story}")
        last = Read.objects.filter(reader=key_id(key)).aggregate(at=Max("at", default=clock.now()))
        times.append(cpu_ms(record_conversion, key, "subscribed", "9.99", clock.moment(last["at"])))
    return statistics.median(times)


def measure(reads):
    """Yield the name and the CPU milliseconds of each step, on a site with so many reads."""
    from django.contrib.auth.models import User
    from django.test import Client

    from django_recsim.building.leases import Lease
    from django_recsim.privacy.credit_groups import count_credit

    story = large_site.fill(reads)
    yield "record_conversion", record(reads, story)
    yield "crediting them all", cpu_ms(Lease("rollups", print).run, lambda x: str(count_credit(x)))
    User.objects.filter(pk=1).update(is_staff=True, is_superuser=True)
    client = Client()
    client.force_login(User.objects.get(pk=1))

    def fetch(url):
        assert client.get(url, {"days": 90}).status_code == 200

    overview = "/admin/django_recsim/overview/"
    for name, url in [
        ("overview", overview),
        ("stories' CSV", f"{overview}converting_stories/csv/"),
    ]:
        yield name, statistics.median(cpu_ms(fetch, url) for _ in range(ROUNDS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=300_000, help="Of the larger site.")
    large = parser.parse_args().reads
    with scratch.start():
        for reads in (large // 10, large):
            print(f"{reads:,} reads, {reads // READS_PER_CONVERSION:,} conversions")
            for name, milliseconds in measure(reads):
                print(f"  {name:22}{milliseconds:8.1f} ms", flush=True)


if __name__ == "__main__":
    main()

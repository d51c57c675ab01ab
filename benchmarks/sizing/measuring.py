"""The steps of the sizing benchmark. Each prints its figures as soon as it has them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from django.db.models import Count, F

from benchmarks import scratch
from benchmarks.simulation import DAY
from benchmarks.sizing import site
from benchmarks.sizing.traffic import Traffic
from benchmarks.speed import builds
from benchmarks.timing import cost
from django_recsim import clock, conf, schedule
from django_recsim.campaigns import results
from django_recsim.jobs import JOBS
from django_recsim.models import Article, Campaign, Read

MINUTES, PEAK_FACTOR = 6, 5
QUIET_PAGE_VIEWS = 200


def run(step, folder):
    special = {
        "minute": minute_updates,
        "campaigns": campaigns,
        "results": campaign_results,
        "storage": storage,
        "import": lambda: import_a_day(folder),
        "retention": retention,
    }
    special.get(step, lambda: job(step))()


def report(what, figures):
    print(f"{what:44}{figures}", flush=True)


def job(name):
    report(f"{name}, from scratch", f"{builds.job(name)}: {summary(name)}")


def summary(name):
    return JOBS[name].get_record().summary


def minute_updates():
    """Time the jobs of each minute, after a minute's reads and box views."""
    site.load_into_cache()
    traffic = Traffic()
    for factor, minutes in ((1, MINUTES), (PEAK_FACTOR, MINUTES // 2)):
        costs = []
        for _ in range(minutes):
            reads = traffic.add_minute(factor)
            costs.append(cost(f"{__name__}.update"))
        seconds = ", ".join(f"{each.seconds:.1f}" for each in costs)
        report(f"minute's update, {reads:,} reads", f"{max(costs)} at most; {seconds} s")


def update():
    schedule.update(lambda message: None)


def campaigns():
    """Time the lists of `recsim_targets`, with their CSV files."""
    latest = Read.objects.active_since(clock.now() - DAY // 24)
    most_read = latest.values("article").annotate(count=Count("id")).latest("count")["article"]
    key = Article.objects.get(pk=most_read).key
    for label, options in {
        "an article's top 10%": ["--article", key, "--top", "10%"],
        "top 5 for everyone": ["--per-reader", "5", "--include-zero"],
    }.items():
        report(f"campaign, {label}", cost("benchmarks.campaigns.write_list", *options))


def campaign_results():
    """Time the measuring of the last list, as if it had been sent three days ago."""
    campaign = Campaign.objects.latest("pk")
    results.mark_sent(campaign, "benchmark")
    earlier = {name: F(name) - 3 * DAY for name in ("made", "sent")}
    Campaign.objects.filter(pk=campaign.pk).update(**earlier, measured=0)
    job("results")


def storage():
    for what, size in scratch.sizes().items():
        report(f"storage, {what}", f"{size / 2**20:,.0f} MiB")


def import_a_day(folder):
    """Time the import of a thirtieth more reads into the full table."""
    rng = np.random.default_rng(0)
    count = Read.objects.rough_count() // 30
    rows = np.column_stack(
        [
            rng.integers(count // 3, size=count),
            rng.integers(Article.objects.count() // 30, size=count) + 1,
            np.sort(clock.now() - rng.integers(DAY, 2 * DAY, size=count)),
        ]
    )
    report(f"import of {count:,} reads", builds.import_log(rows, folder))


def retention():
    """Time the deletion of the oldest day's reads, and the pages that are served meanwhile."""
    traffic = Traffic()
    quiet = [traffic.view_page() for _ in range(QUIET_PAGE_VIEWS)]
    report("pages before", percentiles(quiet[QUIET_PAGE_VIEWS // 10 :]))
    oldest = Read.objects.earliest("last_at").last_at
    with ThreadPoolExecutor(1) as pool:
        deleting = pool.submit(cost, f"{__name__}.delete_before", oldest + DAY)
        busy = [traffic.view_page() for _ in iter(deleting.done, True)]
    report("retention", f"{deleting.result()}: {summary('retention')}")
    report("pages meanwhile", percentiles(busy))


def delete_before(moment):
    """Run the retention job at the time when reads before `moment` are due."""
    site.set_clock(moment + conf.retention_seconds())
    builds.run_job("retention")


def percentiles(seconds):
    median, slow, slowest = 1000 * np.percentile(seconds, [50, 99, 100])
    return f"{len(seconds)}: median {median:.0f} ms, 99% in {slow:.0f} ms, all in {slowest:.0f} ms"

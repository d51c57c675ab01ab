"""The jobs and when each is due. Celery, `recsim_build --watch` and cron all call these.

This module loads scipy and scikit-learn, so nothing that a web worker imports may import it.
"""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from django.conf import settings
from django.db import connections, reset_queries
from django.urls import set_script_prefix

from django_recsim import clock, conf
from django_recsim.building import (
    article_map,
    blend,
    catalogue,
    cosine,
    embeddings,
    sharing,
    tallies,
    text,
    text_steps,
    text_updates,
    trends,
)
from django_recsim.building.catalogue import Reach
from django_recsim.building.leases import BusyError, Lease, LeaseLostError, Report
from django_recsim.campaigns import upkeep
from django_recsim.conf import PERIODS
from django_recsim.faults import logger
from django_recsim.models import Article, Job, RowKind
from django_recsim.privacy import retention
from django_recsim.serving import proofs
from django_recsim.tracking import hashes, page_views

RETRY_SECONDS = 600
# The text model is refitted early once this share of its articles is new or edited.
TEXT_DRIFT = 0.2
# Ticks that come this soon after an update had queued up behind it.
SAME_TICK_SECONDS = 10


def update(report: Report = logger.info) -> None:
    """The every-minute jobs."""
    try:
        _run_unless_busy("update", _update, report)
        _run_unless_busy("proofs", _make_proofs, report)
    finally:
        _run_unless_busy("tallies", tallies.build, report)


def has_just_updated() -> bool:
    recently = (clock.now() - SAME_TICK_SECONDS, clock.now())
    return Job.objects.filter(name="update", succeeded__range=recently).exists()


def assist(owner: int, step: str) -> None:
    """Help with a build that another process runs."""
    steps: list[type[sharing.Step]] = [
        trends.Linking,
        cosine.Comparing,
        text_steps.Reading,
        text_steps.Comparing,
    ]
    sharing.assist(owner, {kind.name: kind for kind in steps}[step])


def rebuild(report: Report = logger.info) -> None:
    """Whichever slow jobs are due. One that fails does not stop the others."""
    if not Job.objects.filter(name="update", succeeded__gt=0).exists():
        try:
            refresh_catalogue(report)
        except BusyError:
            return  # The first update is under way, and the models need its catalogue.
    failures = []
    for name, work in _SLOW_JOBS.items():
        try:
            if _is_due(name):
                _run_unless_busy(name, work, report)
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]


def campaigns(report: Report = logger.info) -> None:
    """Each list has a lease of its own, so that a marketer never waits for a rebuild."""
    upkeep.make_due(report)


def build_everything(report: Report) -> None:
    build_now(["update", "tallies", *_SLOW_JOBS, "proofs"], report)
    campaigns(report)


def build_now(names: Iterable[str], report: Report) -> None:
    """These jobs, from scratch. Raises BusyError if another process keeps a lease."""
    jobs: dict[str, Callable[[Lease], str]] = {
        "update": partial(_update, reach=Reach.EVERYTHING),
        "proofs": _make_proofs,
        "tallies": partial(tallies.build, afresh=True),
        **_SLOW_JOBS,
    }
    for name in names:
        _run(Lease.in_turn(name, report), jobs[name], report)


def refresh_catalogue(report: Report) -> None:
    """An update that waits its turn, for work that needs every article that is visible now."""
    _run(Lease.in_turn("update", report), partial(_update, reach=Reach.EVERY_KEY), report)


def watch(report: Report, stop: threading.Event) -> list[threading.Thread]:
    """Keep the schedule until `stop`, in three threads, so that no kind of work delays another."""
    ticks = {
        update: PERIODS["update"],
        rebuild: PERIODS["update"],
        campaigns: conf.CAMPAIGN_SECONDS,
    }
    threads = [
        threading.Thread(target=_repeat, args=(job, tick, report, stop), daemon=True)
        for job, tick in ticks.items()
    ]
    for thread in threads:
        thread.start()
    return threads


def _repeat(
    job: Callable[[Report], None], tick: int, report: Report, stop: threading.Event
) -> None:
    set_script_prefix(settings.FORCE_SCRIPT_NAME or "/")
    while not stop.is_set():
        started = time.monotonic()
        try:
            job(report)
        except Exception:
            logger.exception("A scheduled job failed")
        reset_queries()
        connections.close_all()
        stop.wait(max(1, tick - (time.monotonic() - started)))


def _update(lease: Lease, reach: Reach = Reach.SLICES) -> str:
    hashes.destroy_old_salts()
    articles = catalogue.sync(lease, reach)
    page_views.settle_pending()
    reads = trends.advance(lease, afresh=reach is Reach.EVERYTHING)
    if reach is not Reach.EVERYTHING:
        text_updates.fold_in(lease)
    return f"{articles:,} new or changed articles, {reads:,} reads"


def _make_proofs(lease: Lease) -> str:
    return f"{lease.replace(RowKind.PROOF, list(proofs.make())):,} boxes"


_SLOW_JOBS = {
    "text": text.build,
    "cosine": cosine.build,
    "map": article_map.build,
    "results": upkeep.measure_sent,
    "retention": retention.apply,
    "blend": blend.build,
}


def _is_due(name: str) -> bool:
    job, now = Job.objects.filter(name=name).first(), clock.now()
    if job is None:
        return True
    if job.error:
        return now - job.started >= RETRY_SECONDS
    if now - job.succeeded >= PERIODS[name]:
        return True
    if name == "map":
        return Job.objects.filter(name="text", succeeded__gt=job.succeeded).exists()
    if name != "text":
        return False
    changed = Article.objects.filter(revision__gt=job.notes["revision"]).count()
    return bool(
        job.notes["options"] != conf.text_options().as_json()
        or job.notes["embedding_names"] != embeddings.names()
        or changed > TEXT_DRIFT * job.notes["articles"]
    )


def _run(lease: Lease, work: Callable[[Lease], str], report: Report) -> None:
    started = time.monotonic()
    summary = lease.run(work)
    report(f"{lease.name}: {summary} ({time.monotonic() - started:.1f} s)")


def _run_unless_busy(name: str, work: Callable[[Lease], str], report: Report) -> None:
    try:
        _run(Lease(name, report), work, report)
    except (BusyError, LeaseLostError) as error:
        report(f"{name}: {error}")

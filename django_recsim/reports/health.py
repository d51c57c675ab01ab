"""Whether the recommender is working, in plain words, for the overview and `recsim_status`."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from django.db.models import Max, Sum
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from django_recsim import clock, conf
from django_recsim.campaigns import repeats
from django_recsim.engine.arrays import ints
from django_recsim.engine.influence import voices
from django_recsim.engine.trends import HOUR
from django_recsim.models import Campaign, DroppedReads, Job, PlacementTally, Read, ReadTally, State

# A job is stale once it has missed this many runs, and this many seconds more.
MISSED_RUNS, GRACE_SECONDS = 2, 600
# A silence is a fault once the same hours of the day before had this many reads.
MISSING_READS = 50
# Anonymous readers have collapsed if this share of enough recent reads has one network.
SAMPLE, FEWEST_IN_SAMPLE, ONE_NETWORK = 1_000, 50, 0.9

SCHEDULE_HINT = _("Run Celery beat and a worker, or `manage.py recsim_build --watch`.")
_JOBS = {
    "update": _("New articles and trends"),
    "proofs": _("Boxes for the most read"),
    "tallies": _("These figures"),
    "text": _("Text similarity"),
    "cosine": _("“Also read” similarity"),
    "map": _("The map"),
    "results": _("Campaign results"),
    "retention": _("Deleting old reads"),
    "blend": _("Learning the blend"),
}


class Finding(NamedTuple):
    """`detail` is for developers."""

    text: str
    level: Literal["ok", "warn", "fail"] = "ok"
    fix: object = ""
    detail: str = ""


def findings() -> list[Finding]:
    """The worst first."""
    now = clock.now()
    found = [*_reads(now), *_one_address(now), *_boxes(now), *_jobs(now), *_campaigns(now)]
    return sorted(found, key=lambda each: ("fail", "warn", "ok").index(each.level))


def _jobs(now: int) -> Iterator[Finding]:
    jobs, late = Job.objects.defer("notes").in_bulk(list(conf.PERIODS)), []
    for name, period in conf.PERIODS.items():
        job = jobs.get(name, Job())
        facts = {"job": _JOBS[name], "when": _time(job.started if job.error else job.succeeded)}
        if job.error:
            fix = _("It is tried again by itself. If it keeps failing, the site’s log says why.")
            text = gettext("%(job)s: failed at %(when)s.") % facts
            yield Finding(text, "fail", fix, f"{name}: {job.error}")
        elif not job.succeeded or now - job.succeeded > MISSED_RUNS * period + GRACE_SECONDS:
            late.append(name)
        else:
            yield Finding(
                gettext("%(job)s: done at %(when)s.") % facts, detail=f"{name}: {job.summary}"
            )
    if late:
        last = jobs.get("update", Job()).succeeded
        facts = {"when": _time(last), "jobs": "; ".join(str(_JOBS[name]) for name in late)}
        if not last:
            text = gettext("Nothing has been built yet.")
        elif "update" in late:
            text = gettext("The schedule has stopped. It last ran at %(when)s.") % facts
        else:
            text = gettext("The schedule is behind with: %(jobs)s.") % facts
        yield Finding(text, "fail", SCHEDULE_HINT, f"overdue: {', '.join(late)}")


def _reads(now: int) -> Iterator[Finding]:
    fix = _(
        "Check that our middleware is installed and our script loads, and that the site’s "
        "ReaderPolicy allows counting."
    )
    latest = Read.objects.aggregate(at=Max("last_at"))["at"]
    if not latest:
        yield Finding(gettext("No reads have arrived yet."), "warn", fix)
    else:
        same_hours = {"hour__gt": latest // HOUR - 24, "hour__lt": now // HOUR - 24}
        usual = ReadTally.objects.filter(**same_hours).aggregate(total=Sum("reads"))["total"] or 0
        if usual >= MISSING_READS or now - latest > conf.DAY:
            text = gettext("No reads have arrived since %s.") % _time(latest)
            yield Finding(text, "fail" if usual >= MISSING_READS else "warn", fix)
        else:
            yield Finding(gettext("Reads are arriving. The latest came at %s.") % _time(latest))
    recent = DroppedReads.objects.filter(day__gte=now // conf.DAY - 1)
    if dropped := recent.aggregate(total=Sum("count"))["total"]:
        text = ngettext(
            "%d read was dropped since yesterday.",
            "%d reads were dropped since yesterday.",
            int(dropped),
        )
        fix = _(
            "Our tables were locked or out of reach, or a hook failed. The site’s log says which."
        )
        yield Finding(text % dropped, "fail", fix)


def _one_address(now: int) -> Iterator[Finding]:
    latest = Read.objects.order_by("-id").values_list("crowd", "at")[:SAMPLE]
    # A network's digest changes each day.
    crowds = ints(crowd for crowd, at in latest if crowd and at // conf.DAY == now // conf.DAY)
    networks = Counter(voices(crowds, crowds).tolist())
    if len(crowds) >= FEWEST_IN_SAMPLE and max(networks.values()) >= ONE_NETWORK * len(crowds):
        text = gettext(
            "Nearly all anonymous readers seem to have one address, so they count as a few."
        )
        fix = _(
            "A proxy is hiding their addresses. Have it send X-Forwarded-For, or override "
            "ReaderPolicy.get_address()."
        )
        yield Finding(text, "fail", fix)


def _boxes(now: int) -> Iterator[Finding]:
    recent = PlacementTally.objects.filter(hour__gt=now // HOUR - 24)
    totals = recent.aggregate(seen=Sum("seen", default=0), clicks=Sum("clicks", default=0))
    reads = ReadTally.objects.filter(hour__gt=now // HOUR - 24).aggregate(
        all=Sum("reads", default=0), done=Sum("finished", default=0)
    )
    if reads["all"] >= MISSING_READS and not (totals["seen"] or reads["done"]):
        text = gettext("Our script has reported nothing for a day: no box seen, no read finished.")
        fix = _(
            "Check that the site serves our static files, and that browsers can post to our URLs. "
            "Without the script there are no experiments, and no rules on cached pages."
        )
        yield Finding(text, "warn", fix)
    else:
        text = gettext("Boxes in the last 24 hours: %(seen)d seen, %(clicks)d clicked.")
        yield Finding(text % totals)


def _campaigns(now: int) -> Iterator[Finding]:
    untouched = Campaign.objects.filter(state=State.WAITING, attempts=0)
    if count := untouched.filter(created__lt=now - GRACE_SECONDS).count():
        text = ngettext(
            "%d campaign is waiting to be made.", "%d campaigns are waiting to be made.", count
        )
        yield Finding(text % count, "fail", SCHEDULE_HINT)
    for edition in repeats.latest_editions().filter(state=State.FAILED):
        # By number, since editors see this too.
        text = gettext("Campaign %d, the latest edition of one that repeats, failed.") % edition.pk
        yield Finding(text, "fail", _("A marketer can see why on its page."))


def _time(unix_seconds: int) -> str:
    return f"{clock.moment(unix_seconds):%Y-%m-%d %H:%M %Z}"

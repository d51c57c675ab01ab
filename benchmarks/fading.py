"""Score the segment "fading" by who then stopped reading, beside the time since the last visit.

It needs no database. At each moment the segment is worked out as a site would, from the reads
that it would still keep. A reader has stopped if they read nothing for a whole lapse after that.
"""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.logs import Log
from django_recsim.engine.segments import DAY, LAPSE_DAYS, Activity, Periods, Stages

# A site keeps 90 days of reads by default, which is three lapses.
LAPSES_KEPT = 3
DRAWS = 200


def activity_at(log, now, days):
    """Return what a site would have kept: each reader's first and last view of each article."""
    past = log[log[:, 2] < now]
    pairs = past[:, 0] << 32 | past[:, 1]
    first = np.unique(pairs, return_index=True)[1]
    last = len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]
    columns = past[first, 0], past[first, 2], past[last, 2]
    activity = Activity(log[:, 0].max() + 1, *columns, now=now, midnight=now)
    return activity.where(activity.last_at >= now - days * DAY)


def cases_at(log, now, lapse):
    """Return a record for each reader who has read within the last lapse."""
    activity = activity_at(log, now, LAPSES_KEPT * lapse)
    stages = Stages(activity, LAPSES_KEPT * lapse, Periods(lapse))
    readers = np.flatnonzero(activity.days_away <= lapse)
    away, is_fading = activity.days_away[readers], stages.fading[readers]
    with_habit, risk = stages.risk
    has_habit = np.isin(readers, with_habit)
    later = log[(log[:, 2] >= now) & (log[:, 2] < now + lapse * DAY), 0]
    columns = {
        "moment": np.full(len(readers), now),
        "reader": readers,
        "stopped": ~np.isin(readers, later),
        "has_habit": has_habit,
        "risk": np.bincount(with_habit, risk, activity.readers)[readers],
        "away": away,
        "fading": is_fading,
        "rule": longest_away(away * has_habit, is_fading.sum()),
        "rule_for_all": longest_away(away, is_fading.sum()),
    }
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def longest_away(away, count):
    """Return the segment that the time since the last visit gives, if it is to be as large."""
    chosen = np.zeros(len(away), np.bool_)
    chosen[np.argsort(-away, kind="stable")[:count]] = True
    return chosen


def scores(cases, weights):
    """Return each measure's value for the segment, and for the time since the last visit."""

    def area(name):
        moments = (cases["moment"] == each for each in np.unique(cases["moment"]))
        return np.mean(
            [
                roc_auc_score(
                    cases["stopped"][rows], cases[name][rows], sample_weight=weights[rows]
                )
                for rows in (each & cases["has_habit"] for each in moments)
            ]
        )

    def precision(name):
        return (weights @ (cases[name] & cases["stopped"])) / (weights @ cases[name])

    return {
        "AUC, among readers with a habit": (area("risk"), area("away")),
        "Stopped; the rule picks among those": (precision("fading"), precision("rule")),
        "Stopped; the rule picks among all": (precision("fading"), precision("rule_for_all")),
    }


def report(cases):
    """Print the scores, with intervals from drawing readers, each with all of their moments."""
    rng = np.random.default_rng(0)
    readers, rows = np.unique(cases["reader"], return_inverse=True)
    draws = [scores(cases, rng.poisson(size=len(readers))[rows]) for _ in range(DRAWS)]
    for name, group in (
        ("not lapsed", cases),
        ("with a habit", cases[cases["has_habit"]]),
        ("fading", cases[cases["fading"]]),
    ):
        print(f"{len(group):9,} {name}, of whom {group['stopped'].mean():.1%} stopped")
    print(f"{'':38}{'fading':>8}{'last visit':>12}   gain, 95% interval")
    for name, (ours, theirs) in scores(cases, np.ones(len(cases))).items():
        low, high = np.nanpercentile([np.subtract(*each[name]) for each in draws], [2.5, 97.5])
        print(f"{name:38}{ours:8.3f}{theirs:12.3f}   {low:+.3f} to {high:+.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="CSV with the columns reader, article and time in Unix seconds")
    parser.add_argument("--lapse", type=int, help="In days: 30, or a quarter of a shorter log.")
    arguments = parser.parse_args()
    log = Log.read(arguments.log).rows
    start, end = log[0, 2], log[-1, 2]
    lapse = arguments.lapse or max(1, min(LAPSE_DAYS, round((end - start) / DAY / 4)))
    # Outcomes don't overlap, and each moment has at least two lapses before it.
    moments = range(end - lapse * DAY, start + 2 * lapse * DAY, -lapse * DAY)
    if not moments:
        parser.error(f"The log must be longer than {3 * lapse} days.")
    print(f"A lapse of {lapse} days, at {len(moments)} moments")
    report(np.concatenate([cases_at(log, now, lapse) for now in moments]))


if __name__ == "__main__":
    main()

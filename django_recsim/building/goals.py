"""Counts the readers in each arm of an experiment that has a goal, and those who converted."""

from collections import Counter, defaultdict

from django_recsim.building.leases import Lease
from django_recsim.models import Assignment, Experiment, GoalRollup, Stage
from django_recsim.storage import sql


def count_readers(lease: Lease) -> None:
    """Add what is new about each pending assignment to the rollups."""
    pending = Assignment.objects.filter(pending=1)
    # Only as many rounds as are waiting now, or a busy site would never let it end.
    for _ in range(0, pending.count(), sql.BATCH):
        _count(lease, list(pending.order_by("pk")[: sql.BATCH]))


def _count(lease: Lease, assignments: list[Assignment]) -> None:
    experiments = set(Experiment.objects.values_list("pk", flat=True))
    sums: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    by_stage = defaultdict(list)
    for each in assignments:
        by_stage[each.stage].append(each.pk)
        if each.experiment in experiments:
            sums[each.experiment, each.bucket].update(
                readers=int(each.counted < Stage.ENTERED <= each.stage),
                converted=int(each.counted < Stage.CONVERTED <= each.stage),
            )
    with lease.transaction():
        GoalRollup.add(
            {"experiment": experiment, "bucket": bucket, **counts}
            for (experiment, bucket), counts in sums.items()
        )
        for stage, ids in by_stage.items():
            counted = Assignment.objects.filter(pk__in=ids)
            counted.update(counted=stage)
            # A reader who has converted meanwhile stays pending.
            counted.filter(stage=stage).update(pending=0)

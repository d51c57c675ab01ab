"""Splits readers between the arms of an experiment, keeps them there, and notes who converts."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from django.db import IntegrityError

from django_recsim import clock
from django_recsim.engine import experiments
from django_recsim.extensions.recommending import get_strategy, strategy_paths
from django_recsim.models import Assignment, Experiment, Stage
from django_recsim.recommend.query import Query
from django_recsim.sources import ips
from django_recsim.storage import sql
from django_recsim.tracking.retry_queue import retry_queue
from django_recsim.tracking.visitors import Visitor


class Arm(NamedTuple):
    """The strategy that a reader gets in an experiment, and the bucket that they count in."""

    experiment: int
    bucket: int
    strategy: str


def find_arm(visitor: Visitor, query: Query) -> Arm | None:
    """Return the visitor's arm, if an experiment is running in the query's placement.

    Anonymous readers of one network share a bucket in each arm. However many browsers a client
    invents, it is then one observation, which can't decide the experiment.
    """
    experiment = query.rules.experiments.get(query.placement)
    if not (experiment and _can_run(experiment, query)):
        return None
    if not (visitor.is_tracked and visitor.may_be_logged()):
        return None
    is_second = _is_in_second_arm(visitor, experiment)
    bucket = _bucket(visitor, experiment, is_second)
    return Arm(experiment.pk, bucket, experiment.second if is_second else experiment.first)


def hand_over(former: int, reader: int) -> None:
    """Give `reader` the arms of `former`, in each experiment where they have none of their own."""
    arms = Assignment.objects.filter(reader__in=[former, reader])
    stored = list(arms.values_list("pk", "reader", "experiment"))
    own = {experiment for _pk, owner, experiment in stored if owner == reader}
    for pk, _owner, experiment in stored:
        if experiment not in own:
            # Another request may have given them an arm meanwhile.
            with suppress(IntegrityError), sql.atomic():
                Assignment.objects.filter(pk=pk, reader=former).update(reader=reader)


def note_visitors_conversion(visitor: Visitor, kind: str, at: int) -> None:
    """Do as `note_conversion`, for a visitor who may have entered before they signed in."""
    for former in _earlier_ids(visitor):
        hand_over(former, visitor.logged_id())
    note_conversion(visitor.logged_id(), kind, at)


def note_conversion(reader: int, kind: str, at: int) -> None:
    """Count a conversion in each running experiment that has it as its goal.

    A reader counts once, and only if they had entered the experiment by then.
    """
    running = Experiment.objects.filter(stopped=None, goal=kind)
    if keys := list(running.values_list("pk", flat=True)):
        entered = Assignment.objects.filter(reader=reader, experiment__in=keys, at__lte=at)
        entered.filter(stage=Stage.ENTERED).update(stage=Stage.CONVERTED, pending=1)


def _can_run(experiment: Experiment, query: Query) -> bool:
    """Return whether both strategies are still in the settings, and both can fill this box."""
    return all(
        name in strategy_paths()
        and (query.article is not None or not get_strategy(name).needs_article)
        for name in (experiment.first, experiment.second)
    )


def _is_in_second_arm(visitor: Visitor, experiment: Experiment) -> bool:
    """Draw the visitor's arm, unless one is stored for their account or their cookie."""
    bucket = experiments.bucket(experiment.pk, visitor.hash_id())
    drawn = bool(experiments.is_second(bucket, experiment.share))
    if visitor.personal_id is None and not experiment.goal:
        return drawn
    reader = visitor.logged_id()
    # The ids that this person may have entered under, with the surest first.
    ids = [reader, *(_earlier_ids(visitor) if experiment.goal else _cookie_ids(visitor))]
    stored = Assignment.objects.filter(experiment=experiment.pk, reader__in=ids)
    arms = dict(stored.values_list("reader", "is_second"))
    known = next((each for each in ids if each in arms), None)
    is_second = drawn if known is None else arms[known]
    if known != reader:
        retry_queue.submit(partial(_store, visitor, experiment, is_second, known, clock.now()))
    return is_second


def _cookie_ids(visitor: Visitor) -> list[int]:
    return [visitor.cookie_id] if visitor.cookie_id and visitor.personal_id else []


def _earlier_ids(visitor: Visitor) -> list[int]:
    """Return the ids that a visitor may have had before their present one."""
    return [*_cookie_ids(visitor), visitor.hash_id()] if visitor.personal_id else []


def _bucket(visitor: Visitor, experiment: Experiment, is_second: bool) -> int:
    contributor = visitor.account or ips.network_block(visitor.ip)
    return experiments.bucket_in_arm(experiment.pk, str(contributor), is_second, experiment.share)


def _store(
    visitor: Visitor, experiment: Experiment, is_second: bool, former: int | None, at: int
) -> None:
    """Store the visitor's arm. One who has entered under a `former` id must not count again."""
    reader = visitor.logged_id()
    assignment = Assignment(reader=reader, experiment=experiment.pk, is_second=is_second)
    if experiment.goal:
        if former is not None:
            hand_over(former, reader)
        assignment.at, assignment.bucket = at, _bucket(visitor, experiment, is_second)
        assignment.stage, assignment.pending = Stage.ENTERED, 1
    Assignment.objects.bulk_create([assignment], ignore_conflicts=True)

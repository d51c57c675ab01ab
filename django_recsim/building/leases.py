"""Leases, which let one process at a time run a job and publish its model whole."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from itertools import batched, islice
from threading import Thread
from typing import Any, Self

from celery.exceptions import SoftTimeLimitExceeded
from django.db.models import QuerySet
from django.db.transaction import on_commit

from django_recsim import clock
from django_recsim.error_log import logger
from django_recsim.models import Artifact, ArtifactKind, Job
from django_recsim.models.builds import job_key
from django_recsim.signals import model_published
from django_recsim.storage import sql
from django_recsim.storage.artifacts import STORED_MODELS
from django_recsim.storage.statements import is_unreadable

LEASE_SECONDS = 180
RENEW_SECONDS = 10
WAIT_SECONDS = 15
ROWS_PER_WRITE = 1_000
MAX_PROBLEMS_REPORTED = 3

#: Takes one line of a job's progress.
type Report = Callable[[str], None]


class BusyError(Exception):
    """Another process holds the lease."""


class LeaseLostError(Exception):
    """This build stalled for so long that another took over."""


#: These end a whole job, wherever they are raised. They are never the fault of one article.
INTERRUPTIONS = (SoftTimeLimitExceeded, LeaseLostError)


class Claim(ABC):
    """The right to do some work: a job's lease, or a helper's hold on one block of a build."""

    def __init__(self, name: str) -> None:
        self.name = name
        #: The error for each item that was skipped.
        self.problems: dict[str, str] = {}
        self._renewed = time.monotonic()

    def keep(self) -> None:
        """Renew the claim if that is due. Call this often during long work."""
        if time.monotonic() - self._renewed > RENEW_SECONDS:
            self._renew()

    def along[T](self, items: Iterable[T]) -> Iterator[T]:
        """Yield the items, and keep the claim between them."""
        for item in items:
            self.keep()
            yield item

    def skip(self, item: object, error: Exception) -> None:
        """Note an item that the job goes on without, or raise `error` if it ends the job."""
        if isinstance(error, INTERRUPTIONS):
            raise error
        if len(self.problems) < MAX_PROBLEMS_REPORTED and str(item) not in self.problems:
            logger.warning("The %s job skipped %s: %r", self.name, item, error, exc_info=error)
        self.problems[str(item)] = repr(error)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Open a transaction, or raise LeaseLostError if the claim has ended."""
        with sql.atomic(idle_seconds=LEASE_SECONDS):
            self._renew()
            yield

    def _renew(self) -> None:
        if not self._extend():
            raise LeaseLostError(f"Another process took over the {self.name} job.")
        self._renewed = time.monotonic()

    @abstractmethod
    def _extend(self) -> int:
        """Extend the claim with one write, and return 0 if it has ended."""


class Lease(Claim):
    """The right to run one job. Creating one takes it, or raises BusyError.

    `owner` is a random number that identifies this run. It is also the generation of the rows that
    the run stages, which nobody reads until `publish`.
    """

    def __init__(self, name: str, report: Report) -> None:
        super().__init__(name)
        self.owner = secrets.randbits(62) + 1
        #: A job that changes its published model in place sets this itself.
        self.has_published = False
        self._report = report
        now = clock.now()
        Job.objects.bulk_create([Job(name=job_key(name))], ignore_conflicts=True)
        free = Job.objects.filter(name=job_key(name), lease_until__lte=now)
        if not free.update(owner=self.owner, lease_until=now + LEASE_SECONDS, started=now):
            raise BusyError(f"Another process is running the {name} job.")
        job = Job.objects.get(name=job_key(name))
        self.generation: int = job.generation
        self.notes: dict[str, Any] = job.notes

    @classmethod
    def wait_for(cls, name: str, report: Report) -> Self:
        """Take the lease once it is free.

        Raise BusyError after a short wait if its holder is renewing it. If not, the holder has
        probably died, so wait until the lease ends.
        """
        expiry = Job.objects.filter(name=job_key(name)).values_list("lease_until", flat=True)
        first = expiry.first()
        started = time.monotonic()
        has_reported = False
        while True:
            try:
                return cls(name, report)
            except BusyError:
                waited = time.monotonic() - started
                if waited >= LEASE_SECONDS or (waited >= WAIT_SECONDS and expiry.first() != first):
                    raise
            if waited >= WAIT_SECONDS and not has_reported:
                report(f"{name}: its process seems to have died; waiting up to {LEASE_SECONDS} s")
                has_reported = True
            time.sleep(0.25)

    def run(self, work: Callable[[Lease], str]) -> str:
        """Do `work`, record how it went, release the lease, and return the work's summary."""
        try:
            if is_unreadable(self.name):
                self.generation = 0  # That withdraws the model, unless `work` publishes a new one.
            summary = work(self) + self._problem_summary()
        except BaseException as error:
            self._release(error=f"{type(error).__name__}: {error}")
            raise
        self._release(
            succeeded=clock.now(),
            summary=summary,
            error="",
            notes=self.notes,
            generation=self.generation,
        )
        return summary

    def progress(self, message: str) -> None:
        """Report progress, and keep the lease."""
        self._report(f"{self.name}: {message}")
        self.keep()

    def during[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function that can't call `keep`, and keep the lease meanwhile.

        It runs in another thread, so it must make no query.
        """
        result: Future[T] = Future()

        def run() -> None:
            try:
                result.set_result(function(*arguments))
            except BaseException as error:
                result.set_exception(error)

        # An executor's thread would keep an interrupted process from ending.
        Thread(target=run, daemon=True).start()
        while not wait([result], RENEW_SECONDS).done:
            self._renew()
        return result.result()

    def write_aside(self, kind: ArtifactKind, rows: Iterable[tuple[int, bytes]]) -> int:
        """Stage rows for the next `publish`, and return how many there were."""
        written = 0
        for batch in batched(rows, ROWS_PER_WRITE, strict=False):
            with self.transaction():
                Artifact.objects.add(self.owner, kind, batch)
            written += len(batch)
        return written

    def publish(self) -> None:
        """Put the staged rows into use, and delete the generations that no job refers to."""
        with self.transaction():
            self._record().update(generation=self.owner, format=STORED_MODELS[self.name].format)
        self.generation = self.owner
        self.has_published = True
        # Rows are read before jobs, since a build owns its job before it writes its first row.
        unused = set(Artifact.objects.values_list("generation", flat=True).distinct())
        for in_use in Job.objects.values_list("generation", "owner"):
            unused -= set(in_use)
        for generation in unused:
            sql.delete_in_batches(Artifact.objects.filter(generation=generation), self.keep)

    def _release(self, **outcome: Any) -> None:
        """Free the lease before sending the signal, so that a slow receiver can't outlast it."""
        self._record().update(owner=0, lease_until=0, **outcome)
        if self.has_published:
            on_commit(lambda: model_published.send_robust(Job, name=self.name), sql.alias())

    def _record(self) -> QuerySet[Job]:
        """Return the job's row, unless another process has taken the lease."""
        return Job.objects.filter(name=job_key(self.name), owner=self.owner)

    def _extend(self) -> int:
        return self._record().update(lease_until=clock.now() + LEASE_SECONDS)

    def _problem_summary(self) -> str:
        if not self.problems:
            return ""
        first = islice(self.problems.items(), MAX_PROBLEMS_REPORTED)
        return f"; skipped {len(self.problems)}: " + ", ".join(f"{k} ({v})" for k, v in first)

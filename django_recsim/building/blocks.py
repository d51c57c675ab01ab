"""Runs a long step of a build in blocks, with the help of Celery workers if `BUILD_WORKERS` allows.

The build stores the step's input and an empty `Block` row for each block. It then sends one
`assist` task for each helper, with a fixed share of the blocks. Celery delivers and retries those
tasks. The database only carries the data, so no shared disk or result backend is needed.

The build never waits for a task, since no worker may be free to run it. Helpers work from the first
block onwards. Whenever no result is ready, the build computes the last block that is left. Only the
build writes the model, so a task that is lost, late or repeated can't change it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from tempfile import TemporaryFile
from threading import Thread
from typing import Any, Self

import numpy as np
from celery import current_app
from django.db.models import QuerySet
from django.utils.module_loading import import_string
from numpy.typing import NDArray

from django_recsim import clock, conf, error_log
from django_recsim.building.leases import Claim, Lease, LeaseLostError
from django_recsim.engine import packing
from django_recsim.engine.arrays import ints
from django_recsim.models import Block, Job

TASK = "django_recsim.tasks.assist"
# A row of input fits in one MariaDB packet, even if every byte is escaped.
INPUT_ROW_BYTES = 4 * 2**20
MAX_SEND_SECONDS = 10

type Arrays = dict[str, NDArray[Any]]
#: The id and the packed row of each article in a block.
type Results = list[tuple[int, bytes]]


class Step(ABC):
    """Work whose blocks can be computed in any order, by any process, with the same results."""

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of blocks."""

    @abstractmethod
    def compute(self, block: int, claim: Claim) -> Results:
        """Return the results of one block."""

    @abstractmethod
    def to_arrays(self) -> Mapping[str, Any]:
        """Return the step's input, for another process to load."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Return the step that `to_arrays` described."""


def run_step(lease: Lease, step: Step) -> Iterator[tuple[int, bytes]]:
    """Yield the results of every block, in any order."""
    helpers = min(conf.build_workers(), len(step)) - 1
    if helpers < 1:
        for block in range(len(step)):
            yield from step.compute(block, lease)
            lease.keep()
        return
    path = f"{step.__module__}.{type(step).__name__}".removeprefix(f"{__package__}.")
    tasks = [(lease.owner, path, [*range(first, len(step), helpers)]) for first in range(helpers)]
    try:
        _store(lease, step, path)
        # A broker that accepts connections but never answers would block its caller for ever.
        sender = Thread(target=_send, args=(current_app.send_task, tasks), daemon=True)
        sender.start()
        sender.join(MAX_SEND_SECONDS)
        yield from _collect(lease, step, path)
    finally:
        with suppress(*error_log.UNAVAILABLE):
            _delete(Block.objects.filter(owner=lease.owner))


def assist(owner: int, path: str, numbers: Sequence[int]) -> None:
    """Compute those of these blocks that the build still needs. It is safe to call this again."""
    if not _pending(owner, path).exists() or (arrays := _load_input(owner, path)) is None:
        return
    step = import_string(f"{__package__}.{path}").from_arrays(arrays)
    for number in numbers:
        if block := _pending(owner, path).filter(number=number).first():
            # By key alone: on MariaDB, a write through another index can deadlock with the build.
            row = Block.objects.filter(pk=block.pk, data=None)
            claim = _HelperClaim(path, row)
            with suppress(LeaseLostError):
                row.update(data=_pack(step.compute(number, claim), claim.problems))


def delete_abandoned() -> None:
    """Delete the rows that killed builds left behind."""
    _delete(Block.objects.exclude(owner__in=Job.objects.values("owner")))


class _HelperClaim(Claim):
    """Lasts for as long as the build still needs the block."""

    def __init__(self, name: str, row: QuerySet[Block]) -> None:
        super().__init__(name)
        self._row = row

    def _extend(self) -> int:
        return self._row.update(data=None)  # A transaction on SQLite must begin with a write.


def _pending(owner: int, path: str) -> QuerySet[Block]:
    """Return the blocks that have no result yet, if their build is still running."""
    running = Job.objects.filter(owner=owner, lease_until__gt=clock.now())
    return Block.objects.filter(owner__in=running.values("owner"), step=path, data=None)


def _store(lease: Lease, step: Step, path: str) -> None:
    """Store the step's input, and then an empty row for each block."""
    delete_abandoned()
    with TemporaryFile() as file:  # The input may be most of the memory that the build has.
        packing.write(file, **step.to_arrays())
        file.seek(0)
        for number, piece in enumerate(iter(partial(file.read, INPUT_ROW_BYTES), b""), 1):
            with lease.transaction():
                Block.objects.create(owner=lease.owner, step=path, number=-number, data=piece)
    blocks = [Block(owner=lease.owner, step=path, number=number) for number in range(len(step))]
    with lease.transaction():
        Block.objects.bulk_create(blocks)


def _load_input(owner: int, path: str) -> Arrays | None:
    """Return a step's input, or None if the step has ended meanwhile and part may be missing.

    It is read a row at a time, since a database driver would hold several copies of it.
    """
    rows = Block.objects.filter(owner=owner, step=path, number__lt=0).order_by("-number")
    with TemporaryFile() as file:
        for pk in rows.values_list("pk", flat=True):
            file.write(rows.filter(pk=pk).values_list("data", flat=True).first() or b"")
        file.seek(0)
        return packing.read(file) if _pending(owner, path).exists() else None


def _send(send_task: Callable[..., object], tasks: list[Any]) -> None:
    with error_log.reported("No worker could be asked to help, so the build goes on alone"):
        for arguments in tasks:
            send_task(TASK, arguments, retry=False, ignore_result=True)


def _collect(lease: Lease, step: Step, path: str) -> Iterator[tuple[int, bytes]]:
    """Yield each block's results: a helper's if there are any, or else those computed here."""
    blocks = Block.objects.filter(owner=lease.owner, number__gte=0)
    helped = 0
    for _ in range(len(step)):
        with lease.transaction():
            block = blocks.exclude(data=None).first() or blocks.latest("number")
            block.delete()  # So that no helper starts on it, and a late result is dropped.
        if block.data is None:
            yield from step.compute(block.number, lease)
        else:
            helped += 1
            yield from _unpack(bytes(block.data), lease.problems)
    lease.progress(f"other workers did {helped} of {len(step)} blocks of {path}")


def _delete(rows: QuerySet[Block]) -> None:
    """Delete the blocks before the input, so that no helper starts with half of the input."""
    rows.filter(number__gte=0).delete()
    for pk in rows.values_list("pk", flat=True):
        Block.objects.filter(pk=pk).delete()


def _pack(results: Results, problems: dict[str, str]) -> bytes:
    return packing.pack(
        ids=ints(id_ for id_, _ in results),
        ends=np.cumsum([len(row) for _, row in results]),
        rows=np.frombuffer(b"".join(row for _, row in results), np.uint8),
        problems=np.array(list(problems.items()), np.str_),
    )


def _unpack(data: bytes, problems: dict[str, str]) -> Iterator[tuple[int, bytes]]:
    """Return a helper's results, and add what it skipped to `problems`."""
    arrays = packing.unpack(data)
    problems.update(arrays["problems"].tolist())
    rows = np.split(arrays["rows"], arrays["ends"])
    return zip(arrays["ids"].tolist(), map(bytes, rows), strict=False)

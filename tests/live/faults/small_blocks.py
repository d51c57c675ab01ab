"""The host's Celery app, with blocks so small that a test's site has many.

A worker that finds a file called `kill` or `fail` in its folder dies or fails once, at block 2.
"""

import os
import signal
from pathlib import Path

import django
from celery.signals import task_postrun
from django.conf import settings
from django.db import OperationalError

from tests.host.celery import app  # noqa: F401

SIZES = {
    "django_recsim.sources.hooks.BATCH": 5,
    "django_recsim.engine.cosine.PAIRS_PER_BLOCK": 20_000,
    "django_recsim.engine.text.nearest.MAX_FOR_EVERY_PAIR": 10,
    "django_recsim.engine.text.nearest.GROUP": 4,
    "django_recsim.engine.text.nearest.MIN_POOL": 20,
    "django_recsim.building.text_steps.GROUPS_PER_BLOCK": 2,
    "django_recsim.engine.recount.READS_PER_BLOCK": 1_000,
    "django_recsim.tracking.importing.storing.ROWS_PER_WRITE": 2_000,
    "django_recsim.building.blocks.INPUT_ROW_BYTES": 5_000,
}


def shrink(change):
    for path, size in SIZES.items():
        change(path, size)


if os.environ.get("RECSIM_TEST_NAME"):  # In a process that a test has started.
    import pytest

    settings.RECSIM["BUILD_WORKERS"] = int(os.environ.get("TEST_BUILD_WORKERS", 1))
    django.setup()
    shrink(pytest.MonkeyPatch().setattr)

    from django_recsim.building import leases
    from django_recsim.building.cosine import CosineStep

    def compute(step, block, claim, compute=CosineStep.compute):
        if block == 2 and Path("kill").exists():
            Path("kill").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        if block == 2 and Path("fail").exists():
            Path("fail").unlink()
            raise OperationalError("the server closed the connection")
        os.write(1, f"did block {block}\n".encode())
        return compute(step, block, claim)

    def run(lease, work, run=leases.Lease.run):
        os.write(1, f"leased {lease.name}\n".encode())
        return run(lease, work)

    CosineStep.compute, leases.Lease.run = compute, run
    task_postrun.connect(lambda task, **_: os.write(1, f"ran {task.name}\n".encode()), weak=False)

"""Measures the time and the peak memory of a function. It works on Linux only."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import django
from django.utils.module_loading import import_string


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    #: Of this process and its threads, and not of a database server.
    cpu_seconds: float

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.mebibytes:,.0f} MiB"


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cost(path, *arguments):
    """Return the cost of calling a dotted path in a new process. Imports are not timed."""
    return in_new_process(_cost, path, arguments)


def _cost(path, arguments):
    django.setup()
    function = import_string(path)
    started, cpu_before = time.perf_counter(), time.process_time()
    function(*arguments)
    return Cost(time.perf_counter() - started, peak_mebibytes(), time.process_time() - cpu_before)


def peak_mebibytes(pid="self"):
    """Return the most memory that the process has held at once."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024

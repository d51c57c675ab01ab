"""The benchmarks' site, with a clock that is set back to the end of its simulated log."""

import os
import time

from benchmarks.settings import *  # noqa: F403
from django_recsim import clock

clock.now = lambda: int(time.time()) - int(os.environ.get("BENCHMARK_CLOCK_DELAY", 0))

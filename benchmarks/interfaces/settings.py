"""The sizing benchmark's site, with its monitoring addresses open."""

from benchmarks.sizing.settings import *  # noqa: F403
from benchmarks.sizing.settings import RECSIM

RECSIM = {**RECSIM, "MONITORING_TOKEN": "benchmark", "SITE_URL": "https://example.com"}

"""The example site, on the scratch database that `scratch.start` names."""

import json
import os

from example_site.settings import *  # noqa: F403
from example_site.settings import DATABASES

DEBUG = False
ALLOWED_HOSTS = ["*"]
DATABASES = {"default": {**DATABASES["default"], **json.loads(os.environ["BENCHMARK_DATABASE"])}}

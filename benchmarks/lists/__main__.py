"""Times filters, quotas, feeds and a page of boxes through Python, the tags and the API."""

import argparse
import json
import os
from contextlib import contextmanager
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks import large_site, scratch

SETTINGS = "benchmarks.lists.settings"
READS = 100_000
RECENT_ARTICLES = READS // 100


@contextmanager
def kept_site(path):
    """Start Django on an SQLite file that outlasts the run."""
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    os.environ["BENCHMARK_DATABASE"] = json.dumps({"NAME": str(path.resolve())})
    django.setup()
    call_command("migrate", verbosity=0)
    yield


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lists", description=__doc__)
    parser.add_argument("--articles", type=int, default=100_000, help="1,000 or more.")
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="sqlite")
    parser.add_argument("--keep", type=Path, help="An SQLite file to fill once, and to use again.")
    arguments = parser.parse_args()
    keep = arguments.keep
    is_filled = keep and keep.exists()
    with kept_site(keep) if keep else scratch.start(arguments.database, SETTINGS):
        from benchmarks.lists import measuring

        if not is_filled:
            large_site.fill(READS, older_articles=arguments.articles - RECENT_ARTICLES)
            call_command("recsim_build", verbosity=0)
            scratch.settle()
        measuring.print_all(RECENT_ARTICLES, arguments.articles)


if __name__ == "__main__":
    main()

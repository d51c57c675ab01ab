"""Times filters, quotas, feeds and a page of boxes through Python, the tags and the API."""

import argparse
import json
import os
import tempfile
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks import large_site

READS = 100_000
RECENT_ARTICLES = READS // 100


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lists", description=__doc__)
    parser.add_argument("--articles", type=int, default=100_000, help="1,000 or more.")
    parser.add_argument("--keep", type=Path, help="An SQLite file to fill once, and to use again.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database = arguments.keep or Path(folder) / "site.sqlite3"
        is_filled = database.exists()
        os.environ["DJANGO_SETTINGS_MODULE"] = "benchmarks.lists.settings"
        os.environ["BENCHMARK_DATABASE"] = json.dumps({"NAME": str(database.resolve())})
        django.setup()
        if not is_filled:
            call_command("migrate", verbosity=0)
            large_site.fill(READS, older_articles=arguments.articles - RECENT_ARTICLES)
            call_command("recsim_build", verbosity=0)

        from benchmarks.lists import measuring

        measuring.print_all(RECENT_ARTICLES, arguments.articles)


if __name__ == "__main__":
    main()

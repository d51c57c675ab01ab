"""Times `suggest_links` on a simulated archive, and counts how often a draft finds its story."""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import django
import numpy as np

from benchmarks import scratch, simulation
from benchmarks.timing import in_new_process

DRAFTS = 100
NEW_PROCESSES = 5
ARCHIVE_DAYS = 5 * 365
# The longest draft joins this many stories, which is more than is read of it.
STORIES_IN_LONGEST = 50


def fill(articles):
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    now = time.time()
    published = np.linspace(now - ARCHIVE_DAYS * simulation.DAY, now, articles)
    scratch.replace_stories(simulation.stories(published))
    call_command("recsim_build", "update", "text")
    scratch.settle()


def sample():
    """Return stories from all over the archive."""
    from example_site.news.models import Story

    keys = np.random.default_rng(0).choice(Story.objects.count(), DRAFTS, replace=False) + 1
    return list(Story.objects.filter(pk__in=keys.tolist()).order_by("pk"))


def timed(draft):
    """Return the milliseconds that a draft's suggestions take, and their stories."""
    from django_recsim.shortcuts import suggest_links

    started = time.perf_counter()
    stories = [entry.article for entry in suggest_links(draft)]
    return 1000 * (time.perf_counter() - started), stories


def unsaved(story, body):
    return type(story)(title=story.title, body=body, section=story.section)


def first_call(number):
    """Return the milliseconds of the first call in a process that has served one page."""
    from django.test import Client

    django.setup()
    story = sample()[number]
    assert Client().get(story.get_absolute_url()).status_code == 200
    return timed(unsaved(story, story.body))[0]


def print_row(name, times, note=""):
    print(f"{name:34}{statistics.median(times):5.0f} ms, at most {max(times):4.0f} ms  {note}")


def measure():
    from django_recsim.shortcuts import recommend

    stories = sample()
    print_row("First call", [in_new_process(first_call, n) for n in range(NEW_PROCESSES)])
    timed(stories[0])

    results = [timed(story) for story in stories]
    similar = [[e.article for e in recommend(story, strategy="similar")] for story in stories]
    shared = sum(len({*a} & {*b}) for a, (_, b) in zip(similar, results, strict=True))
    note = f"{shared} of the {sum(map(len, similar))} entries of their `similar` boxes"
    print_row("A whole article", [milliseconds for milliseconds, _ in results], note)

    drafts = {
        "Its headline and 40 words": lambda s: unsaved(s, " ".join(s.body.split()[:40])),
        "Its headline": lambda story: story.title,
    }
    for name, make in drafts.items():
        results = [timed(make(story)) for story in stories]
        own = [{story, *others} for story, others in zip(stories, similar, strict=True)]
        found = sum(not a.isdisjoint(b) for a, (_, b) in zip(own, results, strict=True))
        note = f"{found} of {DRAFTS} find the article or one from that box"
        print_row(name, [milliseconds for milliseconds, _ in results], note)

    bodies = [story.body for story in stories]
    longest = [" ".join(bodies[n : n + STORIES_IN_LONGEST]) for n in range(NEW_PROCESSES)]
    print_row("A text beyond the cut", [timed(text)[0] for text in longest])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.links", description=__doc__)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="An SQLite file to fill once, and to use again.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database = arguments.keep or Path(folder) / "site.sqlite3"
        is_filled = database.exists()
        os.environ["DJANGO_SETTINGS_MODULE"] = "benchmarks.settings"
        os.environ["BENCHMARK_DATABASE"] = json.dumps({"NAME": str(database.resolve())})
        django.setup()
        if not is_filled:
            fill(arguments.articles)
        measure()


if __name__ == "__main__":
    main()

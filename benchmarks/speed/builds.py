"""Runs and times our import, our full builds and the minute update."""

import io
import statistics
import time

import nltk.stem.snowball  # noqa: F401  Builds import it late, and no import is timed.
import numpy as np
from django.core.management import call_command

from benchmarks import scratch, simulation
from benchmarks.timing import cost
from django_recsim import schedule
from django_recsim.building import text, text_rows
from django_recsim.engine.ids import ReaderKind, reader_id
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.space import Space
from django_recsim.models import Artifact, ArtifactKind, Depth, NewRead, Read
from django_recsim.sources.refs import Ref
from django_recsim.storage.statements import published_generation
from example_site.news.models import Story

MINUTES = 9
NEW_PER_MINUTE, EDITS_PER_MINUTE = 2, 5
RECALL_SAMPLE = 400


def job(name):
    """Return the cost of running the job from scratch, in a process of its own."""
    return cost(f"{__name__}.run_job", name)


def run_job(name):
    schedule.build_now([name], lambda message: None)


def import_log(rows, folder):
    """Write the rows to a CSV file, and return the cost of importing it."""
    with (folder / "log.csv").open("w") as file:
        file.write("reader,article,time\n")
        for part in np.array_split(rows, 100):
            file.write("%d,%d,%d\n" * len(part) % tuple(part.ravel().tolist()))
    return cost(f"{__name__}.run_import", folder / "log.csv")


def run_import(path):
    call_command("recsim_import", path, stdout=io.StringIO())


def updates(rows):
    """Yield the seconds that each update takes, after a minute's reads and edits."""
    newest = Story.objects.order_by("-pk").first()
    fresh = simulation.stories(np.full(MINUTES * NEW_PER_MINUTE, int(time.time())), seed=1)
    for minute in np.split(rows, MINUTES):
        now = int(time.time())
        reads = {
            (reader_id(ReaderKind.IMPORTED, str(reader)), Ref("news.story", str(article)).id)
            for reader, article, _ in minute.tolist()
        }
        Read.objects.record([NewRead(*read, now, now, Depth.READ) for read in reads])
        for story in Story.objects.all()[:EDITS_PER_MINUTE]:
            story.body += " corrected"
            story.save()
        for _ in range(NEW_PER_MINUTE):
            newest = Story.objects.create(pk=newest.pk + 1, section=newest.section, **next(fresh))
        started = time.perf_counter()
        schedule.update(lambda message: None)
        yield time.perf_counter() - started


def text_recall():
    """Return the share of each sampled article's exact top 10 that is in its stored top 10."""
    rows = Artifact.objects.filter(generation=published_generation("text"))
    head = text.Head.unpack(bytes(rows.get(kind=ArtifactKind.TEXT_HEAD).data))
    stored = dict(rows.filter(kind=ArtifactKind.TEXT_VECTOR).values_list("item", "data"))
    articles = np.array(list(stored))
    vectors, _ = text_rows.unpack_vectors(list(map(bytes, stored.values())), head)
    space = Space(vectors, np.zeros(len(articles), np.int64), TextOptions(**head.options))
    sample = np.random.default_rng(0).permutation(len(articles))[:RECALL_SAMPLE]
    found = []
    for row, scores in zip(sample, space.scores(sample), strict=True):
        ours = Neighbours.unpack(bytes(rows.get(kind=ArtifactKind.TEXT, item=articles[row]).data))
        found += np.isin(
            Neighbours.best(articles, scores).articles[:10], ours.articles[:10]
        ).tolist()
    return statistics.mean(found)


def publish(log):
    """Publish a simulated story for each of the log's articles, and catalogue them."""
    scratch.replace_stories(simulation.stories(log.published))
    scratch.settle()
    return job("update")

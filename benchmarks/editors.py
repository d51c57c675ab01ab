"""Times each of the editors' pages on a small and a large simulated site, which take turns."""

import argparse
import multiprocessing
import statistics
import time

import numpy as np

from benchmarks import large_site, scratch

ROUNDS = 40
PLACEMENTS = ("under-story", "sidebar", "front")
RULES = 100


def add_boxes(rng):
    """Add a box view for every tenth read, of articles that others read at about that time."""
    from django_recsim.models import BoxView, Experiment, Read
    from django_recsim.models.reads import join
    from django_recsim.storage import sql

    experiment = Experiment.objects.create(name="Simulated", placement=PLACEMENTS[0])
    at, article = join(Read.objects.chunks("at", "article"), 2)
    for batch in sql.batches(range(0, len(at) - 100, 10)):
        views = []
        for row in batch:
            entries = article[row + rng.integers(100, size=5)]
            placement = row % len(PLACEMENTS)
            views.append(
                BoxView(
                    id=row,
                    at=at[row],
                    placement=PLACEMENTS[placement],
                    article=article[row],
                    entries=entries.astype("<i8").tobytes(),
                    experiment=0 if placement else experiment.pk,
                    bucket=rng.integers(200),
                    clicked=entries[0] if rng.random() < 0.1 else 0,
                    finished=rng.integers(2),
                    counted=0,
                    pending=1,
                )
            )
        BoxView.objects.bulk_create(views)


def prepare(story):
    """Add box views and rules, build the models, and return the URL of each page."""
    from django.core.management import call_command

    from django_recsim.models import Article, Rule

    add_boxes(np.random.default_rng(0))
    latest = list(Article.objects.order_by("-published").values_list("id", flat=True)[: 2 * RULES])
    for number, kind in zip(range(RULES), ["pin", "ban", "boost", "bury"] * RULES, strict=False):
        under = latest[RULES + number] if kind == "pin" else None
        Rule.objects.create(kind=kind, article_id=latest[number], under_article_id=under)
    call_command("recsim_build", verbosity=0)
    return pages(story)


def pages(story):
    from django_recsim.models import Experiment
    from django_recsim.sources.refs import Ref

    ours = "/admin/django_recsim"
    article = Ref("news.story", str(story)).id
    autocomplete = "app_label=django_recsim&model_name=rule&field_name=article"
    return {
        "overview": f"{ours}/overview/",
        "overview, 90 days": f"{ours}/overview/?days=90",
        "one article": f"{ours}/article/{article}/change/",
        "articles": f"{ours}/article/",
        "articles, searched": f"{ours}/article/?q=story+77",
        "articles, common word": f"{ours}/article/?q=the",
        "map": f"{ours}/map/",
        "the map's points": f"{ours}/map/points/",
        "the map's closest": f"{ours}/map/closest/{article}/",
        "the map's search": f"{ours}/map/search/?q=the",
        "rules": f"{ours}/rule/",
        "a rule's form": f"{ours}/rule/add/",
        "a rule's search": f"/admin/autocomplete/?{autocomplete}&term=story+77",
        "experiments": f"{ours}/experiment/",
        "one experiment": f"{ours}/experiment/{Experiment.objects.get().pk}/change/",
    }


def time_pages(pipe, urls):
    """Fetch each page that is named on the pipe, and send back its milliseconds and queries."""
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client

    User.objects.filter(pk=1).update(is_staff=True, is_superuser=True)
    client, queries = Client(), []
    client.force_login(User.objects.get(pk=1))
    pipe.send(list(urls))
    with connection.execute_wrapper(lambda run, *query: queries.append(1) or run(*query)):
        while name := pipe.recv():
            queries.clear()
            started = time.perf_counter()
            assert client.get(urls[name]).status_code == 200
            pipe.send((1000 * (time.perf_counter() - started), len(queries)))


def site(pipe, database, reads):
    with scratch.start(database):
        time_pages(pipe, prepare(large_site.fill(reads)))


def compare(pipes):
    """Have the two sites fetch each page in turns, and print their median times."""
    names, _same = (pipe.recv() for pipe in pipes)
    for name in names:
        rounds = [[pipe.send(name) or pipe.recv() for pipe in pipes] for _ in range(ROUNDS)]
        small, large = (statistics.median(each[size][0] for each in rounds) for size in (0, 1))
        queries = " and ".join(str(count) for _, count in rounds[-1])
        print(f"{name:24}{small:7.1f} ms{large:7.1f} ms{large / small:6.1f}×  {queries} queries")
    for pipe in pipes:
        pipe.send(None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=10_000_000, help="The small site has 100,000.")
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="sqlite")
    arguments = parser.parse_args()
    pipes = []
    for reads in (100_000, arguments.reads):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=site, args=(theirs, arguments.database, reads)).start()
        theirs.close()
        pipes.append(ours)
    compare(pipes)


if __name__ == "__main__":
    main()

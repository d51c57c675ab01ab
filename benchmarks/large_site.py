"""Fills the example site with a simulated month, in which every reader takes the newsletter."""

import numpy as np

from benchmarks import scratch, simulation
from benchmarks.logs import Log

BATCH = 5_000
ARCHIVE_SECONDS = 5 * 365 * simulation.DAY


def fill(reads, older_articles=0):
    """Fill the site, and return the key of the most read of the last day's articles.

    The older articles are from the five years before the month, and nobody reads them.
    """
    from django.db import connection, transaction

    from django_recsim import schedule
    from django_recsim.engine.arrays import ints
    from django_recsim.models import Depth, Read
    from django_recsim.sources.refs import Ref, key_id

    log = Log.simulated(reads)
    reader, article, at = (log.rows - [1, 1, 0]).T
    older = log.published[0] - np.linspace(1, ARCHIVE_SECONDS, older_articles)
    scratch.replace_stories(simulation.stories(np.append(log.published, older)))
    schedule.refresh_catalogue(lambda message: None)

    readers = ints(map(key_id, range(1, reads // 10 + 1)))
    articles = ints(Ref("news.story", str(key)).id for key in range(1, reads // 100 + 1))
    rest = np.broadcast_to([Depth.READ, 0, 0, 0, 0], (len(at), 5))
    rows = np.column_stack([readers[reader], articles[article], at, at, rest])
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA cache_size = -2000000")
    with transaction.atomic():
        scratch.add_subscribers(len(readers))
        for start in range(0, len(rows), BATCH):
            Read.objects.record(rows[start : start + BATCH])
    scratch.settle()
    connection.close()
    return int(np.bincount(article[log.published[article] > at[-1] - 86_400]).argmax()) + 1

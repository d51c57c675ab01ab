"""Continues the simulated month, a minute or a page view at a time."""

import time
from ipaddress import ip_network

import numpy as np
from django.test import Client

from benchmarks.simulation import DAY
from benchmarks.sizing import site
from django_recsim import clock
from django_recsim.models import Article, BoxView, Read
from django_recsim.storage import sql
from example_site.news.models import Story

HOUR = DAY // 24
SLOTS = 5
USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
IPS = ip_network("198.18.0.0/15")  # Reserved for benchmarks


class Traffic:
    """Draws articles as the last hour's reads have them, and readers as yesterday's do."""

    def __init__(self):
        now = clock.now()
        self._rng = np.random.default_rng(now)
        [self._articles] = sql.integer_columns(Read.objects.active_since(now - HOUR), "article")
        yesterday = Read.objects.filter(last_at__range=(now - DAY - HOUR, now - DAY))
        [self._readers] = sql.integer_columns(yesterday, "reader")

    def add_minute(self, factor):
        """Move the clock on, store a minute's reads with a box view each, and return how many."""
        now = clock.now() + 60
        site.set_clock(now)
        count = max(1, factor * len(self._readers) // 60)
        drawn = [self._rng.choice(each, count) for each in (self._readers, self._articles)]
        reader, article = self._rng.permutation(np.unique(drawn, axis=1), axis=1)
        at = np.sort(now - self._rng.integers(60, size=len(reader)))
        rows = site.new_reads(reader, article, at)
        for batch in sql.batches(rows):
            Read.objects.record(batch)
        views = map(self._box_view, article.tolist(), at.tolist(), strict=True)
        BoxView.objects.bulk_create(views, sql.BATCH)
        return len(rows)

    def view_page(self):
        """Return the seconds that a story's page takes, with its box and its logged read."""
        key = Article.objects.get(pk=self._rng.choice(self._articles)).key
        url = Story.objects.get(pk=key).get_absolute_url()
        ip = str(IPS[int(self._rng.integers(IPS.num_addresses))])
        started = time.perf_counter()
        response = Client(REMOTE_ADDR=ip, headers={"User-Agent": USER_AGENT}).get(url)
        seconds = time.perf_counter() - started
        assert b"recsim-item" in response.content
        return seconds

    def _box_view(self, article, at):
        entries = self._rng.choice(self._articles, SLOTS)
        return BoxView(
            id=self._rng.integers(2**62),
            at=at,
            placement="read_next",
            strategy="blend",
            article=article,
            entries=entries.astype("<i8").tobytes(),
            clicked=entries[0] if self._rng.random() < site.FROM_BOX_SHARE else 0,
            contributor=self._rng.integers(2**62),
            pending=1,
            **dict.fromkeys(["experiment", "bucket", "finished", "counted"], 0),
        )

"""Simulated readers who see boxes and report them, without the cost of HTTP."""

import random
from collections import Counter
from dataclasses import replace
from itertools import count

from django_recsim.recommend.arguments import make_query
from django_recsim.recommend.boxes import DEFAULT_TEMPLATE, BoxToken
from django_recsim.recommend.pipeline import recommend
from django_recsim.shortcuts import record_read
from django_recsim.tracking import box_views
from django_recsim.tracking.visitors import Visitor
from tests.newsroom import ago, id_of, run

# The chance that a reader looks at each slot.
ATTENTION = [1, 0.6, 0.4, 0.3, 0.2]


class Audience:
    def __init__(self, time_machine):
        self._time_machine, self._chance, self._numbers = time_machine, random.Random(0), count(1)

    def see(self, pages, views, appeal, finishes=lambda entry: True, rounds=5, **options):
        """Show so many boxes, each to a new reader, and return the clicks on each entry.

        `appeal(page, entry)` is the chance of a click on an entry that is looked at. Between
        rounds, ten minutes pass and the rollups run.
        """
        clicks = Counter()
        for _ in range(rounds):
            for _ in range(views // rounds):
                clicks.update(self._see_one(self._chance.choice(pages), appeal, finishes, options))
            self._time_machine.move_to(ago(minutes=-10), tick=False)
            run("recsim_build", "rollups")
        return clicks

    def _see_one(self, page, appeal, finishes, options):
        number = next(self._numbers)
        visitor = Visitor.from_key(f"viewer{number}")
        query = replace(make_query(page, reader=visitor.as_reader(), **options), is_reported=True)
        items = recommend(query)
        wanted = [
            item.article
            for item, attention in zip(items, ATTENTION, strict=False)
            if self._chance.random() < attention * appeal(page, item.article)
        ]
        clicked = self._chance.sample(wanted, min(1, len(wanted)))
        token = BoxToken.for_box(DEFAULT_TEMPLATE, query, items)
        box_views.record(visitor, number, token, sum(map(id_of, clicked)))
        for entry in filter(finishes, clicked):
            record_read(visitor.key, entry, finished=True, from_box=True)
        return clicked

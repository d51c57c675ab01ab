"""Score the lists that `recommend` serves while a log is lived through, on a moving clock.

The site is built on the first 75% of the log's reads. Then, at a sample of the 5-minute ticks of
the last quarter, its minute update runs and the reads of the next five minutes are asked for.
"""

import argparse
import resource
import time
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np
import time_machine
from django.core.management import call_command

from benchmarks import scratch
from benchmarks.logs import Log
from django_recsim.engine.replay.baselines import PLACES, PopularityBaselines
from django_recsim.engine.replay.player import TICK
from django_recsim.engine.replay.tables import FITTED_SHARE, at_best_settings

MAX_QUERIES = 4_000


class Site:
    """The example site, with a story for each article of a log, and its reads up to a moment."""

    def __init__(self, log, clock):
        from django_recsim.reports import evaluation
        from django_recsim.sources.refs import Ref, key_ids

        subject = evaluation.log_file((f"r{r}", str(a), at) for r, a, at in log.rows.tolist())
        self.timeline, self._names, self._clock = subject.timeline, subject.names, clock
        self._stories = scratch.replace_stories(
            {"title": f"Story{number}", "published_at": datetime.fromtimestamp(at, UTC)}
            for number, at in enumerate(log.published.tolist())
        )
        reads = self.timeline.reads
        readers = key_ids(self._names[each] for each in reads.reader.tolist())
        ids = {each: Ref.from_article(self.story(each)).id for each in set(reads.article.tolist())}
        columns = [readers, [ids[each] for each in reads.article.tolist()], reads.at, reads.at]
        self._rows = np.pad(np.column_stack(columns), [(0, 0), (0, 5)])
        self._stored = 0

    def story(self, article):
        return self._stories[int(self._names[article]) - 1]

    def move_to(self, at, reads):
        """Set the clock, and store the log's first so many reads."""
        from django_recsim.models import Read

        self._clock.move_to(at)
        Read.objects.record(self._rows[self._stored : reads])
        self._stored = reads

    def lists(self, query, page):
        """Return the stories that each strategy serves before a read."""
        from django_recsim.shortcuts import recommend

        reader = self._names[int(self.timeline.reads.reader[query])]
        options = {"article": page and self.story(page), "reader": reader, "limit": PLACES}
        return {
            (name, ""): [entry.article for entry in recommend(**options, strategy=name)]
            for name in ("blend", "trending")
        }


def sample(timeline, cut, ticks):
    """Return the queries of some ticks after the read `cut`, and whether each continues a visit."""
    rng = np.random.default_rng(0)
    kinds = [each[each >= cut] for each in timeline.queries[:2]]
    tick = timeline.reads.at // TICK
    chosen = rng.permutation(np.unique(tick[np.concatenate(kinds)]))[:ticks]
    chosen = chosen[chosen > tick[cut]]
    kinds = [rng.permutation(each[np.isin(tick[each], chosen)])[:MAX_QUERIES] for each in kinds]
    queries = np.union1d(*kinds)
    return zip(queries.tolist(), np.isin(queries, kinds[0]).tolist(), strict=True)


def live_through(site, ticks):
    """Return the place of each read in each method's list, or 0 for a miss, by surface."""
    timeline, reads = site.timeline, site.timeline.reads
    cut = int(FITTED_SHARE * len(reads))
    site.move_to(int(reads.at[cut]), cut)
    call_command("recsim_build", "update", "text", verbosity=0)
    started = time.perf_counter()
    call_command("recsim_build", "blend")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"The fit took {time.perf_counter() - started:.0f} s. This process has used {peak:.1f} GiB."
    )

    from django_recsim import schedule

    popularity, updated = PopularityBaselines(timeline), 0
    places = defaultdict(lambda: defaultdict(list))
    for query, is_next in sample(timeline, cut, ticks):
        at = int(reads.at[query])
        if (tick := at // TICK * TICK) > updated:
            site.move_to(tick, int(reads.at.searchsorted(tick)))
            schedule.update(lambda message: None)
            updated = tick
        site.move_to(at, query)
        lists = site.lists(query, timeline.history_of_read(query, under_article=is_next).current)
        for method, articles in popularity.lists(at, timeline.has_read(query)).items():
            lists[method] = list(map(site.story, articles))
        target = site.story(int(reads.article[query]))
        for method, stories in lists.items():
            place = stories.index(target) + 1 if target in stories else 0
            places["Next read" if is_next else "First read of a visit"][method].append(place)
    return places


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="CSV with the columns reader, article and time in Unix seconds")
    parser.add_argument("--every", type=int, default=1, help="keep one reader in so many")
    parser.add_argument("--ticks", type=int, default=400)
    arguments = parser.parse_args()
    log = Log.read(arguments.log)
    rows = log.only(log.rows[:, 0] % arguments.every == 0).rows
    # As in a replay, an article counts as published at the first of the reads that are kept.
    log = Log(rows, rows[np.unique(rows[:, 1], return_index=True)[1], 2])
    with scratch.start(), time_machine.travel(0, tick=False) as clock:
        places = live_through(Site(log, clock), arguments.ticks)

    for surface, by_method in places.items():
        print(f"{surface}, {len(by_method['blend', '']):,} queries: HR@10 and MRR@10")
        figures = {
            method: [np.mean(np.array(each) > 0), np.mean([n and 1 / n for n in each])]
            for method, each in by_method.items()
        }
        for method, setting, (hit_rate, reciprocal_rank) in at_best_settings(figures):
            print(f"  {method:12}{hit_rate:7.3f}{reciprocal_rank:7.3f}  {setting}")


if __name__ == "__main__":
    main()

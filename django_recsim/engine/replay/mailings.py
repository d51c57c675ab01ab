"""Replays the newsletters that a site could have sent, and what their readers read next."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from django_recsim.engine.arrays import Flags, Floats, Ints, Lookup, is_in
from django_recsim.engine.blend import newsletter
from django_recsim.engine.blend.learning import Collector, Examples
from django_recsim.engine.ids import combine
from django_recsim.engine.newsletters import Newsletter
from django_recsim.engine.read_matrix import ReadMatrix, binary_matrix
from django_recsim.engine.reads import MIN_READERS
from django_recsim.engine.replay.timeline import DAY, Timeline
from django_recsim.engine.strength import Strengths
from django_recsim.engine.trends import HOUR

# A replayed newsletter is a campaign with the default options.
SLOTS, NEW_SECONDS, WINDOW = 5, 48 * HOUR, 30 * DAY
# These limit the time that a fit takes. Readers of one mailing share its articles, so many small
# mailings teach more than a few large ones. Past MAX_READS, the cosines come from some readers.
MAX_MAILINGS, MAX_READS_IN_ALL = 400, 15_000_000
MAX_READS, READERS_PER_MAILING = 100_000, 250


class Mailing(NamedTuple):
    """One newsletter, for some of the readers who came back within a day.

    `barred` and `will_read` are readers by articles: what each had read, and read in that day.
    """

    newsletter: Newsletter
    articles: Ints
    barred: csr_matrix
    will_read: Flags


def moments(timeline: Timeline, start: int) -> Ints:
    """Return random times from `start` on, in order, each with a whole day of reads after it."""
    at = timeline.reads.at
    span = max(0, int(at[-1]) - DAY - start)
    in_window = len(at) * WINDOW / max(WINDOW, int(at[-1] - at[0]))
    count = min(MAX_MAILINGS, MAX_READS_IN_ALL / min(MAX_READS, in_window), span / HOUR)
    return np.sort(start + np.random.default_rng(0).integers(span + 1, size=int(count)))


def mailing(timeline: Timeline, now: int) -> Mailing | None:
    """Return the newsletter that would have gone out `now`, unless nobody or nothing was there."""
    listing = timeline.listing
    start, stop, end = timeline.reads.at.searchsorted([now - WINDOW, now, now + DAY])
    window, later = timeline.reads[start:stop], timeline.reads[stop:end]
    is_new = (listing.published >= now - NEW_SECONDS) & (timeline.known_from < now)
    articles, later = listing.articles[is_new], later.where(later.weight > 0)
    returning = np.unique(window.reader[is_in(window.reader, later.reader)])
    returning = np.random.default_rng(now).permutation(returning)[:READERS_PER_MAILING]
    recent = window[window.at.searchsorted(now - NEW_SECONDS) :]
    counts = np.unique_counts(recent.article[is_in(recent.article, articles)]).counts
    if not len(returning) or counts.max(initial=0) < MIN_READERS:
        return None

    def matrix(reader: Ints, article: Ints) -> csr_matrix:
        wanted = is_in(reader, returning) & is_in(article, articles)
        cells = Lookup(returning)(reader[wanted])[0], articles.searchsorted(article[wanted])
        return binary_matrix(*cells, (len(returning), len(articles)))

    is_theirs = is_in(window.reader, returning)
    # Hashing the ids draws the same readers evenly, however the ids were made.
    is_drawn = combine(window.reader, window.reader) / 2**63 < MAX_READS / len(window)
    table = ReadMatrix([window.where(is_theirs | is_drawn)])
    strengths = Strengths(table, returning, focused=True)
    metadata = [listing.metadata[each] for each in listing.metadata_index[is_new].tolist()]
    reads = window.where(is_theirs | (window.at >= now - NEW_SECONDS))
    letter = Newsletter.from_reads(
        reads, returning, strengths, articles, listing.published[is_new], metadata, now
    )
    will_read = matrix(later.reader, later.article).toarray() > 0
    return Mailing(letter, articles, matrix(recent.reader, recent.article), will_read)


def most_read(counts: Floats, barred: csr_matrix) -> Ints:
    """Return the baseline: for each reader, the unread articles with the highest `counts`."""
    best = np.argsort(-counts, stable=True)[: SLOTS + barred.getnnz(axis=1).max(initial=0)]
    is_barred = barred[:, best].toarray() > 0
    return np.asarray(best[np.argsort(is_barred, stable=True)[:, :SLOTS]])


def examples(timeline: Timeline, keep_alive: Callable[[], None]) -> Examples:
    """Return an example for each reader of each mailing who read any of their shortlist."""
    times = moments(timeline, int(timeline.reads.at[0]) + DAY)
    collector = Collector(len(times) * READERS_PER_MAILING, len(newsletter.feature_names()))
    rng = np.random.default_rng(0)
    for now in times.tolist():
        keep_alive()
        if not (found := mailing(timeline, now)):
            continue
        letter, _, barred, will_read = found
        for rows, inputs, usable, _ in letter.shortlists(SLOTS, barred):
            is_hit = usable & np.take_along_axis(will_read[rows], inputs.candidates, axis=1)
            features = newsletter.compute_features(inputs)
            log_scores = np.log(newsletter.default_scores(inputs))
            for row in np.flatnonzero(is_hit.any(axis=1)).tolist():
                chosen = rng.choice(np.flatnonzero(is_hit[row]))
                kept = np.append(chosen, np.flatnonzero(usable[row] & ~is_hit[row]))
                collector.add(features[row, kept], log_scores[row, kept], 0)
    return collector.examples()

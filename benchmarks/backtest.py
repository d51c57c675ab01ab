"""Score target lists by who read the article in the next 24 hours. It needs no database.

The default strength was chosen on the earlier half of each log, and the newsletter's weights are
fitted on it. This scores the later half.
"""

import argparse
from collections import defaultdict

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.logs import Log
from django_recsim.engine.blend import learning
from django_recsim.engine.blend.weights import Surface, Target
from django_recsim.engine.newsletters import Newsletter
from django_recsim.engine.pool import Listing
from django_recsim.engine.read_matrix import ReadMatrix
from django_recsim.engine.reads import MIN_READERS, Reads
from django_recsim.engine.replay import mailings
from django_recsim.engine.replay.timeline import Timeline
from django_recsim.engine.replay.training import MODELS
from django_recsim.engine.scope import ArticleMetadata
from django_recsim.engine.strength import Strengths

HOUR, DAY = 3600, 86_400
WINDOW, NEW = 30 * DAY, 48 * HOUR
# No divisor of a day, so that the moments go round the clock.
STEP = 11 * HOUR
SHARE, SLOTS = 0.1, 5
# The half-lives of the newsletter's counts, by their columns.
MOST_READ = {"10 min": 0, "1 h": 1, "8 h": 2}
ARTICLES, RETURNING_READERS = 100, 2_000


def first_reads(path):
    """Return each reader's first read of each article in the log file."""
    log = Log.read(path)[0]
    log = log[np.sort(np.unique(log[:, 0] << 32 | log[:, 1], return_index=True)[1])]
    return Reads.unweighted(*log.T.copy())


def newsletter_weights(reads):
    """Return the weights that the daily job would fit to these reads."""
    articles, first = np.unique(reads.article, return_index=True)
    listing = Listing(articles, reads.at[first], np.zeros_like(articles), [ArticleMetadata()])
    never = np.zeros(len(reads), np.bool_)
    timeline = Timeline(reads, reads.reader, never, never, listing, listing.published)
    hidden_units = MODELS[Target(Surface.NEWSLETTER)].hidden_units
    return learning.fit(mailings.examples(timeline, lambda: None), hidden_units, lambda: None)


def in_top(scores):
    """Return each reader's probability of being in the top share. Ties are split evenly."""
    count = int(np.ceil(SHARE * len(scores)))
    edge = np.partition(scores, -count)[-count]
    above, tied = scores > edge, scores == edge
    return above + tied * (count - above.sum()) / tied.sum()


def matrix(reads, readers, articles):
    """Return a sparse matrix of which of these readers read which of these articles."""
    shape = (
        1 + max(readers.max(), reads.reader.max(initial=0)),
        1 + reads.article.max(initial=articles.max()),
    )
    return csr_matrix((np.ones(len(reads)), (reads.reader, reads.article)), shape)[readers][
        :, articles
    ]


def score_moment(reads, now, weights, rng):
    """Score the lists that each method would have made at `now`.

    Return two dicts by method. The first has the hits of each article's list, with the hits
    expected of a random list. The second has the hits of the top fives, with their number.
    """
    past = reads[reads.at < now]
    later = reads[(reads.at >= now) & (reads.at < now + DAY)]
    window = past[past.at >= now - WINDOW]
    articles, first, counts = np.unique(past.article, return_index=True, return_counts=True)
    is_new = past.at[first] >= now - NEW
    new = articles[is_new]
    enough = np.flatnonzero(counts[is_new] >= MIN_READERS)
    if not len(enough):
        return {}, {}
    readers, activity = np.unique(window.reader, return_counts=True)
    known, will_read = matrix(past, readers, new), matrix(later, readers, new)

    focused, cosine = (
        Strengths(ReadMatrix([window]), readers, focused=each) for each in (True, False)
    )
    lists = defaultdict(list)
    for column in rng.permutation(enough)[:ARTICLES]:
        unread = known[:, column].toarray().ravel() == 0
        if (hit := will_read[:, column].toarray().ravel()[unread]).any():
            methods = {
                "focused": focused.for_article(new[column]),
                "cosine": cosine.for_article(new[column]),
                "most active": activity,
            }
            for name, scores in methods.items():
                chosen = in_top(scores[unread])
                lists[name].append((chosen @ hit, chosen.mean() * hit.sum()))

    returning = rng.permutation(np.flatnonzero(np.isin(readers, later.reader)))[:RETURNING_READERS]
    focused, cosine = (
        Strengths(ReadMatrix([window]), readers[returning], focused=each) for each in (True, False)
    )
    barred, published = known[returning], past.at[first][is_new]
    metadata = [ArticleMetadata()] * len(new)
    letter = Newsletter.from_reads(
        window, readers[returning], focused, new, published, metadata, now
    )
    picks = {
        "newsletter": letter.pick(SLOTS, barred, weights).article,
        "unfitted": letter.pick(SLOTS, barred, None).article,
        "cosine": cosine.best_sums(new, SLOTS, barred)[0],
    }
    for name, column in MOST_READ.items():
        picks[f"most read, {name}"] = mailings.most_read(letter.articles.reads[column], barred)
    hit = np.pad(will_read[returning].toarray(), [(0, 0), (0, 1)])  # An empty slot is a miss.
    return lists, {
        name: (np.take_along_axis(hit, each, 1).any(axis=1).sum(), len(returning))
        for name, each in picks.items()
    }


def report(title, sums, rng):
    """Print each method's score, with a bootstrap interval for what the first gains over it.

    `sums` has a numerator and a denominator for each method and block of moments.
    """
    first = next(iter(sums))
    blocks = len(sums[first])
    draws = rng.integers(blocks, size=(2000, blocks))
    print(title)
    for name, method_sums in sums.items():
        ours, theirs = (
            np.divide(*np.array(each)[draws].sum(axis=1).T) for each in (sums[first], method_sums)
        )
        low, high = np.percentile(ours - theirs, [2.5, 97.5])
        gain = "" if name == first else f"   {first} gains {low:+.3f} to {high:+.3f}"
        print(f"  {name:18}{np.divide(*np.sum(method_sums, axis=0)):7.3f}{gain}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="CSV with the columns reader, article and time in Unix seconds")
    reads = first_reads(parser.parse_args().log)
    rng = np.random.default_rng(0)
    moments = np.arange(reads.at.min() + 3 * DAY, reads.at.max() - DAY, STEP)
    moments = moments[len(moments) // 2 :]
    weights = newsletter_weights(reads[reads.at < moments[0]])
    pooled, mean, fives = (defaultdict(lambda: np.zeros((min(30, len(moments)), 2))) for _ in "123")
    for block, times in enumerate(np.array_split(moments, min(30, len(moments)))):
        for now in times.tolist():
            lists, picks = score_moment(reads, now, weights, rng)
            for name, rows in lists.items():
                pooled[name][block] += np.sum(rows, axis=0)
                mean[name][block] += sum(hits / expected for hits, expected in rows), len(rows)
            for name, counts in picks.items():
                fives[name][block] += counts
    print(
        f"{len(moments)} moments, {mean['focused'][:, 1].sum():,.0f} articles that were read again"
    )
    report("Lift of the top 10%, mean of the articles", mean, rng)
    report("Lift of the top 10%, pooled", pooled, rng)
    report("Returning readers who read one of their top 5", fives, rng)


if __name__ == "__main__":
    main()

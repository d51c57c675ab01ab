"""Checks each fast path against a slow and obvious one."""

import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.stats import binomtest

from django_recsim.engine import cosine, influence, intervals, recount, strength, trends
from django_recsim.engine.arrays import ints, is_in, top
from django_recsim.engine.blend import learning
from django_recsim.engine.blend.weights import Weights
from django_recsim.engine.read_matrix import ReadMatrix
from django_recsim.engine.reads import Reads
from django_recsim.engine.replay.windows import NumberedReads, WindowCosine
from django_recsim.engine.trends import Covisitation, State, update

NOW = 1_800_000_000


def logs(readers, articles):
    pairs = st.tuples(st.integers(0, readers), st.integers(0, articles))
    return st.dictionaries(pairs, st.integers(NOW - 7200, NOW), max_size=120)


def as_reads(log):
    ordered = sorted(log, key=log.get)
    return Reads.unweighted(
        ints(r for r, _ in ordered), ints(a for _, a in ordered), ints(map(log.get, ordered))
    )


def readers_of(log):
    found = defaultdict(set)
    for reader, article in log:
        found[article].add(reader)
    return found


def slow_cosine(readers, one, other):
    shared = len(readers[one] & readers[other])
    return shared and one != other and shared / math.sqrt(len(readers[one]) * len(readers[other]))


def neighbours(log):
    cosines = cosine.Cosines.from_matrix(ReadMatrix([cosine.without_excess(as_reads(log))]))
    return [each for block in cosines.blocks for each in cosines.block_neighbours(block)]


@given(logs(7, 6))
def test_neighbours_are_the_cosines_with_three_readers_behind_them(log):
    readers = readers_of(log)
    found = {
        (article, other): score
        for article, near in neighbours(log)
        for other, score in zip(*near, strict=True)
    }
    assert found == pytest.approx(
        {
            (a, b): slow_cosine(readers, a, b)
            for a in readers
            for b in readers
            if a != b and len(readers[a] & readers[b]) >= 3
        }
    )


def test_only_the_latest_reads_of_a_scraper_make_pairs(monkeypatch):
    monkeypatch.setattr(cosine, "MAX_READS_PER_READER", 2)
    log = {(reader, article): NOW + article for reader in range(3) for article in range(5)}
    assert {article for article, _ in neighbours(log)} == {3, 4}


@given(logs(3, 60), st.integers(1, 3), st.booleans(), st.booleans(), st.sampled_from([100, 10**9]))
def test_each_readers_best_articles_are_exact_and_ties_go_to_the_first(
    log, count, all_, focused, pairs
):
    readers, reads = readers_of(log), as_reads(log)
    members, offered = [4, 2, 0, 1], list(range(61, -1, -1))
    factors = 1.0 + np.arange(len(offered)) % 5 if focused else None
    articles_read = len({article for _, article in log})
    barred = csr_matrix(
        [[not all_ and (m, a) in log for a in offered] for m in members], dtype=float
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strength, "PAIRS_PER_BLOCK", pairs)
        patch.setattr(strength, "FIRST_BLOCK_ENDS", (2, 20))
        strengths = strength.Strengths(ReadMatrix([reads]), ints(members), focused=focused)
        best, sums = strengths.best_sums(ints(offered), count, barred, factors)
        values = strengths.with_activity(sums)

    for row, member in enumerate(members):
        history = [article for reader, article in log if reader == member]
        sums = [sum(slow_cosine(readers, a, b) ** (1 + focused) for b in history) for a in offered]
        sums = np.multiply(sums, factors if focused else 1).tolist()
        sums = [each and round(each, 9) + focused * len(history) / articles_read for each in sums]
        options = [i for i, a in enumerate(offered) if sums[i] and (all_ or a not in history)]
        expected = sorted(options, key=lambda i: -sums[i])[:count]
        assert list(best[row]) == expected + [-1] * (count - len(expected))
        assert list(values[row, : len(expected)]) == pytest.approx([sums[i] for i in expected])
        assert strengths.for_article(offered[-2])[row] == pytest.approx(sums[-2])


@given(st.lists(st.integers(-3, 9) | st.integers(2**62, 2**62 + 9) | st.integers(0, 2**63 - 1)))
def test_finding_ids_agrees_with_numpy(values):
    ids = ints(values)
    assert list(is_in(ids, ids[::3])) == list(np.isin(ids, ids[::3]))


@given(st.lists(st.integers(-1, 4)), st.integers(1, 5), st.booleans())
def test_the_top_scores_are_those_of_a_full_sort(scores, count, last_first):
    tie_break = -np.arange(len(scores)) if last_first else None
    positive = [n for n, score in enumerate(scores) if score > 0]
    expected = sorted(positive[::-1] if last_first else positive, key=lambda n: -scores[n])
    assert list(top(ints(scores), count, tie_break)) == expected[:count]


@given(st.integers(0, 300), st.integers(1, 300))
def test_a_shares_interval_is_wilsons(hits, misses):
    expected = binomtest(hits, hits + misses).proportion_ci(method="wilson")
    assert intervals.wilson(hits, hits + misses)[1:] == pytest.approx(tuple(expected), abs=1e-6)


def test_a_gaps_interval_holds_the_true_gap_nineteen_times_in_twenty():
    draws = np.random.default_rng(0).binomial([900, 100], [0.08, 0.05], (4000, 2)).tolist()
    gaps = [
        intervals.difference(intervals.wilson(one, 900), intervals.wilson(other, 100))
        for one, other in draws
    ]
    assert np.mean([gap.low < 0.03 < gap.high for gap in gaps]) == pytest.approx(0.95, abs=0.015)


def table(state):
    """Return each pair's counts as they stand now."""
    return {
        (article, other): list(counts)
        for article, covisitation in state.covisitation.items()
        for other, counts in zip(
            covisitation.articles,
            covisitation.counts
            * trends.decay(NOW - covisitation.at, trends.COVISITATION_HALF_LIVES),
            strict=True,
        )
    }


@given(logs(5, 7), st.integers(NOW - 7200, NOW))
def test_two_updates_count_the_same_as_one(log, cut):
    reads = as_reads(log)
    early, late = reads[reads.at < cut], reads[reads.at >= cut]
    first = update(State(), early, now=cut)
    stored = State(
        cut,
        first.popularity,
        {k: Covisitation.unpack(v.pack()) for k, v in first.covisitation.items()},
    )
    stepped, whole = update(stored, late, now=NOW, earlier=early), update(State(), reads, now=NOW)

    assert list(stepped.popularity.articles) == list(whole.popularity.articles)
    assert np.allclose(stepped.popularity.counts, whole.popularity.counts, atol=1e-5)
    assert table(stepped).keys() == table(whole).keys()
    readers = readers_of(log)
    for (a, b), counts in table(whole).items():
        assert table(stepped)[a, b] == pytest.approx(counts, abs=1e-4)
        assert counts[trends.READERS] == len(readers[a] & readers[b])


@given(logs(3, 20), st.sampled_from([2, 1_000]))
def test_starting_afresh_counts_the_same_as_an_update(log, at_once):
    reads = as_reads(log)
    by_reader, whole = reads[np.lexsort((reads.at, reads.reader))], update(State(), reads, now=NOW)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trends, "READS_AT_ONCE", at_once)
        patch.setattr(recount, "READS_PER_SORT", at_once)
        patch.setattr(recount, "READS_PER_BLOCK", at_once)
        pieces = [by_reader[by_reader.reader < 2], by_reader[by_reader.reader >= 2]]
        counter = recount.Recount.from_pieces(pieces, NOW)
        rows = [row for block in range(len(counter.blocks)) for row in counter.covisitation(block)]
        afresh = State(NOW, counter.popularity(), dict(rows))
    assert np.allclose(afresh.popularity.counts, whole.popularity.counts, atol=1e-5)
    assert table(afresh) == {k: pytest.approx(v, abs=1e-4) for k, v in table(whole).items()}


@given(logs(1, 60), st.integers(2, 40))
def test_an_update_needs_only_the_earlier_reads_that_pair_with_new_ones(log, every):
    reads = as_reads(log)
    is_new = np.arange(len(reads)) % every == 0
    new, earlier = reads[is_new], reads[~is_new]
    needed = update(State(), new, now=NOW, earlier=trends.paired_with(new, earlier))
    whole = update(State(), new, now=NOW, earlier=earlier)
    assert table(needed) == table(whole)
    assert needed.popularity.counts.tolist() == whole.popularity.counts.tolist()


def test_update_leaves_its_input_as_it_was():
    before = update(State(), as_reads({(1, 1): NOW - 9, (1, 2): NOW - 5}), now=NOW)
    kept = table(before), before.popularity.counts.tolist()
    update(before, as_reads({(2, 1): NOW, (2, 2): NOW + 5}), now=NOW + 60)
    assert (table(before), before.popularity.counts.tolist()) == kept


def test_a_read_counts_half_after_each_half_life():
    state = update(State(), as_reads({(1, 1): NOW - 3600}), now=NOW)
    assert list(state.popularity.counts[0]) == pytest.approx(
        [2**-6, 0.5, 2**-0.125, 2**-0.01, 0, 0, 0, 1]
    )


@given(logs(6, 6), st.sampled_from([900, 3000, 10**9]))
def test_a_moving_window_gives_the_strengths_of_the_reads_inside_it(log, seconds):
    log = {(0, 0): NOW, (0, 1): NOW, **log}
    numbered = NumberedReads(as_reads(log))
    window = WindowCosine(numbered, seconds)
    for tick in range(NOW - 7200, NOW, 300):
        readers = readers_of(key for key, at in log.items() if tick - seconds <= at < tick)
        expected = [sum(slow_cosine(readers, a, b) for b in (0, 1)) for a in numbered.articles[2:]]
        assert list(window.strength(ints([0, 1]), tick)[2:]) == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 2), st.booleans()), max_size=150))
def test_a_reads_weight_falls_with_those_before_it_from_its_reader_and_its_network(rows):
    at = [NOW + 40 * place for place in range(len(rows))]
    expected = []
    for place, (reader, network_key, from_box) in enumerate(rows):
        so_far = list(zip(rows[: place + 1], at, strict=False))
        hourly = sum(row[0] == reader and when > at[place] - 3600 for row, when in so_far)
        in_network = sum(row[1] == network_key != 0 and not row[2] for row, _ in so_far)
        expected.append(not from_box and (min(1, 30 / hourly) * min(1, 7 / (in_network + 5))) ** 2)
    reader, network_key, from_box = np.array(rows, np.int64).reshape(-1, 3).T
    found = influence.weights(reader, ints(at), network_key, from_box)
    assert list(found) == pytest.approx([float(each) for each in expected])


def test_the_gradient_is_the_slope_of_the_loss():
    rng = np.random.default_rng(0)
    examples = learning.Examples(rng.normal(size=(5, 4, 3)), rng.normal(size=(5, 4)))
    weights = Weights(*(rng.normal(size=shape) for shape in (3, (3, 2), 2, 2)))
    for part, slopes in zip(weights, learning.gradient(weights, examples), strict=True):
        for place in np.ndindex(part.shape):
            before = learning.losses(weights, examples).mean()
            part[place] += 1e-7
            rise = learning.losses(weights, examples).mean() - before
            assert slopes[place] == pytest.approx(rise / 1e-7, abs=1e-4)


@pytest.mark.full_fit
def test_few_examples_move_the_weights_less_than_many():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 10, 4)).astype(np.float32)
    features[:, 0, 0] += 1  # The article that was read tends to have more of the first feature.
    examples = learning.Examples(features, np.zeros((3000, 10), np.float32))
    few, many = (
        learning.fit(examples[:count], 64, lambda: None).correction(features.reshape(-1, 4)).std()
        for count in (10, 3000)
    )
    assert few < many / 2
    assert many == pytest.approx(1, abs=0.15)

"""`recsim_evaluate --boxes`, on files of what was shown and clicked."""

import json
import random

import pytest
from django.core.management import CommandError

from tests.newsroom import run, scores_in

START = 1_999_999_800  # A tick.
HEADER = "reader,time,shown,clicked"


def simulated_rows(count=160):
    """Low numbers are clicked more, and high ones are shown more, so reads alone mislead."""
    chance, rows = random.Random(0), []
    for number in range(count):
        shown = [n for n in range(24) if chance.random() < (0.08 if n < 8 else 0.5)] or [0]
        clicked = chance.choices(shown, [4 if n < 8 else 1 for n in shown])
        cells = (" ".join(f"a{n}" for n in each) for each in (shown, clicked))
        rows.append((f"r{chance.randrange(80)}", START + 100 * number, *cells))
    return rows


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(rows, header=HEADER, separator=","):
        lines = [header, *(separator.join(map(str, row)) for row in rows)]
        (tmp_path / "boxes.csv").write_text("\n".join(lines))
        out = tmp_path / "lists.jsonl"
        printed = run("recsim_evaluate", "--boxes", tmp_path / "boxes.csv", "--lists", out)
        lists = {
            line["row"]: line["list"] for line in map(json.loads, out.read_text().splitlines())
        }
        return scores_in(printed, "Clicks"), lists

    return evaluate


def test_the_last_quarter_is_ranked_and_the_printed_auc_is_that_of_the_lists(evaluate):
    rows = simulated_rows(280)
    scores, lists = evaluate(rows)
    assert sorted(lists) == list(range(210, 280))
    aucs = []
    for number, order in lists.items():
        _, _, shown, clicked = rows[number]
        assert sorted(order) == sorted(shown.split())
        aucs += [1 - order.index(clicked) / (len(order) - 1)] if len(order) > 1 else []
    assert scores["blend"] == (round(sum(aucs) / len(aucs), 3),)
    assert scores["blend"][0] > scores["blend, from reads alone"][0] + 0.05


def test_neither_the_order_of_rows_nor_that_of_shown_means_anything(evaluate):
    rows = simulated_rows()
    turned = [(who, at, " ".join(shown.split()[::-1]), click) for who, at, shown, click in rows]
    scores, lists = evaluate(turned[::-1])
    assert (scores, {len(rows) - 1 - n: each for n, each in lists.items()}) == evaluate(rows)


def test_no_list_depends_on_its_own_click_or_on_later_ones(evaluate):
    rows = simulated_rows()
    changed = rows[:140] + [(who, at, shown, shown.split()[-1]) for who, at, shown, _ in rows[140:]]
    lists, others = evaluate(rows)[1], evaluate(changed)[1]
    assert [others[n] for n in range(120, 141)] == [lists[n] for n in range(120, 141)]
    assert others != lists


def test_the_page_that_a_box_was_on_counts(evaluate):
    rows = [(f"r{n}", START + 100 * n, "x y", "xy"[n % 2], f"page{n % 2}") for n in range(80)]
    assert evaluate(rows, f"{HEADER},article")[0]["blend"] == (1,)


def test_the_next_rows_page_does_not_give_a_click_away(evaluate):
    chance, rows = random.Random(0), []
    for number in range(120):
        at, shown = START + 3600 * number, f"a{number} b{number}"
        clicked = chance.choice(shown.split())
        rows += [(f"r{number}", at, shown, clicked, "home"), (f"r{number}", at, "c", "", clicked)]
    assert evaluate(rows, f"{HEADER},article")[0]["popularity"] == (0.5,)


def test_a_file_as_people_save_it_gives_the_same_result(evaluate):
    rows = simulated_rows()
    rows[5] = ("", *rows[5][1:3], "")
    saved = [*rows[:5], ("NULL", *rows[5][1:3], "-"), ("", "", "", ""), *rows[6:]]
    assert evaluate(saved, "Our boxes\n\nReader;Time;Shown;Clicked", ";") == evaluate(rows)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "nothing to score"),
        ([("ann", START, "a b", "")] * 8, "nothing to score"),
        ([("ann", START, "a b", "c")], "Line 2: c is under clicked, but not under shown"),
        ([("ann", START, "", "")], "Line 2: nothing is listed"),
        ([("ann", "noon", "a b", "a")], "Line 2: can't read the time"),
        ([("ann", START, " ".join(map(str, range(1001))), "1")], "at most 1,000"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_its_cause(evaluate, rows, cause):
    with pytest.raises(CommandError, match=cause):
        evaluate(rows)


def test_a_file_of_reads_is_refused_with_the_columns_that_it_lacks(evaluate):
    with pytest.raises(CommandError, match="reader, time, shown and clicked"):
        evaluate([], "reader,article,time")

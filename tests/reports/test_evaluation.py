import json

import pytest
from django.core.management import CommandError
from django.db import transaction
from django.forms import model_to_dict

from django_recsim import clock
from django_recsim.engine.blend.targets import feature_names
from django_recsim.engine.replay import scoring, training
from django_recsim.models import Artifact, ArtifactKind, Read
from django_recsim.shortcuts import record_read
from django_recsim.sources.refs import Ref, key_id
from django_recsim.storage import sql
from django_recsim.storage.statements import published_generation
from django_recsim.tasks import update
from tests.host.models import Story
from tests.newsroom import boxed, build, prose, publish, run, scores_in, simulated_log, write_log

START = 1_999_999_800  # A tick.


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(rows=None, *options, surface="Next read"):
        log = [write_log(tmp_path / "log.csv", rows)] if rows is not None else []
        printed = run("recsim_evaluate", *log, "--lists", tmp_path / "lists.jsonl", *options)
        lines = (tmp_path / "lists.jsonl").read_text().splitlines()
        return scores_in(printed, surface), [json.loads(line) for line in lines]

    return evaluate


def test_a_log_is_scored_by_the_protocol_with_no_database(evaluate):
    early = [(f"c{n}", name, START - 900 + i) for n in range(20) for i, name in enumerate("AB")]
    late = [
        ("ann", "A", START), ("ann", "B", START + 1),  # A hit, in first place.
        ("bob", "A", START), ("bob", "new", START + 20),  # Unknown before the tick: a miss.
        ("cy", "A", START), ("cy", "B", START),  # In the same second: no query.
        ("dee", "B", START), ("dee", "A", START + 1801),  # Another visit: no query.
        ("ann", "A", START + 30),  # Read before: no query.
        *[(f"once{n}", "A", START) for n in range(6)],
    ]  # fmt: skip
    scores, lists = evaluate(early + late)
    assert lists == [
        {"reader": "ann", "target": "B", "list": ["B"]},
        {"reader": "bob", "target": "new", "list": ["B"]},
    ]
    assert list(scores) == [
        "blend",
        "blend, no reader history",
        "blend, default weights",
        "trending",
        "all-history cosine",
        "windowed cosine",
        "popularity",
        "sequential rules",
    ]
    assert set(scores.values()) == {(0.5, 0.5, 0.333)}


def test_a_log_of_strangers_is_scored_for_them(evaluate):
    rows = [(f"once{n}", "AAB"[n % 3], START + 100 * n) for n in range(48)]
    scores, lists = evaluate(rows, surface="A stranger")
    assert (scores["blend"][:2], lists) == ((1, 0.833), [])


def test_placeholders_are_no_readers_and_no_articles(evaluate):
    rows = simulated_log(START, 60)
    unknown = [("NULL", article, at) for _, article, at in rows]
    unknown += [(reader, "(not set)", at + 1) for reader, _, at in rows]
    assert evaluate(rows + unknown) == evaluate(rows)


@pytest.mark.slow
def test_the_printed_figures_are_those_of_the_lists_and_a_sample_repeats(evaluate):
    rows = simulated_log(START, 400)
    scores, lists = evaluate(rows, "--queries", 50)
    ranks = [
        1 / (1 + line["list"].index(line["target"]))
        for line in lists
        if line["target"] in line["list"]
    ]
    assert (len(lists), {len(line["list"]) for line in lists}) == (50, {10})
    assert scores["blend"][:2] == (round(len(ranks) / 50, 3), round(sum(ranks) / 50, 3))
    assert scores["blend"][0] > scores["popularity"][0] + 0.3
    assert evaluate(rows, "--queries", 50) == (scores, lists)


@pytest.mark.slow
def test_changing_later_reads_changes_no_earlier_list(evaluate):
    rows = list(
        {(who, what): (who, what, at) for who, what, at in simulated_log(START, 400)[::-1]}.values()
    )[::-1]
    rows.sort(key=lambda row: row[2])
    changed = rows[:-100] + [(who, f"other{what}", at) for who, what, at in rows[-100:]]
    lists, others = evaluate(rows)[1], evaluate(changed)[1]
    first_changed = next(n for n, line in enumerate(others) if line["target"].startswith("other"))
    assert first_changed > 50
    assert others[:first_changed] == lists[:first_changed]
    # The list is made before its target is known.
    assert others[first_changed]["list"] == lists[first_changed]["list"]
    assert others[-1]["list"] != lists[-1]["list"]


@pytest.mark.django_db
@pytest.mark.parametrize("kind", ["site", pytest.param("file", marks=pytest.mark.long)])
@pytest.mark.slow
def test_a_replayed_list_is_what_recommend_returns_in_the_same_state(
    evaluate, time_machine, monkeypatch, kind
):
    rows = simulated_log(START, 400)
    time_machine.move_to(rows[-1][2] + 1, tick=False)
    stories = {}
    for _, number, at in rows:
        if number not in stories:
            # A file knows neither text nor sections.
            text = {"body": prose(f"s{number % 16}y", number), "section": f"S{number % 6}"}
            stories[number] = publish(f"Story{number}", **text if kind == "site" else {})
            Story.objects.filter(pk=stories[number].pk).update(published_at=clock.moment(at))
    for who, number, at in rows:
        record_read(who, stories[number], at=clock.moment(at), finished=kind == "site" and at % 2)
    build("blend")

    fitted = []
    monkeypatch.setattr(scoring, "train", lambda *a: fitted.append(training.train(*a)) or fitted[0])
    named = [(key_id(who), Ref.from_article(stories[number]), at) for who, number, at in rows]
    _, lists = evaluate(named if kind == "file" else None, "--queries", 12)
    weights = [(0, fitted[0][0].pack(feature_names))]
    Artifact.objects.write(published_generation("blend"), ArtifactKind.WEIGHTS, weights)
    Artifact.objects.write(
        published_generation("blend"), ArtifactKind.WEIGHTS_VERSION, [(0, kind.encode())]
    )

    # Now live through the same reads, with an update at each tick that has a query.
    reads = list(Read.objects.order_by("at", "id"))
    story_of = {Ref.from_article(story).id: story for story in stories.values()}
    key_of = {key_id(who): who for who, _, _ in rows}
    Read.objects.all().delete()
    Artifact.objects.filter(generation=published_generation("update")).delete()
    asked, tick, previous = {(line["reader"], line["target"]): line for line in lists}, 0, {}
    waiting = []
    for read in reads:
        if line := asked.pop(
            (str(read.reader), str(Ref.from_article(story_of[read.article]))), None
        ):
            if read.at // 300 * 300 != tick:
                tick = read.at // 300 * 300
                save([each for each in waiting if each.at < tick], waiting)
                time_machine.move_to(tick, tick=False)
                update()
            with transaction.atomic(sql.alias()):
                save(list(waiting), [*waiting])
                served = boxed(previous[read.reader], reader=key_of[read.reader], limit=10)
                transaction.set_rollback(True, sql.alias())
            assert [str(Ref.from_article(story)) for story in served] == line["list"]
        waiting.append(read)
        previous[read.reader] = story_of[read.article]
    assert not asked


def save(reads, waiting):
    for read in reads:
        waiting.remove(read)
    Read.objects.bulk_create(Read(**{**model_to_dict(read), "id": None}) for read in reads)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([], [], "nothing to score"),
        ([("ann", "A", START)], [], "nothing to score"),
        ([("ann", "A", "noon")], [], "Line 2"),
        ([], ["--queries", 0], "1 or more"),
        ([], ["--lists", "no/such/folder.jsonl"], "Can't open"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_its_cause(evaluate, rows, options, cause):
    with pytest.raises(CommandError, match=cause):
        evaluate(rows, *options)


@pytest.mark.django_db
def test_a_site_with_no_reads_has_nothing_to_score(evaluate):
    with pytest.raises(CommandError, match="nothing to score"):
        evaluate()


@pytest.mark.django_db
def test_hidden_articles_count_for_no_method(evaluate):
    stories = [publish(f"Story{n}", draft=n % 12 < 6) for n in range(48)]
    for who, number, at in simulated_log(clock.now() - 7 * 3600, 150):
        record_read(who, stories[number], at=clock.moment(at))
    with pytest.raises(CommandError, match="recsim_build"):
        evaluate()
    build()
    scores, lists = evaluate()
    visible = {str(Ref.from_article(story)) for story in stories if not story.draft}
    assert {name for line in lists for name in (line["target"], *line["list"])} <= visible
    assert scores["blend"][0] == pytest.approx(scores["windowed cosine"][0], abs=0.15)


def test_the_lists_never_overwrite_the_log(evaluate, tmp_path):
    with pytest.raises(CommandError, match="overwrite"):
        evaluate([], "--lists", tmp_path / "log.csv")

"""A large site's jobs take the reads in pieces, and must get what they would from one piece."""

import numpy as np
import pytest

from django_recsim import clock, schedule
from django_recsim.building import trends
from django_recsim.engine import formats, influence, recount, segments
from django_recsim.engine.ids import digest
from django_recsim.models import Artifact, ArtifactKind, Depth, NewRead, Read, ReadRollup, reads
from django_recsim.models.reads import each_once, join
from django_recsim.sources.refs import key_id
from django_recsim.storage import pieces
from tests.newsroom import build, id_of, publish_many, reader, targets

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]
HOUR = 3600


@pytest.fixture
def stories():
    return publish_many(12)


def simulate(stories, seed=0):
    """Store reads by ten members, and by anonymous readers of whom most share two networks."""
    rng = np.random.default_rng(seed)
    members = [key_id(reader(f"member{number}").pk) for number in range(10)]
    rows = []
    for number, reader_id in enumerate([*members, *(digest(str(n)) | 1 for n in range(120))]):
        network = 0 if reader_id in members else digest("network", str(number % 3 or number))
        for story in rng.choice(stories, rng.integers(1, 9), replace=False):
            at = clock.now() - int(rng.integers(300)) * 60
            key = influence.network_key(network, id_of(story))
            depth, from_box = rng.choice([Depth.READ, Depth.FINISHED]), rng.random() < 0.1
            rows.append(NewRead(reader_id, id_of(story), at, at, depth, key, from_box))
    Read.objects.record(sorted(rows, key=lambda row: row.at))


def work_in_small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "ROWS_PER_PIECE", 70)
    monkeypatch.setattr(pieces, "MAX_BYTES_IN_MEMORY", 5_000)
    monkeypatch.setattr(reads, "READS_PER_CHUNK", 45)
    monkeypatch.setattr(recount, "READS_PER_SORT", 50)
    monkeypatch.setattr(segments, "READS_AT_ONCE", 7)


def stored(kind):
    rows = Artifact.objects.filter(kind=kind).values_list("item", "data")
    return {item: bytes(data) for item, data in rows}


def covisitation():
    rows = {
        a: formats.read_covisitation(row) for a, row in stored(ArtifactKind.COVISITATION).items()
    }
    return {
        (source, target): counts.tolist()
        for source, row in rows.items()
        for target, counts in zip(row.articles.tolist(), row.counts, strict=True)
    }


def test_small_pieces_give_the_same_models_figures_and_lists(stories, monkeypatch):
    def everything():
        build("rollups")
        return {
            "cosine": stored(ArtifactKind.COSINE),
            "covisitation": stored(ArtifactKind.COVISITATION),
            "hours": set(ReadRollup.objects.values_list()),
            "newsletter": targets("--per-reader", 3, "--active-days", 1),
            "by cosine": targets("--per-reader", 3, "--strength", "cosine"),
        }

    def comparable(found):  # Each list's links have their own tokens.
        for name in ("newsletter", "by cosine"):
            found[name] = [{k: v for k, v in row.items() if "url" not in k} for row in found[name]]
        return found

    simulate(stories)
    whole = comparable(everything())
    assert all(whole.values())
    work_in_small_pieces(monkeypatch)
    assert comparable(everything()) == whole


def test_an_update_in_many_rounds_counts_what_a_rebuild_does(stories, monkeypatch):
    build()
    simulate(stories)
    monkeypatch.setattr(trends, "READS_PER_ROUND", 100)
    generation = Artifact.objects.get(kind=ArtifactKind.PROGRESS).generation
    schedule.update()
    assert Artifact.objects.get(kind=ArtifactKind.PROGRESS).generation == generation
    in_rounds = covisitation()
    build()
    assert len(in_rounds) > 100
    assert in_rounds == {pair: pytest.approx(row, abs=1e-4) for pair, row in covisitation().items()}


def test_a_read_that_is_repeated_during_a_scan_is_not_lost(stories, monkeypatch):
    simulate(stories)
    work_in_small_pieces(monkeypatch)
    since = clock.now() - 3 * HOUR
    recent = Read.objects.active_since(since).order_by("id")
    chunks = []
    for chunk in Read.objects.chunks_since(since, "id"):
        chunks.append(chunk)
        recent.filter(id__in=[*recent.values_list("id", flat=True)][:: 50 + len(chunks)]).update(
            last_at=clock.now()
        )
    assert len(chunks) > 3
    assert each_once(join(chunks, 1))[0].tolist() == list(recent.values_list("id", flat=True))

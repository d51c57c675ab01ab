"""A score reaches `RELATED` only for articles on one story, on any site and with any options."""

import random

import numpy as np
import pytest

from django_recsim.engine.text import nearest
from django_recsim.engine.text.embeddings import Embeddings, unit_vectors
from django_recsim.engine.text.evidence import EvidenceSpace
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.relatedness import RELATED
from django_recsim.engine.text.space import Space
from django_recsim.engine.text.vectors import fit
from django_recsim.engine.text.words import Document, TermCounter
from tests.newsroom import prose

CHOICES = [
    {},
    {"weighting": "presence", "ngrams": 3, "reduced_share": 1},
    {"distance": "euclidean"},
    {"distance": "euclidean", "weighting": "count", "reduction": None},
    {"reduction": "pca"},
]


def space(texts, kind=EvidenceSpace, embedded=None, language="en", **choices):
    options = TextOptions(**choices)
    count = TermCounter(options)
    vectors = fit([count(Document([(text, 1)], language)) for text in texts], options)[1]
    return kind(vectors, np.zeros(len(texts), int), options, embedded)


def related(texts, **arguments):
    scores = space(texts, **arguments).scores(np.arange(len(texts)))
    return {(one, other) for one, other in np.argwhere(scores >= RELATED).tolist() if one < other}


def unrelated(count):
    return [prose(f"subject{number}y", words=100) for number in range(count)]


@pytest.mark.parametrize("choices", CHOICES)
@pytest.mark.parametrize("size", [2, 3, 5, 30, 200])
def test_only_a_story_and_its_sequel_are_related(size, choices):
    texts = unrelated(size)
    assert related(texts, **choices) == set()
    texts[1] = prose("subject0y", 1, words=100)
    assert related(texts, **choices) == {(0, 1)}


@pytest.mark.parametrize("choices", CHOICES)
def test_a_large_site_relates_the_same_pairs(monkeypatch, choices):
    texts = [prose(f"subject{number // 2}y", number, words=100) for number in range(200)]
    for name in ("MAX_FOR_EVERY_PAIR", "MIN_POOL", "GROUP"):
        monkeypatch.setattr(nearest, name, 20)
    index = nearest.Nearest(space(texts, **choices), np.arange(200))
    found = {row: near.at_least(RELATED) for row, near in index.search(index.groups)}
    assert found == {row: [row ^ 1] for row in range(200)}


def test_scores_on_the_right_side_of_the_cut_stay_as_they_are():
    texts, rows = [prose(f"subject{n % 6}y", n) for n in range(60)], np.arange(60)
    plain, stored = space(texts, Space).scores(rows), space(texts).scores(rows)
    clear = np.where(stored >= RELATED, plain > 0.3, plain < 0.2)
    assert clear.mean() > 0.9
    assert np.array_equal(plain[clear], stored[clear])


def test_long_texts_are_not_related_by_their_length():
    rng = random.Random(0)
    talk = [" ".join(f"talk{rng.randrange(800)}x" for _ in range(5000)) for _ in range(3)]
    texts = unrelated(40)
    texts[:3] = map("{} {}".format, texts[:3], talk, strict=True)
    assert related(texts) == set()


@pytest.mark.parametrize("size", [2, 5])
def test_grammar_relates_nothing_on_a_tiny_site_without_stop_words(size):
    grammar = " der die das und in zu den von mit ist im für auf ein" * 5
    assert related([text + grammar for text in unrelated(size)], language="de") == set()


@pytest.mark.parametrize("offset", [0, 3])
def test_embeddings_count_by_how_far_they_stand_out(offset):
    raw = np.random.default_rng(0).normal(size=(30, 200)) + offset
    raw[1] = raw[0] + np.random.default_rng(1).normal(scale=0.3, size=200)
    embedded = Embeddings(unit_vectors(raw, 30), np.ones(30, int))
    assert related(unrelated(30), embedded=embedded) == {(0, 1)}

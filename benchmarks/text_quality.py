"""Scores the text model on the BBC and Lee corpora, beside what a developer would write instead."""

import argparse
import re
import time
from pathlib import Path

import numpy as np
from django.core.management import call_command
from nltk.stem.snowball import SnowballStemmer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from benchmarks import scratch
from django_recsim.engine.text.boilerplate import without
from django_recsim.engine.text.embeddings import Embeddings, passage, unit_vectors
from django_recsim.engine.text.evidence import EvidenceSpace
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.relatedness import RELATED, RELATED_EMBEDDINGS, RELATED_KEY_TERMS
from django_recsim.engine.text.repeats import find_boilerplate
from django_recsim.engine.text.vectors import fit
from django_recsim.engine.text.words import Document, TermCounter, count_terms
from example_site.news.embeddings import MiniLM


def fitted(texts, options, embed=None):
    """Return the texts' vectors and their space, made as a build makes them."""
    counter = TermCounter(options)
    documents = [Document([(text, 1)], "en") for text in texts]
    tokens = [counter.tokens(document) for document in documents]
    flags = list(map(find_boilerplate(tokens).find, tokens))
    bags = [count_terms(each, options, found) for each, found in zip(tokens, flags, strict=True)]
    _, vectors = fit(bags, options)
    embedded = None
    if embed:
        own = (without(each, found, counter) for each, found in zip(documents, flags, strict=True))
        answer = embed([passage(document) for document in own])
        embedded = Embeddings(unit_vectors(answer, len(texts)), np.ones(len(texts), int))
    return vectors, EvidenceSpace(vectors, np.zeros(len(texts), int), options, embedded)


def ours(embed=None, **choices):
    """Return a function from texts to the scores that our model stores, with these options."""
    return lambda texts: fitted(texts, TextOptions(**choices), embed)[1].scores(
        np.arange(len(texts))
    )


def key_term_cosines(texts):
    """Return the cosines that `RELATED_KEY_TERMS` cuts."""
    rows = np.arange(len(texts))
    return fitted(texts, TextOptions())[0].key_terms.cosines(rows, rows)


def embedding_closeness(texts):
    """Return what `RELATED_EMBEDDINGS` cuts: MiniLM's cosines, from a typical pair's up to 1."""
    vectors = unit_vectors(MiniLM().embed(texts), len(texts))
    typical = Embeddings(vectors, np.ones(len(texts), int)).typical_cosines()
    return (vectors @ vectors.T - typical) / (1 - typical)


def plain_classic(texts):
    """Return the texts' similarities by the classic pipeline: stems, n-grams and an SVD."""
    stem = SnowballStemmer("english").stem
    words = (re.findall(r"\w+", text.lower()) for text in texts)
    stemmed = [" ".join(stem(w) for w in each if w not in ENGLISH_STOP_WORDS) for each in words]
    terms = CountVectorizer(binary=True, ngram_range=(1, 3), min_df=2, max_df=0.5)
    return cosine_similarity(
        TruncatedSVD(30, random_state=0).fit_transform(terms.fit_transform(stemmed))
    )


MODELS = {
    "ours, default": ours(),
    "ours, set to the classic pipeline": ours(weighting="presence", ngrams=3, reduced_share=1),
    "classic pipeline, plain NLTK and scikit-learn": plain_classic,
    "scikit-learn's default TF-IDF": lambda t: cosine_similarity(
        TfidfVectorizer().fit_transform(t)
    ),
}
CALIBRATED = {
    "default": ours(),
    "classic": ours(weighting="presence", ngrams=3, reduced_share=1),
    "euclidean": ours(distance="euclidean"),
}


def same_topic(model, texts, topics):
    """Return P@5: the share of each text's five closest that have its topic."""
    scores = model(texts)
    np.fill_diagonal(scores, -1)
    return (topics[np.argsort(-scores, axis=1)[:, :5]] == topics[:, None]).mean()


def between_halves(model, texts):
    """Return the score of each text's first half with each second half."""
    words = [text.split() for text in texts]
    firsts = [" ".join(each[: len(each) // 2]) for each in words]
    seconds = [" ".join(each[len(each) // 2 :]) for each in words]
    return model(firsts + seconds)[: len(texts), len(texts) :]


def other_half(model, texts):
    """Return the MRR with which each text's first half finds its second. A tie is a loss."""
    scores = between_halves(model, texts)
    return (1 / (scores >= np.diag(scores)[:, None]).sum(axis=1)).mean()


def rated_pairs(model, folder):
    """Return the scores and the human ratings of the Lee corpus's pairs."""
    files = [folder / "lee.cor", folder / "lee_background.cor"]
    texts = [line for file in files for line in file.read_text("latin-1").strip().split("\n")]
    human = np.loadtxt(folder / "similarities0-1.txt")
    pairs = np.triu_indices(len(human), 1)
    return model(texts)[pairs], human[pairs]


def agreement(model, folder):
    """Return the correlation with the human ratings of the Lee corpus."""
    return np.corrcoef(*rated_pairs(model, folder))[0, 1]


def print_cuts(texts, topics, folder):
    """Print what lies above each cut that the cosine of key terms could have."""
    pairs = np.triu_indices(len(texts), 1)
    bbc, is_same = key_term_cosines(texts)[pairs], (topics[:, None] == topics)[pairs]
    halves = np.diag(between_halves(key_term_cosines, texts))
    lee, human = rated_pairs(key_term_cosines, folder)
    print(f"\nPairs above a cut of key terms, which is {RELATED_KEY_TERMS}")
    print("cut   Lee pairs  mean rating  lowest  BBC same topic  own half found")
    for cut in (0.05, 0.1, 0.15, 0.2, 0.3):
        ratings = human[lee >= cut]
        print(
            f"{cut:<6}{len(ratings):<11}{ratings.mean():<13.2f}{ratings.min():<8.2f}"
            f"{is_same[bbc >= cut].mean():<16.3f}{(halves >= cut).mean():.3f}"
        )


def print_embedding_cuts(folder):
    """Print what lies above each cut that the closeness of embeddings could have."""
    lee, human = rated_pairs(embedding_closeness, folder)
    print(f"\nPairs above a cut of embeddings, which is {RELATED_EMBEDDINGS}")
    print("cut   Lee pairs  mean rating  lowest")
    for cut in (0.3, 0.4, 0.5, 0.6):
        ratings = human[lee >= cut]
        print(f"{cut:<6}{len(ratings):<11}{ratings.mean():<13.2f}{ratings.min():.2f}")


def print_site_sizes(texts, topics):
    """Print the share of pairs from different topics that reach `RELATED`, on random sites."""
    rng, sizes = np.random.default_rng(0), (2, 5, 30, 300)
    print(f"\nShare of pairs from different topics that reach {RELATED}, by articles on the site")
    print(" " * 12 + "".join(f"{size:<8}" for size in sizes))
    for name, model in CALIBRATED.items():
        shares = []
        for size in sizes:
            found = []
            for _ in range(max(1, 600 // size)):
                rows = rng.permutation(len(texts))[:size]
                scores = model([texts[row] for row in rows])
                found += (scores >= RELATED)[topics[rows, None] != topics[rows]].tolist()
            shares.append(np.mean(found))
        print(f"{name:12}" + "".join(f"{share:<8.4f}" for share in shares))


def same_topic_in_boxes(texts, topics):
    """Return the share of entries that have the page's topic, in boxes from the database."""
    with scratch.start():
        from django_recsim.shortcuts import recommend

        parts = (text.split("\n", 1) for text in texts)
        stories = scratch.replace_stories({"title": title, "body": body} for title, body in parts)
        call_command("recsim_build", verbosity=0)
        hits = [
            topics[entry.article.pk - 1] == topics[story.pk - 1]
            for story in stories
            for entry in recommend(story, strategy="similar")
        ]
    return sum(hits) / len(hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bbc", type=Path, help="a folder of TOPIC/*.txt")
    parser.add_argument("lee", type=Path, help="the folder with lee.cor")
    parser.add_argument("--embeddings", action="store_true", help="add a row with all-MiniLM-L6-v2")
    arguments = parser.parse_args()
    embedding = (
        {"ours, with all-MiniLM-L6-v2": ours(MiniLM().embed)} if arguments.embeddings else {}
    )
    files = sorted(arguments.bbc.glob("*/*.txt"))
    bbc = {file.read_text("latin-1"): file.parent.name for file in files}
    texts, topics = list(bbc), np.array(list(bbc.values()))

    print(f"{len(texts):,} distinct BBC articles\n{'':48}P@5    MRR    Lee r  BBC time")
    for name, model in (MODELS | embedding).items():
        lee = agreement(model, arguments.lee)
        started = time.perf_counter()
        precision = same_topic(model, texts, topics)
        seconds = time.perf_counter() - started
        print(f"{name:48}{precision:.4f} {other_half(model, texts):.4f} {lee:.4f} {seconds:.1f} s")
    print(f"{'ours, default, in served boxes':48}{same_topic_in_boxes(texts, topics):.4f}")
    print_cuts(texts, topics, arguments.lee)
    if arguments.embeddings:
        print_embedding_cuts(arguments.lee)
    print_site_sizes(texts, topics)


if __name__ == "__main__":
    main()

"""Which text is taken for boilerplate, and which for labels."""

import random

import pytest

from django_recsim.engine.text.boilerplate import without
from django_recsim.engine.text.embeddings import passage
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.repeats import find_boilerplate
from django_recsim.engine.text.words import Document, TermCounter

LETTERS = {
    "en": "bcdfghklmnpr",
    "ru": "бвгджзклмнпф",
    "zh": [chr(0x4E00 + number) for number in range(3000)],
}


def cleaned(documents):
    """Return each document's plain text, without what they show to be boilerplate."""
    counter = TermCounter(TextOptions())
    tokens = [counter.tokens(document) for document in documents]
    flags = map(find_boilerplate(tokens).find, tokens)
    return [passage(without(*pair, counter)) for pair in zip(documents, flags, strict=True)]


def bodies(texts, language="en"):
    return [Document([(text, 1)], language) for text in texts]


def sentence(rng, language="en", words=10):
    if language == "zh":
        return "".join(rng.choices(LETTERS["zh"], k=2 * words)) + "\u3002"
    return " ".join("".join(rng.choices(LETTERS[language], k=7)) for _ in range(words)) + ". "


@pytest.mark.parametrize("seed", range(40))
def test_any_note_goes_and_every_story_stays(seed):
    rng = random.Random(seed)
    language = rng.choice(list(LETTERS))
    layout = rng.choice(["{}", "{}\n\n", "<p>{}</p>", "<div><em>{}</em></div>"])
    start, middle, end = (sentence(rng, language, size) for size in (rng.randint(1, 5), 20, 20))
    stories = [[sentence(rng, language) for _ in range(4)] for _ in range(rng.choice([12, 40]))]
    texts, carriers = [], rng.choice([3, 4, 12])
    for number, story in enumerate(stories):
        pieces, name = list(story), sentence(rng, language, 2)
        if number < carriers:
            pieces.insert(rng.randint(0, 4), f"{start}{name}{middle}{name}{end}")
        texts.append("".join(map(layout.format, pieces)))
    for text, story in zip(cleaned(bodies(texts, language)), stories, strict=True):
        assert all(each.strip() in text for each in story)
        assert not any(word in text for word in f"{start} {middle} {end}".split())


@pytest.mark.parametrize(
    "turn",
    [
        "((WN)) {}\n\n",
        "((WN)) : {}\n",
        "Wikinews: {}\n",
        "Wikinews: {}",
        "<p><b>Wikinews:</b> {}</p>",
        "<p><b>WN</b> {}</p>",
        "W.N.: {}\n",
        "[Wikinews] {}\n",
        "Wikinews \u2014 {}\n",
        "记者\uff1a{}",
    ],
)
def test_a_speakers_label_goes(turn):
    rng = random.Random(0)
    questions = [sentence(rng).capitalize() for _ in range(3)]
    [text] = cleaned(bodies(["".join(map(turn.format, questions))]))
    assert text.split() == "".join(questions).split()


def test_times_links_and_a_single_colon_are_no_speakers():
    text = "Brexit: talks fail\n" + "At 10:30 it rained.\nhttps://example.com has more.\n" * 3
    assert cleaned(bodies([text]))[0].split() == text.split()


@pytest.mark.parametrize("line", ["LONDON (Reuters) - ", "Monday, May 6\n", "Image: Getty\n"])
def test_datelines_and_credits_go_and_tags_stay(line):
    rng = random.Random(0)
    stories = [sentence(rng, words=30).strip() for _ in range(4)]
    documents = [Document([("Sport", 2), (line + story, 1)], "en") for story in stories]
    assert cleaned(documents) == [f"Sport\n{story}" for story in stories]


def test_what_is_left_is_not_read_as_markup_again():
    rng = random.Random(0)
    note = sentence(rng, words=20)
    texts = [f"<p>{sentence(rng, words=20)}</p><p>{note}</p>" for _ in range(3)]
    texts[0] = f"&lt;b&gt; &amp; {texts[0]}"
    assert cleaned(bodies(texts))[0].startswith("<b> & ")

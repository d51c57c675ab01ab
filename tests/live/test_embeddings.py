"""The recipe of docs/embeddings.md, with the real model."""

import pytest

from django_recsim.tasks import update
from example_site.news.embeddings import REPOSITORY, MiniLM, load_model
from tests.host.recsim import StorySource
from tests.live.services import require, require_module
from tests.newsroom import boxed, build, publish

pytestmark = pytest.mark.django_db

# No pair shares a term, so words alone can't match them.
PAIRS = [
    ("Doctors warn of a flu outbreak", "Influenza spreads quickly, physicians say"),
    ("Striker scores twice in cup final", "Late goals decide football championship"),
    ("Central bank lifts interest rates", "Borrowing gets dearer as monetary policy tightens"),
]


class Stories(MiniLM, StorySource):
    pass


@pytest.fixture
def _model():
    for name in ("huggingface_hub", "onnxruntime", "tokenizers"):
        require_module(name)
    try:
        load_model()
    except OSError as error:
        require(False, f"{REPOSITORY} from Hugging Face: {error}")


@pytest.mark.usefixtures("_model")
def test_a_real_model_finds_the_same_story_in_other_words(configure):
    def closest(story):
        return boxed(story, strategy="similar", limit=1)

    configure(CONTENT={"reduction": None})  # The topics of a few unrelated lines are noise.
    pairs = [(publish(one), publish(other)) for one, other in PAIRS]
    publish("Longer than the model reads", "Gardening notes. " * 1000)
    build()
    assert not any(closest(one) for one, _ in pairs)

    configure(SOURCES=["tests.live.test_embeddings.Stories"], CONTENT={})
    assert "skipped" not in build()
    pairs.append((publish("Hurricane batters coast"), publish("Violent storm hits seaside towns")))
    update()
    for one, other in pairs:
        assert (closest(one), closest(other)) == ([other], [one])

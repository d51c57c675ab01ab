import pytest

from tests.monitors import TOKEN
from tests.newsroom import build, crowd_reads, publish_many


@pytest.fixture(autouse=True)
def token(configure):
    configure(MONITORING_TOKEN=TOKEN)


@pytest.fixture
def stories():
    """A site with six reads, on which every job has just run."""
    stories = publish_many(8)
    crowd_reads(*stories[:2])
    build("map", "results", "retention", "segments", "blend")
    return stories

import pytest

from tests.newsroom import browser, build, publish_many, staff


@pytest.fixture
def stories():
    stories = publish_many(8, subjects=2, days_ago=20)
    build()
    return stories


@pytest.fixture
def editor():
    editing = [f"{verb}_experiment" for verb in ("add", "change", "delete")]
    return browser(staff("editor", "view_article", *editing))

"""Django merges the catalogues of all apps, so a word with two meanings needs a context."""

import importlib.util
from pathlib import Path

import pytest

from tests.catalogues import SOURCES, read
from tests.live.services import require_module

# These mean to us what they mean to Wagtail, so either translation will do.
SAME_MEANING = {
    "Cancel",
    "Continue",
    "Download CSV",
    "Draft",
    "Email",
    "Format",
    "Group",
    "Name",
    "Never",
    "Preview",
    "Yes, delete it",
    "name",
    "site",
    "subject",
    "title",
}


def without_context(path):
    return {message.id for message in read(path) if message.id and not message.context}


@pytest.mark.slow
def test_we_share_a_word_with_wagtail_only_where_it_means_the_same():
    require_module("wagtail")
    wagtail = Path(importlib.util.find_spec("wagtail").origin).parent
    catalogues = list(wagtail.glob("**/locale/en/LC_MESSAGES/django.po"))
    assert catalogues
    theirs = set().union(*map(without_context, catalogues))
    assert without_context(SOURCES["de"]) & theirs - SAME_MEANING == set()

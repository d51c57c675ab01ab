"""The reference under docs/ lists the whole stable API, and every entry has a docstring."""

import inspect
import re
from pathlib import Path

import pytest

from django_recsim import admin, extensions, shortcuts, sources
from django_recsim.templatetags import recsim

DOCS = Path(__file__).parent.parent / "docs"


def listed(page):
    return set(re.findall(r"^\.\. (?:auto\w+|type):: (\w+)", (DOCS / page).read_text(), re.M))


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("reference-shortcuts.md", shortcuts.__all__),
        ("reference-sources.md", sources.__all__),
        ("reference-extensions.md", extensions.__all__),
        ("reference-contrib.md", admin.__all__),
        ("reference-tags.md", recsim.register.tags),
    ],
)
def test_the_reference_lists_every_public_name(page, names):
    assert set(names) - listed(page) == set()


@pytest.mark.parametrize("base", [sources.ArticleSource, sources.Audience, sources.ReaderPolicy])
def test_every_hook_has_a_docstring_without_which_the_reference_would_omit_it(base):
    hooks = inspect.getmembers(base, inspect.isfunction)
    assert [name for name, hook in hooks if name[0] != "_" and not hook.__doc__] == []


@pytest.mark.parametrize("name", [name for name in shortcuts.__all__ if name.islower()])
def test_a_docstring_mentions_every_argument(name):
    function = getattr(shortcuts, name)
    words = re.findall(r"\w+", function.__doc__)
    assert [each for each in inspect.signature(function).parameters if each not in words] == []

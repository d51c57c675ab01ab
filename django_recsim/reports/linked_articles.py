"""Finds the articles that a draft already links to."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from django.db.models import Model

from django_recsim.models import ArticleUrl
from django_recsim.sources import configured
from django_recsim.sources.refs import Ref

# No article has more links than this, and each costs time.
MAX_LINKS = 200
MAX_URL_LENGTH = 2_000

# A path after `href=` or Markdown's `](`, or a whole URL wherever it stands.
_URL = re.compile(
    rf"""(?:href=["']?|\]\()(/[^\s"'<>)]{{0,{MAX_URL_LENGTH}}})"""
    rf"""|(https?://[^\s"'<>)]{{1,{MAX_URL_LENGTH}}})""",
    re.IGNORECASE,
)
# These end the sentence that a bare URL stands in.
_PUNCTUATION = ".,;:!?"


def in_texts(texts: Iterable[str], site: str) -> set[int]:
    """Return the ids of the articles whose URLs are in HTML, Markdown or plain text."""
    matches = islice((match for text in texts for match in _URL.finditer(text)), MAX_LINKS)
    urls = {html.unescape(match[0] if match[2] else match[1]) for match in matches}
    urls = {url.rstrip(_PUNCTUATION).encode(errors="replace").decode() for url in urls}
    if site:
        urls = {f"//{site}{url}" if re.match("/(?!/)", url) else url for url in urls}
    return set(ArticleUrl.objects.find(urls).values()) if urls else set()


def in_article(article: Model, texts: Sequence[str], site: str) -> set[int]:
    """Return the ids of the articles that are linked in its `texts`, or in a field of Wagtail's.

    Rich text and streams name pages by their keys, and a source's text has no markup left.
    """
    found: set[int] = set()
    stored = list(texts)
    for field in article._meta.concrete_fields:
        if hasattr(field, "extract_references") and (value := field.value_from_object(article)):
            stored += _strings(getattr(value, "raw_data", value))
            for model, key, *_paths in field.extract_references(value):
                found.update(_ids(model, key))
    return found | in_texts(stored, site)


def _ids(model: type[Model], key: object) -> Iterator[int]:
    """Yield the id that a row would have in each source. A link names no type of page."""
    for label, source in configured.sources().items():
        if issubclass(source.model, model):
            yield Ref(label, str(key)).id


def _strings(value: object) -> Iterator[str]:
    """Yield the strings in nested lists and dicts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | Sequence):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(each)

"""Reads unsaved work: its text, where it belongs, and the articles that it links to."""

import copy
import html
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Self
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Manager, Model, QuerySet
from django.utils import translation

from django_recsim.engine.scope import ArticleMetadata
from django_recsim.engine.text.words import Document, plain_text
from django_recsim.reports import linked_articles
from django_recsim.sources import ArticleSource, attributes, configured, hooks
from django_recsim.sources.refs import Ref

# Of each field, this much is parsed. It leaves room for an image that is pasted into the HTML.
MAX_MARKUP_LENGTH = 2_000_000
# Of its plain text, this much is compared. That is some 3,000 words, and later ones hardly count.
MAX_TEXT_LENGTH = 20_000

# What a hook raises on a draft in which a field is still empty.
_UNFINISHED = (ObjectDoesNotExist, AttributeError, TypeError, ValueError)


class Draft(NamedTuple):
    """What the suggestions need to know of a piece of work."""

    document: Document
    metadata: ArticleMetadata
    #: The ids of the articles that it links to, and its own.
    excluded: set[int]
    #: The article, if it has been saved before.
    article: Model | None = None
    #: The ids of its attributes, which rules may name.
    attributes: frozenset[int] = frozenset()

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read text or HTML. On a site with several languages, it is in the active one."""
        is_translated = configured.any_source_has("get_language")
        language = hooks.language_code(translation.get_language() if is_translated else "")
        linked = linked_articles.in_texts([text[:MAX_MARKUP_LENGTH]], site="")
        return cls(_document([(text, 1.0)], language), ArticleMetadata(language), linked)

    @classmethod
    def from_article(
        cls, article: Model, related: Mapping[str, QuerySet[Any]] | None = None
    ) -> Self:
        """Read an instance as it is now. `related` has the rows chosen for many-to-many fields."""
        source, readable = configured.source_of(article), _with_key(article)
        metadata = ArticleMetadata(
            hooks.language_code(_ask(source.get_language, readable)),
            hooks.host_name(_ask(source.get_site, readable)),
            hooks.section_name(_ask(source.get_section, readable)),
        )
        followed = {path.partition("__")[0] for path in source.text_fields}
        chosen = {name: rows for name, rows in (related or {}).items() if name in followed}
        parts = _parts(source, _WithRelated(readable, chosen) if chosen else readable)

        texts = [text[:MAX_MARKUP_LENGTH] for text, _weight in parts]
        excluded = linked_articles.in_article(article, texts, metadata.site)
        if article.pk is not None:
            excluded.add(Ref.from_article(article).id)
        is_saved = article.pk is not None and not article._state.adding
        document = _document(parts, metadata.language)
        own = attributes.ids(_ask(partial(attributes.of_article, source), readable) or ())
        return cls(document, metadata, excluded, article if is_saved else None, own)


def _ask[T](hook: Callable[[Any], T], article: Model) -> T | None:
    """Return what a hook says of the draft, or None if it needs a field that is still empty."""
    with suppress(*_UNFINISHED):
        return hook(article)
    return None


def _parts(source: ArticleSource, article: Any) -> list[tuple[str, float]]:
    """Return the source's text. If that needs a field that is still empty, use its plain fields."""
    with suppress(*_UNFINISHED), hooks.in_own_language(source, article):
        return list(hooks.document(source, article).parts)
    return list(ArticleSource.get_text(source, article))  # type: ignore[arg-type]


def _document(parts: list[tuple[str, float]], language: str) -> Document:
    shortened = [(_shortened(text), weight) for text, weight in parts]
    return Document(shortened, language or hooks.language_code(settings.LANGUAGE_CODE))


def _shortened(text: str) -> str:
    # Half of a surrogate pair, which JSON can carry, has no encoding.
    text = text[:MAX_MARKUP_LENGTH].encode(errors="replace").decode()
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    return html.escape(plain_text(text, "\n")[:MAX_TEXT_LENGTH], quote=False)


def _with_key(article: Model) -> Model:
    """Return the article, or a copy with a key that no row has. Django's relations need a key."""
    if article.pk is not None:
        return article
    keyed = copy.copy(article)
    for unused in (-1, UUID(int=0)):
        with suppress(ValidationError, TypeError):
            keyed.pk = article._meta.pk.to_python(unused)
            break
    return keyed


class _ChosenRows(Manager[Any]):
    def __init__(self, rows: QuerySet[Any]) -> None:
        super().__init__()
        self._rows = rows

    def get_queryset(self) -> QuerySet[Any]:
        return self._rows


class _WithRelated:
    """Stands in for an article with other related rows, since setting them would save them."""

    def __init__(self, article: Model, related: Mapping[str, QuerySet[Any]]) -> None:
        self._article = article
        vars(self).update({name: _ChosenRows(rows) for name, rows in related.items()})

    def __getattr__(self, name: str) -> Any:
        return getattr(self._article, name)

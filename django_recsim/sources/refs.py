"""References to the host's articles, and ids for its readers' keys."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.http import HttpRequest

from django_recsim import conf
from django_recsim.engine.arrays import Ints
from django_recsim.engine.ids import ReaderKind, digest, reader_id, reader_ids
from django_recsim.sources import configured
from django_recsim.sources.articles import follow


class Ref(NamedTuple):
    """A reference to an article, written "app.model:pk"."""

    source: str
    key: str

    def __str__(self) -> str:
        return f"{self.source}:{self.key}"

    @property
    def id(self) -> int:
        return digest(self.source, self.key)

    @classmethod
    def from_article(cls, article: Model) -> Self:
        source = configured.label(configured.source_of(article))
        if article.pk is None:
            raise ValueError(f"This {source} has no primary key. Save it first.")
        return cls(source, str(article.pk))

    @classmethod
    def possible_for(cls, row: Model) -> list[Self]:
        """Return the articles that any row may stand for, which is none if it is no article.

        A row of a parent model, such as a plain Wagtail page, has the same key as its child.
        """
        if row.pk is None:
            return []
        children = [
            cls(label, str(row.pk))
            for label, source in configured.sources().items()
            if row._meta.concrete_model in source.model._meta.get_parent_list()
            and source.model._meta.concrete_model is not row._meta.concrete_model
        ]
        try:
            return [cls.from_article(row), *children]
        except ValueError:
            return children

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read "app.model:pk", or a bare key where there is one source."""
        sources = configured.sources()
        source, _, key = text.partition(":")
        source = source.lower()
        if source not in sources:  # A renamed model is known by its present name too.
            labels = {each.model._meta.label_lower: label for label, each in sources.items()}
            source = labels.get(source, source)
        if source not in sources:
            if len(sources) > 1:
                return None
            [source], key = sources, text
        try:
            value = sources[source].model._meta.pk.to_python(key)
        except ValidationError:
            return None
        return cls(source, str(value)) if fits_a_column(value) else None


def fits_a_column(key: object) -> bool:
    """Return whether a database can hold the key. A driver raises if not, even in a search."""
    return key.bit_length() < 64 if isinstance(key, int) else "\0" not in str(key)


def known_reader_id(reader: object) -> int | None:
    return None if (key := key_of(reader)) is None else key_id(key)


def key_of(reader: object) -> str | None:
    """Return the key of a user or a member of the audience, or None. A key is returned as text."""
    if getattr(reader, "is_anonymous", False) is True:
        return None
    if isinstance(reader, Model):
        key = _key_of_instance(reader)
        reader = key.pk if isinstance(key, Model) else key
    return None if reader in (None, "") else str(reader)


def _key_of_instance(reader: Model) -> object:
    if conf.setting("AUDIENCE"):
        audience = configured.audience()
        model = audience.get_queryset().model
        if isinstance(reader, model._meta.concrete_model or model):
            return next(follow(reader, audience.key_field), None)
    if not hasattr(reader, "is_authenticated"):
        return reader.pk
    # Where readers have keys of their own, a user's primary key could be another reader's.
    request = HttpRequest()
    vars(request).update(user=reader, session={})
    return configured.reader_policy().get_key(request)


def key_id(key: object) -> int:
    return reader_id(ReaderKind.KNOWN, str(key))


def key_ids(keys: Iterable[object]) -> Ints:
    return reader_ids(ReaderKind.KNOWN, map(str, keys))

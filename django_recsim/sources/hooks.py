"""Calls a source's hooks, and puts what they return in the forms that the app works with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import MAXYEAR, date, datetime, time
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Model, QuerySet, prefetch_related_objects
from django.http.request import split_domain_port
from django.utils import translation

from django_recsim import clock
from django_recsim.engine.scope import ArticleMetadata
from django_recsim.engine.text.words import Document
from django_recsim.sources import configured
from django_recsim.sources.articles import ArticleSource
from django_recsim.sources.refs import Ref

BATCH = 500
MAX_NAME_LENGTH = 255


def language_code(code: object) -> str:
    return str(code or "").lower().replace("_", "-")[:MAX_NAME_LENGTH]


def section_name(section: object) -> str:
    return str(section or "")[:MAX_NAME_LENGTH]


def domain_of(site: object) -> str:
    """Return the domain of a django.contrib.sites Site, or a string as it is."""
    return str(getattr(site, "domain", site or ""))


def host_name(site: object) -> str:
    """Return a site's name as it is compared: in lower case, with no port and no "www."."""
    if not (text := domain_of(site).lower()):
        return ""
    return (split_domain_port(text)[0] or text).removeprefix("www.")


def metadata(source: ArticleSource, article: Model) -> ArticleMetadata:
    return ArticleMetadata(
        language_code(source.get_language(article)),
        host_name(source.get_site(article))[:MAX_NAME_LENGTH],
        section_name(source.get_section(article)),
    )


class Times(NamedTuple):
    """An article's times in Unix seconds, with 0 for none."""

    #: When it was last new: its date, or its update if that is later.
    published: int = 0
    updated: int = 0
    expires: int = 0


def times(source: ArticleSource, article: Model) -> Times:
    """Return an article's times. An update that is dated ahead has not happened yet."""
    published, updated = map(_seconds, (source.get_date(article), source.get_updated(article)))
    updated = updated if published < updated <= clock.now() else 0
    return Times(max(published, updated), updated, expires_at(source, article))


def expires_at(source: ArticleSource, article: Model) -> int:
    """Return when an article expires in Unix seconds, or 0 for never."""
    expiry = source.get_expiry(article)
    if expiry and not isinstance(expiry, datetime):
        expiry = datetime.combine(expiry, time.max)
    if not expiry or expiry.year == MAXYEAR:  # That year means never, and overflows in a zone.
        return 0
    return max(1, clock.seconds(expiry))


def has_dates(source: ArticleSource) -> bool:
    return bool(source.date_field) or works_out_dates(source)


def works_out_dates(source: ArticleSource) -> bool:
    """Return whether an article's date can differ from its `date_field`."""
    return configured.overrides(source, ArticleSource, "get_date")


def _seconds(moment: date | None) -> int:
    return clock.seconds(moment) if moment else 0


def in_own_language(source: ArticleSource, article: Model) -> translation.override:
    """Return a context in which the article's language is active.

    Translated fields and `i18n_patterns` follow the active language, and a job has none.
    """
    language = _language(source, article)
    with suppress(LookupError):  # A site with "en" in LANGUAGES serves "en-us" under /en/.
        language = translation.get_supported_language_variant(language)
    return translation.override(language)


def document(source: ArticleSource, article: Model) -> Document:
    """Return the article's weighted pieces of text, with its language."""
    text = source.get_text(article)
    parts = [(text, 1.0)] if isinstance(text, str) else text or []
    weighted = [(str(part), float(weight)) for part, weight in parts if part and weight > 0]
    return Document(weighted, _language(source, article))


def newest_first(source: ArticleSource) -> QuerySet[Any]:
    if not source.date_field:
        return source.get_queryset().order_by("-pk")
    dated = source.get_queryset().filter(**{f"{source.date_field}__isnull": False})
    return dated.order_by(f"-{source.date_field}", "-pk")


def visible_keys(source: ArticleSource) -> QuerySet[Any, Any]:
    return source.get_queryset().order_by("pk").values_list("pk", flat=True).distinct()


def visible_batches(source: ArticleSource, keys: list[Any]) -> Iterator[list[Model]]:
    """Yield the visible articles that have these keys, with one query for each batch."""
    for start in range(0, len(keys), BATCH):
        found = source.get_queryset().filter(pk__in=keys[start : start + BATCH]).order_by()
        yield list(dict.fromkeys(found))  # A join may repeat a row.


def load(source: ArticleSource, keys: list[Any]) -> Iterator[Model]:
    """Yield the visible articles that have these keys, with the related rows of their text."""
    for articles in visible_batches(source, keys):
        prefetch_text(source, articles)
        yield from articles


def prefetch_text(source: ArticleSource, articles: list[Model]) -> None:
    """Prefetch the relations that `text_fields` goes through."""
    relations = {path.rpartition("__")[0] for path in source.text_fields} - {""}
    for relation in sorted(relations):
        with suppress(AttributeError, ValueError):  # It goes through a plain attribute.
            prefetch_related_objects(articles, relation)


def _language(source: ArticleSource, article: Model) -> str:
    return language_code(source.get_language(article) or settings.LANGUAGE_CODE)


def visible(refs: Iterable[Ref]) -> dict[Ref, Model]:
    """Return the host's objects for those of `refs` that their source's `get_queryset` has."""
    keys = defaultdict(list)
    for ref in refs:
        keys[ref.source].append(ref.key)
    return {
        Ref(label, str(article.pk)): article
        for label, source in configured.sources().items()
        for batch in visible_batches(source, keys[label])
        for article in batch
    }

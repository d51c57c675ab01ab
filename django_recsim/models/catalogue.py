"""The catalogue: what we know of the host's articles and their URLs, as of the last update."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, product
from typing import ClassVar

import numpy as np
from django.db import models
from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from django_recsim import clock
from django_recsim.engine.arrays import ints
from django_recsim.engine.pool import Listing
from django_recsim.engine.scope import ArticleMetadata
from django_recsim.models.base import PrimaryManager, PrimaryModel
from django_recsim.sources.refs import Ref
from django_recsim.sources.urls import Location
from django_recsim.storage import sql, statements

# How many of a section's articles are looked through for one of each source, language and site.
SECTION_SAMPLE_SIZE = 200


class Article(PrimaryModel):
    """The metadata of one of the host's articles."""

    id = models.BigIntegerField(primary_key=True)  # Ref.id
    source = models.CharField(
        pgettext_lazy("model that articles come from", "source"), max_length=255
    )
    key = models.TextField(_("key"))
    title = models.TextField(_("title"))
    # See `hooks.Times`.
    published = models.BigIntegerField(_("published"))
    updated = models.BigIntegerField(default=0, db_default=0)
    expires = models.BigIntegerField(default=0, db_default=0)
    attributes = models.BinaryField(null=True)  # Their little-endian ids
    language = models.CharField(_("language"), max_length=255)
    site = models.CharField(_("site"), max_length=255)
    section = models.CharField(pgettext_lazy("part of a site", "section"), max_length=255)
    sensitive = models.BooleanField(_("sensitive"))
    # Only a hint of where to look: what may be shown is asked of the source at each request.
    listed = models.BooleanField(_("listed"))
    sketch = models.BinaryField()  # Tells copies of one text. See `engine.text.copies`.
    fingerprint = models.BigIntegerField()
    # Higher with each change, so that the text model can tell what it has yet to take in.
    revision = models.BigIntegerField(db_index=True)

    class Meta(PrimaryModel.Meta):
        verbose_name = _("article")
        verbose_name_plural = _("articles")
        indexes = [
            models.Index(fields=["published"], name="recsim_article_published"),
            models.Index(fields=["section", "published"], name="recsim_article_in_section"),
            models.Index(fields=["updated"], name="recsim_article_updated"),
        ]
        permissions = (
            ("view_article", _("Can see the overview, the map and each article’s boxes")),
            ("export_targets", _("Can make and download campaigns")),
            ("send_campaigns", _("Can mail campaigns to readers")),
            ("handle_privacy", _("Can fetch and erase any reader’s history, and stop profiling")),
            ("act_for_readers", _("Can ask for and record reads as any reader, through the API")),
        )

    def __str__(self) -> str:
        """Return the title, with enough details to tell two of one headline apart."""
        day = date_format(clock.moment(self.published).date()) if self.published else ""
        details = ", ".join(filter(None, [self.section, self.site, self.language, day]))
        return f"{self.title} ({details})" if details else self.title

    @property
    def ref(self) -> Ref:
        return Ref(self.source, self.key)

    @property
    def attribute_ids(self) -> frozenset[int]:
        return unpack_attributes(self.attributes)


def pack_attributes(ids: Iterable[int]) -> bytes | None:
    return ints(sorted(ids)).astype("<i8").tobytes() or None


def unpack_attributes(data: bytes | memoryview | None) -> frozenset[int]:
    return frozenset(np.frombuffer(data, "<i8").tolist() if data else ())


def sections() -> list[str]:
    """Return the name of every section, in order."""
    if sql.connection().vendor != "mysql":
        return statements.section_names()
    # MariaDB ends a recursion after 1,000 steps, and groups names that differ by case or accents.
    # Listing each spelling is slow, so it is done only for a group that has several.
    spelling = models.Func("section", function="BINARY")
    groups = Article.objects.filter(section__gt="").values_list("section", flat=True)
    mixed = groups.alias(first=models.Min(spelling)).filter(first__lt=models.Max(spelling))
    spellings = groups.filter(section__in=list(mixed)).values_list("section", spelling).distinct()
    return sorted({*groups.distinct(), *(name for name, _exact in spellings)}, key=str.casefold)


def in_section(name: str) -> models.QuerySet[Article]:
    """Return the articles of a section. On MariaDB, only `startswith` heeds case and accents."""
    return Article.objects.filter(section=name, section__startswith=name)


def section_sample(name: str) -> list[Ref]:
    """Return a few listed articles of a section, which show whether the host has renamed it.

    There is one for each source, language and site, since each may rename its part alone.
    """
    listed = in_section(name).filter(listed=True)
    rows = listed.values_list("source", "key", "language", "site")[:SECTION_SAMPLE_SIZE]
    return list({(source, *rest): Ref(source, key) for source, key, *rest in rows}.values())


def listing(articles: models.QuerySet[Article], and_listed: Sequence[int] = ()) -> Listing:
    """Return a listing of `articles`, and of those among the ids `and_listed` that are listed."""
    fields = ("published", *ArticleMetadata._fields)
    rows = sql.rows_by_id(Article, fields, and_listed, listed=True)
    rows += articles.values_list("id", *fields)
    entries = {id_: (published, tuple(metadata)) for id_, published, *metadata in rows}
    return Listing.from_entries(entries)


class FormerId(PrimaryModel):
    """An id that a mailed article had before its model was renamed or a new version replaced it.

    The tokens in a campaign's links are tied to the id that the article had at the download.
    """

    id = models.BigIntegerField(primary_key=True)
    article = models.BigIntegerField(db_index=True)  # Its id now


class QueryShape(PrimaryModel):
    """A set of query parameters that some article's own URL has."""

    id = models.BigIntegerField(primary_key=True)
    parameters = models.JSONField()


class ArticleUrlManager(PrimaryManager["ArticleUrl"]):
    def shapes(self) -> list[list[str]]:
        """Return each set of query parameters that some article's URL has, the largest first."""
        found = QueryShape.objects.values_list("parameters", flat=True)
        return sorted(found, key=len, reverse=True)

    def candidates(
        self, location: Location, sites: Iterable[str] = (), shapes: list[list[str]] | None = None
    ) -> list[int]:
        """Return the ids that a URL could be stored under, the most exact first."""
        if shapes is None:
            shapes = self.shapes() if location.query else []
        present = set(location.parameters)
        usable = [shape for shape in shapes if present.issuperset(shape)]
        # Builds have no request, so their URLs may lack the prefix that the site is served under.
        variants = dict.fromkeys(
            [location, location.without_script_prefix(), location.in_any_language()]
        )
        hosts = dict.fromkeys([location.host, *sites, ""])
        options = product([*usable, []], variants, hosts)
        return list(dict.fromkeys(variant.id(host, shape) for shape, variant, host in options))

    def article_at(self, candidates: Sequence[int], *, listed_only: bool = False) -> int | None:
        """Return the article at the first of a URL's candidate ids that is known."""
        return first_match(candidates, statements.articles_at(candidates, listed_only=listed_only))

    def at(self, url: Location | None, sites: Iterable[str]) -> int | None:
        """Return the article at a URL that was requested from one of these sites."""
        return self.article_at(self.candidates(url, sites)) if url else None

    def find(self, urls: Iterable[str]) -> dict[str, int]:
        """Return the articles at URLs that a person wrote. One with no host must fit one site."""
        shapes = self.shapes()
        sites = cache(_sites)  # Only a URL with no host needs them.
        by_host = {}
        for url in urls:
            with suppress(ValueError):
                location = Location.parse(url)
                hosts = [location.host] if location.host else sites()
                by_host[url] = [self.candidates(location, [host], shapes) for host in hosts]
        articles = statements.articles_at(
            [id_ for each in by_host.values() for id_ in chain(*each)]
        )
        found = {}
        for url, each in by_host.items():
            matches = {match for ids in each if (match := first_match(ids, articles))}
            if len(matches) == 1:
                found[url] = matches.pop()
        return found


def _sites() -> tuple[str, ...]:
    """Return every site that an article is on."""
    return _sites_as_of(Article.objects.order_by("-revision").values_list("revision", "id").first())


@lru_cache(maxsize=1)
def _sites_as_of(latest_change: tuple[int, int] | None) -> tuple[str, ...]:
    """Read the whole catalogue, which each process does once for each change to it."""
    return tuple(Article.objects.values_list("site", flat=True).distinct())


def first_match(candidates: Iterable[int], articles: dict[int, int]) -> int | None:
    """Return the article of the first URL id that `articles` has."""
    return next((articles[id_] for id_ in candidates if id_ in articles), None)


class ArticleUrl(PrimaryModel):
    """A URL that an article has or once had."""

    id = models.BigIntegerField(primary_key=True)  # Location.id
    article = models.ForeignKey(
        Article, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )

    objects: ClassVar[ArticleUrlManager] = ArticleUrlManager()

    class Meta(PrimaryModel.Meta):
        db_table = "django_recsim_address"


def find_refs(names: Sequence[str]) -> dict[str, Ref]:
    """Return the articles that are written as "app.model:pk", as a URL, or as a bare key."""
    found = {name: ref for name in names if not is_url(name) and (ref := Ref.parse(name))}
    if urls := list(filter(is_url, names)):
        ids = ArticleUrl.objects.find(urls)
        rows = sql.rows_by_id(Article, ["source", "key"], list(ids.values()))
        refs = {id_: Ref(source, key) for id_, source, key in rows}
        found |= {url: refs[id_] for url, id_ in ids.items() if id_ in refs}
    return found


def is_url(name: str) -> bool:
    return name.lower().startswith(("/", "http://", "https://"))

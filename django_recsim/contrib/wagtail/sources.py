"""The article source for Wagtail pages."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from django.core.exceptions import ImproperlyConfigured
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from wagtail.models import Site

from django_recsim.contrib.wagtail import homes, restrictions, sections, text
from django_recsim.contrib.wagtail.compat import page_model
from django_recsim.sources import ArticleSource, configured
from django_recsim.sources.articles import follow


class PageSource(ArticleSource):
    """Describes one type of Wagtail page. Only `model` is required."""

    date_field = "first_published_at"
    modified_field = "last_published_at"
    #: How many levels below the home page the sections are.
    section_depth: ClassVar[int] = 1
    #: Whether to list aliases that stand in for a translation, with the text of their original.
    list_untranslated: ClassVar[bool] = False
    #: A foreign key to the Wagtail image that boxes and campaigns show.
    image_field: ClassVar[str | None] = None
    #: The rendition of that image.
    image_rendition: ClassVar[str] = "fill-480x320"

    @property
    def text_fields(self) -> Mapping[str, float]:  # type: ignore[override]
        """The fields with text, and their weights. A subclass may set a dict instead."""
        return text.default_fields(self.model) if self._has_pages() else {}

    def get_queryset(self) -> QuerySet[Any]:
        """Return the pages that are live, public and on a site. A subclass may filter them."""
        if not self._has_pages():
            raise TypeError(f"{self.model.__name__} is not a page type. Use ArticleSource for it.")
        site_homes = homes.current()
        served = Q(pk__in=[])
        for home in site_homes.all:
            if home.is_served:
                served |= Q(url_path__startswith=home.url_path)
        pages: Any = self.model._default_manager.filter(served, live=True)
        if subtypes := self._subtypes_with_sources():
            pages = pages.not_type(*subtypes)
        if homes.is_translated():
            pages = pages.select_related("locale")
            if not self.list_untranslated:
                pages = pages.filter(Q(alias_of=None) | Q(alias_of__locale=F("locale")))
        if self.image_field:
            from django_recsim.contrib.wagtail import images

            pages = pages.prefetch_related(images.prefetch(self.image_field, self.image_rendition))
        pages = restrictions.without_private(pages)
        return sections.with_sections(pages, site_homes, self.section_depth)

    def get_url(self, article: Any) -> str:
        site_homes = homes.current()
        # Wagtail would ask the cache for these once for each page, which may be a query each.
        article._wagtail_cached_site_root_paths = site_homes.root_paths()
        home, parts = site_homes.for_page(article), article.get_url_parts()
        if home is None or parts is None:
            raise ValueError(f"The page “{article}” belongs to no site, so it has no URL.")
        _, root_url, path = parts
        if path is None:
            raise ImproperlyConfigured(
                f"wagtail.urls is not included, so {type(self).__name__} must define get_url()."
            )
        return str(root_url + path if site_homes.needs_host(home.site) else path)

    def get_text(self, article: Any) -> Sequence[tuple[str, float]]:
        return [
            (words, weight)
            for path, weight in self.text_fields.items()
            # Sorted, since related rows come in any order and that must not look like an edit.
            for words in sorted(map(text.words, follow(article, path)))
        ]

    def get_summary(self, article: Any) -> str | None:
        return getattr(article, "search_description", None)  # A swapped page model may lack it.

    def get_image_url(self, article: Any) -> str | None:
        if not (self.image_field and (image := next(follow(article, self.image_field), None))):
            return None
        from django_recsim.contrib.wagtail import images

        return images.rendition_url(image, self.image_rendition)

    def get_language(self, article: Any) -> str | None:
        """Return the page's language, if the site is translated.

        On another site, a page's locale is only what LANGUAGE_CODE was at the start.
        """
        if not (homes.is_translated() and article.locale_id):
            return None
        return str(article.locale.language_code)

    def get_section(self, article: Any) -> str | None:
        return sections.get_section(article, homes.current(), self.section_depth)

    def get_site(self, article: Any) -> str | None:
        site_homes = homes.current()
        return site_homes.site_name(home.site) if (home := site_homes.for_page(article)) else None

    def get_request_site(self, request: HttpRequest) -> str | None:
        """Return the name of the Wagtail site that serves a request, whatever its host name."""
        site_homes = homes.current()
        if not site_homes.are_several():
            return None
        return site_homes.site_name(site) if (site := Site.find_for_request(request)) else None

    def _has_pages(self) -> bool:
        return issubclass(self.model, page_model())

    def _subtypes_with_sources(self) -> list[Any]:
        """Return the subtypes that have their own sources. Their pages would be listed twice."""
        models = (source.model for source in configured.sources().values())
        return [each for each in models if each is not self.model and issubclass(each, self.model)]

"""The language, site, sections, age and attributes that a query is limited to."""

from collections.abc import Set
from typing import NamedTuple, Self


class ArticleMetadata(NamedTuple):
    """Where an article belongs. An empty language or site means any."""

    language: str = ""
    site: str = ""
    section: str = ""


class AttributeLimits(NamedTuple):
    """The ids of attributes: an article needs one of each set in `where`, and none of `without`."""

    where: frozenset[frozenset[int]] = frozenset()
    without: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.where or self.without)

    def admits(self, attributes: Set[int]) -> bool:
        """Return whether an article with these attributes is within the limits."""
        return self.without.isdisjoint(attributes) and not any(
            wanted.isdisjoint(attributes) for wanted in self.where
        )


class Selection(NamedTuple):
    """The articles that are known to be within some limits. It spares ranking all the others.

    It is whole if `since` is None. Otherwise it says nothing of articles up to that time.
    """

    articles: frozenset[int]
    since: int | None = None


class Scope(NamedTuple):
    """Limits on the articles of a box. An empty field sets no limit."""

    language: str = ""
    sites: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    oldest: int | None = None
    without_sections: frozenset[str] = frozenset()
    selection: Selection | None = None

    @classmethod
    def around(cls, metadata: ArticleMetadata) -> Self:
        """Return the scope of a box under an article with this metadata."""
        return cls(metadata.language, (metadata.site,) if metadata.site else ())

    @property
    def only(self) -> frozenset[int] | None:
        """Return the only articles that can be within the scope, if those are known."""
        return self.selection.articles if self.selection and self.selection.since is None else None

    def admits(self, metadata: ArticleMetadata, published: int) -> bool:
        """Return whether an article is within the scope, but for its `selection`."""
        return self.admits_metadata(metadata) and (self.oldest is None or published >= self.oldest)

    def admits_metadata(self, metadata: ArticleMetadata) -> bool:
        """Return whether an article is within the scope, whatever its age."""
        return (
            _same_language(self.language, metadata.language)
            and (not self.sites or not metadata.site or metadata.site in self.sites)
            and (not self.sections or metadata.section in self.sections)
            and metadata.section not in self.without_sections
        )


def _same_language(one: str, other: str) -> bool:
    """Return whether two language codes agree. "pt" goes with "pt-br", but "pt-pt" does not."""
    return not (one and other) or f"{one}-".startswith(f"{other}-") or other.startswith(f"{one}-")

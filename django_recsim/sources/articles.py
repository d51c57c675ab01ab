"""The class with which a site describes one model of articles."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, ClassVar

from django.core.exceptions import ImproperlyConfigured, ObjectDoesNotExist
from django.db.models import Manager, Model, QuerySet, TextField
from django.http import HttpRequest


class ArticleSource:
    """Describes one model of articles. Only `model` and `get_queryset` are required.

    A process makes one instance and shares it between threads, so keep nothing of a request on it.
    """

    model: ClassVar[type[Model]]
    #: For a model that was renamed: the "app.model" that its articles are stored under.
    original_label: ClassVar[str] = ""
    #: Field, attribute or lookup such as "tags__name" → weight. By default, the title and
    #: every TextField.
    text_fields: ClassVar[Mapping[str, float]] = {}
    date_field: ClassVar[str | None] = None
    #: Without it, a rolling rescan finds edits to older articles.
    modified_field: ClassVar[str | None] = None
    #: The names of the attributes that a list's entries carry, as in the API's answers.
    public_attributes: ClassVar[Sequence[str]] = ()
    #: Names the model behind `embed`. Change it with the model, and every text is embedded anew.
    #: Vectors of two sources are compared only if both give the same name.
    embedding_name: ClassVar[str] = ""

    def get_queryset(self) -> QuerySet[Any]:
        """Return the articles whose headlines may be listed to anyone right now."""
        raise ImproperlyConfigured(f"{type(self).__name__} must define get_queryset().")

    def get_title(self, article: Any) -> str:
        for name in ("title", "headline"):
            if hasattr(article, name):
                return str(getattr(article, name))
        return str(article)

    def get_url(self, article: Any) -> str:
        return str(article.get_absolute_url())

    def get_text(self, article: Any) -> str | Sequence[tuple[str, float]]:
        """Return text or HTML, as one string or as pieces with their weights."""
        if not self.text_fields:
            fields = [field for field in article._meta.fields if isinstance(field, TextField)]
            texts = [(str(getattr(article, field.name) or ""), 1) for field in fields]
            return [(self.get_title(article), 3), *texts]
        return [
            (text, weight)
            for path, weight in self.text_fields.items()
            # Sorted, since related rows come in any order and that must not look like an edit.
            for text in sorted(map(str, follow(article, path)))
        ]

    def get_date(self, article: Any) -> date | None:
        """Return when the article was published. Override it where that has to be worked out."""
        return next(follow(article, self.date_field), None) if self.date_field else None

    def get_updated(self, article: Any) -> date | None:
        """Return the time of a live blog's latest news, which makes it new again. Not an edit's."""
        return None

    def get_expiry(self, article: Any) -> date | None:
        """Return when the article stops being recommended. A date means the end of that day."""
        return None

    def get_attributes(self, article: Any) -> Mapping[str, Any]:
        """Return what filters and rules may go by, as in {"premium": True, "region": ["north"]}."""
        return {}

    def get_summary(self, article: Any) -> str | None:
        """Return plain text that anyone may see, paywall or not."""
        return None

    def get_image_url(self, article: Any) -> str | None:
        return None

    def get_language(self, article: Any) -> str | None:
        """Return a code such as "de" or "pt-br". None is listed in every language."""
        return None

    def get_section(self, article: Any) -> str | None:
        return None

    def get_site(self, article: Any) -> str | None:
        """Return a host name such as "example.com". None is listed on every site."""
        return None

    def get_request_site(self, request: HttpRequest) -> str | None:
        """Return the request's site as `get_site` names it, if its host name does not say."""
        return None

    def is_sensitive(self, article: Any) -> bool:
        """Return whether to keep the article, and who read it, out of target lists."""
        return False

    def filter_sensitive(self, articles: QuerySet[Any]) -> QuerySet[Any]:
        """Return those of `articles` that may be sensitive. A campaign asks about no others."""
        return articles

    def get_other_versions(self, article: Any) -> Iterable[object]:
        """Return the keys of the rows that this one replaces, where each edit is a new row."""
        return ()

    def embed(self, texts: list[str]) -> Any:
        """Return a vector for each plain text, as an array or lists. Only jobs call it."""
        raise NotImplementedError(f"{type(self).__name__} has no embeddings.")


def follow(value: Any, path: str) -> Iterator[Any]:
    """Yield the values at the end of a lookup such as "tags__name", and skip missing ones."""
    name, _, rest = path.partition("__")
    try:
        value = getattr(value, name)
    except ObjectDoesNotExist:
        return
    values = value.all() if isinstance(value, Manager) else [value() if callable(value) else value]
    for each in values:
        if each is not None:
            yield from follow(each, rest) if rest else [each]

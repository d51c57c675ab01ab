"""The class with which a site describes one model of articles."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, ClassVar

from django.core.exceptions import ImproperlyConfigured, ObjectDoesNotExist
from django.db.models import Manager, Model, QuerySet, TextField
from django.http import HttpRequest


class ArticleSource:
    """Describes one model of articles. List your subclass in `RECSIM["SOURCES"]`.

    Only `model` and `get_queryset` are required. Each process makes one instance and shares it
    between threads, so don't store anything about a request on it.
    """

    #: The model class of the articles.
    model: ClassVar[type[Model]]
    #: For a model that was renamed: the "app.model" that its articles are stored under.
    original_label: ClassVar[str] = ""
    #: The fields whose text is compared, each with its weight. A key may also be an attribute or
    #: a lookup such as "tags__name". The default is the title and every TextField.
    text_fields: ClassVar[Mapping[str, float]] = {}
    #: The field that holds the date of publication.
    date_field: ClassVar[str | None] = None
    #: The field that holds the time of the last edit. Without it, an edit to an old article can
    #: take much longer than a minute to be noticed.
    modified_field: ClassVar[str | None] = None
    #: The names of the attributes that recommendations show to anyone, as in the REST API.
    public_attributes: ClassVar[Sequence[str]] = ()
    #: The name of the language model in `embed`. When it changes, every text is embedded again.
    #: Vectors of two sources are compared only if both give the same name.
    embedding_name: ClassVar[str] = ""

    def get_queryset(self) -> QuerySet[Any]:
        """Return the articles whose headlines may be shown to anyone right now.

        It is called for every box and export. Leave out drafts, and add `select_related` for any
        relations that the other hooks follow.
        """
        raise ImproperlyConfigured(f"{type(self).__name__} must define get_queryset().")

    def get_title(self, article: Any) -> str:
        """Return the headline. The default is `title`, or `headline`, or `str(article)`."""
        for name in ("title", "headline"):
            if hasattr(article, name):
                return str(getattr(article, name))
        return str(article)

    def get_url(self, article: Any) -> str:
        """Return the URL that boxes link to, and by which reads of the article are recognised."""
        return str(article.get_absolute_url())

    def get_text(self, article: Any) -> str | Sequence[tuple[str, float]]:
        """Return the text to compare, as one string or as a list of `(text, weight)` pairs.

        It may be HTML. By default it is taken from `text_fields`.
        """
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
        """Return when the article was published. By default this is the value of `date_field`."""
        return next(follow(article, self.date_field), None) if self.date_field else None

    def get_updated(self, article: Any) -> date | None:
        """Return the time of a live blog's latest news, or None.

        The article then counts as new again, so don't return the time of an ordinary edit.
        """
        return None

    def get_expiry(self, article: Any) -> date | None:
        """Return when the article stops being recommended. A date means the end of that day."""
        return None

    def get_attributes(self, article: Any) -> Mapping[str, Any]:
        """Return the names and values by which boxes, rules and campaigns can filter articles.

        An example is `{"premium": True, "region": ["north", "coast"]}`.
        """
        return {}

    def get_summary(self, article: Any) -> str | None:
        """Return a summary in plain text. Anyone may see it, even if the article has a paywall."""
        return None

    def get_image_url(self, article: Any) -> str | None:
        """Return the URL of an image for boxes and campaigns, or None."""
        return None

    def get_language(self, article: Any) -> str | None:
        """Return a code such as "de" or "pt-br", or None to list the article in every language."""
        return None

    def get_section(self, article: Any) -> str | None:
        """Return the name of the article's section, such as "Sport", or None."""
        return None

    def get_site(self, article: Any) -> str | None:
        """Return a host name such as "example.com", or None to list the article on every site."""
        return None

    def get_request_site(self, request: HttpRequest) -> str | None:
        """Return the name that `get_site` uses for the site that serves this request.

        Override it only if neither the request's host name nor `SITE_ID` gives that name.
        """
        return None

    def is_sensitive(self, article: Any) -> bool:
        """Return whether campaigns must use neither the article nor the fact that it was read."""
        return False

    def filter_sensitive(self, articles: QuerySet[Any]) -> QuerySet[Any]:
        """Narrow a queryset to the articles that may be sensitive, to make campaigns faster.

        `is_sensitive` is then asked only about those, so you must keep every sensitive article.
        """
        return articles

    def get_other_versions(self, article: Any) -> Iterable[object]:
        """Return the primary keys of the article's other versions.

        Override it if your CMS publishes each edit as a new row. The new row then takes over the
        reads and the rules of the earlier ones.
        """
        return ()

    def embed(self, texts: list[str]) -> Any:
        """Return an embedding for each of these plain texts, as an array or as lists of numbers.

        Override it to add a language model to text similarity. It is never called for a page view.
        """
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

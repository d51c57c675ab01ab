"""A host's own attributes of articles. Each is written "name:value", and known by its digest."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Manager, Model
from django.utils.functional import Promise

from django_recsim.engine.ids import digest
from django_recsim.engine.scope import AttributeLimits
from django_recsim.sources import configured
from django_recsim.sources.articles import ArticleSource

# For one article, and for one filter.
MAX_ATTRIBUTES = 500
# A longer attribute works in filters, but editors can't name it in a rule.
MAX_NAMED_LENGTH = 255

#: Values by name, or attributes that are already written out.
type Attributes = Mapping[str, Any] | Iterable[str] | str | None


def of_article(source: ArticleSource, article: Model) -> list[str]:
    """Return an article's attributes, in order."""
    by_name = _by_name(source.get_attributes(article), "get_attributes()")
    return sorted(text for texts in by_name.values() for text in texts)


def public_attributes(source: ArticleSource, article: Model) -> list[str]:
    """Return those of an article's attributes that the source lets anyone see."""
    if not (names := source.public_attributes):
        return []
    return [text for text in of_article(source, article) if text.partition(":")[0] in names]


def ids(texts: Iterable[str]) -> frozenset[int]:
    return frozenset(map(id_of, texts))


def id_of(text: str) -> int:
    return digest("attribute", text)


def parse(text: str) -> str:
    """Return a written attribute in its usual spelling, or raise ValueError."""
    name, _, value = text.partition(":")
    if not (name.strip() and value.strip()):
        raise ValueError(f"{text!r} is no attribute. Write a name and a value, as in region:north.")
    return _write(name, value)


def limits(where: Attributes, without: Attributes) -> AttributeLimits:
    """Return the limits for a caller's arguments, or raise ValueError and name the wrong one."""
    wanted, unwanted = _by_name(where, "where"), _by_name(without, "without")
    if (wanted or unwanted) and not configured.any_source_has("get_attributes"):
        raise ValueError("where and without need a source that defines get_attributes().")
    return AttributeLimits(
        frozenset(map(ids, wanted.values())), frozenset().union(*map(ids, unwanted.values()))
    )


def _by_name(attributes: Attributes, argument: str) -> dict[str, set[str]]:
    """Return the written attributes by name. A name whose value is None or "" is left out."""
    found: dict[str, set[str]] = {}
    if isinstance(attributes, Mapping):
        for name, value in attributes.items():
            if not (isinstance(name, str) and name.strip()) or ":" in name:
                raise ValueError(f"{argument} has the name {name!r}. A name is text with no colon.")
            if _is_given(value):
                found[name] = {_write(name, each) for each in _values(value) if _is_given(each)}
    elif attributes:
        for text in _values(attributes):
            if not isinstance(text, str):
                raise ValueError(f"{argument} must be a dict of names and values, not {text!r}.")
            found.setdefault(parse(text).partition(":")[0], set()).add(parse(text))
    if sum(map(len, found.values())) > MAX_ATTRIBUTES:
        raise ValueError(f"{argument} may have at most {MAX_ATTRIBUTES} values.")
    return found


def _values(value: Any) -> Iterable[Any]:
    if isinstance(value, Manager):
        value = value.all()
    is_single = isinstance(value, str | Promise | Model) or not isinstance(value, Iterable)
    return [value] if is_single else value


def _is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str) and not value.strip())


def _write(name: str, value: object) -> str:
    text = str(value).strip().replace("\0", "")
    # So that Python's True, JSON's true and an editor's "true" are one value.
    return f"{name.strip()}:{text.lower() if text in ('True', 'False') else text}"

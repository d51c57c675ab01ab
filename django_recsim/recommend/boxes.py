"""Rendering a box, and the signed token with which the script asks for a better one."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from django.core import signing
from django.template.loader import get_template
from django.utils import translation

from django_recsim.engine.feedback import MAX_SLOTS
from django_recsim.engine.ids import digest
from django_recsim.recommend.query import Query
from django_recsim.recommend.results import Recommendation
from django_recsim.sources.refs import Ref

DEFAULT_TEMPLATE = "django_recsim/box.html"
# A token lists only so many entries. More would make the page long.
MAX_LISTED_ENTRIES = MAX_SLOTS

# The fields of a query that are the same for every reader.
_OPTIONS = (
    "strategy",
    "limit",
    "language",
    "sites",
    "section",
    "exclude",
    "max_age_days",
    "placement",
)
# Cached pages outlive a deploy. So add fields to the token with defaults, or change this too.
_SALT = "django_recsim.box.2"


def render_box(template: str, query: Query, items: list[Recommendation]) -> str:
    """Render a box without the request, so that nothing personal can get into a cached page."""
    context = {
        "items": items,
        "article": query.article,
        "strategy": query.strategy,
        "placement": query.placement,
    }
    found = get_template(template)  # Even for an empty box, so that a wrong name shows at once.
    return found.render(context) if items else ""


class BoxToken(NamedTuple):
    """Describes a box that was sent to a browser."""

    options: dict[str, Any]
    template: str
    language: str | None
    #: A digest of what the box shows.
    content: int
    entries: list[int]
    experiment: int = 0
    bucket: int = 0
    #: As in `BoxView`. There are no chances if every entry was certain.
    chances: Sequence[float] = ()
    own_story: int = 0

    @classmethod
    def for_box(cls, template: str, query: Query, items: list[Recommendation]) -> Self:
        options = {name: getattr(query, name) for name in _OPTIONS}
        options["article"] = None if query.article is None else Ref.from_article(query.article)
        refs = [Ref.from_article(item.article) for item in items]
        shown = (f"{ref} {item.title} {item.reason}" for ref, item in zip(refs, items, strict=True))
        listed = items[:MAX_LISTED_ENTRIES]
        chances = [float(f"{item.chance:.3g}") for item in listed]
        return cls(
            options,
            template,
            translation.get_language(),
            content=digest(*shown),
            entries=[ref.id for ref in refs[:MAX_LISTED_ENTRIES]],
            chances=chances if min(chances, default=1) < 1 else [],
            own_story=sum(item.is_own_story << slot for slot, item in enumerate(listed)),
        )

    @classmethod
    def unsign(cls, token: str) -> Self:
        """Read a token, or raise BadSignature."""
        return cls(*signing.Signer(salt=_SALT).unsign_object(token))

    def sign(self) -> str:
        return signing.Signer(salt=_SALT).sign_object(self)

    def fingerprint(self) -> int:
        """Return a digest that is the same before the token is signed and after it is read."""
        return digest(json.dumps(self))

    @property
    def ref(self) -> Ref | None:
        """Return the article that the box is under."""
        return Ref(*self.options["article"]) if self.options["article"] else None

    @property
    def placement(self) -> str:
        return str(self.options["placement"])

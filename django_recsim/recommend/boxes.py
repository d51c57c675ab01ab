"""Rendering a box, and the signed token with which the script asks for a better one."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from django.core import signing
from django.template.loader import get_template
from django.utils import translation

from django_recsim.engine.feedback import MAX_SLOTS
from django_recsim.engine.ids import digest
from django_recsim.engine.scope import AttributeLimits
from django_recsim.extensions.recommending import get_strategy
from django_recsim.recommend.query import Query
from django_recsim.recommend.results import Recommendation
from django_recsim.sources.refs import Ref

DEFAULT_TEMPLATE = "django_recsim/box.html"
# A token lists only so many entries. More would make the page long.
MAX_LISTED_ENTRIES = MAX_SLOTS

# The fields of a query that are the same for every reader, and that JSON holds as they are.
_PLAIN_OPTIONS = ("strategy", "limit", "language", "max_age_days", "placement")
_LISTED_OPTIONS = ("sites", "sections", "exclude")
# Cached pages outlive a deploy. So add fields to the token with defaults, or change this too.
_SALT = "django_recsim.box.2"


def render_box(template: str, query: Query, items: list[Recommendation], heading: str = "") -> str:
    """Render a box without the request, so that nothing personal can get into a cached page."""
    context = {
        "items": items,
        "article": query.article,
        "strategy": query.strategy,
        "placement": query.placement,
        "heading": heading or heading_of(query),
    }
    found = get_template(template)  # Even for an empty box, so that a wrong name shows at once.
    return found.render(context) if items else ""


def heading_of(query: Query) -> str:
    """Return the heading that suits a query's strategy."""
    strategy = get_strategy(query.strategy)
    return str((query.article_id is None and strategy.heading_without_article) or strategy.heading)


def options_of(query: Query) -> dict[str, Any]:
    """Return what a query asks for, whoever it is for, ready for JSON."""
    options = {name: getattr(query, name) for name in (*_PLAIN_OPTIONS, *_LISTED_OPTIONS)}
    options["article"] = None if query.article is None else Ref.from_article(query.article)
    if query.attributes:
        options["where"] = sorted(map(sorted, query.attributes.where))
        options["without"] = sorted(query.attributes.without)
    if query.among is not None:
        options["among"] = query.among
    return options


class BoxToken(NamedTuple):
    """Describes a box that was sent to a browser."""

    options: dict[str, Any]
    #: Empty for a list that the host has drawn itself, which is never swapped.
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
    #: The host's own heading, if any.
    heading: str = ""
    #: Whether it leaves out what the rest of the page shows.
    gives_way: bool = False

    @classmethod
    def for_box(
        cls,
        template: str,
        query: Query,
        items: list[Recommendation],
        *,
        heading: str = "",
        gives_way: bool = False,
    ) -> Self:
        refs = [Ref.from_article(item.article) for item in items]
        shown = (f"{ref} {item.title} {item.reason}" for ref, item in zip(refs, items, strict=True))
        listed = items[:MAX_LISTED_ENTRIES]
        chances = [float(f"{item.chance:.3g}") for item in listed]
        return cls(
            options_of(query),
            template,
            translation.get_language(),
            content=digest(heading or heading_of(query), *shown),
            entries=[ref.id for ref in refs[:MAX_LISTED_ENTRIES]],
            chances=chances if min(chances, default=1) < 1 else [],
            own_story=sum(item.is_own_story << slot for slot, item in enumerate(listed)),
            heading=heading,
            gives_way=gives_way,
        )

    @classmethod
    def unsign(cls, token: str) -> Self:
        """Read a token, or raise BadSignature."""
        box = cls(*signing.Signer(salt=_SALT).unsign_object(token))
        if "sections" not in box.options:  # A cache has kept the page from release 0.1.0.
            box.options["sections"] = list(filter(None, [box.options["section"]]))
        return box

    def sign(self) -> str:
        return signing.Signer(salt=_SALT).sign_object(self, compress="among" in self.options)

    def fingerprint(self) -> int:
        """Return a digest that is the same before the token is signed and after it is read."""
        return digest(json.dumps(self))

    def to_query(self) -> Query:
        """Return the query that made the box, without its article's object and for no reader."""
        options, among = self.options, self.options.get("among")
        where = frozenset(map(frozenset, options.get("where", ())))
        query = Query(
            article_id=self.ref.id if self.ref else None,
            attributes=AttributeLimits(where, frozenset(options.get("without", ()))),
            among=None if among is None else tuple(Ref(*each) for each in among),
        )
        fields = {name: options[name] for name in _PLAIN_OPTIONS}
        fields |= {name: tuple(options[name]) for name in _LISTED_OPTIONS}
        return replace(query, **fields)

    @property
    def ref(self) -> Ref | None:
        """Return the article that the box is under."""
        return Ref(*self.options["article"]) if self.options["article"] else None

    @property
    def is_reportable(self) -> bool:
        """An empty box counts only in an experiment, where an arm must not win by showing none."""
        return bool(self.entries or self.experiment)

    @property
    def placement(self) -> str:
        return str(self.options["placement"])

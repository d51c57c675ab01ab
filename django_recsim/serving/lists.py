"""Lists that a host or an app draws itself, with a token by which it reports views and clicks."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

from django.core import signing

from django_recsim import clock, conf
from django_recsim.engine.ids import digest
from django_recsim.recommend.boxes import MAX_LISTED_ENTRIES, BoxToken, heading_of
from django_recsim.recommend.pipeline import recommend_or_nothing
from django_recsim.recommend.query import Query
from django_recsim.recommend.results import Recommendation
from django_recsim.tracking import assignments, box_views
from django_recsim.tracking.assignments import Arm
from django_recsim.tracking.box_counts import box_counts
from django_recsim.tracking.receipts import MAX_AGE_SECONDS
from django_recsim.tracking.visitors import Visitor

_SALT = "django_recsim.list.1"


class ListToken(NamedTuple):
    """Describes a list that was given out. It names no reader, but works only for theirs."""

    box: BoxToken
    issued: int
    #: A digest of the reader and the time, or 0 for a list that is the same for everyone.
    owner: int

    @classmethod
    def unsign(cls, token: str) -> Self:
        """Read a token, or raise ValueError."""
        try:
            box, issued, owner = signing.Signer(salt=_SALT).unsign_object(str(token))
        except (signing.BadSignature, UnicodeError) as error:
            raise ValueError("token is none that came with a list from this site.") from error
        return cls(BoxToken(*box), issued, owner)

    def sign(self) -> str:
        return signing.Signer(salt=_SALT).sign_object(self)


class Recommendations(list[Recommendation]):
    """A list of `Recommendation` objects, best first, with a heading and a token."""

    def __init__(
        self,
        items: Iterable[Recommendation] = (),
        query: Query | None = None,
        arm: Arm | None = None,
    ) -> None:
        super().__init__(items)
        self._query, self._arm = query or Query(), arm
        # By the minute, so that equal answers stay equal for caches.
        self._issued = clock.now() // conf.TICK_SECONDS * conf.TICK_SECONDS

    def __reduce__(self) -> tuple[object, ...]:
        """Give a cache the entries and the tokens, and not the query with all that it loaded."""
        known = {name: getattr(self, name) for name in ("heading", "box", "token")}
        return type(self), (list(self),), known

    @cached_property
    def heading(self) -> str:
        """A heading that suits the strategy."""
        return heading_of(self._query)

    @cached_property
    def box(self) -> BoxToken:
        """What the script reports of the list. It has no template, so it is never swapped."""
        query = self._query
        asked = Query(
            query.article, query.article_id, strategy=query.strategy, placement=query.placement
        )
        box = BoxToken.for_box("", asked, self)
        arm = self._arm
        return box._replace(experiment=arm.experiment, bucket=arm.bucket) if arm else box

    @cached_property
    def token(self) -> str:
        """The token to pass to `record_view` when a reader sees or clicks this list."""
        owner = _owner(self._query.reader_id, self._issued)
        return ListToken(self.box, self._issued, owner).sign()


def serve(query: Query, visitor: Visitor | None) -> Recommendations:
    """Return the list for a query. One with a placement takes part in experiments, and explores."""
    arm = None
    if query.placement:
        query, arm = for_visitor(query, visitor)
    items = recommend_or_nothing(query)
    box_counts.count(query, items)
    return Recommendations(items, query, arm)


def for_visitor(query: Query, visitor: Visitor | None) -> tuple[Query, Arm | None]:
    """Return the query of a list that will be reported on, and the visitor's arm, if any."""
    query = replace(query, is_reported=True)
    if arm := visitor and assignments.find_arm(visitor, query):
        return replace(query, strategy=arm.strategy), arm
    return query, None


def check_click(token: ListToken, clicked: int) -> None:
    """Raise ValueError if the list can't have had the article. A token names only its first."""
    entries = token.box.entries
    if clicked and clicked not in entries and len(entries) < MAX_LISTED_ENTRIES:
        raise ValueError("clicked is not in the list that the token came with.")


def may_count(token: ListToken, visitor: Visitor) -> bool:
    """Return whether a report counts: it is recent, tracked, and from the list's own reader."""
    is_theirs = token.owner in (0, _owner(visitor.personal_id, token.issued))
    is_recent = clock.now() - token.issued <= MAX_AGE_SECONDS
    return visitor.is_tracked and is_theirs and is_recent and token.box.is_reportable


def record(token: ListToken, visitor: Visitor, clicked: int) -> None:
    """Store the view of a list, and its click. One reader's reports of one token count once."""
    # Both are digests under the day's salt, so the id can't be traced to a reader later.
    who = visitor.hash_id() if visitor.account is None else visitor.contributor()
    view_id = digest(str(token.box.fingerprint()), str(token.issued), str(who))
    box_views.record(visitor, view_id, token.box, clicked, token.issued)


def _owner(reader: int | None, issued: int) -> int:
    return 0 if reader is None else digest(str(reader), str(issued))

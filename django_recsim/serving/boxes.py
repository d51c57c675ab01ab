"""A rendered box, and the signed arguments with which the script asks for a better one."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from django.core import signing
from django.template.loader import render_to_string
from django.utils import translation

from django_recsim.eligibility.visibility import visible
from django_recsim.engine.ids import digest
from django_recsim.serving.answers import answer
from django_recsim.serving.entries import Recommendation
from django_recsim.serving.questions import Question
from django_recsim.sources.refs import Ref

DEFAULT_TEMPLATE = "django_recsim/box.html"
LONGEST_PLACEMENT = 100


@dataclass(frozen=True)
class Box:
    question: Question
    template: str
    placement: str

    def __post_init__(self) -> None:
        if len(self.placement) > LONGEST_PLACEMENT:
            raise ValueError(f"placement may have at most {LONGEST_PLACEMENT} characters.")

    def render(self, items: list[Recommendation]) -> str:
        """Without the request, so that a template can't put anything personal in a cached page."""
        context = {
            "items": items,
            "article": self.question.article,
            "strategy": self.question.strategy,
            "placement": self.placement,
        }
        return render_to_string(self.template, context)

    def token(self, items: list[Recommendation]) -> str:
        article = self.question.article
        question = {**vars(self.question), "article": None if article is None else Ref.of(article)}
        fields = [question, self.template, self.placement, translation.get_language(), _mark(items)]
        return _signer().sign_object(fields)


class Ticket(NamedTuple):
    """What a token says of a box that was sent out."""

    question: dict[str, Any]
    template: str
    placement: str
    language: str | None
    shown: int

    @classmethod
    def read(cls, token: str) -> "Ticket":
        """Raises BadSignature."""
        return cls(*_signer().unsign_object(token))

    @property
    def ref(self) -> Ref | None:
        return Ref(*self.question["article"]) if self.question["article"] else None

    def better_html(self, reader: int | None, came_from: int | None) -> str | None:
        """The box as it should be for this reader now, unless that is what they have."""
        article = visible([self.ref]).get(self.ref) if self.ref else None
        if self.ref and article is None:
            return None
        question = Question(**self.question)
        exclude = (*question.exclude, came_from) if came_from else question.exclude
        question = replace(question, article=article, sites=tuple(question.sites), exclude=exclude)
        with translation.override(self.language):
            items = answer(question, reader)
            if _mark(items) == self.shown:
                return None
            return Box(question, self.template, self.placement).render(items)


def _mark(items: list[Recommendation]) -> int:
    return digest(*(f"{Ref.of(item.article)} {item.title}" for item in items))


def _signer() -> signing.Signer:
    # The salt names the token's layout: change both together, since cached pages outlive a deploy.
    return signing.Signer(salt="django_recsim.box.1")

"""Suggests published stories that a draft could link to."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from django.db.models import Model
from django.utils.translation import gettext_lazy as _

from django_recsim import clock
from django_recsim.engine.text.relatedness import RELATED
from django_recsim.engine.text.words import TermCounter, count_terms
from django_recsim.extensions import Candidate, Strategy
from django_recsim.recommend import rules
from django_recsim.recommend.arguments import make_query
from django_recsim.recommend.pipeline import recommend
from django_recsim.recommend.query import DEFAULT_LIMIT, Query
from django_recsim.recommend.results import Recommendation
from django_recsim.reports.drafts import Draft

# No article has this id, so the draft is on no particular site. The query keeps to its site.
_DRAFT_ID = 0
# A champion list has room for few of a long story's reports. The neighbours of this many of the
# best matches are candidates too, which finds the others.
BEST_MATCHES = 5


def suggest_links(draft_or_text: Model | str, limit: int = DEFAULT_LIMIT) -> list[Recommendation]:
    """Return published articles on the same story as a draft, best first, as links for it.

    Articles that the draft already links to are left out. Nothing is stored.

    Args:
        draft_or_text: An instance of a source's model, saved or not, or a string of text or HTML.
        limit: The greatest number of articles to return.
    """
    if isinstance(draft_or_text, str):
        return for_draft(Draft.from_text(draft_or_text), limit)
    if isinstance(draft_or_text, Model):
        return for_draft(Draft.from_article(draft_or_text), limit)
    kind = type(draft_or_text).__name__
    raise ValueError(f"draft_or_text must be an article or a string, not {kind}.")


def for_draft(draft: Draft, limit: int = DEFAULT_LIMIT) -> list[Recommendation]:
    """Return the suggestions for a draft that has been read."""
    language, site, section = draft.metadata
    query = make_query(draft.article, strategy="similar", limit=limit, language=language, site=site)
    options = {field.name: getattr(query, field.name) for field in fields(query) if field.init}
    options["promotes"] = False
    names = rules.names(query.article_id, section, draft.attributes)
    return recommend(_LinkQuery(**options, draft_names=names), _SameStory(draft))


@dataclass(frozen=True)
class _LinkQuery(Query):
    """A query for links. What editors forbid holds, but the rules that shape a box don't."""

    draft_names: rules.Names = ()

    @property
    def page_names(self) -> rules.Names:
        return self.draft_names

    @property
    def quotas(self) -> list[rules.Quota]:
        return []

    @property
    def is_forbidden(self) -> bool:
        return False

    def has_expired(self, candidate: Candidate) -> bool:
        """Ignore shelf lives, since a link to the background is meant to go to an old story."""
        return 0 < candidate.expires <= clock.now()


class _SameStory(Strategy):
    """Proposes the articles whose text is evidence that they are on the draft's story."""

    reason = _("On a similar subject")

    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def get_candidates(self, query: Query) -> Iterator[Candidate]:
        for article, score in self._ranked():
            if score >= RELATED and article not in self._draft.excluded:
                yield Candidate(article, score)

    def _ranked(self) -> list[tuple[int, float]]:
        """Return the articles that were compared with the draft, with their scores, best first."""
        # Imported here, since every web worker imports this module, and that one loads scipy.
        from django_recsim.building.text_model import TextModel

        if not (model := TextModel.published()):
            return []
        tokens = TermCounter(model.options).tokens(self._draft.document)
        bag = count_terms(tokens, model.options, model.boilerplate().find(tokens))
        if not len(bag.terms):
            return []
        vector, candidates = model.transform({_DRAFT_ID: bag}, {})
        articles, [scores] = model.compare(vector, candidates)
        best = articles[np.argsort(-scores)[:BEST_MATCHES]].tolist()
        if more := model.neighbours(best) - candidates:
            # All are compared again, since a rare term's part depends on who else has it.
            articles, [scores] = model.compare(vector, candidates | more)
        order = np.lexsort([articles, -scores])
        return list(zip(articles[order].tolist(), scores[order].tolist(), strict=True))

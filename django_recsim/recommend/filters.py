"""The built-in filters. They need only the catalogue, so they run before articles are loaded."""

from django_recsim.extensions import Candidate, Filter
from django_recsim.recommend.query import Query
from django_recsim.recommend.rules import names_of


class ExclusionFilter(Filter):
    """Removes the article on the page, and those that the caller excludes."""

    def filter_candidates(self, candidates: list[Candidate], query: Query) -> list[Candidate]:
        excluded = {query.article_id, *query.exclude}
        return [each for each in candidates if each.id not in excluded]


class ReadFilter(Filter):
    """Removes what the reader has read, unless a paywall stopped them or it has news since."""

    def filter_candidates(self, candidates: list[Candidate], query: Query) -> list[Candidate]:
        return [each for each in candidates if not each.is_read]


class ScopeFilter(Filter):
    """Removes what has another language, site, section or attributes, or is over the age limit."""

    def filter_candidates(self, candidates: list[Candidate], query: Query) -> list[Candidate]:
        return [
            each
            for each in candidates
            if query.scope.admits(each.metadata, each.published)
            and query.attributes.admits(each.attributes)
        ]


class ExpiryFilter(Filter):
    """Removes what has expired, or is past the shelf life that editors have set."""

    def filter_candidates(self, candidates: list[Candidate], query: Query) -> list[Candidate]:
        return [each for each in candidates if not query.has_expired(each)]


class RuleFilter(Filter):
    """Removes what editors have banned, or keep apart from the page. That goes for pins too."""

    def filter_candidates(self, candidates: list[Candidate], query: Query) -> list[Candidate]:
        forbidden = query.rules.forbidden_under(query.page_names)
        return [each for each in candidates if forbidden.isdisjoint(names_of(each))]

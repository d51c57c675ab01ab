"""Loading the articles that may be mailed right now."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from django.db.models import Model

from django_recsim import clock, error_log
from django_recsim.building.leases import INTERRUPTIONS
from django_recsim.campaigns import sensitivity
from django_recsim.campaigns.former_names import FormerNames
from django_recsim.campaigns.options import Options
from django_recsim.engine.scope import ArticleMetadata
from django_recsim.models import Article, Campaign, CampaignPart, PartKind
from django_recsim.recommend import rules
from django_recsim.recommend.rules import RuleSet
from django_recsim.sources import ArticleSource, attributes, configured, hooks
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql


class Sendable(NamedTuple):
    """An article that may be mailed, with what a file shows of it.

    `url` and `image` are as the source's hooks gave them. `links` makes them absolute.
    """

    ref: Ref
    title: str
    url: str
    summary: str
    image: str
    domain: str
    metadata: ArticleMetadata
    attributes: frozenset[int]
    times: hooks.Times
    former_names: rules.Names

    @property
    def names(self) -> rules.Names:
        """All that a rule can know this article by, with its former section and ids."""
        return [
            *rules.names(self.ref.id, self.metadata.section, self.attributes),
            *self.former_names,
        ]

    def is_allowed(self, rule_set: RuleSet) -> bool:
        """Return whether it is neither banned nor expired."""
        published, _updated, expires = self.times
        has_expired = rule_set.has_expired(self.names, published, expires, clock.now())
        return not (has_expired or rule_set.bans(self.names))


def sendable(refs: Sequence[Ref]) -> list[Sendable]:
    """Load those of `refs` that are visible, and not sensitive, banned or expired.

    They are sorted by key, which settles ties in a ranking.
    """
    rule_set = rules.in_force()
    found = {}
    for batch in sql.batches(refs, hooks.BATCH):
        former_names = FormerNames(rule_set, batch)
        for ref, article in hooks.visible(batch).items():
            described = _describe(ref, article, former_names)
            if described and described.is_allowed(rule_set):
                found[ref.source, article.pk] = described
    return [found[key] for key in sorted(found)]


def sensitive_ids() -> set[int]:
    """Return the ids of all sensitive articles.

    The sources are asked, since the catalogue may lag. A hidden article keeps its last answer.
    """
    refs = set(Article.objects.filter(sensitive=True).values_list("source", "key"))
    for label, source in configured.sources().items():
        if configured.overrides(source, ArticleSource, "is_sensitive"):
            for key, is_sensitive in sensitivity.answers(source).items():
                change = refs.add if is_sensitive else refs.discard
                change((label, str(key)))
    return {Ref(*ref).id for ref in refs}


def all_visible() -> Iterator[Ref]:
    """Yield every visible article of every source."""
    for label, source in configured.sources().items():
        yield from (Ref(label, str(key)) for key in hooks.visible_keys(source))


def stored_refs(campaign: int, kind: PartKind) -> list[Ref] | None:
    """Return the articles that a campaign stores under `kind`, or None if it stores none."""
    names = CampaignPart.objects.read(campaign, kind)
    return None if names is None else [Ref(*name.decode().split(":", 1)) for name in names.tolist()]


def stored_articles(campaign: Campaign, only: Iterable[int] | None = None) -> list[Sendable | None]:
    """Return the articles that a campaign's lines point to, with None for any now unsendable.

    With `only`, just the articles at those positions are loaded, and the others are None too.
    """
    refs = stored_refs(campaign.pk, PartKind.ARTICLES) or []
    wanted = refs if only is None else [refs[position] for position in only]
    limits = Options(**campaign.options).attribute_limits
    found = {each.ref: each for each in sendable(wanted) if limits.admits(each.attributes)}
    return [found.get(ref) for ref in refs]


def _describe(ref: Ref, article: Model, former_names: FormerNames) -> Sendable | None:
    """Return None for a sensitive article, and if a hook raises: that must not stop a list."""
    source = configured.source_of(article)
    if sensitivity.is_sensitive(source, article):
        return None
    with (
        error_log.reported("A hook kept an article off a list", unless=INTERRUPTIONS),
        hooks.in_own_language(source, article),
    ):
        metadata = hooks.metadata(source, article)
        return Sendable(
            ref,
            str(source.get_title(article)),
            str(source.get_url(article)),
            str(source.get_summary(article) or ""),
            str(source.get_image_url(article) or ""),
            hooks.domain_of(source.get_site(article)),
            metadata,
            attributes.ids(attributes.of_article(source, article)),
            hooks.times(source, article),
            former_names.find(ref, article, metadata.section),
        )
    return None

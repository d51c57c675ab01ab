"""Works out whether each rule is in force, and why not if it has no effect."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from django_recsim import clock, error_log
from django_recsim.engine.scope import ArticleMetadata, Scope
from django_recsim.models import Article, ArticleAttribute, Rule, RuleKind, catalogue
from django_recsim.models.rules import ARTICLE_FIELDS, ATTRIBUTE_FIELDS, SECTION_FIELDS
from django_recsim.recommend.rules import Names, in_force, names
from django_recsim.reports import placements
from django_recsim.sources import attributes, configured
from django_recsim.sources.hooks import visible
from django_recsim.storage import sql

# These act only on what boxes may list. The others also act on the page of an unlisted article.
_ENTRY_KINDS = set(RuleKind) - {RuleKind.APART, RuleKind.NO_BOX}


class State(NamedTuple):
    text: str
    is_warning: bool = False


def states(rules: Iterable[Rule]) -> list[tuple[Rule, State]]:
    """Return each rule with its state. Load the rules with their articles, to save queries."""
    rules = list(rules)
    # An editor must be able to ban an article whatever else is broken.
    with error_log.reported("The states of rules could not be worked out"), sql.contained():
        site = _SiteState(rules)
        return [(rule, _state(rule, site)) for rule in rules]
    return [(rule, State(_("Unknown. The site’s log says why."), True)) for rule in rules]


def empty_sections(rule: Rule) -> list[str]:
    """Return the sections that a rule names, and in which it has no article to act on."""
    listed = {"listed": True} if rule.kind in _ENTRY_KINDS else {}
    named = filter(None, (getattr(rule, field) for field in SECTION_FIELDS))
    return [name for name in named if not catalogue.in_section(name).filter(**listed).exists()]


class _SiteState:
    """What the host and the rollups say, loaded once for a whole list of rules."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rule_set = in_force()
        self.sources = configured.sources()
        self.visible = visible({article.ref for rule in rules for article in _articles(rule)})
        self.placements = placements.known_placements(limit=None)

    def is_deleted(self, article: Article) -> bool:
        rows = self.sources[article.source].model._base_manager
        return article.ref not in self.visible and not rows.filter(pk=article.key).exists()


def _state(rule: Rule, site: _SiteState) -> State:
    if rule.ends and clock.seconds(rule.ends) <= clock.now():
        return State(pgettext("state of a rule", "Ended"))
    if rule.starts and clock.seconds(rule.starts) > clock.now():
        return State(pgettext("state of a rule", "Not started"))
    if obstacle := next(_obstacles(rule, site), None):
        return State(_("No effect now: %s.") % obstacle, True)
    if (maximum := _lower_maximum(rule, site)) is not None:
        return State(_("Partly overruled: another rule allows at most %d.") % maximum, True)
    # A list that the host draws itself may go unreported, so the rule may be working.
    if rule.placement and rule.placement not in site.placements:
        text = ngettext(
            "Unconfirmed: no box has been seen in “%(name)s” for %(days)d day. Check its spelling.",
            "Unconfirmed: no box has been seen in “%(name)s” for %(days)d days. "
            "Check its spelling.",
            placements.DAYS,
        )
        return State(text % {"name": rule.placement, "days": placements.DAYS}, True)
    if rule.renamed_from:
        return State(_("In force. The section was renamed from %s.") % rule.renamed_from)
    return State(_("In force"))


def _lower_maximum(rule: Rule, site: _SiteState) -> int | None:
    """Return the maximum that another quota sets, if the rule's minimum is above it."""
    if rule.kind != RuleKind.AT_LEAST or rule.count is None:
        return None
    subject = attributes.id_of(rule.attribute) if rule.attribute else rule.section
    quotas = site.rule_set.quotas(rule.placement)
    maximums = [each.entries for each in quotas if each.subject == subject and not each.is_minimum]
    return min(maximums) if maximums and min(maximums) < rule.count else None


def _obstacles(rule: Rule, site: _SiteState) -> Iterator[str]:
    """Yield the reasons for which a rule can do nothing now, with the simplest first."""
    for each in _articles(rule):
        if each.source not in site.sources:
            yield _("the site no longer recommends articles of the kind %s") % each.source
        elif site.is_deleted(each):
            yield _("“%s” has been deleted") % each.title
    for section in empty_sections(rule):
        yield _("no article is in the section %s") % section
    for text in filter(None, (getattr(rule, field) for field in ATTRIBUTE_FIELDS)):
        if not ArticleAttribute.objects.filter(attribute=attributes.id_of(text)).exists():
            yield _("no article has the attribute %s") % text
    if not (article := rule.article):
        return
    if rule.kind in _ENTRY_KINDS and article.ref not in site.visible:
        yield _("“%s” is not published") % article.title
    if rule.kind in (RuleKind.PIN, RuleKind.BOOST):
        if site.rule_set.bans(_names(article)):
            yield _("another rule bans “%s”") % article.title
        times = article.published, article.expires, clock.now()
        if site.rule_set.has_expired(_names(article), *times):
            yield _("“%s” has expired, or is past its shelf life") % article.title
    if rule.kind == RuleKind.PIN:
        yield from _obstacles_on_page(article, rule.under_article, rule.under_section, site)


def _obstacles_on_page(
    pinned: Article, under: Article | None, under_section: str, site: _SiteState
) -> Iterator[str]:
    page = _names(under) if under else names(None, under_section)
    if site.rule_set.hides_box(page):
        yield _("another rule shows no box there")
    if not site.rule_set.kept_from(page).isdisjoint(_names(pinned)):
        yield _("another rule keeps “%s” from that page") % pinned.title
    if under and not Scope.around(_metadata(under)).admits_metadata(_metadata(pinned)):
        yield _("“%s” is in another language, or on another site") % pinned.title


def _articles(rule: Rule) -> list[Article]:
    return [article for field in ARTICLE_FIELDS if (article := getattr(rule, field))]


def _names(article: Article) -> Names:
    return names(article.pk, article.section, article.attribute_ids)


def _metadata(article: Article) -> ArticleMetadata:
    return ArticleMetadata(article.language, article.site, article.section)

"""The editors' rules and experiments that are in force. A process keeps them until they change."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from typing import NamedTuple

from django_recsim import clock, conf
from django_recsim.extensions import Candidate
from django_recsim.models import ArtifactKind, Experiment, Rule, RuleKind
from django_recsim.sources import attributes
from django_recsim.storage import statements
from django_recsim.storage.artifacts import Artifacts

#: What a rule can name: the id of an article or of an attribute, or a section.
type Subject = int | str
#: All the subjects that stand for one article or page.
type Names = Collection[Subject]


class Quota(NamedTuple):
    """The most, or the fewest, entries of a section or with an attribute that a box may have."""

    subject: Subject
    entries: int
    is_minimum: bool


class RuleSet:
    """The rules that hold at one moment, indexed by what they name."""

    def __init__(
        self, version: bytes, rules: Iterable[Rule], running: Iterable[Experiment], now: int
    ) -> None:
        self.version = version
        #: When a rule next starts or ends.
        self.valid_until = math.inf
        #: The running experiment of each placement.
        self.experiments = {each.placement: each for each in running}
        self._apart: dict[Subject, set[Subject]] = {}
        self._subjects: dict[str, set[Subject]] = {kind: set() for kind in RuleKind.values}
        self._pins: dict[Subject, list[Rule]] = defaultdict(list)
        self._quotas: dict[str, list[Quota]] = defaultdict(list)
        self._attributes: set[int] = set()
        #: For how many seconds each subject is recommended. "" stands for all other articles.
        self.shelf_lives: dict[Subject, float] = {}
        for rule in rules:
            starts = clock.seconds(rule.starts) if rule.starts else -math.inf
            ends = clock.seconds(rule.ends) if rule.ends else math.inf
            self.valid_until = min([self.valid_until, *(at for at in (starts, ends) if at > now)])
            if starts <= now < ends:
                self._add(rule)
        self.has_attributes = bool(self._attributes)
        self.keeps_any_apart = bool(self._apart)
        boosted = self._subjects[RuleKind.BOOST]
        #: The boosted articles.
        self.boosted = frozenset(boosted - self._attributes)
        self.boosted_attributes = frozenset(self._attributes & boosted)
        self.banned_attributes = frozenset(self._attributes & self._subjects[RuleKind.BAN])
        #: The sections that rules are about, apart from those in which an article is pinned.
        self.sections = sections_among(chain(self._apart, *self._subjects.values())) - {""}

    def bans(self, article: Names) -> bool:
        return not self._subjects[RuleKind.BAN].isdisjoint(article)

    def buries(self, article: Names) -> bool:
        return not self._subjects[RuleKind.BURY].isdisjoint(article)

    def hides_box(self, page: Names) -> bool:
        return not self._subjects[RuleKind.NO_BOX].isdisjoint(page)

    def kept_from(self, article: Names) -> set[Subject]:
        """Return what may be neither under the article nor in one list with it."""
        return {other for name in article for other in self._apart.get(name, ())}

    def forbidden_under(self, page: Names) -> set[Subject]:
        """Return what no box on the page may show."""
        return self._subjects[RuleKind.BAN] | self.kept_from(page)

    def unwanted_under(self, page: Names) -> set[int]:
        """Return the articles that rules forbid on the page, or bury, by name."""
        subjects = self.forbidden_under(page) | self._subjects[RuleKind.BURY]
        return {each for each in subjects if isinstance(each, int)}

    def quotas(self, placement: str) -> list[Quota]:
        return [each for name in {"", placement} for each in self._quotas.get(name, ())]

    def has_expired(self, article: Names, published: int, expires: int, now: int) -> bool:
        """Return whether an article is past its own expiry, or the narrowest shelf life for it."""
        if 0 < expires <= now:
            return True
        if not (self.shelf_lives and published):
            return False
        named = [name for name in article if name in self.shelf_lives] or [""]
        # Of several attributes the longest life holds, so that "evergreen" always does.
        holding = (
            self._attributes.intersection(named) if named[0] in self._attributes else named[:1]
        )
        return now - published > max(self.shelf_lives.get(name, math.inf) for name in holding)

    def pins(self, page: Names, placement: str) -> list[int]:
        """Return the pinned articles: those for the narrowest place first, and then the latest."""
        everywhere = ""
        return [
            rule.article_id
            for name in (*page, everywhere)
            for rule in sorted(self._pins.get(name, ()), key=lambda rule: not rule.placement)
            if rule.article_id and rule.placement in (everywhere, placement)
        ]

    def _add(self, rule: Rule) -> None:
        subject = self._subject(rule.article_id, rule.section, rule.attribute)
        if rule.kind == RuleKind.PIN:
            under = self._subject(rule.under_article_id, rule.under_section, rule.under_attribute)
            self._pins[under].append(rule)
        elif rule.kind == RuleKind.APART:
            other = self._subject(rule.other_article_id, rule.other_section, rule.other_attribute)
            self._apart.setdefault(subject, set()).add(other)
            self._apart.setdefault(other, set()).add(subject)
        else:
            self._subjects[rule.kind].add(subject)
        if rule.count is not None:
            is_minimum = rule.kind == RuleKind.AT_LEAST
            self._quotas[rule.placement].append(Quota(subject, rule.count, is_minimum))
        if rule.kind == RuleKind.SHELF_LIFE:  # Of two about one subject, the later holds.
            self.shelf_lives.setdefault(subject, (rule.days or math.inf) * conf.DAY)

    def _subject(self, article: int | None, section: str, attribute: str) -> Subject:
        if not attribute:
            return article or section
        self._attributes.add(id_ := attributes.id_of(attribute))
        return id_


def names(article: int | None, section: str = "", attribute_ids: Iterable[int] = ()) -> Names:
    """Return an article's names, from the narrowest: its id, its attributes, and its section."""
    return list(filter(None, (article, *attribute_ids, section)))


def names_of(candidate: Candidate) -> Names:
    return names(candidate.id, candidate.metadata.section, candidate.attributes)


def sections_among(subjects: Iterable[Subject]) -> frozenset[str]:
    return frozenset(each for each in subjects if isinstance(each, str))


NO_RULES = RuleSet(b"", (), (), 0)
_cached = NO_RULES


def in_force(artifacts: Artifacts | None = None) -> RuleSet:
    """Return the present rules. With `artifacts` that hold their version, that takes no query."""
    global _cached
    if artifacts is None:
        artifacts = statements.published(([ArtifactKind.RULES_VERSION], [0]))
    version = artifacts.get((ArtifactKind.RULES_VERSION, 0))
    if not version:
        return NO_RULES
    rule_set = _cached
    now = clock.now()
    if rule_set.version != version or now >= rule_set.valid_until:
        rules = Rule.objects.not_ended().order_by("-pk")
        _cached = rule_set = RuleSet(version, rules, Experiment.objects.filter(stopped=None), now)
    return rule_set

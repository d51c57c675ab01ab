"""The editors' rules and experiments that are in force. A process keeps them until they change."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

from django_recsim import clock
from django_recsim.models import ArtifactKind, Experiment, Rule, RuleKind
from django_recsim.storage import statements
from django_recsim.storage.artifacts import Artifacts

#: What a rule can name: an article's id, or a section.
type Subject = int | str
#: All the subjects that stand for one article or page.
type Names = Collection[Subject]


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
        for rule in rules:
            starts = clock.seconds(rule.starts) if rule.starts else -math.inf
            ends = clock.seconds(rule.ends) if rule.ends else math.inf
            self.valid_until = min([self.valid_until, *(at for at in (starts, ends) if at > now)])
            if starts <= now < ends:
                self._add(rule)
        self.boosted = self._subjects[RuleKind.BOOST]
        #: The sections that rules are about, apart from those in which an article is pinned.
        self.sections = sections_among(chain(self._apart, *self._subjects.values()))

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
        subject = rule.article_id or rule.section
        if rule.kind == RuleKind.PIN:
            self._pins[rule.under_article_id or rule.under_section].append(rule)
        elif rule.kind == RuleKind.APART:
            other = rule.other_article_id or rule.other_section
            self._apart.setdefault(subject, set()).add(other)
            self._apart.setdefault(other, set()).add(subject)
        else:
            self._subjects[rule.kind].add(subject)


def names(article: int | None, *sections: str) -> Names:
    return list(filter(None, (article, *sections)))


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

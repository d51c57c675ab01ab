"""Makes and removes the panel's rules. Doing either twice changes nothing more."""

from typing import Any

from django.apps import apps
from django.db.models import Model, QuerySet

from django_recsim.building import catalogue
from django_recsim.models import Rule, RuleKind
from django_recsim.models.rules import editing
from django_recsim.reports import panel


def add(user: Any, kind: RuleKind, article: Model, under: Model | None = None) -> None:
    """Add a rule about an article, unless one that does the same is in force."""
    names = {
        "article_id": catalogue.add_unlisted(article),
        "under_article_id": None if under is None else catalogue.add_unlisted(under),
    }
    with editing():
        if not panel.current(kind).filter(**names, placement="").exists():
            _log(user, [Rule.objects.create(kind=kind, **names)], is_added=True)


def remove(user: Any, rules: QuerySet[Rule]) -> None:
    with editing():
        if found := list(rules):
            _log(user, found, is_added=False)
        for rule in found:
            rule.delete()


def _log(user: Any, rules: list[Rule], *, is_added: bool) -> None:
    """Write the history that the Django admin writes, if the site has it."""
    if not apps.is_installed("django.contrib.admin"):
        return
    from django.contrib.admin.models import ADDITION, DELETION, LogEntry

    logged: Any = rules  # Any iterable will do.
    if is_added:
        LogEntry.objects.log_actions(user.pk, logged, ADDITION, [{"added": {}}])
    else:
        LogEntry.objects.log_actions(user.pk, logged, DELETION)

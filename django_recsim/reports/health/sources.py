"""Checks that no model was renamed and left its rules and reads behind."""

from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from django_recsim.models import Article
from django_recsim.reports.health.base import Finding
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref

# How many of a former source's latest articles are looked for under the present ones.
SAMPLE_SIZE = 500
# A quick check looks for former sources among only this many articles of the catalogue.
QUICK_ARTICLES = 2_000


def check(*, quick: bool) -> Iterator[Finding]:
    for old, new in renamed_sources(quick=quick):
        text = _(
            "The articles of %(old)s are now stored as %(new)s. Their rules, bans included, "
            "no longer hold, and their reads and figures are left behind."
        )
        fix = _(
            "A developer must read “Renaming a model” in docs/sources.md, "
            "and run `manage.py recsim_rename %(old)s %(new)s`."
        )
        labels = {"old": old, "new": new}
        yield Finding(text % labels, "fail", fix % labels)


def renamed_sources(*, quick: bool = False) -> Iterator[tuple[str, str]]:
    """Yield each label that no source has any more, with that of a source that has its articles."""
    sources = configured.sources()
    articles = _random_articles() if quick else Article.objects.all()
    former = articles.exclude(source__in=sources).values_list("source", flat=True)
    for old in sorted(former.distinct()):
        latest = articles.filter(source=old).order_by("-published")[:SAMPLE_SIZE]
        sample = list(latest.values_list("key", "title", "published"))
        for new, source in sources.items():
            same_keys = Article.objects.filter(id__in=[Ref(new, key).id for key, *_rest in sample])
            # An article that its source does not date is dated anew under each label.
            fields = ("key", "title", "published") if hooks.has_dates(source) else ("key", "title")
            if {row[: len(fields)] for row in sample} & set(same_keys.values_list(*fields)):
                yield old, new


def _random_articles() -> QuerySet[Article]:
    """Return the articles with the lowest ids. Ids are digests, so these are a random sample."""
    ids = Article.objects.order_by("id").values_list("id", flat=True)
    if beyond := list(ids[QUICK_ARTICLES : QUICK_ARTICLES + 1]):
        return Article.objects.filter(id__lt=beyond[0])
    return Article.objects.all()

"""The articles that a list may offer, as its rows show them."""

from typing import NamedTuple
from urllib.parse import urljoin

from django.db.models import Model

from django_recsim import faults
from django_recsim.models import Article
from django_recsim.sources import ArticleSource, configured, facts
from django_recsim.sources.addresses import Location, domain_of, host_name
from django_recsim.sources.refs import Ref


class Sendable(NamedTuple):
    ref: Ref
    title: str
    url: str


def sendable(ref: Ref, article: Model, base_url: str) -> Sendable | None:
    """None if a hook raises: one faulty article must not stop a newsletter."""
    source = configured.source_of(article)
    try:
        with facts.in_own_language(source, article):
            site = domain_of(source.get_site(article))
            if site and host_name(site) != Location.parse(base_url).host:
                base_url = f"https://{site}"
            url = urljoin(base_url, str(source.get_url(article)))
            return Sendable(ref, str(source.get_title(article)), url)
    except Exception as error:
        faults.report("An article was left out of a list, since a hook raised", error)
        return None


def all_visible() -> list[Ref]:
    """In key order, to settle ties."""
    return [
        Ref(label, str(key))
        for label, source in sorted(configured.sources().items())
        for key in sorted(facts.visible_keys(source))
    ]


def sensitive_ids() -> set[int]:
    """Asked afresh, since the catalogue may lag. A hidden article keeps its last answer."""
    ids = set(Article.objects.filter(sensitive=True).values_list("id", flat=True))
    for label, source in configured.sources().items():
        if configured.overrides(source, ArticleSource, "is_sensitive"):
            for article in source.get_queryset().iterator(facts.BATCH):
                id_ = Ref(label, str(article.pk)).id
                (ids.add if _is_sensitive(source, article) else ids.discard)(id_)
    return ids


def _is_sensitive(source: ArticleSource, article: Model) -> bool:
    try:
        return source.is_sensitive(article)
    except Exception as error:
        faults.report("is_sensitive() raised, so the article counts as sensitive", error)
        return True

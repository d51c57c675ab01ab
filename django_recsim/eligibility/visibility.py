"""What the sources' `get_queryset()` returns at this moment."""

from collections.abc import Iterable

from django.db.models import Model

from django_recsim.models import sql
from django_recsim.sources import configured
from django_recsim.sources.refs import Ref


def visible(refs: Iterable[Ref]) -> dict[Ref, Model]:
    """The host's objects for those of `refs` that may be listed: a query for each source."""
    keys: dict[str, list[str]] = {}
    for ref in refs:
        keys.setdefault(ref.source, []).append(ref.key)
    return {
        Ref(label, str(article.pk)): article
        for label, source in configured.sources().items()
        for batch in sql.batches(keys.get(label, []))
        for article in source.get_queryset().filter(pk__in=batch).order_by()
    }

"""Keeps boilerplate out of what is made from an article's text itself: its embedding and sketch."""

from collections.abc import Mapping

from django_recsim.building import embeddings
from django_recsim.building.leases import Lease
from django_recsim.engine.arrays import Flags
from django_recsim.engine.text.boilerplate import without
from django_recsim.engine.text.copies import Sketcher
from django_recsim.engine.text.words import Document, TermCounter
from django_recsim.models import Article
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql

# Less boilerplate than this can't make two articles look like copies, so it is not worth reading
# them again.
MIN_SHARE_FOR_SKETCH = 1 / 3


def needs_new_sketch(is_boilerplate: Flags) -> bool:
    """Return whether so many of a text's terms are boilerplate that its sketch would mislead."""
    return bool(is_boilerplate.sum() > MIN_SHARE_FOR_SKETCH * len(is_boilerplate))


class Cleaner:
    """Embeds and sketches articles without their boilerplate. `sketches` has those that changed."""

    def __init__(self, counter: TermCounter, embedders: Mapping[str, embeddings.Embedder]) -> None:
        self.sketches: dict[int, bytes] = {}
        self._counter = counter
        self._embedders = embedders
        self._sketch = Sketcher()

    def add(self, ref: Ref, document: Document, is_boilerplate: Flags) -> None:
        """Take an article, with a flag for each of its terms."""
        is_misleading, embedder = needs_new_sketch(is_boilerplate), self._embedders.get(ref.source)
        if not is_misleading and not embedder:
            return
        own = without(document, is_boilerplate, self._counter)
        if is_misleading:
            self.sketches[ref.id] = self._sketch(own)
        if embedder:
            embedder.add(ref, own)

    def finish(self) -> dict[int, int]:
        """Embed the texts that are still queued, and return each article's embedding id."""
        for embedder in self._embedders.values():
            embedder.flush()
        return embeddings.ids_by_article(self._embedders)


def save_sketches(lease: Lease, sketches: Mapping[int, bytes], revision: int) -> None:
    """Replace the catalogue's sketches, except of articles that have changed since `revision`."""
    unedited = Article.objects.filter(revision__lte=revision)
    for batch in sql.batches(list(sketches)):
        stored = sql.rows_by_id(Article, ["sketch"], batch)
        if outdated := [id_ for id_, sketch in stored if bytes(sketch) != sketches[id_]]:
            with lease.transaction():
                for id_ in outdated:
                    unedited.filter(id=id_).update(sketch=sketches[id_])
        lease.keep()

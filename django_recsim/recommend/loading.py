"""Loads what a query needs, in this order: stored models, metadata, and the articles."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from django.db.models import Model, QuerySet

from django_recsim import error_log
from django_recsim.engine import formats
from django_recsim.engine.blend.candidates import COVISITED_HISTORY
from django_recsim.engine.blend.weights import NOTHING_LEARNED, Learned
from django_recsim.engine.feedback import NO_FEEDBACK, Feedback
from django_recsim.engine.pool import CandidatePool, Listing
from django_recsim.engine.ranking import Snapshot
from django_recsim.engine.scope import ArticleMetadata, Scope
from django_recsim.engine.text.copies import Sketcher
from django_recsim.engine.trends import NO_POPULARITY
from django_recsim.extensions import Candidate
from django_recsim.models import ArtifactKind, Depth, Read
from django_recsim.models.catalogue import unpack_attributes
from django_recsim.sources import attributes, configured, hooks
from django_recsim.sources.hooks import Times
from django_recsim.sources.refs import Ref
from django_recsim.storage import statements
from django_recsim.storage.artifacts import Artifacts

if TYPE_CHECKING:
    from django_recsim.recommend.query import Query

FIRST_PAGE_SIZE = 20
PAGE_GROWTH = 4

_VERSIONS = [
    ArtifactKind.POOL_VERSION,
    ArtifactKind.WEIGHTS_VERSION,
    ArtifactKind.FEEDBACK_VERSION,
    ArtifactKind.RULES_VERSION,
]
_EMPTY_POOL = CandidatePool.from_listing(0, NO_POPULARITY, Listing.from_entries({}))


def load_artifacts(articles: Sequence[int] = (), kinds: Sequence[ArtifactKind] = ()) -> Artifacts:
    """Fetch these articles' artifacts in one statement, with the version of all that is cached."""
    # Co-visitation rows are long. Those of older reads are used only in place of a missing cosine.
    recent = articles if ArtifactKind.COSINE in kinds else articles[:COVISITED_HISTORY]
    wanted = [([kind], recent if kind == ArtifactKind.COVISITATION else articles) for kind in kinds]
    return statements.published((_VERSIONS, [0]), *wanted)


def make_snapshot(artifacts: Artifacts, scope: Scope) -> Snapshot:
    """Unpack the artifacts for the engine, and add those that describe the whole site."""
    pool = _POOL.get(artifacts) or _EMPTY_POOL
    return Snapshot(
        pool,
        pool.scoped_pool(scope),
        _unpack(artifacts, ArtifactKind.COVISITATION, formats.read_covisitation),
        _unpack(artifacts, ArtifactKind.COSINE, formats.read_neighbours),
        _unpack(artifacts, ArtifactKind.TEXT, formats.read_neighbours),
        load_learned(artifacts),
        load_feedback(artifacts),
    )


def load_learned(artifacts: Artifacts) -> Learned:
    """Return the weights and the half-life that the site has adopted."""
    return _WEIGHTS.get(artifacts) or NOTHING_LEARNED


def load_feedback(artifacts: Artifacts) -> Feedback:
    """Return what has happened in the site's boxes."""
    return _FEEDBACK.get(artifacts) or NO_FEEDBACK


def load_metadata(candidates: list[Candidate], query: Query, page: Candidate) -> list[Candidate]:
    """Fill in the candidates from the catalogue, and return those that are known articles.

    `page` is the article that the box is under. It is filled in by the same statement.
    """
    wanted = [each for each in (page, *candidates) if each.id and not each.has_metadata]
    ids = [each.id for each in wanted]
    rows = statements.catalogue_rows(ids, query.reader_id, Depth.WALLED) if ids else {}
    for candidate in wanted:
        if row := rows.get(candidate.id):
            candidate.ref = Ref(row.source, row.key)
            candidate.metadata = ArticleMetadata(row.language, row.site, row.section)
            candidate.attributes = unpack_attributes(row.attributes)
            _set_times(candidate, Times(row.published, row.updated, row.expires), row.read_at)
            candidate.title = row.title
            candidate.minhash = int.from_bytes(row.sketch)
            candidate.text_neighbours = row.text_neighbours or b""
            candidate.has_metadata = True
    _describe_uncatalogued([each for each in wanted if not each.has_metadata], query)
    return [each for each in candidates if each.has_metadata]


def load_articles(candidates: list[Candidate], query: Query) -> list[Candidate]:
    """Ask the sources for the candidates' articles, and return those that are visible now."""
    found = _load_visible(candidates)
    if needs_refresh(query):
        return [each for each, article in found.items() if _refresh(each, article, query)]
    return list(found)


def needs_refresh(query: Query) -> bool:
    """Return whether a change since the last update could make a rule or an expiry apply."""
    has_rules = bool(query.rules.sections) or query.rules.has_attributes
    return has_rules or configured.any_source_has("get_expiry")


def in_pages(queryset: QuerySet[Any, Any]) -> Iterator[Any]:
    """Yield a queryset's rows from ever larger pages, so that few are fetched if few are needed."""
    start = 0
    size = FIRST_PAGE_SIZE
    while True:
        page = list(queryset[start : start + size])
        yield from page
        if len(page) < size:
            return
        start += size
        size *= PAGE_GROWTH


def _load_visible(candidates: list[Candidate]) -> dict[Candidate, Model]:
    missing = {each.ref: each for each in candidates if each.ref and each.article is None}
    for ref, article in hooks.visible(missing).items():
        missing[ref].article = article
    return {each: each.article for each in candidates if each.article is not None}


def _refresh(candidate: Candidate, article: Model, query: Query) -> bool:
    """Use what the article's source says now, and return whether it could be asked."""
    source = configured.source_of(article)
    with error_log.reported("An article was left out of a box"):
        candidate.expires = hooks.expires_at(source, article)
        if query.rules.sections:
            section = hooks.section_name(source.get_section(article))
            candidate.metadata = candidate.metadata._replace(section=section)
        if query.rules.has_attributes:
            candidate.attributes = attributes.ids(attributes.of_article(source, article))
        return True
    return False


def _set_times(candidate: Candidate, times: Times, read_at: int | None) -> None:
    candidate.published, candidate.updated, candidate.expires = times
    candidate.is_read = read_at is not None and read_at >= times.updated


def _describe_uncatalogued(candidates: list[Candidate], query: Query) -> None:
    """Fill in articles that no update has seen yet from their sources."""
    if not (found := _load_visible(candidates)):
        return
    for source in configured.sources().values():
        hooks.prefetch_text(source, [a for a in found.values() if isinstance(a, source.model)])
    read_at: dict[int, int] = {}
    if query.reader_id is not None:
        reads = Read.objects.filter(reader=query.reader_id, article__in=[c.id for c in found])
        read_at.update(reads.exclude(depth=Depth.WALLED).values_list("article", "last_at"))

    sketch = Sketcher()
    for candidate, article in found.items():
        source = configured.source_of(article)
        with error_log.reported("An article was left out of a box"):
            candidate.metadata = hooks.metadata(source, article)
            candidate.attributes = attributes.ids(attributes.of_article(source, article))
            _set_times(candidate, hooks.times(source, article), read_at.get(candidate.id))
            candidate.title = str(source.get_title(article))
            candidate.minhash = int.from_bytes(sketch(hooks.document(source, article)))
            candidate.has_metadata = True


def _unpack[T](
    artifacts: Artifacts, kind: ArtifactKind, read: Callable[[bytes], T]
) -> dict[int, T]:
    """Return the artifacts of one kind by item. A box goes on without any that can't be read."""
    unpacked = {}
    for (stored_kind, item), data in artifacts.items():
        if stored_kind == kind:
            try:
                unpacked[item] = read(data)
            except formats.FormatError as error:
                error_log.report("A box was ranked without part of a model", error)
    return unpacked


class _CachedArtifact[T]:
    """An artifact too large to fetch for each box. A process keeps it until it is replaced."""

    def __init__(
        self, kind: ArtifactKind, version_kind: ArtifactKind, read: Callable[[bytes], T]
    ) -> None:
        self._kind = kind
        self._version_kind = version_kind
        self._read = read
        # One attribute, so that another thread never sees a version beside the wrong value.
        self._cached: tuple[bytes | None, T | None] = (None, None)

    def get(self, artifacts: Artifacts) -> T | None:
        version, value = self._cached
        if version != artifacts.get((self._version_kind, 0)):
            fresh = statements.published(([self._kind, self._version_kind], [0]))
            value = _unpack(fresh, self._kind, self._read).get(0)
            self._cached = fresh.get((self._version_kind, 0)), value
        return value


_POOL = _CachedArtifact(ArtifactKind.POOL, ArtifactKind.POOL_VERSION, formats.read_pool)
_WEIGHTS = _CachedArtifact(ArtifactKind.WEIGHTS, ArtifactKind.WEIGHTS_VERSION, formats.read_weights)
_FEEDBACK = _CachedArtifact(
    ArtifactKind.FEEDBACK, ArtifactKind.FEEDBACK_VERSION, formats.read_feedback
)

"""Keeps our catalogue in step with the host's articles."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from django.db.models import Max, Model, QuerySet

from django_recsim import clock, conf
from django_recsim.building import headlines, rekeying
from django_recsim.building.leases import Lease
from django_recsim.building.sections import SectionWatch
from django_recsim.building.slices import next_slice
from django_recsim.engine.ids import digest
from django_recsim.engine.text.copies import Sketcher
from django_recsim.models import Article, ArticleUrl, QueryShape
from django_recsim.models.attributes import save_attributes
from django_recsim.models.catalogue import pack_attributes
from django_recsim.sources import ArticleSource, attributes, configured, hooks
from django_recsim.sources.refs import Ref
from django_recsim.sources.urls import Location
from django_recsim.storage import sql, upserts

# Each update rereads the newest articles, where nearly all edits are, and a slice of the rest.
# The slice is needed even with `modified_field`, which misses changes to tags and URLs.
NEWEST = 200
SLICE, SLICE_WITH_MODIFIED_FIELD = 1_000, 100
# It looks for articles that have come or gone in the same way. Keys are cheap, so it takes more.
NEWEST_KEYS, KEY_SLICE = 1_000, 3_000
# An edit may be committed, or its server's clock may run, this far behind its timestamp.
LATE_SECONDS = 300
# An article is reread at every update for this long after its `get_updated`.
LIVE_SECONDS = 7 * conf.DAY

_OPTIONAL_FIELDS = ("updated", "expires", "attributes")
_COLUMNS: upserts.Merges = {
    field.name: None if field.primary_key else "new" for field in Article._meta.fields
}


class Reach(Enum):
    """How much of the archive an update looks at."""

    SLICES = auto()  # The newest articles, and the next slice of the rest
    EVERY_KEY = auto()  # Also every key, to find each article that has come or gone
    EVERYTHING = auto()  # Every article, in full


class _Entry(NamedTuple):
    """What is stored about one article."""

    row: Article
    url: Location
    attributes: list[str]


def sync(lease: Lease, reach: Reach) -> int:
    """Take in new and changed articles, and return how many there were."""
    sources = configured.sources()
    by_source = lease.notes.setdefault("sources", {})
    changed = 0
    revision = latest_revision()
    headlines.trim_index(lease, revision)
    watch = SectionWatch(lease, revision)
    for label, source in sources.items():
        notes = by_source.setdefault(label, {})
        started = clock.now()
        # Keys alone are cheap, and only they show an old article that has come or gone.
        if reach is not Reach.SLICES or "scanned" not in notes:
            visible, listed = set(map(str, hooks.visible_keys(source))), set(_listed_keys(label))
        else:
            visible, listed = _sample_keys(source, notes)
        _unlist(lease, [Ref(label, key).id for key in listed - visible])
        to_check = visible if reach is Reach.EVERYTHING else _likely_changed(source, notes)
        keys = {*map(str, to_check), *(visible - listed), *watch.sample_keys(label)}
        changed += _reread(lease, source, keys, watch)
        notes["scanned"] = started
    while watch.outdated:
        label, outdated = watch.outdated.popitem()
        changed += _reread(lease, sources[label], outdated, watch)
    for label in by_source.keys() - sources.keys():
        Article.objects.filter(source=label).update(listed=False)
        del by_source[label]
    headlines.extend_index(lease, changed)
    return changed


def _likely_changed(source: ArticleSource, notes: dict[str, Any]) -> list[Any]:
    """Return the keys of the newest articles, the lately edited, and the next slice of the rest."""
    keys = list(hooks.newest_first(source).values_list("pk", flat=True)[:NEWEST])
    if source.modified_field and "scanned" in notes:
        since = clock.for_query(notes["scanned"] - LATE_SECONDS)
        # Hidden articles are included: with a second condition, the index might not be used.
        edited = source.model._base_manager.filter(**{f"{source.modified_field}__gte": since})
        keys += edited.order_by().values_list("pk", flat=True)
    # A live blog's entries are often rows of their own, which `modified_field` does not show.
    live = Article.objects.filter(updated__gt=clock.now() - LIVE_SECONDS).order_by("-updated")
    keys += live.filter(source=configured.label(source)).values_list("key", flat=True)[:NEWEST]
    size = SLICE_WITH_MODIFIED_FIELD if source.modified_field else SLICE
    return keys + _next_keys(source, notes, "rescanned", size)


def _listed_keys(label: str) -> QuerySet[Article, str]:
    return Article.objects.filter(source=label, listed=True).values_list("key", flat=True)


def _sample_keys(source: ArticleSource, notes: dict[str, Any]) -> tuple[set[str], set[str]]:
    """Return the visible keys and the listed keys, within a sample of the archive.

    The sample is the newest keys and the next slice of the rest, from the host's table and from
    ours.
    """
    label, keys = configured.label(source), hooks.visible_keys(source)
    newest = hooks.newest_first(source).values_list("pk", flat=True)[:NEWEST_KEYS]
    highest = keys.reverse()[:NEWEST_KEYS]  # These are new, but may have an old date.
    visible = set(map(str, [*newest, *highest, *_next_keys(source, notes, "theirs", KEY_SLICE)]))
    listed_keys = _listed_keys(label)
    listed = set(listed_keys.order_by("-published")[:NEWEST_KEYS])
    # In this order a slice's rows lie together, in our table and mostly in the host's.
    by_revision = listed_keys.values_list("revision", "key")
    listed.update(key for _, key in next_slice(by_revision, "revision", notes, "ours", KEY_SLICE))
    missing = [Ref(label, key).id for key in visible - listed]
    rows = sql.rows_by_id(Article, ["key", "listed"], missing)
    listed.update(key for _, key, is_listed in rows if is_listed)
    for batch in sql.batches(list(listed - visible)):
        visible.update(map(str, keys.filter(pk__in=batch)))
    return visible, listed


def _next_keys(source: ArticleSource, notes: dict[str, Any], name: str, size: int) -> list[Any]:
    """Return the next slice of the source's visible keys."""
    keys = hooks.visible_keys(source).values_list("pk")
    return [key for [key] in next_slice(keys, "pk", notes, name, size)]


def _unlist(lease: Lease, ids: Sequence[int]) -> None:
    for batch in sql.batches(ids):
        with lease.transaction():
            Article.objects.filter(id__in=batch).update(listed=False)


def _reread(lease: Lease, source: ArticleSource, keys: Iterable[str], watch: SectionWatch) -> int:
    """Load these articles, save those that have changed, and return how many there were."""
    # Numbers sort by value, so that among undated articles a higher key gets a later revision.
    keys = sorted(keys, key=lambda key: (len(key), key))
    label = configured.label(source)
    scanned = lease.notes["sources"][label].get("scanned", 0)
    sketch = Sketcher()
    revision = first_revision = latest_revision()
    for number, batch in enumerate(sql.batches(keys, hooks.BATCH), 1):
        listed = Article.objects.filter(id__in=[Ref(label, key).id for key in batch])
        known = dict(listed.filter(listed=True).values_list("id", "fingerprint"))
        dates = {} if hooks.has_dates(source) else dict(listed.values_list("id", "published"))
        entries: list[_Entry] = []
        superseded: dict[Ref, Ref] = {}
        for article in hooks.load(source, list(batch)):
            ref = Ref(label, str(article.pk))
            try:
                entry = _describe(source, ref, article, known.get(ref.id), sketch)
                if ref.id not in known:
                    for key in source.get_other_versions(article):
                        superseded[Ref(label, str(key))] = ref
            except Exception as error:
                lease.skip(ref, error)
                continue
            if entry:
                if not hooks.has_dates(source):
                    # It came out after the last scan. Those of the first scan stay undated.
                    entry.row.published = max(entry.row.updated, dates.get(ref.id, scanned))
                entry.row.revision = revision = revision + 1
                entries.append(entry)
        # Rules are updated first, so that no article is ever listed without its ban.
        watch.inspect([entry.row for entry in entries])
        _merge_versions(lease, superseded)
        _save(lease, entries)
        if number % 20 == 0:
            lease.progress(f"read {number * hooks.BATCH:,} of {len(keys):,} articles")
        lease.keep()
    return revision - first_revision


def _merge_versions(lease: Lease, superseded: dict[Ref, Ref]) -> None:
    """Move what was stored about each superseded version to the version that replaced it."""
    stored = {id_ for [id_] in sql.rows_by_id(Article, [], [ref.id for ref in superseded])}
    moves = {old: new for old, new in superseded.items() if old.id in stored and old != new}
    rekeying.move_articles(lease, moves)


def add_unlisted(article: Model) -> int:
    """Return an article's id. If it has no entry yet, add an unlisted one for rules to name."""
    ref, source = Ref.from_article(article), configured.source_of(article)
    with hooks.in_own_language(source, article):
        fields = _fields(source, article, attributes.of_article(source, article))
    fields["published"] = fields["published"] or clock.now()
    rest = {"listed": False, "sketch": b"", "fingerprint": 0, "revision": 0}
    entry = Article(id=ref.id, source=ref.source, key=ref.key, **rest, **fields)
    Article.objects.bulk_create([entry], ignore_conflicts=True)
    Article.objects.filter(id=ref.id, revision=0).update(**fields)  # A draft may have changed.
    return ref.id


def latest_revision() -> int:
    """Return the highest revision. Each change to an entry takes the next number."""
    return Article.objects.aggregate(latest=Max("revision"))["latest"] or 0


def _describe(
    source: ArticleSource, ref: Ref, article: Model, fingerprint: int | None, sketch: Sketcher
) -> _Entry | None:
    """Return the article's entry, or None if its fingerprint has not changed."""
    with hooks.in_own_language(source, article):
        document, url = hooks.document(source, article), source.get_url(article)
        own_attributes = attributes.of_article(source, article)
        fields = _fields(source, article, own_attributes)
    if not url:
        raise ValueError("get_url() gave no URL.")  # It would match the front page.
    texts = (f"{weight} {text}" for text, weight in document.parts)
    # Optional fields count only where they are used, so that a new one changes no fingerprint.
    used = {name: value for name, value in fields.items() if value or name not in _OPTIONAL_FIELDS}
    current = digest(repr(used), str(url), document.language, *texts)
    if current == fingerprint:
        return None
    row = Article(id=ref.id, source=ref.source, key=ref.key, listed=True, **fields)
    row.fingerprint, row.sketch = current, sketch(document)
    return _Entry(row, Location.parse(str(url)), own_attributes)


def _fields(source: ArticleSource, article: Model, own_attributes: list[str]) -> dict[str, Any]:
    return {
        "title": str(source.get_title(article)).replace("\0", "")[:1000],
        **hooks.times(source, article)._asdict(),
        "sensitive": bool(source.is_sensitive(article)),
        **hooks.metadata(source, article)._asdict(),
        "attributes": pack_attributes(attributes.ids(own_attributes)),
    }


def _save(lease: Lease, entries: list[_Entry]) -> None:
    """Store the entries, their attributes, and the URLs by which reads of them are recognised."""
    if not entries:
        return
    urls: dict[int, int] = {}
    # A URL with a fragment may be part of another article's page, so it never replaces another.
    fragment_urls: dict[int, int] = {}
    shapes = {}
    for entry, location, _attributes in entries:
        for variant in {location, location if entry.language else location.in_any_language()}:
            for host in (entry.site, location.host or entry.site):
                target = fragment_urls if location.fragment else urls
                target[variant.id(host, location.parameters)] = entry.id
        if location.query:
            id_ = digest(*location.parameters)
            shapes[id_] = QueryShape(id=id_, parameters=location.parameters)
    rows = [[getattr(entry.row, name) for name in _COLUMNS] for entry in entries]
    with lease.transaction():
        upserts.upsert(Article, _COLUMNS, rows)
        upserts.upsert(ArticleUrl, {"id": None, "article_id": "new"}, list(urls.items()))
        upserts.upsert(ArticleUrl, {"id": None, "article_id": "old"}, list(fragment_urls.items()))
        save_attributes({entry.row.id: entry.attributes for entry in entries})
        QueryShape.objects.bulk_create(shapes.values(), ignore_conflicts=True)

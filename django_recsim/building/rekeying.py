"""Moves what we have stored about an article to another name of the same article.

An article's id is a digest of its model's label and its key, so a renamed model or a new version
gives it another. Every step here can be repeated, so a run that was cut short is finished by the
next.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from django.db import IntegrityError
from django.db.models import Q

from django_recsim.building.leases import Lease
from django_recsim.engine.arrays import ints, is_in
from django_recsim.models import (
    Article,
    ArticleAttribute,
    ArticleRollup,
    ArticleUrl,
    BoxView,
    CampaignPart,
    Conversion,
    CreditRollup,
    FormerId,
    NewRead,
    PartKind,
    Read,
    RouteRollup,
    Rule,
)
from django_recsim.models.reads import join
from django_recsim.models.rules import ARTICLE_FIELDS, editing
from django_recsim.sources import configured
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql, upserts

#: From an article's old id to its new one.
type NewIds = Mapping[int, int]

# The fields of each rollup that name an article.
_ROLLUPS: dict[Any, list[str]] = {
    ArticleRollup: ["article"],
    RouteRollup: ["article", "under"],
    CreditRollup: ["article"],
}


def rename_source(lease: Lease, old: str, new: str) -> str:
    """Move those articles of the label `old` that the source `new` has, and return a summary."""
    rows = configured.sources()[new].model._base_manager
    present = set(map(str, rows.values_list("pk", flat=True)))
    keys = Article.objects.filter(source=old).values_list("key", flat=True)
    moves = {Ref(old, key): Ref(new, key) for key in keys if key in present}
    batches = list(sql.batches([ref.id for ref in moves]))
    for batch in batches:
        with lease.transaction():
            _copy_entries(list(Article.objects.filter(id__in=batch)), new)
    reads = move_articles(lease, moves)
    for batch in batches:  # Last, since a second run finds its work from these entries.
        with lease.transaction():
            Article.objects.filter(id__in=batch).delete()
            ArticleAttribute.objects.filter(article__in=batch).delete()
    return f"moved {len(moves):,} articles and {reads:,} reads from {old} to {new}"


def move_articles(lease: Lease, moves: Mapping[Ref, Ref]) -> int:
    """Move rules, URLs, figures, campaigns and reads, and return the number of reads."""
    if not moves:
        return 0
    new_ids = {old.id: new.id for old, new in moves.items()}
    _move_rules(new_ids)
    _move_box_views(lease, new_ids)
    _move_conversions(new_ids)
    for batch in sql.batches(list(new_ids)):
        with lease.transaction():
            urls = ArticleUrl.objects.filter(article__in=batch).values_list("id", "article")
            moved = [(id_, new_ids[article]) for id_, article in urls]
            upserts.upsert(ArticleUrl, {"id": None, "article_id": "new"}, moved)
            earlier = FormerId.objects.filter(article__in=batch).values_list("id", "article")
            _save_former_ids({id_: new_ids[article] for id_, article in earlier})
        for model in _ROLLUPS:
            _move_rollups(lease, model, list(batch), new_ids)
    _move_campaigns(lease, moves, new_ids)
    return _move_reads(lease, new_ids)


def _copy_entries(entries: list[Article], label: str) -> None:
    """Copy entries to `label`, which keeps hidden articles and the dates of undated ones."""
    for entry in entries:
        # With no fingerprint, the next build describes it anew.
        entry.id, entry.source, entry.fingerprint = Ref(label, entry.key).id, label, 0
    merges: upserts.Merges = {field.name: "old" for field in Article._meta.fields}
    merges.update(id=None, published="greatest", fingerprint="new")
    upserts.upsert(Article, merges, [[getattr(each, name) for name in merges] for each in entries])


def _move_rules(new_ids: NewIds) -> None:
    with editing():
        for field in ARTICLE_FIELDS:
            for id_ in new_ids.keys() & set(Rule.objects.values_list(field, flat=True)):
                Rule.objects.filter(**{field: id_}).update(**{field: new_ids[id_]})


def _move_box_views(lease: Lease, new_ids: NewIds) -> None:
    """Move the box views that the rollups have yet to count."""
    pending = BoxView.objects.filter(pending=1)
    for key, *rest, entries in pending.values_list("pk", "article", "clicked", "entries"):
        ids = [*rest, *np.frombuffer(entries, "<i8").tolist()]
        if not new_ids.keys().isdisjoint(ids):
            article, clicked, *shown = (new_ids.get(id_, id_) for id_ in ids)
            view = pending.filter(pk=key, clicked=rest[1])
            view.update(article=article, clicked=clicked, entries=np.array(shown, "<i8").tobytes())
            lease.keep()


def _move_conversions(new_ids: NewIds) -> None:
    """Move the credit that the rollups have yet to count."""
    pending = Conversion.objects.filter(pending=1)
    for id_ in new_ids.keys() & set(pending.values_list("article", flat=True)):
        pending.filter(article=id_).update(article=new_ids[id_])


def _move_rollups(lease: Lease, model: Any, old_ids: list[int], new_ids: NewIds) -> None:
    """Add these articles' rollups to those of their new ids, and delete the old rows."""
    article_fields = _ROLLUPS[model]
    about = Q(*((f"{field}__in", old_ids) for field in article_fields), _connector=Q.OR)
    for batch in sql.batches(list(model.objects.filter(about).values_list("pk", flat=True))):
        with lease.transaction():
            rollups = model.objects.filter(pk__in=batch)
            for row in rollups.select_for_update().values():
                row.update({field: new_ids.get(row[field], row[field]) for field in article_fields})
                model.add([row])
            rollups.delete()


def _move_campaigns(lease: Lease, moves: Mapping[Ref, Ref], new_ids: NewIds) -> None:
    """Replace the old names and ids in campaigns' stored lists."""
    old_refs = {str(old).encode(): old for old in moves}
    new_names = {name: str(moves[old]).encode() for name, old in old_refs.items()}
    replacements: dict[PartKind, Mapping[Any, Any]] = {
        PartKind.ARTICLES: new_names,
        PartKind.CHOSEN_ARTICLES: new_names,
        PartKind.READ_ARTICLES: new_ids,
    }
    for kind, new in replacements.items():
        parts = CampaignPart.objects.filter(kind=kind)
        for campaign in set(parts.values_list("campaign", flat=True)):
            with lease.transaction():
                stored = CampaignPart.objects.read(campaign, kind)
                values = [] if stored is None else stored.tolist()
                if not new.keys().isdisjoint(values):
                    moved = np.array([new.get(value, value) for value in values])
                    CampaignPart.objects.write(campaign, kind, moved)
                    if kind == PartKind.ARTICLES:
                        mailed = (old_refs[name] for name in values if name in old_refs)
                        _save_former_ids({ref.id: moves[ref].id for ref in mailed})


def _save_former_ids(new_ids: NewIds) -> None:
    """Note what these articles are called now, so that links mailed earlier still credit reads."""
    upserts.upsert(FormerId, {"id": None, "article": "new"}, list(new_ids.items()))


def _move_reads(lease: Lease, new_ids: NewIds) -> int:
    """Move the articles' reads, and return how many there were.

    Reads keep their ids, so that none is counted twice. This scans the table, since no index finds
    reads by article.
    """
    narrowed = {"article__in": list(new_ids)} if len(new_ids) <= sql.BATCH else {}
    chunks = lease.along(Read.objects.filter(**narrowed).chunks("id", "article"))
    former = ints(new_ids)
    found = join((chunk.compress(is_in(chunk[1], former), axis=1) for chunk in chunks), 2)
    found = found[:, np.argsort(found[1], kind="stable")]
    for start in range(0, found.shape[1], sql.BATCH):
        by_article = defaultdict(list)
        for id_, article in found[:, start : start + sql.BATCH].T.tolist():
            by_article[article].append(id_)
        with lease.transaction():
            for article, ids in by_article.items():
                _reassign_reads(ids, new_ids[article])
    return int(found.shape[1])


def _reassign_reads(ids: list[int], article: int) -> None:
    """Give reads to `article`, and merge each whose reader has read it under that id too."""
    reads = Read.objects.filter(id__in=ids)
    try:
        with sql.atomic():
            reads.update(article=article)
    except IntegrityError:
        by_reader = {row[0]: NewRead(*row) for row in reads.values_list(*NewRead._fields)}
        again = Read.objects.filter(reader__in=by_reader, article=article).select_for_update()
        duplicates = list(again.values_list("reader", flat=True))
        Read.objects.record([by_reader[reader]._replace(article=article) for reader in duplicates])
        reads.filter(reader__in=duplicates).delete()
        reads.update(article=article)

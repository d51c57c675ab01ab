"""The statements that are written by hand.

Most run on every page view, where the ORM would take longer to write them than the database takes
to answer.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django_recsim.engine import formats
from django_recsim.engine.ranking import MAX_HISTORY
from django_recsim.storage import artifacts, sql
from django_recsim.storage.artifacts import STORED_MODELS, ArtifactKind, Artifacts

# One build writes all artifacts of a kind alike, so a few stand for the rest.
SAMPLE_SIZE = 5

#: Asks for each of these items in each of these kinds.
type Selection = tuple[Sequence[ArtifactKind], Sequence[int]]


class ReadRow(NamedTuple):
    article: int
    at: int
    last_at: int
    depth: int
    #: The article's `updated`, if that was asked for.
    updated: int | None


class CatalogueRow(NamedTuple):
    id: int
    source: str
    key: str
    title: str
    published: int
    updated: int
    expires: int
    attributes: bytes | None
    language: str
    site: str
    section: str
    sketch: bytes
    text_neighbours: bytes | None
    #: When the reader last read the article, if they have. A paywall stops a read.
    read_at: int | None


def ping() -> None:
    """Ask the server for an answer that needs no table. The name makes the watchdog time it."""
    sql.select("SELECT 1 AS django_recsim_ping")


def latest_reads(reader: int, *, with_updates: bool) -> list[ReadRow]:
    """Return the reads that may shape a reader's box, from the latest back."""
    # Given a limit above the usual number of a reader's reads, PostgreSQL would fetch and sort all
    # of anyone's, however many. A subquery hides the number, so that it follows the index.
    limit = f"(SELECT {MAX_HISTORY})" if sql.connection().vendor == "postgresql" else MAX_HISTORY
    updated = "SELECT updated FROM django_recsim_article WHERE id = r.article"
    query = f"""
        SELECT article, at, last_at, depth, ({updated if with_updates else "NULL"})
        FROM django_recsim_read r WHERE reader = %s ORDER BY at DESC, id DESC LIMIT {limit}
    """
    return [ReadRow(*row) for row in sql.select(query, [reader])]


def catalogue_rows(ids: Sequence[int], reader: int | None, walled: int) -> dict[int, CatalogueRow]:
    """Return the catalogue's rows by id, with `reader`'s reads whose depth is not `walled`."""
    read_at = f"""
        SELECT last_at FROM django_recsim_read
        WHERE reader = %s AND article = a.id AND depth <> {int(walled)}
    """
    query = f"""
        SELECT a.id, a.source, a.key, a.title, a.published, a.updated, a.expires, a.attributes,
            a.language, a.site, a.section, a.sketch,
            ({_published_sql("data", [ArtifactKind.TEXT])} AND item = a.id),
            ({"NULL" if reader is None else read_at})
        FROM django_recsim_article a WHERE a.id IN ({sql.marks(ids)})
    """
    values = ids if reader is None else [reader, *ids]
    return {row[0]: CatalogueRow(*row) for row in sql.select(query, values)}


def articles_at(url_ids: Sequence[int], *, listed_only: bool = False) -> dict[int, int]:
    """Return the article at each known URL."""
    query = "SELECT id, article_id FROM django_recsim_address url WHERE"
    if listed_only:
        query += " (SELECT listed FROM django_recsim_article WHERE id = url.article_id) AND"
    found: dict[int, int] = {}
    for batch in sql.batches(url_ids):
        found.update(sql.select(f"{query} id IN ({sql.marks(batch)})", batch))
    return found


def deepen_read(reader: int, article: int, depth: int, at: int, *, had_click: bool) -> bool:
    """Set a read's depth and latest time, and return whether there is such a read.

    `had_click` tells whether the read must name a box view, or must name none.
    """
    query = f"""
        UPDATE django_recsim_read
        SET depth = %s, last_at = CASE WHEN last_at < %s THEN %s ELSE last_at END
        WHERE reader = %s AND article = %s AND box_view {"<>" if had_click else "="} 0
    """
    return bool(sql.execute(query, [int(depth), at, at, reader, article]))


def section_names() -> list[str]:
    """Return the name of every section, in order. It does not run on MariaDB.

    It takes one step in the index for each section. DISTINCT would read every article, which at
    100,000 doubles the time of a rule's form on PostgreSQL.
    """
    first_after = "SELECT MIN(section) FROM django_recsim_article WHERE section >"
    query = f"""
        WITH RECURSIVE sections (name) AS (
            {first_after} ''
            UNION ALL SELECT ({first_after} name) FROM sections WHERE name IS NOT NULL
        )
        SELECT name FROM sections WHERE name IS NOT NULL
    """
    return [name for [name] in sql.select(query)]


def published(*selections: Selection) -> Artifacts:
    """Return the bytes of published artifacts, by kind and item.

    It takes one statement, so that a switch of generation can't split the result.
    """
    selections = tuple(filter(all, selections))
    query = " UNION ALL ".join(
        f"{_published_sql('kind, item, data', kinds)} AND item IN ({sql.marks(items)})"
        for kinds, items in selections
    )
    rows = sql.select(query, [item for _, items in selections for item in items])
    return {(kind, item): bytes(data) for kind, item, data in rows}


def copy_in(generation: int, kind: ArtifactKind, rows: Iterable[tuple[int, bytes]]) -> None:
    """Insert pairs of item and bytes by COPY, several times as fast as INSERT. See `can_copy`."""
    query = "COPY django_recsim_row (generation, kind, item, data) FROM STDIN (FORMAT BINARY)"
    with sql.copying(query) as copy:
        copy.set_types(["int8", "int2", "int8", "bytea"])
        for item, data in rows:
            copy.write_row((generation, int(kind), item, data))


def published_generation(job: str) -> int:
    """Return the generation of a job's model, or 0 if it has none in this release's format."""
    [[generation]] = sql.select(f"SELECT {_generation_sql(job)}")
    return generation or 0


def readable_generation(job: str) -> int:
    """Return the generation of a job's model, or 0 if it has none of the right format and shape."""
    try:
        for kind in artifacts.READERS.keys() & STORED_MODELS[job].kinds:
            query = f"{_published_sql('data', [kind])} ORDER BY item LIMIT {SAMPLE_SIZE}"
            for [data] in sql.select(query):
                artifacts.READERS[kind](bytes(data))
    except formats.FormatError:
        return 0
    return published_generation(job)


def is_unreadable(job: str) -> bool:
    """Return whether the job has published a model of another format or shape."""
    query = "SELECT 1 FROM django_recsim_job WHERE name = %s AND generation > 0"
    return job in STORED_MODELS and bool(sql.select(query, [job])) and not readable_generation(job)


def _generation_sql(job: str) -> str:
    """Return a subquery for the generation that a job has published in this release's format."""
    condition = f"name = '{job}'"
    if job in STORED_MODELS:
        condition += f" AND format = {STORED_MODELS[job].format}"
    return f"(SELECT generation FROM django_recsim_job WHERE {condition})"


def _published_sql(columns: str, kinds: Sequence[ArtifactKind]) -> str:
    """Return a query for the published artifacts of these kinds. More conditions may follow."""
    generations = sorted({_generation_sql(artifacts.JOB_BY_KIND[kind]) for kind in kinds})
    # A lone subquery after IN would become a join, in which MariaDB reads the whole model.
    operator = "IN" if len(generations) > 1 else "="
    return f"""
        SELECT {columns} FROM django_recsim_row
        WHERE generation {operator} ({", ".join(generations)})
        AND kind IN ({", ".join(map(str, kinds))})
    """

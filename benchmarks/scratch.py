"""A throwaway copy of the example site."""

import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import django
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection
from django.db.models import F

SERVERS = {
    "postgresql": {
        "ENGINE": "django.db.backends.postgresql",
        "USER": "postgres",
        "NAME": "postgres",
    },
    "mariadb": {"ENGINE": "django.db.backends.mysql", "USER": "root", "NAME": ""},
}


@contextmanager
def start(database="sqlite", settings="benchmarks.settings", keep_as=None):
    """Start Django on a new database, which child processes use too. Yield a scratch folder.

    On a server, `keep_as` names a database that is used if it exists, and is left afterwards.
    """
    with tempfile.TemporaryDirectory() as folder:
        if database == "sqlite":
            options = {"TEST": {"NAME": str(Path(folder) / "site.sqlite3")}}
        else:
            options = {**SERVERS[database], "HOST": "127.0.0.1", "OPTIONS": {}}
            options["TEST"] = {"NAME": keep_as or f"recsim_benchmark_{os.getpid()}"}
        options["CONN_MAX_AGE"] = None
        os.environ["DJANGO_SETTINGS_MODULE"] = settings
        os.environ["BENCHMARK_DATABASE"] = json.dumps(options)
        django.setup()
        name = connection.creation.create_test_db(verbosity=0, keepdb=bool(keep_as))
        os.environ["BENCHMARK_DATABASE"] = json.dumps({**options, "NAME": name})
        try:
            yield Path(folder)
        finally:
            connection.creation.destroy_test_db(verbosity=0, keepdb=bool(keep_as))


def replace_stories(fields):
    """Empty the site, then publish a story for each dict of `fields`, with keys from 1."""
    from example_site.news.models import Section, Story

    call_command("flush", interactive=False, verbosity=0)
    sections = [Section.objects.create(name=f"Section {number}") for number in range(12)]
    stories = [Story(pk=pk, section=sections[pk % 12], **each) for pk, each in enumerate(fields, 1)]
    Story.objects.bulk_create(stories, batch_size=500)
    Story.objects.update(modified_at=F("published_at"))
    return stories


def empty(model):
    """Delete all the model's rows, and restart its ids."""
    flush = connection.ops.sql_flush(no_style(), [model._meta.db_table], reset_sequences=True)
    connection.ops.execute_sql_flush(flush)


def settle():
    """Finish what the database would do in the background, so that neither side pays for it."""
    statements = {
        "sqlite": ["PRAGMA wal_checkpoint(TRUNCATE)"],
        "postgresql": ["VACUUM ANALYZE", "CHECKPOINT"],
    }
    for statement in statements.get(connection.vendor, []):
        connection.cursor().execute(statement)


def sizes():
    """Return the bytes of our largest tables, with their indexes."""
    query = {
        "sqlite": "SELECT SUM(pgsize) FROM dbstat WHERE aggregate = TRUE AND name IN "
        "(SELECT name FROM sqlite_master WHERE tbl_name = %s)",
        "postgresql": "SELECT pg_total_relation_size(%s)",
        "mysql": "SELECT data_length + index_length FROM information_schema.tables "
        "WHERE table_schema = DATABASE() AND table_name = %s",
    }[connection.vendor]
    found = {}
    with connection.cursor() as cursor:
        for what, table in {"reads": "read", "models": "row", "articles": "article"}.items():
            cursor.execute(query, [f"django_recsim_{table}"])
            [found[what]] = cursor.fetchone()
    return found


def add_subscribers(count):
    """Add users who take the newsletter, with primary keys from 1."""
    from django.contrib.auth.models import User

    from example_site.news.models import Profile

    for start in range(1, count + 1, 5_000):
        keys = range(start, min(count + 1, start + 5_000))
        User.objects.bulk_create(
            User(pk=key, username=f"u{key}", email=f"u{key}@example.com") for key in keys
        )
        Profile.objects.bulk_create(Profile(user_id=key, newsletter=True) for key in keys)

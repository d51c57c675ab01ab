"""`recsim_move` drops nothing before its copy is checked."""

import shutil

import pytest
from django.core.management import CommandError
from django.db import connections
from django.db.migrations.recorder import MigrationRecorder
from django.test import override_settings

from django_recsim.models import OptOut, Read
from django_recsim.storage import moving
from tests.databases import sqlite, using_databases
from tests.moving import ROUTER, fill_site, our_rows, our_tables
from tests.newsroom import run


@pytest.fixture(scope="module")
def files(django_db_blocker, tmp_path_factory):
    """A site's database, and one of our own that has empty tables."""
    folder = tmp_path_factory.mktemp("moving")
    with using_databases(django_db_blocker, default=sqlite(folder / "default")):
        fill_site()
    with using_databases(django_db_blocker, default=sqlite(folder / "recsim")):
        run("migrate", "django_recsim")
    return folder


@pytest.fixture
def rows(files, django_db_blocker, tmp_path):
    """Our rows, as they were before the router was added."""
    databases = {file.name: sqlite(shutil.copy(file, tmp_path)) for file in files.iterdir()}
    with using_databases(django_db_blocker, **databases):
        rows = our_rows()
        with override_settings(DATABASE_ROUTERS=[ROUTER]):
            yield rows


def refusal():
    tables = our_tables("default")
    with pytest.raises(CommandError) as raised:
        run("recsim_move", "default")
    assert our_tables("default") == tables
    return str(raised.value)


def test_a_move_that_was_cut_short_can_be_run_again(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(connections["default"], "schema_editor", lambda: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run("recsim_move", "default")
    run("recsim_move", "default")
    assert (our_rows(), our_tables("default")) == (rows, [])
    assert "none of our tables" in refusal()


@pytest.mark.usefixtures("rows")
def test_a_row_that_changes_meanwhile_undoes_the_move():
    def report(message):
        if message == "Copied django_recsim_read.":
            Read.objects.using("default").update(depth=3)

    with pytest.raises(moving.MoveError, match="django_recsim_read differs"):
        moving.move_tables("default", report)
    assert (Read.objects.using("default").count(), Read.objects.count()) == (12, 0)


@pytest.mark.usefixtures("rows")
def test_rows_in_the_new_database_are_not_overwritten():
    OptOut.objects.create(id=7)
    assert "differs" in refusal()
    assert OptOut.objects.get().pk == 7


@pytest.mark.usefixtures("rows")
def test_two_names_for_one_database_are_refused():
    connections["recsim"].settings_dict["NAME"] = connections["default"].settings_dict["NAME"]
    assert "the same database" in refusal()


@pytest.mark.usefixtures("rows")
def test_a_source_that_lacks_a_migration_is_refused():
    applied = MigrationRecorder(connections["default"]).migration_qs.filter(app="django_recsim")
    applied.latest("name").delete()
    assert "Migrations are due" in refusal()


@pytest.mark.usefixtures("rows")
def test_a_move_from_where_the_tables_belong_is_refused():
    with pytest.raises(CommandError, match="still routed"):
        run("recsim_move", "recsim")

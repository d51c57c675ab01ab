"""Follows docs/uninstalling.md on the tutorial's site, after that has been in use."""

import re
import sqlite3
from contextlib import closing
from urllib.request import urlopen

import pytest
from django.db import connections

from django_recsim.models import Experiment
from django_recsim.storage import sql
from tests.live.manual import Project, sections
from tests.newsroom import build_everything, crowd_reads, publish, run

USE_THE_SITE = """
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django_recsim.shortcuts import set_profiled, unsubscribe

call_command("makemigrations", "news")
for command in ["migrate", "add_stories", "add_readers", "recsim_build"]:
    call_command(command)
call_command("recsim_targets", "--per-reader", "2")
unsubscribe("reader1@example.com")
set_profiled(User.objects.get(username="reader2"), False)
Group.objects.create(name="Editors").permissions.set(
    Permission.objects.filter(codename__in=["export_targets", "change_story"])
)
"""


def remove_from_code(folder):
    """Do what step 3 says: search for the name, and remove what is found."""
    for file in [*folder.rglob("*.py"), *folder.rglob("*.html")]:
        text = file.read_text()
        if "from django_recsim" in text:
            file.unlink()
        else:
            file.write_text(re.sub(r"(?im)^.*(recsim|read_next).*\n", "", text))


def test_uninstalling_leaves_nothing_of_ours_and_all_of_the_site(tmp_path):
    project, steps = Project(tmp_path), sections("uninstalling.md")
    project.run("django-admin startproject paper .")
    project.run("python manage.py startapp news")
    project.write_files("".join(sections("tutorial.md").values()))
    project.run(f"python manage.py shell --command '{USE_THE_SITE}'")

    project.follow(steps["Save what you still need"])
    remove_from_code(tmp_path)
    project.follow(steps["Drop the tables"])
    # `manage.py` puts its own folder first on the path, so this hides the installed package.
    (tmp_path / "django_recsim.py").write_text("raise ImportError('It is uninstalled.')")
    project.follow(steps["Delete the permissions and content types"])

    with closing(sqlite3.connect(tmp_path / "db.sqlite3")) as database:
        assert [line for line in database.iterdump() if "recsim" in line] == []
        granted = "auth_group_permissions JOIN auth_permission p ON p.id = permission_id"
        assert database.execute(f"SELECT codename FROM {granted}").fetchall() == [("change_story",)]
        assert database.execute("SELECT COUNT(*) FROM auth_user").fetchone() == (12,)
    with project.serving(), urlopen(f"{project.origin}/stories/1/") as page:
        assert "Otter seen in the harbour" in page.read().decode()


@pytest.mark.every_database
@pytest.mark.django_db(transaction=True)
def test_the_tables_can_be_dropped_though_a_row_would_not_fit_the_first_release():
    crowd_reads(publish("Seed"), publish("Offer"))
    build_everything()
    Experiment.objects.create(placement="side", first="a_strategy_with_a_very_long_name")
    text = sections("uninstalling.md")["Drop the tables"]
    [code] = re.findall(r"# news/management/\S+\n(.*?)```", text, re.DOTALL)
    exec(code, names := {})
    names["Command"]().handle()
    try:
        run("migrate", "django_recsim", "zero", "--database", sql.alias())
        tables = connections[sql.alias()].introspection.table_names()
        assert [name for name in tables if "recsim" in name] == []
    finally:
        run("migrate", "--database", sql.alias())

"""django-celery-beat's scheduler, on a database of its own."""

import importlib.util
import json
import re
import sqlite3
from contextlib import closing

import django
import pytest

from tests.live.manual import sections
from tests.live.services import broker, python_running, require_module, wait_for

TASKS = "django_recsim.tasks"


def test_ticks_expire_and_an_edited_entry_stays_as_edited(tmp_path):
    if django.VERSION >= (6, 1) and not importlib.util.find_spec("django_celery_beat"):
        pytest.skip("django-celery-beat needs Django below 6.1")
    require_module("django_celery_beat")
    site = {
        "DJANGO_SETTINGS_MODULE": "tests.live.faults.beat_settings",
        "RECSIM_TEST_DATABASE": "sqlite",
        "RECSIM_TEST_NAME": str(tmp_path / "site.sqlite3"),
    }

    def query(statement):
        with closing(sqlite3.connect(site["RECSIM_TEST_NAME"], timeout=30)) as database, database:
            return database.execute(statement).fetchall()

    def change(task, values):
        query(f"UPDATE django_celery_beat_periodictask SET {values} WHERE task = '{TASKS}.{task}'")

    def entries():
        columns = "name, queue, expire_seconds, enabled, interval_id"
        return query(f"SELECT {columns} FROM django_celery_beat_periodictask ORDER BY task")[1:]

    def beat_until(queue, count):
        """Return the tasks that beat sends to the queue, and whether each expires."""
        with python_running("-m", "celery", "-A", "tests.host.celery", "-b", url, "beat", **site):
            wait_for(lambda: queues.llen(queue) >= count, seconds=90)
        sent = [json.loads(message)["headers"] for message in queues.lrange(queue, 0, -1)]
        return {each["task"]: bool(each["expires"]) for each in sent}

    with python_running("-m", "django", "migrate", "django_celery_beat", "-v0", **site) as migrate:
        assert migrate.wait() == 0
    with broker(tmp_path) as url:
        import redis

        queues = redis.Redis.from_url(url)
        names = [f"{TASKS}.{task}" for task in ("campaigns", "mail", "rebuild", "update")]
        assert beat_until("celery", 4) == dict.fromkeys(names, True)

        [(*_, ten_seconds), _, _, (*_, a_minute)] = entries()
        change("campaigns", "enabled = 0, expire_seconds = NULL")
        change("rebuild", f"name = 'Models', queue = 'slow', interval_id = {ten_seconds}")
        # As the first release stored it, but for the queue.
        change("update", "description = '', expire_seconds = NULL, queue = 'quick'")
        change("update", "last_run_at = '2020-01-01 00:00:00'")
        assert beat_until("quick", 1) == {f"{TASKS}.update": True}
    assert entries() == [
        (f"{TASKS}.campaigns", None, None, False, ten_seconds),
        (f"{TASKS}.mail", None, 10, True, ten_seconds),
        ("Models", "slow", 60, True, ten_seconds),
        (f"{TASKS}.update", "quick", 60, True, a_minute),
    ]

    # The code in docs/uninstalling.md deletes our entries, the renamed one too, and no others.
    [code] = re.findall(
        r"```python\n(.*?)```", sections("uninstalling.md")["Stop the schedule"], re.DOTALL
    )
    with python_running("-m", "django", "shell", "--command", code, **site) as shell:
        assert shell.wait() == 0
    tasks = query("SELECT task FROM django_celery_beat_periodictask")
    assert tasks == [("celery.backend_cleanup",)]

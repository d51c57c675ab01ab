"""Runs the tests that use a database again, on each database server."""

import os
import subprocess
import sys

import pytest

from tests.live.services import ROOT, listening, require, require_module


@pytest.mark.parametrize(
    ("database", "driver", "port"), [("postgresql", "psycopg", 5432), ("mariadb", "MySQLdb", 3306)]
)
def test_the_suite_passes_on(database, driver, port):
    require(listening(port), f"{database} on 127.0.0.1:{port}")
    require_module(driver)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "django_db"],
        cwd=ROOT,
        env={**os.environ, "RECSIM_TEST_DATABASE": database},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr[-2_000:]

"""Schemathesis calls every operation as the schema describes it, and in ways that it forbids."""

import subprocess
import sys

import pytest

from tests.live.services import require_module
from tests.newsroom import (
    api,
    browser,
    build,
    crowd_reads,
    fans,
    latest_campaign,
    publish_many,
    staff,
    targets,
)

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.long,
    pytest.mark.usefixtures("newsroom_source"),
]

CONFIGURATION = """
[dictionaries.articles]
values = {articles}

[dictionaries.campaigns]
values = [{campaign}]

[parameters]
"query.article" = {{ dictionary = "articles", probability = 0.5 }}
"body.article" = {{ dictionary = "articles", probability = 0.5 }}
"path.id" = {{ dictionary = "campaigns", probability = 0.5 }}

# No schema can describe a signed token or cursor, so one that is made up is rightly refused.
[[operations]]
include-path-regex = "/(views|feed)/$"
checks.positive_data_acceptance.expected-statuses = ["2xx", "400", "401", "403", "404"]
"""


@pytest.mark.parametrize("credentials", [[], ["--auth", "tool:secret"]], ids=["anonymous", "staff"])
def test_schemathesis_finds_no_fault(live_server, tmp_path, credentials, monkeypatch):
    require_module("schemathesis")
    monkeypatch.setattr("django_recsim.views.guards.MAX_CALLS_A_MINUTE", 10**9)
    stories = publish_many(8)
    crowd_reads(stories[0], stories[1])
    fans(stories[0], "ann")
    build()
    targets("--article", stories[1].pk)
    staff("tool", "export_targets", "act_for_readers", "handle_privacy", "view_article")
    articles = [f"host.story:{story.pk}" for story in stories]
    configuration = CONFIGURATION.format(articles=articles, campaign=latest_campaign().pk)
    (tmp_path / "schemathesis.toml").write_text(configuration)
    command = [sys.executable, "-m", "schemathesis.cli", "run", "--checks", "all", "--seed", "1"]
    result = subprocess.run(
        [*command, "--max-examples", "25", *credentials, f"{live_server.url}/recsim/api/schema/"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr
    paths = api(browser(), "get", "schema").json()["paths"]
    assert f"Tested: {sum(map(len, paths.values()))}" in result.stdout

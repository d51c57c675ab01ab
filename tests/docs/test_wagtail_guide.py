"""Follows docs/wagtail.md in a project from `wagtail start`."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.docs.guides import blocks_under
from tests.live.services import ROOT, require_module
from tests.newsroom import headlines

# An editor publishes three pages, and the last has the block. A reader then opens that page.
PUBLISH_AND_READ = """
import json, pathlib
from django.template import Context, Template
from django.test import Client
from home.models import ArticlePage, HomePage

home = HomePage.objects.get()
box = ("read_next", {"same_section": False})
for title, body in [("Otter", []), ("Budget", []), ("Derby", [box])]:
    page = home.add_child(instance=ArticlePage(title=title, body=body))
    page.save_revision().publish()
page.refresh_from_db()
[block] = page.body.stream_block.get_api_representation(page.body)
pathlib.Path("block.json").write_text(json.dumps(block["value"]))
pathlib.Path("page.html").write_text(Client().get(page.url).text)
cards = '{% load recsim %}{% read_next limit=2 strategy="latest" template="news/cards.html" %}'
pathlib.Path("cards.html").write_text(Template(cards).render(Context()))
"""
# What Wagtail's news template has for the cards of docs/recipes.md.
NEWS_TEMPLATE = {
    "mysite/settings/base.py": 'INSTALLED_APPS += ["wagtail.contrib.settings"]',
    "mysite/templates/components/card.html": "{% if settings is not None %}[{{ page }}]{% endif %}",
}


@pytest.mark.long
def test_the_steps_give_a_new_wagtail_project_a_box(tmp_path):
    require_module("wagtail")
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    environment.pop("DJANGO_SETTINGS_MODULE", None)

    def python(*arguments):
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, check=True)

    def append(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / name).open("a") as file:
            file.write(f"\n{text}")

    python("-m", "wagtail.bin.wagtail", "start", "mysite", ".")
    *files, commands = blocks_under("wagtail.md", "Set it up")
    _, cards = blocks_under("recipes.md", "A home page")
    for block in [*files, cards]:
        append(re.match(r"\{?# (\S+)", block)[1], block)
    for name, text in NEWS_TEMPLATE.items():
        append(name, text)
    for command in commands.splitlines():
        python(*command.split()[1:])
    python("manage.py", "shell", "-c", PUBLISH_AND_READ)

    assert sorted(headlines((tmp_path / "page.html").read_text())) == ["Budget", "Otter"]
    [options] = blocks_under("wagtail.md", "The block")
    assert json.loads((tmp_path / "block.json").read_text()) == json.loads(options)
    assert re.findall(r"\[(\w+)\]", (tmp_path / "cards.html").read_text()) == ["Derby", "Budget"]

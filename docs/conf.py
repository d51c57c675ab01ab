"""Sphinx's settings for the manual. docs/development.md has the command that builds it.

The pages are plain Markdown, which must also read well on a Git host. The functions at the end
add what only Sphinx needs.
"""

import os
import re
import sys
import tomllib
from pathlib import Path

import django
from sphinx.application import Sphinx
from sphinx.ext import napoleon

ROOT = Path(__file__).parent.parent
# The files outside this folder that pages link to, and the page that includes each of them.
INCLUDED_FILES = {
    "README.md": "quickstart.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
}

# autodoc imports the package, which needs a configured Django. The demo's settings serve for that.
sys.path.insert(0, str(ROOT))
os.environ["DJANGO_SETTINGS_MODULE"] = "example_site.settings"
django.setup()

project = "django-recsim"
release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

extensions = ["myst_parser", "sphinx.ext.autodoc"]
# Headings get the anchors that Git hosts give them, so that a link works both there and here.
myst_heading_anchors = 4
# Pygments can't colour CSV, or Liquid that is mixed with HTML. Such a block is still shown.
suppress_warnings = ["misc.highlighting_failure"]

# In our docstrings, single backticks mark code, as they do in Markdown.
default_role = "literal"
add_module_names = False
autodoc_member_order = "bysource"
maximum_signature_line_length = 88
# Curly quotes would spoil the strings that docstrings quote.
smartquotes = False
# Wagtail can be imported only in a Wagtail project.
autodoc_mock_imports = ["wagtail"]

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False


def link_to_included_files(app: Sphinx, page: str, source: list[str]) -> None:
    """Point each link to a file such as ../README.md at the page that includes that file."""
    for name, including_page in INCLUDED_FILES.items():
        source[0] = source[0].replace(f"](../{name}", f"]({including_page}")


def link_among_included_files(app: Sphinx, file: Path, page: str, source: list[str]) -> None:
    """Do the same for a link from one such file to another."""
    for name, including_page in INCLUDED_FILES.items():
        source[0] = source[0].replace(f"]({name}", f"](docs/{including_page}")


def format_arguments(
    app: Sphinx, kind: str, name: str, target: object, options: object, lines: list[str]
) -> None:
    """Format the sections of a docstring, such as "Args:".

    As an extension, Napoleon would also take the words before any colon in an attribute's
    description for its type.
    """
    if kind in ("class", "function", "method"):
        config = napoleon.Config(napoleon_use_ivar=True)
        lines[:] = napoleon.GoogleDocstring(lines, config, what=kind).lines()


def add_sidebar(app: Sphinx, page: str, source: list[str]) -> None:
    """Make the sidebar from index.md: a group for each heading, with the pages in its table."""
    if page != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        rows = re.findall(r"^\| \[(.+?)\]\(([\w-]+)\.md\)", section, re.MULTILINE)
        entries = "\n".join(f"{title} <{name}>" for title, name in rows)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", link_to_included_files)
    app.connect("include-read", link_among_included_files)
    app.connect("autodoc-process-docstring", format_arguments)
    app.connect("source-read", add_sidebar)

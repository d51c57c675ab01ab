"""Checks that the code blocks of the README and the docs parse, and name only what we have.

Other tests run many of the blocks. This one also covers the fragments that can't run alone.
"""

import ast
import json
import pkgutil
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
WAGTAIL = "django_recsim.contrib.wagtail."


def blocks(language):
    """Return each block in that language as a test's parameter, named by its page and line."""
    pattern = re.compile(rf"^ *```{language}\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(
            textwrap.dedent(found[1]), id=f"{page.name}:{text.count('\n', 0, found.start()) + 1}"
        )
        for page in PAGES
        for text in [page.read_text()]
        for found in pattern.finditer(text)
    ]


def our_names(tree):
    """Yield the dotted names that the code imports from us, or gives as strings as settings do."""
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module=str(module)) if module.startswith("django_recsim"):
                yield from (f"{module}.{alias.name}" for alias in node.names)
            case ast.Import():
                yield from (each.name for each in node.names if "django_recsim" in each.name)
            case ast.Constant(value=str(text)) if re.fullmatch(r"django_recsim(\.\w+){2,}", text):
                yield text


def assert_is_defined(name):
    if name.startswith(WAGTAIL):  # These can be imported only in a Wagtail project.
        module, _, member = name.rpartition(".")
        folder = Path(pkgutil.resolve_name(WAGTAIL[:-1]).__file__).parent
        source = (folder / f"{module.removeprefix(WAGTAIL)}.py").read_text()
        assert member in [getattr(node, "name", None) for node in ast.parse(source).body]
    else:
        pkgutil.resolve_name(name)


@pytest.mark.parametrize("code", blocks("python"))
def test_python_compiles_and_the_names_that_it_takes_from_us_exist(code):
    compile(code, "the block", "exec")
    for name in our_names(ast.parse(code)):
        assert_is_defined(name)


@pytest.mark.parametrize("code", blocks("json"))
def test_json_parses(code):
    json.loads(code)


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@pytest.mark.parametrize("code", blocks("sh"))
def test_shell_commands_parse(code):
    """`-n` runs nothing. test_documented_commands.py runs the management commands."""
    subprocess.run(["sh", "-n"], input=code, text=True, check=True)

"""Takes code blocks from the guides by their heading, so that tests run what a reader sees."""

import re
import textwrap

from tests.contrib.recipes import DOCS

_HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]+)|^(?P<indent> *)```\w+\n(?P<code>.*?)^(?P=indent)```",
    re.DOTALL | re.MULTILINE,
)


def blocks_under(page, heading=None):
    """Return the blocks between a heading and the next one. None stands for the page's title."""
    by_heading = {}
    for match in _HEADING_OR_BLOCK.finditer((DOCS / page).read_text()):
        if match["heading"]:
            blocks = by_heading[match["heading"] if by_heading else None] = []
        else:
            blocks.append(textwrap.dedent(match["code"]))
    return by_heading[heading]


def table_rows(page):
    """Return the cells of each table row whose first cell is code, with no backticks."""
    rows = re.findall(r"^\| (`.*) \|$", (DOCS / page).read_text(), re.MULTILINE)
    return [row.replace("`", "").split(" | ") for row in rows]


def execute(code, **names):
    """Run a block that takes these names for granted, and return all the names after it."""
    exec(code, names)
    return names

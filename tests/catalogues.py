"""A pytest plugin that compiles the catalogues that have changed since the package was built."""

from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

import django_recsim

LOCALE = Path(django_recsim.__file__).parent / "locale"
SOURCES = {path.parts[-3]: path for path in sorted(LOCALE.glob("*/LC_MESSAGES/django.po"))}


def read(path):
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def pytest_configure():
    # An installed wheel is tested with the files that it came with.
    if LOCALE.parent.parent != Path(__file__).parent.parent:
        return
    for source in SOURCES.values():
        compiled = source.with_suffix(".mo")
        if not compiled.exists() or compiled.stat().st_mtime <= source.stat().st_mtime:
            catalogue = read(source)
            with compiled.open("wb") as file:
                write_mo(file, catalogue)

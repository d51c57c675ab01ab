"""Compiles the translation catalogues for a wheel or an editable install, without GNU gettext."""

from pathlib import Path
from typing import Any

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileCatalogues(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Write each .mo file beside its .po file, where an editable install finds it too."""
        for source in Path(self.root).glob("django_recsim/locale/*/LC_MESSAGES/*.po"):
            compiled = source.with_suffix(".mo")
            with source.open("rb") as po, compiled.open("wb") as mo:
                write_mo(mo, read_po(po, abort_invalid=True))
            # Hatch would leave it out, since git ignores it.
            build_data["artifacts"].append(f"/{compiled.relative_to(self.root).as_posix()}")

"""A build hook. Without it, an editable install puts the checkout on the path, with `tests` and `app`."""

import tempfile
from pathlib import Path
from typing import Any

from editables import EditableProject
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class OnlyTheLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            project = EditableProject("pcdist", self.root)
            # An import hook would lose to a clone called pcdist in the working directory.
            project.map_method = "self_replace"
            project.map("pcdist", "pcdist")
            self._scratch = tempfile.TemporaryDirectory()
            for name, text in project.files():
                Path(self._scratch.name, name).write_text(text, encoding="utf-8")
                build_data["force_include_editable"][str(Path(self._scratch.name, name))] = name

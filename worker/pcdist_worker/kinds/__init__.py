"""One module for each kind of job. Each defines `kind`, and is found by being here."""

import importlib
import pkgutil
from typing import Any

from pcdist_worker.kind import Kind


def all_kinds() -> dict[str, Kind[Any, Any]]:
    found = (
        importlib.import_module(f"{__name__}.{module.name}").kind for module in pkgutil.iter_modules(__path__)
    )
    return {kind.name: kind for kind in found}

"""A hash of a module's source, and of all that it imports from its own package."""

import hashlib
import re
from functools import cache
from pathlib import Path

# Parsing the modules instead would add tenths of a second to every start.
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def source_digest(module: str, file: str) -> str:
    root = Path(file).parents[module.count(".")]
    found, waiting = set(), [Path(file)]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _read(path, root)[1]
    return hashlib.sha256(b"".join(sorted(_read(path, root)[0] for path in found))).hexdigest()


@cache
def _read(path: Path, root: Path) -> tuple[bytes, list[Path]]:
    """The file's hash, and the files that it imports. In `from a import b`, b may be a module too."""
    source, package, imported = path.read_bytes(), path.relative_to(root).parts[0], []
    for module, names in _IMPORT.findall(source):
        if (parts := module.decode().split("."))[0] == package:
            place = root.joinpath(*parts)
            below = ["__init__", *re.findall(r"\w+", names.decode())] if place.is_dir() else []
            imported += [place.with_suffix(".py"), *(place / f"{name}.py" for name in below)]
    return hashlib.sha256(source).digest(), list(filter(Path.is_file, imported))

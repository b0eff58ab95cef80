"""A search for a class's name finds that class alone."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for folder in ("pcdist", "store", "worker", "app"):
        for path in (*(ROOT / folder).rglob("*.py"), *(ROOT / folder).rglob("*.js")):
            for name in re.findall(
                r"^\s*(?:export )?class (\w+)\s*(?:[(:{]|extends)", path.read_text("utf-8"), re.M
            ):
                homes[name.lstrip("_")].append(str(path.relative_to(ROOT)))
    assert "Circuit" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}

"""A circuit file, as the readers get it."""

import re
from functools import cached_property
from typing import Any

from pcdist.formats.contents import decoded
from pcdist.formats.json_text import parse_json
from pcdist.formats.limits import Limits
from pcdist.formats.recognition import head_of

_REAL_LINE = (
    '{"TAG": "random_events.interval.Interval", "simple_sets": [{"TAG": "random_events.interval.SimpleInterval", '
    '"lower": -Infinity, "upper": Infinity, "left": "OPEN", "right": "OPEN"}]}'
)


class Source:
    """A format is recognised by `head`, the start of the text, or by `document`."""

    def __init__(self, content: bytes, limits: Limits, label_hashes: dict[str, int]) -> None:
        self.content, self.limits, self.label_hashes = content, limits, label_hashes
        self.head = head_of(content)
        self.is_json = bool(re.match(r"\s*(\{|\[\s*[\[\]{])", self.head))

    @property
    def text(self) -> str:
        return decoded(self.content)

    @cached_property
    def document(self) -> dict[str, Any]:
        """Empty, unless the file is a JSON object. It takes the place of `content`, since both can be large."""
        if not self.is_json:
            return {}
        if not (self.content.isascii() and self.content.startswith(self.head[:4].encode())):
            self.content = self.text.encode()
        self.content = _without_real_lines(self.content)
        document, self.content = parse_json(self.content, self.limits), b""
        return document if isinstance(document, dict) else {}


def _without_real_lines(data: bytes) -> bytes:
    """probabilistic-model repeats this in each leaf: a third of a file, and never read. Columns stay put."""
    for tag in ("__json_type__", "type"):
        real_line = _REAL_LINE.replace("TAG", tag).encode()
        if real_line in data[:100_000]:
            return data.replace(real_line, b"null".ljust(len(real_line)))
    return data

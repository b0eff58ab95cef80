"""A circuit file, as the readers get it."""

import re
from functools import cached_property
from typing import Any

from pcdist.errors import InvalidFile
from pcdist.formats.abbreviation import abbreviated
from pcdist.formats.contents import decoded
from pcdist.formats.json_text import parse_json
from pcdist.formats.limits import Limits
from pcdist.formats.recognition import head_of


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
        try:
            document = parse_json(abbreviated(self.content), self.limits)
        except InvalidFile:
            # This names the fault's place in the file itself.
            document = parse_json(self.content, self.limits)
        self.content = b""
        return document if isinstance(document, dict) else {}

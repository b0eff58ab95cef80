"""Reads free-form text word by word, for the formats that are not one record a line."""

import math
import re

from pcdist.errors import InvalidCircuit


class Tokens:
    """`pattern` matches anywhere, and its first group is the `next` token, on `line`. It is empty at the end."""

    def __init__(self, text: str, pattern: re.Pattern[str]) -> None:
        self._text, self._pattern = text.replace("\r\n", "\n").replace("\r", "\n"), pattern
        self.last, self.line, self._place = "", 1, 0
        self._look(0)

    def take(self) -> str:
        self.last = self.next
        self._look(self._end)
        return self.last

    def skip(self, token: str) -> bool:
        """Takes the next token if it is this one."""
        return self.next == token and bool(self.take())

    def expect(self, *tokens: str) -> str:
        """Takes one of these, in any letter case."""
        if self.next.lower() not in tokens:
            raise self.unexpected(" or ".join(f"`{token}`" for token in tokens))
        return self.take().lower()

    def skip_past(self, pattern: str) -> None:
        """Takes text that is not made of tokens, from the start of the next one."""
        match = re.compile(pattern).match(self._text, self._place)
        self._look(match.end() if match else len(self._text))

    def take_text(self, pattern: re.Pattern[str]) -> str:
        """Takes what matches from the start of the next token on. It is empty if nothing does."""
        if not (match := pattern.match(self._text, self._place)):
            return ""
        self._look(match.end())
        return match[0]

    def number(self, text: str, line: int | None = None) -> float:
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise self.fault(f"{text[:40]!r} is no finite number", line)

    def unexpected(self, wanted: str) -> InvalidCircuit:
        if not self.next:
            return self.fault(f"the file is truncated: it ends before {wanted}")
        return self.fault(f"expected {wanted}, but found {self.next[:40]!r}")

    def fault(self, cause: str, line: int | None = None) -> InvalidCircuit:
        return InvalidCircuit(f"At line {line or self.line}: {cause}.")

    def _look(self, start: int) -> None:
        match = self._pattern.match(self._text, start)
        assert match
        self.line += self._text.count("\n", self._place, match.start(1))
        self.next, self._place, self._end = match[1], match.start(1), match.end()

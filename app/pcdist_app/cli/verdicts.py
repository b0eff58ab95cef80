"""What each verdict means, and what to do next, in the web page's own sentences."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from pcdist_app.cli.output import say


class Words(NamedTuple):
    verdict: str
    found: str
    step: str
    """Empty if there is nothing to do."""

    @property
    def line(self) -> str:
        return f"{self.verdict}: {self.found[0].lower()}{self.found[1:-1]}"


def words(question: str, verdict: str, result: object, *, threshold: float | None = None, **values: Any) -> Words:
    """`values` are the others that the sentences name."""
    unit = getattr(result, "resplit_by", None)
    values |= {
        "threshold": "the threshold" if threshold is None else f"the threshold of {threshold}",
        "look": _sentences()["look"]["causes" if getattr(result, "causes", None) else "none"],
        "units": unit_name(unit),
        "records": "episodes" if unit == "groups" else "rows",
    }
    return Words(verdict, *(text.format(**values) for text in _sentences()[question][verdict]))


def unit_name(unit: str | None) -> str:
    return _sentences()["units"][unit or "rows"]


def advise(step: str, warnings: list[str]) -> None:
    say()
    say(f"What to do: {step or _sentences()['nothing']['warned' if warnings else 'plain']}")


@cache
def _sentences() -> dict[str, Any]:
    script = (files("pcdist_app.web") / "static" / "drawing" / "verdicts.js").read_text(encoding="utf-8")
    return json.JSONDecoder().raw_decode(script, script.index("{"))[0]

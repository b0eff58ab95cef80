"""A comparison or a check as one HTML file that needs no network, drawn by the same code as the web page."""

import base64
import hashlib
import html
import json
import re
from pathlib import Path
from string import Template
from typing import Any

from pcdist.analysis.explain.explanation import Explanation
from pcdist.distance.options import ComparisonOptions
from pcdist.distance.result import Distance
from pcdist.logs.history.result import CheckResult
from pcdist_app.web.files import PLOTLY, STATIC

_HERE = Path(__file__).parent
_STYLES = ("base.css", "results.css")
_IMPORT = re.compile(r"^import [^;]+;$", re.MULTILINE)


def render_report(
    distance: Distance,
    explanation: Explanation,
    *,
    p_name: str,
    q_name: str,
    options: ComparisonOptions | None = None,
) -> str:
    """The text of the file, all in ASCII. With `options`, it states their `threshold`, `variables` and `given`."""
    data = {
        "distance": distance.model_dump(mode="json"),
        "explanation": explanation.model_dump(mode="json"),
        "options": (options or ComparisonOptions()).model_dump(mode="json", fallback=str),
        "names": {"p": p_name, "q": q_name},
    }
    return _page(f"{p_name} and {q_name}", data)


def render_check_report(result: CheckResult, *, name: str) -> str:
    """The text of the file, all in ASCII. `name` is that of the run that was checked."""
    return _page(name, {"check": result.model_dump(mode="json"), "name": name})


def _page(title: str, data: dict[str, Any]) -> str:
    plotly, drawing = _ascii_script(_read(PLOTLY)), _ascii_script(_joined_modules())
    page = Template(_read(_HERE / "report.html")).substitute(
        title=html.escape(title),
        script_hashes=f"{_hash(plotly)} {_hash(drawing)}",
        styles="".join(_read(STATIC / "styles" / name) for name in _STYLES),
        # Without `<`, no name can close the element that holds the data.
        data=json.dumps(data).replace("<", "\\u003c"),
        plotly=plotly,
        drawing=drawing,
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _joined_modules() -> str:
    """A module in a file on disk cannot import another, so they become one, and share their top-level names."""
    paths = [*sorted((STATIC / "drawing").glob("*.js")), _HERE / "report.js"]
    return "".join(_IMPORT.sub("", _read(path)) for path in paths)


def _ascii_script(source: str) -> str:
    """A script cannot hold HTML's character references, but it has escapes of its own."""
    return re.sub(r"[^\x00-\x7f]+", lambda match: json.dumps(match[0])[1:-1], source)


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")

"""The `pcdist` command, from its start to its exit."""

import json
import statistics
import subprocess
from functools import partial

import pcdist
from benchmarks.answers import check
from benchmarks.page import Figures, Part, duration, paragraph, target
from benchmarks.server import EXAMPLES, PCDIST, environment
from benchmarks.timing import timed

TITLE = "The command"
NEEDS_SHARED = False


def measure(quick: bool) -> Figures:
    runs = 1 if quick else 5
    known = pcdist.l1(*map(pcdist.load, EXAMPLES))
    outputs, compare = _run(["compare", "--json", *map(str, EXAMPLES)], runs)
    for output in outputs:
        check((known.lower, known.upper), pcdist.Comparison.model_validate(json.loads(output)))
    return {"help": _run(["--help"], runs)[1], "compare": compare}


def _run(arguments: list[str], runs: int) -> tuple[list[bytes], float]:
    """An extra run writes the bytecode."""
    command = partial(subprocess.check_output, [PCDIST, *arguments], env=environment())
    outputs, seconds = zip(*(timed(command) for _ in range(runs + 1)), strict=True)
    return list(outputs), statistics.median(seconds[1:])


def render(figures: Figures) -> Part:
    usage, compare = figures["help"], figures["compare"]
    text = f"""From the start of the process to its exit, `pcdist --help` takes {duration(usage)}, and `pcdist
        compare` on the two bundled circuits takes {duration(compare)}."""
    targets = [
        target("`pcdist --help`", "instant: under 300 ms", duration(usage), usage < 0.3),
        target("`pcdist compare` on small files", "about a second: under 1.5 s", duration(compare), compare < 1.5),
    ]
    return Part([paragraph(text)], targets)

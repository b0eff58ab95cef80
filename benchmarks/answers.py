"""The reference files beside the repository, and the checks that every timed answer must pass."""

import json
from pathlib import Path

import pcdist

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
ROUNDING = 1e-9
SURE = 1 - 1e-6
"""The confidence of an estimate that is checked, so that chance fails no run."""

Range = tuple[float, float]


class WrongAnswer(Exception):
    pass


def model_files(name: str) -> tuple[Path, Path]:
    """The two files of a pair such as "pm6/iris"."""
    p, q = (next((SHARED / "models").glob(f"{name}_{side}.json*")) for side in "pq")
    return p, q


def expected(files: tuple[Path, Path]) -> Range | None:
    for pair in json.loads((SHARED / "expected.json").read_text()):
        if (SHARED / pair["p"], SHARED / pair["q"]) == files:
            return pair["lower"], pair["upper"]
    return None


def truth(files: tuple[Path, Path]) -> Range:
    if (known := expected(files)) is None:
        raise LookupError(f"expected.json lacks {files[0]}.")
    return known


def check(known: Range, distance: pcdist.Distance) -> None:
    """The answer is as narrow as was asked for, and meets a range that holds the truth."""
    if not distance.converged or distance.lower > known[1] + ROUNDING or distance.upper < known[0] - ROUNDING:
        raise WrongAnswer(f"The truth lies in {known}, but the answer is {distance!r}.")

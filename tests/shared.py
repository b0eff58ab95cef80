"""The reference models and data that lie beside the repository, in ../shared. Tests skip without them."""

import json
from functools import cache
from pathlib import Path

import pytest

import pcdist

SHARED = Path(__file__).resolve().parents[2] / "shared"
ABSENT = "the reference files in ../shared are absent"


def shared_path(name):
    if not (SHARED / name).exists():
        pytest.skip(ABSENT)
    return SHARED / name


@cache
def shared_circuit(name):
    return pcdist.load(shared_path(name))


def expected_pairs(*groups):
    """Parameters for a test: the entries of expected.json in these groups, or all."""
    if not (SHARED / "expected.json").exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=ABSENT))]
    pairs = json.loads((SHARED / "expected.json").read_text())
    return [
        pytest.param(pair, id=f"{pair['p']}-{Path(pair['q']).name}")
        for pair in pairs
        if not groups or pair["group"] in groups
    ]

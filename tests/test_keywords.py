"""An option is declared once, and editors and `inspect.signature` still show it."""

import inspect
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import FunctionType

import pcdist
from pcdist.client import Client

ROOT = Path(__file__).parents[1]


def test_the_keywords_for_editors_are_up_to_date():
    """`make generated` rewrites them."""
    fresh = subprocess.check_output([sys.executable, ROOT / "scripts" / "write_keywords.py"], text=True)
    assert (ROOT / "pcdist" / "keywords.py").read_text() == fresh


def test_a_signature_shows_the_declared_defaults():
    parameters = inspect.signature(pcdist.l1_matrix).parameters
    assert (parameters["time_limit"].default, parameters["tolerance"].default) == (600, 1e-6)


def test_no_public_function_hides_its_keywords():
    with Client() as client:
        found = [getattr(owner, name) for owner in (pcdist, client) for name in dir(owner) if name[0] != "_"]
    functions = [each for each in found if isinstance(each, FunctionType | partial)]
    kinds = {each: {one.kind for one in inspect.signature(each).parameters.values()} for each in functions}
    assert len(kinds) > 60 and [each for each in kinds if inspect.Parameter.VAR_KEYWORD in kinds[each]] == []

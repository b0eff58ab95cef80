"""For tests whose cases repeat one idea."""

import pytest


def mostly_slow(cases, *, quick):
    """`make test` runs the `quick` cases, and the long run all."""
    return [case if case in quick else pytest.param(case, marks=pytest.mark.slow) for case in cases]

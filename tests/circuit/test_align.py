"""Values that two circuits hold in different forms."""

import numpy as np
import polars as pl
import pytest

import pcdist
from pcdist import CircuitBuilder, Variable
from tests.circuit_files import read


def network(states):
    declared = "".join(f"variable {name} {{ type discrete [ 3 ] {{ {states} }}; }}\n" for name in "ab")
    first, second, third = states.split(", ")
    rows = f"({first}) 0.1, 0.2, 0.7; ({second}) 0.5, 0.5, 0; ({third}) 0.3, 0.3, 0.4;"
    return read(f"{declared}probability ( a ) {{ table 0.2, 0.3, 0.5; }}\nprobability ( b | a ) {{ {rows} }}")


def independent(variable, values):
    builder = CircuitBuilder([Variable(name, *variable) for name in "ab"])
    shares = dict(zip(values, (0.6, 0.3, 0.1), strict=True))
    return builder.build(builder.product([builder.discrete(name, shares) for name in "ab"]))


@pytest.mark.parametrize(
    ("states", "variable", "values"),
    [
        ("2, 10, -1", ("integer",), (2, 10, -1)),
        ("2.0, 10.0, 0.0", ("continuous",), (2, 10, 0)),
        ("2, 10, 0.5", ("symbolic", (2, 10, 0.5)), (2, 10, 0.5)),
    ],
)
def test_a_networks_states_are_the_numbers_that_they_spell(states, variable, values):
    joint = np.array([[0.2], [0.3], [0.5]]) * [[0.1, 0.2, 0.7], [0.5, 0.5, 0], [0.3, 0.3, 0.4]]
    truth = np.abs(joint - np.outer(*[(0.6, 0.3, 0.1)] * 2)).sum()
    pair = network(states), independent(variable, values)
    for p, q in (pair, pair[::-1]):
        distance = pcdist.l1(p, q)
        assert (distance.l1, distance.warnings) == (pytest.approx(truth), [])


@pytest.mark.parametrize("states", ["1, 2, many", "1, 2, 01", "1, 2, 1.0"])
def test_other_text_is_no_number(states):
    with pytest.raises(pcdist.IncompatibleCircuits, match="symbolic in p but integer in q"):
        pcdist.l1(network(states), independent(("integer",), (1, 2, 3)))


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("False", "True"), ("FALSE", "TRUE")])
def test_a_network_against_a_tree_of_the_same_file(no, yes):
    rows = ("a\n" + f"{no}\n" * 30 + f"{yes}\n" * 70).encode()
    own = read(f"variable a {{ type discrete [ 2 ] {{ {yes}, {no} }}; }} probability ( a ) {{ table 0.6, 0.4; }}")
    assert pcdist.l1(own, pcdist.fit(pcdist.as_table(rows))).l1 == pytest.approx(0.2)


def points(*values):
    builder = CircuitBuilder([Variable("x", "continuous")])
    return builder.build(builder.discrete("x", dict.fromkeys(values, 1 / len(values))))


def narrow(value):
    return float(np.float32(value))


def test_a_tree_with_constant_columns_meets_its_32_bit_copy():
    steps = np.arange(64) / 64
    frame = pl.DataFrame({"gain": np.full(64, 0.1), "turn": np.full(64, -np.pi), "x": steps})
    p, q = pcdist.fit(frame), pcdist.fit(frame.cast(pl.Float32))
    for distance in (pcdist.l1(p, q), pcdist.l1(q, p, given={"gain": 0.1}), pcdist.estimate_l1(p, q, seed=1)):
        assert (distance.l1, distance.warnings) == (pytest.approx(0, abs=1e-4), [])
    assert pcdist.l1(points(0.1, narrow(0.3), 5.0), points(narrow(0.1), 0.3, 6.0)).l1 == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("p", "q", "truth"),
    [
        ([0.5], [0.5 + 1e-9], 2),
        ([1_700_000_128.0], [1_700_000_130.0], 2),
        ([narrow(0.1)], [0.1, 0.1 + 1e-10], 2),
        ([narrow(0.1)], [0.1, narrow(0.1)], 1),
        ([narrow(0.1)], [0.1000001], 2),
    ],
)
def test_points_that_may_differ_by_more_than_rounding_stay_apart(p, q, truth):
    assert pcdist.l1(points(*p), points(*q)).l1 == pcdist.l1(points(*q), points(*p)).l1 == pytest.approx(truth)


def test_a_point_that_stays_apart_but_may_be_rounded_is_warned_of():
    (warning,) = pcdist.l1(points(0.5), points(0.5 + 1e-9)).warnings
    assert "at 0.5 only in p and at 0.500000001 only in q" in warning

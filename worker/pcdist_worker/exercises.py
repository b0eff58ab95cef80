"""Tiny jobs that between them call every kernel. They use no polars, whose threads would not survive a fork."""

import numpy as np

import pcdist
from pcdist import Circuit, CircuitBuilder, Table, Variable
from pcdist.circuit.evaluation import FLOW_ROWS
from pcdist.circuit.pairing.joint import WIDE
from pcdist.computation import run
from pcdist.distance.comparable import comparable
from pcdist.distance.grid.cell_sum import GridEnumeration
from pcdist.distance.partition.computation import Partition
from pcdist.formats.files import read_circuit
from pcdist.formats.regression import read_regression
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import SourceOptions
from pcdist.logs.two_sample.testing import TwoSampleTest

_REGRESSION = b"Regression Circuit\nT 0 0 1 1.0\nT 1 1 2 1.0\nD 2 2 1 (0 1 1.0)\nB 0.0\n"
_NETWORK = b"variable a { type discrete [ 2 ] { no, yes }; } probability ( a ) { table 0.2, 0.8; }"


def exact() -> None:
    pcdist.properties(_tree(0.4))
    pcdist.l1(_tree(0.4), _tree(0.7))


def monte_carlo() -> None:
    pcdist.estimate_l1(_tree(0.4), _tree(0.7), samples=100, seed=0)


def series() -> None:
    pcdist.l1(_bell(0.0), _bell(1.0), tolerance=0.01)
    pcdist.divergences(_tree(0.4), _tree(0.7))
    pcdist.product(_bell(0.0), _bell(1.0))


def general() -> None:
    run(GridEnumeration(*comparable(_tree(0.4), _tree(0.7))))
    run(Partition(*comparable(_bell(0.0), _bell(1.0)), 0.1))


def mixtures() -> None:
    pcdist.l1(_correlated(0.2), _correlated(0.5), tolerance=0.01, estimate_tolerance=0.1)


def wide_sums() -> None:
    builder = CircuitBuilder([Variable("x", "continuous"), Variable("y", "continuous")])
    squares = [builder.product([builder.uniform(name, at, at + 1) for name in "xy"]) for at in range(WIDE)]
    diagonal = builder.build(builder.sum(squares, [1 / WIDE] * WIDE))
    pcdist.product(diagonal, diagonal)


def explanations() -> None:
    pcdist.explain(_tree(0.4), _tree(0.7))


def queries() -> None:
    pcdist.probability(_bell(0.0), {"x": {"min": 0}}, given={"y": {"max": 1}})
    regression = read_regression(_REGRESSION)
    pcdist.expected_predictions(regression.structure, regression, [{"x1": 1}])


def trees() -> None:
    values = np.random.default_rng(0).random((100, 2))
    pcdist.fit(Table((Variable("x", "continuous"), Variable("y", "continuous")), values), "jpt")


def logs() -> None:
    variables = tuple(Variable(name, "continuous") for name in "abcd")
    p, q = (Table(variables, side.cumsum(axis=1)) for side in np.random.default_rng(0).random((2, 140, 4)))
    run(TwoSampleTest(LogPair(p, q, SourceOptions()), SourceOptions(seed=0)))


def networks() -> None:
    pcdist.properties(read_circuit(_NETWORK))


def refitting() -> None:
    circuit = _bell(0.0)
    pcdist.refit(circuit, Table(circuit.variables, np.eye(2)))


def strudel() -> None:
    values = np.random.default_rng(0).integers(2, size=(FLOW_ROWS, 4)).astype(np.float64)
    table = Table(tuple(Variable(f"x{number}", "integer") for number in range(4)), values)
    pcdist.fit(table, "strudel_mixture", max_splits=2, components=2, max_iterations=1)


COMMON = (exact, monte_carlo)
"""What the API and a worker load before they are ready. A first start waits only for `exact`."""
ALL = (
    *COMMON,
    general,
    strudel,
    series,
    trees,
    mixtures,
    explanations,
    wide_sums,
    refitting,
    logs,
    queries,
    networks,
)
"""The slowest to compile come first: that keeps the cores evenly busy, and the others reuse their kernels."""


def _tree(cut: float) -> Circuit:
    builder = CircuitBuilder([Variable("x", "continuous"), Variable("y", "continuous"), Variable("n", "integer")])
    leaves = [
        builder.product(
            [
                builder.uniform("x", lower, upper),
                builder.sum([builder.uniform("y", 0, cut), builder.uniform("y", cut, 1)], [0.5, 0.5]),
                builder.discrete("n", {0: cut, 1: 1 - cut}),
            ]
        )
        for lower, upper in ((0, cut), (cut, 1))
    ]
    return builder.build(builder.sum(leaves, [0.5, 0.5]))


def _correlated(correlation: float) -> Circuit:
    builder = CircuitBuilder([Variable(name, "continuous") for name in "xyz"])
    covariance = [[1, correlation], [correlation, 1]]
    parts = [
        builder.product(
            [builder.multivariate_gaussian(["x", "y"], [at, 0], covariance), builder.gaussian("z", at, 1)]
        )
        for at in range(2)
    ]
    return builder.build(builder.sum(parts, [0.5, 0.5]))


def _bell(mean: float) -> Circuit:
    builder = CircuitBuilder([Variable("x", "continuous"), Variable("y", "continuous")])
    return builder.build(builder.product([builder.gaussian(name, mean, 1 + mean) for name in "xy"]))

from itertools import combinations

import numpy as np
import pytest

import pcdist
from pcdist import CircuitBuilder, Variable
from pcdist.analysis.matrix.all_pairs import MOST_SHARDS, L1Matrix
from pcdist.analysis.matrix.distance_matrix import MatrixOptions
from tests.distance.stepping import results
from tests.models import histograms, independent
from tests.random_circuits import random_circuit


def grasps(**chances):
    builder = CircuitBuilder([Variable("grasp", "symbolic", tuple(chances))])
    return builder.build(builder.discrete("grasp", chances))


@pytest.mark.parametrize("options", [{}, {"variables": ["a"], "given": {"grasp": ["top", "left"]}}])
def test_each_entry_is_the_distance_of_its_pair(options):
    circuits = [random_circuit(seed, units=2) for seed in (1, 2, 3, 1)]
    matrix = pcdist.l1_matrix(circuits, **options)
    assert (matrix.circuits, matrix.converged, matrix.verdicts) == ([each.id for each in circuits], True, None)
    for p, q in combinations(range(4), 2):
        expected = pcdist.l1(circuits[p], circuits[q], **options).l1
        assert matrix.l1[p][q] == matrix.l1[q][p] == pytest.approx(expected, abs=1e-6)


def test_every_checkpoint_holds_true_intervals_with_more_pairs_than_shards():
    chances = np.linspace(0.1, 0.9, 10)
    circuits, expected = [independent([chance]) for chance in chances], 2 * abs(chances[:, None] - chances)

    def build():
        return L1Matrix(circuits, MatrixOptions())

    assert len(build().start().shards) == MOST_SHARDS < 45
    matrices = list(results(build(), anew=build))
    for matrix in matrices:
        assert (matrix.lower <= expected + 1e-12).all() and (matrix.upper >= expected - 1e-12).all()
    assert (matrices[0].converged, matrices[-1].converged) == (False, True)
    assert matrices[-1].l1 == pytest.approx(expected)


def test_evidence_may_name_a_label_that_only_a_third_circuit_has():
    circuits = [grasps(top=0.5, left=0.5), grasps(top=1.0), grasps(top=0.25, side=0.75)]
    assert pcdist.l1_matrix(circuits, given={"grasp": ["top", "side"]}).l1[0] == pytest.approx([0, 0, 1.5])
    with pytest.raises(pcdist.InvalidQuery, match=r"In circuits\[1\]"):
        pcdist.l1_matrix(circuits, given={"grasp": "left"})


def test_the_time_limit_is_for_each_pair():
    circuits = [histograms(1, 14), histograms(2, 14), histograms(2, 14)]
    matrix = pcdist.l1_matrix(circuits, tolerance=1e-13, time_limit=0.01)
    assert (matrix.converged, matrix.upper[1][2]) == (False, 0)
    alone = pcdist.l1(*circuits[:2], tolerance=1e-4)
    assert matrix.lower[0][1] <= alone.upper and alone.lower <= matrix.upper[0][1]
    assert "2 of the 3 intervals" in matrix.warnings[0]


@pytest.mark.parametrize(
    ("circuits", "words"),
    [("p.json", "a list"), ([independent([0.5])], "at least 2"), ([independent([0.5])] * 201, "200 circuits")],
)
def test_the_number_of_circuits_is_checked(circuits, words):
    with pytest.raises(pcdist.InvalidInput, match=words):
        pcdist.l1_matrix(circuits)

import numpy as np
import pytest

from pcdist.circuit.box_index import child_boxes, meeting_boxes
from pcdist.circuit.box_tree import BoxTree, candidates
from pcdist.circuit.circuit import SUM
from tests.random_circuits import random_circuit


def random_boxes(random, count, axes):
    lower = random.integers(0, 12, (count, axes)).astype(float)
    upper = lower + random.integers(0, 4, (count, axes))
    lower[random.random(lower.shape) < 0.05] = -np.inf
    upper[random.random(lower.shape) < 0.05] = np.inf
    return lower, upper


def tree_leaves(random, count, axes):
    lower, upper = np.zeros((count, axes)), np.ones((count, axes))
    for new in range(1, count):
        old, axis = random.integers(new), random.integers(axes)
        lower[new], upper[new] = lower[old], upper[old]
        lower[new, axis] = upper[old, axis] = np.interp(
            random.uniform(0.3, 0.7), [0, 1], [lower[old, axis], upper[old, axis]]
        )
    return lower, upper


@pytest.mark.parametrize(
    ("count_a", "count_b", "axes"), [(0, 3, 2), (3, 0, 2), (5, 1, 1), (9, 2, 0), (60, 70, 3), (700, 700, 1)]
)
def test_meeting_boxes_are_those_that_all_pairs_give(count_a, count_b, axes):
    random = np.random.default_rng(count_a)
    a, b = random_boxes(random, count_a, axes), random_boxes(random, count_b, axes)
    meets = ((a[0][:, None] <= b[1]) & (b[0] <= a[1][:, None])).all(axis=2)
    assert sorted(zip(*meeting_boxes(*a, *b), strict=True)) == list(zip(*np.nonzero(meets), strict=True))


@pytest.mark.parametrize("widening", [0, 1e-9])
def test_a_point_among_the_leaves_of_a_tree_has_one_candidate(widening):
    random = np.random.default_rng(0)
    lower, upper = tree_leaves(random, 2000, 8)
    cuts = BoxTree(lower - widening, upper + widening)._cuts
    points, found = random.random((300, 8)), np.empty(2001, np.int64)
    assert np.mean([candidates(cuts, 0, points, points, row, found) for row in range(300)]) < 1.2


@pytest.mark.parametrize("seed", range(10))
def test_child_boxes_are_the_hulls_of_the_leaves_below(seed):
    circuit = random_circuit(seed, deterministic=seed % 2, gaussians=seed > 6)
    hulls = []
    for node in range(circuit.nodes):
        leaf, ends = circuit.leaf(node), {}
        if values := [point.value for point in leaf.points] + [
            end for piece in leaf.intervals for end in piece[:2]
        ]:
            ends[circuit.graph.variable[node]] = values
        for child in circuit.children(node):
            for variable, hull in hulls[child].items():
                ends.setdefault(variable, []).extend(hull)
        hulls.append({variable: (min(values), max(values)) for variable, values in ends.items()})
        if circuit.graph.kind[node] == SUM:
            variables, lower, upper = child_boxes(circuit, node)
            assert variables.tolist() == sorted(ends)
            expected = [[hulls[child][variable] for variable in variables] for child in circuit.children(node)]
            np.testing.assert_array_equal(np.stack([lower, upper], axis=2), expected)

"""The quick proof of determinism, against the supports themselves."""

from itertools import combinations

import numpy as np
import pytest

from benchmarks.networks import random_network
from pcdist import CircuitBuilder, Variable
from pcdist.circuit.compact import compact
from pcdist.circuit.pairing.decisions import only_decides
from pcdist.circuit.pairing.pairs import children_meet, is_deterministic
from pcdist.formats.files import read_circuit


@pytest.mark.parametrize("seed", range(10))
def test_a_network_needs_no_walk(seed):
    circuit = compact(read_circuit(random_network(seed, zeros=0.1 * (seed % 5)).bif()))
    assert only_decides(circuit)
    assert children_meet(circuit) is False


def test_no_overlap_is_overlooked():
    random, proven = np.random.default_rng(0), 0
    for _ in range(150):
        builder = CircuitBuilder([Variable(name, "integer") for name in "xy"])
        boxes = [[set(random.integers(4, size=random.choice([1, 1, 2])).tolist()) for _ in "xy"] for _ in range(3)]
        products = [
            builder.product(
                [builder.discrete(name, dict.fromkeys(side, 1.0)) for name, side in zip("xy", box, strict=True)]
            )
            for box in boxes
        ]
        circuit = compact(builder.build(builder.sum(products, [1, 1, 1])))
        meet = any(one[0] & other[0] and one[1] & other[1] for one, other in combinations(boxes, 2))
        assert is_deterministic(circuit) is not meet
        proven += only_decides(circuit)
    assert proven > 10

"""`rename` between circuits, and the mapping that an error offers."""

import numpy as np
import pytest

import pcdist
from pcdist.circuit.renaming import renaming_advice


def normal(names, shift=0.0):
    builder = pcdist.CircuitBuilder([pcdist.Variable(name, "continuous") for name in names])
    covariance = [[1, 0.5, 0.1], [0.5, 2, -0.7], [0.1, -0.7, 3]]
    return builder.build(builder.multivariate_gaussian(names, [shift, 1, 2], covariance))


def boxes(names, width=1.0):
    builder = pcdist.CircuitBuilder([pcdist.Variable(name, "continuous") for name in names])
    return builder.build(builder.product([builder.uniform(names[0], 0, width), builder.uniform(names[1], 5, 6)]))


def test_names_that_change_places_take_their_covariances_along(tmp_path):
    renamed, expected = (
        pcdist.rename(normal(["a", "b", "c"]), {"a": "b", "b": "c", "c": "a"}),
        normal(["b", "c", "a"]),
    )
    rows = pcdist.sample(expected, 5, seed=0)
    pcdist.save(renamed, tmp_path / "renamed.json")
    for circuit in renamed, tmp_path / "renamed.json":
        assert pcdist.log_likelihood(circuit, rows) == pytest.approx(pcdist.log_likelihood(expected, rows))
        assert pcdist.divergences(circuit, expected).kl.value == pytest.approx(0, abs=1e-9)
        found, wanted = (pcdist.marginal(each, ["a", "c"]) for each in (circuit, expected))
        assert found.id == wanted.id


def test_every_function_of_two_circuits_takes_it():
    p, q, options = boxes(["speed", "force"]), boxes(["a", "force"], 2), {"rename": {"a": "speed"}}
    assert pcdist.l1(p, q, **options).l1 == pytest.approx(1)
    assert pcdist.l1(p, q, variables=["force"], given={"speed": {"max": 0.5}}, **options).l1 == pytest.approx(0)
    assert pcdist.estimate_l1(p, q, samples=4000, seed=0, **options).l1 == pytest.approx(1, abs=0.05)
    assert pcdist.divergences(p, q, **options).kl.value == pytest.approx(np.log(2))
    assert pcdist.explain(p, q, **options).variables[0].variable == "speed"
    assert pcdist.difference_map(p, q, **options) == pcdist.difference_map(p, boxes(["speed", "force"], 2))
    assert pcdist.higher_density_event(p, q, **options).q_mass == pytest.approx(0.5)
    assert pcdist.support_union(p, q, **options).summary.log_volume == pytest.approx(np.log(2))
    assert pcdist.l1_matrix([p, q, p], **options).l1[0] == pytest.approx([0, 1, 0])


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({}, 'set `rename` to {"a": "speed"}'),
        ({"speed": "a"}, "old name comes first"),
        ({"b": "speed"}, "no such variable"),
        ({"a": "force"}, "2 variables would be called 'force'"),
        ({"a": ""}, "rename"),
    ],
)
def test_errors_say_what_to_do(names, cause):
    with pytest.raises(pcdist.InvalidInput, match=cause):
        pcdist.l1(boxes(["speed", "force"]), boxes(["a", "force"]), rename=names)


@pytest.mark.parametrize(
    ("p", "q", "in_order", "offer"),
    [
        ("joint_1 joint_2 load", "Joint2 joint-1", False, '{"Joint2": "joint_2", "joint-1": "joint_1"}'),
        ("velocity torque", "torque_nm velocity_x", False, '{"torque_nm": "torque", "velocity_x": "velocity"}'),
        ("V0 V1", "x1 x2", False, '{"x1": "V0", "x2": "V1"}'),
        ("speed force", "x1 x2", True, '{"x1": "speed", "x2": "force"}'),
        ("speed force", "x1 x2", False, "map its names"),
        ("force_x force_y", "force_a force_b", False, "map its names"),
    ],
)
def test_only_an_evident_mapping_is_offered(p, q, in_order, offer):
    assert offer in renaming_advice(p.split(), q.split(), in_order=in_order)

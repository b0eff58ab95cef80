"""These pass with probabilistic-model 7.1.1 and with 26.7.0 (requirements/pm26.txt), and need no numba."""

import enum
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pcdist
from pcdist.bridge.coerce import as_circuit
from pcdist.bridge.library import made
from pcdist.circuit.compact import compact
from pcdist.formats.files import read_circuit
from tests import brute_force
from tests.random_circuits import MIXED, random_circuit

pytest.importorskip("probabilistic_model")
from probabilistic_model.distributions.distributions import SymbolicDistribution
from probabilistic_model.utils import MissingDict
from random_events.interval import closed, closed_open, open_closed, reals, singleton
from random_events.product_algebra import SimpleEvent
from random_events.set import Set
from random_events.variable import Continuous, Symbolic

Arm = enum.Enum("Arm", ["LEFT", "RIGHT"])
Gear = enum.IntEnum("Gear", {"HIGH": 9, "BACK": -1})
Side = enum.StrEnum("Side", {"NEAR": "near", "FAR": "far"})


def symbolic(labels):
    first, second = labels
    variable = Symbolic(name="s", domain=Set.from_iterable(labels))
    probabilities = MissingDict(float, {hash(first): 0.3, hash(second): np.float64(0.7)})
    return SymbolicDistribution(variable=variable, probabilities=probabilities)


def probabilities(circuit):
    return {circuit.variables[0].decode(value): mass for value, mass in circuit.leaf(0).points}


@pytest.mark.parametrize(
    ("labels", "plain"),
    [
        (["top", "left"], ["top", "left"]),
        (Arm, ["LEFT", "RIGHT"]),
        (Gear, [9, -1]),
        (Side, ["near", "far"]),
        ([True, False], [True, False]),
        (np.array([1, 0]), [1, 0]),
        (np.array(["b", "a"]), ["b", "a"]),
    ],
)
def test_labels_of_every_kind(labels, plain):
    circuit = as_circuit(symbolic(labels))
    assert probabilities(circuit) == dict(zip(plain, [0.3, 0.7], strict=True))
    assert not circuit.warnings


@pytest.mark.parametrize("seed", range(4))
def test_the_library_gives_our_circuit_the_same_masses(seed):
    circuit = compact(random_circuit(seed, gaussians=seed % 2, points=seed < 2))
    live = pcdist.to_probabilistic_model(circuit)
    assert brute_force.l1(circuit, pcdist.from_probabilistic_model(live)) < 1e-12
    axes = brute_force.cells(circuit)
    masses = brute_force.cell_masses(circuit, axes)
    end = float(axes[0][len(axes[0]) // 2, 1])
    first, second = axes[0][:, 1] <= end, np.isin(axes[3][:, 0], [0, 3])
    union = masses[first].sum() + masses[~first][..., second].sum()
    event = pcdist.event_to_random_events([{"a": {"max": end}}, {"grasp": ["front", "top"]}], live.variables)
    assert live.probability(event) == pytest.approx(union, abs=1e-6)


def test_a_written_file_opens_in_the_installed_release(tmp_path):
    """Text labels included, in a process of its own."""
    circuit = compact(random_circuit(0))
    early = "type" in reals().to_json()
    pcdist.save(circuit, tmp_path / "file.json", format="probabilistic-model" + "-26" * (not early))
    script = """
        import json, pathlib, pcdist
        from probabilistic_model.probabilistic_circuit.rx.probabilistic_circuit import ProbabilisticCircuit
        live = ProbabilisticCircuit.from_json(json.loads(pathlib.Path("file.json").read_text()))
        print(live.probability(pcdist.event_to_random_events({"grasp": "top"}, live.variables)))
        pcdist.save(live, "back.json")
    """
    environment = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONPATH": str(Path(pcdist.__file__).parents[1])}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    top = float(subprocess.check_output(command, cwd=tmp_path, env=environment))
    axes = brute_force.cells(circuit)
    assert top == pytest.approx(brute_force.cell_masses(circuit, axes)[..., axes[3][:, 0] == 3].sum(), abs=1e-6)
    for name in ("file.json", "back.json"):
        assert brute_force.l1(circuit, pcdist.load(tmp_path / name)) < 1e-12


def test_a_multivariate_gaussian_of_the_release_after_26_7():
    kind = type("MultivariateGaussianDistribution", (SimpleNamespace,), {"__module__": "probabilistic_model"})
    covariance = SimpleNamespace(lower_triangle=np.array([4.0, 1.0, 2.0]))
    live = kind(variables=(Continuous(name="y"), Continuous(name="x")), mean=np.zeros(2), covariance=covariance)
    assert [matrix.tolist() for matrix in as_circuit(live).covariances.values()] == [[[2, 1], [1, 4]]]


def test_a_learner_is_taken_as_its_circuit():
    try:
        from probabilistic_model.learning.nyga_distribution import NygaDistribution as Learner
    except ImportError:
        from probabilistic_model.learning.nyga_induction import NygaInduction as Learner
    learner = Learner(Continuous("x"), min_samples_per_quantile=20)
    with pytest.raises(pcdist.InvalidInput, match="no nodes"):
        as_circuit(learner)
    live = learner.fit(np.random.default_rng(0).normal(size=200))
    pieces = compact(as_circuit(learner)).leaf(0).intervals
    middles = np.array([[(piece.lower + piece.upper) / 2] for piece in pieces])
    assert len(pieces) > 2
    np.testing.assert_allclose(
        [each.mass / (each.upper - each.lower) for each in pieces], live.likelihood(middles)
    )
    with pytest.raises(pcdist.InvalidInput, match="one unit"):
        as_circuit(live.root)


def test_a_file_from_another_process():
    script = """
        import json, textwrap, pcdist
        from pcdist.circuit.align import HASH_RECIPE
        builder = pcdist.CircuitBuilder([pcdist.Variable("s", "symbolic", ("top", "größe"))])
        model = pcdist.to_probabilistic_model(builder.build(builder.discrete("s", {"top": 0.3, "größe": 0.7})))
        exec(textwrap.dedent("\\n".join(line for line in HASH_RECIPE.splitlines() if line.startswith(" "))))
        print(json.dumps([model.to_json(), pcdist.label_hashes(model), label_hashes]))
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    saved, ours, by_recipe = json.loads(
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": "12345"})
    )
    assert ours == by_recipe
    circuit = read_circuit(json.dumps(saved).encode(), label_hashes=ours)
    assert probabilities(circuit) == {"top": 0.3, "größe": 0.7}


def test_what_cannot_cross_is_named():
    with pytest.raises(pcdist.InvalidInput, match="not dict"):
        as_circuit({})
    with pytest.raises(pcdist.Unsupported, match="cannot be a label"):
        as_circuit(symbolic([(1, 2), (3, 4)]))
    builder = pcdist.CircuitBuilder([pcdist.Variable("time", "continuous")])
    with pytest.raises(pcdist.Unsupported, match="'time' does not fit the 32-bit"):
        pcdist.to_probabilistic_model(builder.build(builder.uniform("time", 1e9, 1e9 + 1)))


def test_an_event_in_plain_form():
    x, y, z, arm = Continuous("x"), Continuous("y"), Continuous("z"), symbolic(Arm).variable
    simple = made(
        SimpleEvent, {x: closed_open(0, 1) | singleton(3), y: open_closed(-np.inf, 2), z: reals(), arm: Arm.LEFT}
    )
    for event in (simple, simple.as_composite_set()):
        (box,) = pcdist.event_from_random_events(event)
        assert sorted(box.pop("x"), key=str) == [3, {"min": 0, "below": 1}]
        assert box == {"y": {"max": 2}, "s": "LEFT"}
    boxes = pcdist.event_from_random_events(simple)
    assert pcdist.event_to_random_events(boxes, [x, y, z, arm]) == simple.as_composite_set()
    assert pcdist.event_from_random_events(made(SimpleEvent, {x: closed(0, 1) & closed(2, 3)})) == []


def test_overlapping_ranges_are_counted_once():
    builder = pcdist.CircuitBuilder([pcdist.Variable("a", "continuous")])
    live = pcdist.to_probabilistic_model(builder.build(builder.uniform("a", 0, 8)))
    ranges = [{"min": 5, "max": 6}, {"min": 1, "max": 2}, {"above": 0, "below": 3}, {"min": 7, "max": 4}]
    assert live.probability(pcdist.event_to_random_events({"a": ranges}, MIXED[:1])) == pytest.approx(0.5)
    assert pcdist.event_to_random_events([{"a": []}], MIXED).is_empty()


@pytest.mark.parametrize(
    "box", [{"z": 1}, {"grasp": "back"}, {"a": "top"}, {"a": {"min": 0, "above": 1}}, {"a": {"low": 0}}]
)
def test_a_bad_event(box):
    with pytest.raises(pcdist.InvalidQuery, match=repr(next(iter(box)))):
        pcdist.event_to_random_events(box, MIXED)

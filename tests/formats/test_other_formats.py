import itertools
import json
import math
import re

import numpy as np
import pytest
from scipy import stats

import pcdist
from pcdist.circuit.compact import compact
from pcdist.formats.files import read_circuit, write_circuit
from tests import brute_force
from tests.circuit_files import JPC, NATIVE, PSDD, SPN, likelihood, pyjpt_document, read
from tests.random_circuits import binary_variables, random_circuit
from tests.shared import shared_circuit, shared_path


@pytest.mark.parametrize("text", [PSDD, JPC, SPN, PSDD.replace("psdd 99\n", ""), JPC.replace("jpc 7\n", "")])
def test_text_circuits(text):
    circuit = read(text)
    assert circuit.variables == binary_variables(2)
    found = [likelihood(circuit, x1=x1, x2=x2) for x1, x2 in itertools.product((0, 1), repeat=2)]
    assert found == pytest.approx([0.7, 0, 0.06, 0.24])


def test_a_true_node_with_both_logarithms():
    assert likelihood(read(f"psdd 1\nT 0 0 3 {math.log(0.9)} {math.log(0.1)}"), x3=1) == pytest.approx(0.1)


def test_a_binomial_leaf():
    circuit = read(f"jpc 1\nB 0 0 1 255 {math.log(0.3)}")
    masses = [point.mass for point in circuit.leaf(0).points]
    np.testing.assert_allclose(masses, stats.binom.pmf(range(256), 255, 0.3), rtol=1e-10)


def test_known_values_of_a_public_psdd():
    circuit = shared_circuit("public/psdd/little_4var.psdd")
    for bits, expected in {"0000": 0.07, "0110": 0.03, "0011": 0.14, "0": 0.8}.items():
        values = {f"x{number}": int(bit) for number, bit in enumerate(bits, 1)}
        assert likelihood(circuit, **values) == pytest.approx(expected)


def test_one_model_as_jpc_and_as_spn():
    jpc, spn = (shared_circuit(f"public/juice/mnist_cats8_181.{suffix}.gz") for suffix in ("jpc", "spn"))
    assert (jpc.nodes, len(jpc.variables), jpc.id) == (51961, 784, spn.id)


@pytest.mark.parametrize(("mean", "scale"), [(0.0, 1.0), (1.1993333333333336, 0.7596926279021594), (35.7, 3.3)])
def test_pyjpt_jumps_are_point_masses_in_the_datas_units(mean, scale):
    circuit = read(pyjpt_document(mean, scale))
    assert likelihood(circuit, x=0.2, k=-1) == pytest.approx(0.25)
    assert likelihood(circuit, x=1.0, s="left") == pytest.approx(0.5 * 0.1)
    assert likelihood(circuit, x=1.7) == 0


def test_pyjpt_point_masses_with_many_digits_meet_across_scalers():
    p, q = (read(pyjpt_document(mean, scale, point=1 / 3)) for mean, scale in [(0.5, 0.4), (0.9, 0.3)])
    assert pcdist.l1(p, q).upper < 1e-9


def test_a_pyjpt_cdf_that_falls():
    with pytest.raises(pcdist.InvalidCircuit, match="node 0, variable 'x': the CDF falls"):
        read(json.dumps(pyjpt_document()).replace('"value": 1}', '"value": 0.5}'))


@pytest.mark.parametrize("name", ["iris_label_p", "iris_scaled_q", "thesis_robot_q"])
def test_pyjpt_leaves_have_the_files_cdf(name):
    tree, circuit = (
        json.loads(shared_path(f"models/pyjpt/{name}.json").read_text()),
        shared_circuit(f"models/pyjpt/{name}.json"),
    )
    assert circuit.weights(circuit.root) == pytest.approx([leaf["prior"] for leaf in tree["leaves"]])
    for stored, product in zip(tree["leaves"], circuit.children(circuit.root), strict=True):
        for variable, node in zip(tree["variables"], circuit.children(product), strict=True):
            if variable["type"] == "numeric":
                scaler = variable["domain"].get("scaler", {"mean_": [0], "scale_": [1]})
                cdf = stored["distributions"][variable["name"]]["quantile"]["cdf"]
                for stretch, line in zip(cdf["intervals"][1:-1], cdf["functions"][1:-1], strict=True):
                    middle = (stretch["lower"] + stretch["upper"]) / 2
                    found = mass_below(circuit.leaf(node), middle * scaler["scale_"][0] + scaler["mean_"][0])
                    assert found == pytest.approx(
                        line.get("value") or line["slope"] * middle + line["intercept"], abs=1e-10
                    )


def mass_below(leaf, end):
    spread = sum(
        each.mass * stats.uniform.cdf(end, each.lower, each.upper - each.lower) for each in leaf.intervals
    )
    return spread + sum(mass for value, mass in leaf.points if value <= end)


def test_rounding_in_steep_cdfs_makes_no_point_mass():
    circuit = shared_circuit("public/robot/muesli.jpt")
    leaves = [node for node in range(circuit.nodes) if circuit.leaf(node).intervals]
    assert leaves
    assert not any(circuit.leaf(node).points for node in leaves)
    assert not circuit.warnings


def assert_psdd_survives(circuit):
    """It is the same distribution, and each record lies at the vtree node that covers its variables."""
    psdd, vtree = (write_circuit(circuit, format).decode() for format in ("psdd", "vtree"))
    assert brute_force.l1(circuit, read(psdd)) < 1e-12
    below = {fields[1]: fields[2:] for fields in map(str.split, vtree.splitlines()[1:])}
    assert len(below) == 2 * len(circuit.variables) - 1
    position = {}
    for letter, node, at, *rest in map(str.split, psdd.splitlines()[1:]):
        position[node] = at
        if letter == "D":
            assert all(
                [position[prime], position[sub]] == below[at]
                for prime, sub in zip(rest[1::3], rest[2::3], strict=True)
            )
        else:
            assert [rest[0].lstrip("-")] == below[at]


@pytest.mark.parametrize("name", ["little_4var", "asia.uai", "nltcs.10split", "simple2.1"])
def test_public_psdds_can_be_written_again(name):
    circuit = shared_circuit(f"public/psdd/{name}.psdd")
    assert_psdd_survives(circuit)
    assert_psdd_survives(compact(circuit))


def test_nested_sums_and_wide_products_become_a_psdd():
    builder = pcdist.CircuitBuilder(binary_variables(5))

    def branch(x1, x2, share):
        rest = [builder.discrete(f"x{number}", {0: share / number, 1: 1 - share / number}) for number in (5, 3, 4)]
        rest = rest if x2 else [builder.product(rest[1:]), rest[0]]
        return builder.product([builder.discrete("x1", {x1: 1}), *rest, builder.discrete("x2", {x2: 1})])

    inner = builder.sum([branch(0, 0, 0.3), branch(0, 1, 0.9)], [0.4, 0.6])
    circuit = builder.build(builder.sum([inner, branch(1, 1, 1e-30)], [0.2, 0.8]))
    assert_psdd_survives(circuit)
    assert likelihood(read_circuit(write_circuit(circuit, "psdd")), x1=1, x5=0) == pytest.approx(
        0.8 * 2e-31, rel=1e-9, abs=0
    )


def test_what_is_no_psdd_is_told_why():
    with pytest.raises(pcdist.Unsupported, match="binary variables, but 'grasp'"):
        write_circuit(read(NATIVE), "psdd")
    with pytest.raises(pcdist.Unsupported, match="deterministic"):
        write_circuit(read(PSDD.replace("L 1 0 -1", "L 1 0 1")), "psdd")
    with pytest.raises(pcdist.Unsupported, match="structured decomposable"):
        write_circuit(
            read(
                "jpc 8\nL 1 0 1\nL 2 0 2\nL 3 0 3\nP 4 0 2 1 2\nP 5 0 2 2 3\n"
                "P 6 0 2 4 3\nP 7 0 2 1 5\nS 8 0 2 6 0 7 0"
            ),
            "vtree",
        )


@pytest.mark.parametrize("seed", range(5))
def test_probabilistic_model_json_holds_the_same_distribution(seed):
    circuit = compact(random_circuit(seed, gaussians=True))
    assert brute_force.l1(circuit, read_circuit(write_circuit(circuit, "probabilistic-model"))) < 1e-12


def test_graphviz_keeps_users_text_inside_labels():
    name = 'a"]; evil [label="\\N&lt;\n\\'
    builder = pcdist.CircuitBuilder([pcdist.Variable(name, "symbolic", (name,))])
    circuit = builder.build(builder.sum([builder.discrete(name, {name: 1})], [1]))
    text = write_circuit(circuit, "dot").decode()
    assert "evil" not in re.sub(r'"(?:[^"\\\n]|\\.)*"', "", text)
    assert r"\\N&amp;lt;" in text
    assert '1 -> 0 [label="1"]' in text
    assert "N(9, 2²) on [9, inf)" in write_circuit(read(NATIVE), "dot").decode()

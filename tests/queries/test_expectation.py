import gzip

import numpy as np
import pytest

import pcdist
from pcdist.circuit.compact import compact
from pcdist.circuit.sampling import sample_rows
from pcdist.computation import run
from pcdist.formats.recognition import looks_like_regression
from pcdist.formats.regression import read_regression
from pcdist.queries.expectation.predictions import Expectation
from tests.learn.strudel.bits import clustered, probabilities, states
from tests.shared import shared_circuit, shared_path

# x3 = x4 = 0 satisfies no element, and then the score is the bias alone.
TEXT = """c two outputs
Regression Circuit
T 1 0 1 1.5 -1
F 11 0 1 0.25 2
T 2 1 2 -3 0.5
F 12 1 2 0 1e-1
T 3 2 3 7 7
F 13 2 3 -2 4
T 4 3 4 0.5 0
F 14 3 4 1 -6
D 20 4 2 (1 2 10 20) (11 12 30 40)
D 21 4 2 (1 12 -5 6) (11 2 2 -8)
D 22 5 3 (3 4 1 2) (3 14 3 4) (13 4 5 6)
D 23 5 1 (3 4 9 -9)
D 24 6 2 (20 22 100 0) (21 23 0 100)
B 0.5 -0.5
"""
REGRESSION = read_regression(TEXT.encode())


def scores(regression, rows):
    """By the definition: the bias, and the weights of all that a complete row flows through."""
    satisfied, below = [], []
    for node, literal in enumerate(regression.literal):
        holds = rows[:, abs(literal) - 1] == (literal > 0) if literal else np.zeros(len(rows), bool)
        score = holds[:, None] * regression.literal_weights[node]
        for element in range(*regression.start[node : node + 2]):
            left, right = regression.elements[element]
            both = satisfied[left] & satisfied[right]
            holds = holds | both
            score = score + both[:, None] * (regression.element_weights[element] + below[left] + below[right])
        satisfied.append(holds)
        below.append(score)
    return regression.bias + below[-1]


def enumerated(circuit, regression, rows):
    every = states(len(circuit.variables))
    masses = probabilities(circuit) * (np.isnan(rows[:, None]) | (rows[:, None] == every)).all(axis=2)
    return masses @ scores(regression, every) / masses.sum(axis=1, keepdims=True)


def predicted(circuit, regression, rows):
    return np.array(run(Expectation(circuit, regression, rows)).predictions)


def test_the_score_of_a_complete_row():
    circuit = pcdist.fit(clustered(9, columns=4), "chow_liu", structure=REGRESSION.structure)
    rows = [{"x1": 1, "x2": 1, "x3": 1, "x4": 0}, {"x3": False, "x4": 0, "x1": None}, {"x1": 2}]
    result = pcdist.expected_predictions(circuit, REGRESSION, rows)
    assert result.predictions == [pytest.approx([120, 24]), pytest.approx([0.5, -0.5]), None]
    assert "rows[2]" in result.warnings[0]
    assert pcdist.expected_predictions(circuit, REGRESSION, []).predictions == []


@pytest.mark.parametrize("form", [lambda circuit: circuit, compact])
@pytest.mark.parametrize(
    ("learner", "options"),
    [("chow_liu", {}), ("strudel", {"max_splits": 5}), ("strudel_mixture", {"components": 3, "max_splits": 2})],
)
def test_expectations_agree_with_enumeration(learner, options, form):
    circuit = pcdist.fit(clustered(200, columns=4), learner, structure=REGRESSION.structure, **options)
    rows = np.array([0, 1, np.nan])[np.indices((3,) * 4).reshape(4, -1).T]
    assert predicted(form(circuit), REGRESSION, rows) == pytest.approx(enumerated(circuit, REGRESSION, rows))


def test_boolean_labels_stand_for_bits():
    builder = pcdist.CircuitBuilder(pcdist.Variable(f"x{n}", "symbolic", (True,)) for n in range(1, 5))
    circuit = builder.build(builder.product([builder.discrete(f"x{n}", {True: 1}) for n in range(1, 5)]))
    assert pcdist.expected_predictions(circuit, REGRESSION, [{}]).predictions == [pytest.approx([117.5, 28])]


def test_known_values():
    circuit = shared_circuit("public/psdd/little_4var.psdd")
    path = shared_path("public/regression/little_4var.circuit")
    predictions = pcdist.expected_predictions(circuit, path, [{}, {"x2": 0, "x3": 1}]).predictions
    np.testing.assert_allclose(
        predictions, [[3.5254741786, 4.3963032088], [3.5351888529, 4.6509371969]], atol=1e-9
    )


def test_files_agree_with_enumeration():
    circuit = shared_circuit("public/psdd/exp-D15-N1000-C4.psdd")
    regression = pcdist.load_regression(shared_path("public/regression/exp-D15-N1000-C4.circuit"))
    generator = np.random.default_rng(0)
    rows = np.where(generator.random((10, 15)) < 0.5, np.nan, sample_rows(circuit, 10, generator))
    assert predicted(circuit, regression, rows) == pytest.approx(enumerated(circuit, regression, rows))


@pytest.mark.slow
def test_expectation_beats_imputing_the_most_frequent_value():
    circuit = shared_circuit("public/psdd/insurance.psdd.gz")
    regression = pcdist.load_regression(shared_path("public/regression/insurance.circuit"))
    generator = np.random.default_rng(0)
    rows = sample_rows(circuit, 300, generator)
    hidden, truth = generator.random(rows.shape) < 0.5, scores(regression, rows)
    expected = predicted(circuit, regression, np.where(hidden, np.nan, rows))
    imputed = scores(regression, np.where(hidden, rows.mean(axis=0).round(), rows))
    assert np.mean((expected - truth) ** 2) < 0.7 * np.mean((imputed - truth) ** 2)


def test_circuits_that_do_not_suit_are_refused():
    crossed = pcdist.fit({"x1": [0, 1] * 9, "x2": [0] * 18, "x3": [0, 1] * 9, "x4": [1] * 18}, "chow_liu")
    with pytest.raises(pcdist.Unsupported, match="not structured-decomposable on the regression circuit's vtree"):
        pcdist.expected_predictions(crossed, REGRESSION, [{}])
    with pytest.raises(pcdist.IncompatibleCircuits, match="Only the regression circuit has the variable 'x4'"):
        pcdist.expected_predictions(pcdist.fit(clustered(9, columns=3), "chow_liu"), REGRESSION, [{}])
    with pytest.raises(pcdist.IncompatibleCircuits, match="'x1' other values"):
        pcdist.expected_predictions(pcdist.fit({f"x{n}": [0, 1, 2] for n in range(1, 5)}), REGRESSION, [{}])


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(TEXT.encode()),
        TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        TEXT.replace(" ", "\t").replace("Regression\t", "Logisitic ").rstrip().encode("utf-16"),
        TEXT.replace(") (", " )( ").replace(" 24 ", " 7 ").encode(),
    ],
)
def test_spellings_of_a_file_have_one_id(data):
    assert looks_like_regression(data)
    assert read_regression(data).id == REGRESSION.id


def test_storage_keeps_the_id_and_a_weight_changes_it():
    assert pcdist.RegressionCircuit.from_state(REGRESSION.to_state()).id == REGRESSION.id
    assert read_regression(TEXT.replace("30 40", "30 41").encode()).id != REGRESSION.id
    assert not looks_like_regression(b"psdd 1\nL 0 0 1\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Regression Circuit\n", "", "no regression circuit"),
        ("B 0.5 -0.5\n", "", "truncated"),
        ("B 0.5 -0.5", "B 0.5", "line 16: there are 1 weights here, for 2 outputs"),
        ("B 0.5 -0.5", "B 0.5 -0.5\nB 1 1", "line 17: the biases at line 16"),
        ("D 24 6 2 (20 22 100 0) (21 23 0 100)\n", "", "has no parent"),
        ("1.5", "1,5", "line 3: '1,5' is no number"),
        ("1.5", "nan", "line 3: a weight is not finite"),
        ("D 23 5 1", "D 23 5 2", "line 14: .* announces 2 elements, but has 1"),
        ("D 23 5 1 (3 4 9 -9)", "D 23 5 0", "line 14.*at least one child"),
        ("(3 4 9 -9)", "3 4 9 -9", "line 14: each element must be in brackets"),
        ("(3 4 9 -9)", "(3 99 9 -9)", "line 14: its child 99"),
        ("(3 4 9 -9)", "(3 13 9 -9)", "not decomposable"),
        ("(3 14 3 4)", "(3 2 3 4)", "not smooth"),
        ("(3 14 3 4)", "(3 4 3 4)", "not deterministic"),
        ("T 2 1 2", "T 1 1 2", "line 5: node 1 is defined twice"),
        ("T 2 1 2", "T 2 1 0", "variables count from 1"),
    ],
)
def test_faulty_files_are_refused(old, new, message):
    with pytest.raises(pcdist.InvalidFile, match=message):
        read_regression(TEXT.replace(old, new).encode())

import gzip
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import pcdist
from pcdist import Circuit, CircuitBuilder, Table, Variable
from pcdist.analysis.compare.comparing import comparing
from pcdist.analysis.compare.comparison import CompareOptions
from pcdist.formats.circuit_or_table import load_circuit_or_table, read_circuit_or_table
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.writing import write_circuit
from pcdist.learn.keeper import MemoryKeeper
from pcdist.learn.options import JptOptions
from pcdist.learn.training import Training
from tests.distance.stepping import rounds
from tests.models import histograms, independent


def table(seed, rows=200):
    random = np.random.default_rng(seed)
    return pcdist.as_table({"x": random.normal(seed / 4, size=rows), "grasp": random.choice(["a", "b"], rows)})


def one_variable(variable, leaf):
    builder = CircuitBuilder([variable])
    return builder.build(builder.discrete(variable.name, leaf))


def test_paths_frames_and_circuits_mix(tmp_path):
    (tmp_path / "p.txt").write_text("1\n0\n0\n0\n")
    pcdist.save(independent([0.75]), tmp_path / "q.psdd", format="psdd")
    for p in (tmp_path / "p.txt", pl.DataFrame({"x1": [1, 0, 0, 0]}), {"X1": [True, False, False, False]}):
        for q in (str(tmp_path / "q.psdd"), independent([0.75])):
            assert (
                pcdist.compare(p, q, learner="jpt").l1
                == pcdist.compare(q, p, learner="jpt").l1
                == pytest.approx(1.0)
            )
            assert pcdist.compare(p, q).units == (4, 4)


@pytest.mark.parametrize(
    ("variable", "cells"),
    [
        (Variable("v", "integer"), b"1.0 2.0 2.0 2.0"),
        (Variable("v", "symbolic", ("1", "2", "other")), b"1 2 2 2"),
        (Variable("v", "symbolic", ("a", "b")), b"a b b b"),
    ],
)
def test_a_table_is_typed_like_the_circuit(variable, cells):
    first, second = variable.labels[:2] or (1, 2)
    rows = pcdist.as_table(b"v\n" + cells.replace(b" ", b"\n"), header=True)
    circuit = one_variable(variable, {first: 0.5, second: 0.5})
    assert pcdist.compare(circuit, rows, learner="jpt").l1 == pytest.approx(0.5)
    assert pcdist.compare(circuit, rows).impossible.count == 0


def test_whole_numbers_are_continuous_beside_a_continuous_variable():
    whole = {"x": np.arange(100)}
    circuit = pcdist.fit({"x": np.arange(100.0)})
    assert pcdist.compare(circuit, whole, learner="jpt").l1 == 0


def test_tables_need_to_share_only_the_compared_variables():
    p, q = {"a": [0, 1], "b": [0, 0]}, {"A": [1, 1], "c": [0, 1]}
    assert pcdist.compare(p, q, variables=["a"], learner="jpt").l1 == pytest.approx(1.0)
    with pytest.raises(pcdist.IncompatibleCircuits, match="only p has 'b'; only q has 'c'"):
        pcdist.compare(p, q)


def test_a_label_that_the_other_side_spells_otherwise_gets_a_warning():
    p, q = {"grasp": ["top", "left"]}, {"grasp": ["Top", "left"]}
    for side in (p, pcdist.fit(p)):
        distance = pcdist.compare(side, q, learner="jpt")
        assert distance.l1 == pytest.approx(1.0)
        (warning,) = distance.warnings
        assert "'grasp' has the label 'top' only in p and 'Top' only in q" in warning
    assert pcdist.compare(p, {"grasp": ["side", "left"]}, learner="jpt").warnings == []


def test_each_step_may_be_in_another_process():
    p, q, keeper = table(0), table(1), MemoryKeeper()

    def build():
        return comparing(p, q, CompareOptions(learner="jpt"), keeper=keeper)

    reports = [build().report(current) for current in rounds(build(), anew=build)]
    circuits = pcdist.fit(p), pcdist.fit(q)
    assert reports[0].result is None
    assert any(0 < report.progress < 0.5 for report in reports)
    assert reports[-1].result.l1 == pytest.approx(pcdist.l1(*circuits).l1)
    assert [reports[-1].result.p, reports[-1].result.q] == [each.id for each in circuits]
    assert reports[-1].result.noise == pcdist.compare(p, q, learner="jpt").noise


@pytest.mark.parametrize("rows", [1, 2, 400])
def test_a_distance_to_a_learned_model_comes_with_the_noise_of_retraining(rows):
    """Two frequencies of n fair coins each are 2 sqrt(1 / πn) apart on average, and the median is 0.85 of that."""
    coins = {"x1": np.random.default_rng(0).integers(2, size=rows)}
    noise = pcdist.compare(independent([0.5]), coins, learner="jpt").noise
    if rows == 400:
        assert noise.lower < 0.85 * 2 / np.sqrt(np.pi * 200) < noise.upper < 0.3
    assert (noise is None) == (rows == 1)
    assert pcdist.compare(independent([0.5]), independent([0.6])).noise is None


def test_models_leave_out_a_clock_too():
    p, q = ({"time": 100.0 * night + np.arange(50), "x1": [0, 1] * 25} for night in range(2))
    for other in (q, independent([0.5])):
        result = pcdist.compare(p, other, learner="nyga")
        assert (result.l1, list(result.left_out), result.found) == (0, ["time"], None)


def test_a_learner_refuses_the_missing_cells_that_the_rows_take():
    p, q = {"x": [1.5, 2.5, 0.5]}, {"x": [1.5, None, 0.5]}
    with pytest.raises(pcdist.InvalidTable, match="In q: Column 'x', row 2: the value is missing"):
        pcdist.compare(p, q, learner="jpt")
    assert pcdist.compare(p, q).units == (3, 3)


@pytest.mark.parametrize("learned", [False, True])
def test_the_time_limit_ends_the_distance_but_never_the_learning(learned):
    p = histograms(1, 14)
    q = pcdist.as_table(pcdist.sample(histograms(2, 14), 300, seed=0)) if learned else histograms(2, 14)
    learner = {"kind": "nyga", "min_samples_per_quantile": 10}
    distance = pcdist.compare(p, q, learner=learner, tolerance=1e-13, time_limit=1e-4)
    assert distance.q == (pcdist.fit(q, learner) if learned else q).id
    assert not distance.converged
    assert "time ran out" in distance.warnings[-1]


def test_training_goes_on_from_checkpoints():
    tables, keeper = {"train": table(0), "test": table(0).take(slice(50))}, MemoryKeeper()

    def build():
        return Training(JptOptions(), tables, keeper)

    reports = [build().report(current) for current in rounds(build(), anew=build)]
    assert [each.progress for each in reports] == sorted(each.progress for each in reports)
    expected = pcdist.mean_log_likelihood(pcdist.fit(tables["train"]), tables["test"])
    assert reports[-1].result.log_likelihood.test == pytest.approx(expected)


@pytest.mark.parametrize(
    "file",
    [
        b"0,1,1\n1,0,1\n",
        b"0 1 1 0\n1 0 1 1\n",
        b"1\n0\n",
        b"c,d\n0,1\n1,1\n",
        b"colour\ncyan\ncrimson\ncyan\n",
        b"psdd,size\n1,2\n",
        b'note,n\n"{""a"": [1]}",2\n',
    ],
)
def test_tables_are_not_taken_for_circuits(file):
    options = TableOptions(header=True if file[:1].isalpha() else None)
    for data in (file, gzip.compress(file)):
        assert isinstance(read_circuit_or_table(data, name="table.json", table=options), Table)


@pytest.mark.parametrize("format", ["pcdist", "probabilistic-model", "psdd"])
def test_a_damaged_circuit_is_never_read_or_blamed_as_a_table(format):
    file = write_circuit(pcdist.fit(np.random.default_rng(0).integers(2, size=(50, 4)), "chow_liu"), format)
    cuts = range(12, len(file) // 2, len(file) // 40)
    damaged = [*(file[:cut] for cut in cuts), *(file[cut:] for cut in cuts), file.replace(b"\npsdd ", b"\npsdd x")]
    for data in damaged:
        try:
            assert isinstance(read_circuit_or_table(data), Circuit)
        except pcdist.InvalidFile as error:
            assert not isinstance(error, pcdist.InvalidTable), data[:80]


def test_the_name_chooses_the_error_for_a_file_that_is_neither(tmp_path):
    for name, words in {"model.psdd": "no known format of circuits. Known", "log.csv": "read as a table"}.items():
        (tmp_path / name).write_bytes(b"\x01\x00\xff")
        with pytest.raises(pcdist.InvalidFile, match=f"{name}: .*{words}"):
            load_circuit_or_table(tmp_path / name)


def test_the_models_of_requests_import_nothing_heavy():
    code = "import sys, pcdist.protocol.requests; print({'numba', 'scipy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_two_circuits_are_compared_without_what_tables_need():
    code = (
        "import sys, pcdist, pcdist.examples; folder = pcdist.examples.__path__[0]; "
        "pcdist.compare(f'{folder}/robot_before.json', f'{folder}/robot_after.json'); "
        "print({'polars', 'scipy.fft', 'sklearn', 'pcdist.learn.learners'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

"""Bayesian networks, against the product of their tables."""

import numpy as np
import pytest

import pcdist
from benchmarks.networks import enumerated_l1, published, random_network, sampled_l1
from pcdist.circuit.compact import compact
from pcdist.circuit.pairing.pairs import pair
from pcdist.distance.comparable import comparable
from pcdist.distance.spectrum import fourier
from pcdist.distance.spectrum.terms import spectrum_of
from pcdist.formats.circuit_or_table import read_circuit_or_table
from pcdist.formats.files import read_circuit, write_circuit
from tests.circuit_files import BIF, likelihood, read
from tests.shared import shared_path

SMALLER = ["asia", "child", "alarm", "insurance", "hailfinder", "hepar2", "win95pts"]
JAVA_BAYES = """// Bayesian network, with a brace: {
network "wet, or not" { //2 variables
  property "note = a; b";
}
/* the cause */ VARIABLE "x1" { property position = (1, 2) ; type discrete[2] { "no" "yes" }; }
variable "x2" { type discrete[3] { "<5" "5-12" "12+" }; property weight = None ; }
probability ( "x2" "x1" ) { table 0 0.8  .5 1.5e-1  .5 .05; }
probability ( "x1" ) { default 0.7 0.3; }
"""


def path(name):
    return shared_path(f"public/bif/{name}.bif.gz")


def test_tables_are_read_by_the_names_of_states():
    circuit = read(BIF)
    assert likelihood(circuit, x1="yes", x2="5-12") == pytest.approx(0.3 * 0.15)
    assert likelihood(circuit, x2="12+") == pytest.approx(0.3 * 0.05 + 0.7 * 0.5)
    assert pcdist.properties(circuit).deterministic
    assert not circuit.warnings


@pytest.mark.parametrize("text", [JAVA_BAYES, BIF.replace("(no)", "default"), BIF.replace("\n", " ")])
def test_other_spellings(text):
    assert read(text).id == read(BIF).id


def test_names_with_spaces_and_a_variable_with_one_state():
    text = BIF.replace("yes", "of course").replace("x1", "it rains")
    text += "variable k { type discrete [1] { only }; } probability (k | x2) { default 1; }"
    assert likelihood(read(text), **{"it rains": "of course", "x2": "<5", "k": "only"}) == pytest.approx(0.24)


def test_rounded_rows_are_scaled():
    circuit = read(BIF.replace("0.0, 0.5, 0.5", "0.33, 0.33, 0.33"))
    assert likelihood(circuit, x1="no", x2="<5") == pytest.approx(0.7 / 3)
    assert "line 14" in circuit.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3, 0.7", "0.3, 0.6", "line 10: the row adds up to 0.9"),
        ("0.3, 0.7", "0.3, 0.69", "line 10: the row adds up to 0.99"),
        ("0.3, 0.7", "-0.3, 1.3", "line 10: a probability must lie"),
        ("0.3, 0.7", "0,3, 0,7", "line 10: .*needs 2 probabilities here, but has 4"),
        ("0.3, 0.7", "nan, 0.7", "line 10: 'nan' is no finite number"),
        ("  (no) 0.0, 0.5, 0.5;\n", "", r"line 12: .*lacks the row \(no\)"),
        ("(no)", "(yes)", "line 14: .*given before"),
        ("(no)", "(No)", "line 14: 'No' is no state of 'x1'"),
        ("( x1 ) {\n  table", "( x1 | x2 ) {\n  default", "line 12: .*cycle, through x., x."),
        ("| x1", "| x3", "line 12: .*'x3' is not declared"),
        ("[ 3 ]", "[ 4 ]", "line 7: 'x2' needs 4 different states"),
        ("discrete [ 3 ]", "continuous", "line 7: the type of 'x2'"),
        ("variable x2", "variable x1", "line 6: .*declared twice"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(pcdist.InvalidCircuit, match=message):
        read(BIF.replace(old, new))


def test_no_start_of_a_file_loads():
    for end in range(len(BIF.rstrip())):
        with pytest.raises(pcdist.InvalidFile):
            read(BIF[:end])


def test_other_formats_of_networks_are_named():
    with pytest.raises(pcdist.InvalidFile, match="Save it as BIF"):
        read('<?xml version="1.0"?>\n<!-- made by hand -->\n<BIF VERSION="0.3">')


def test_a_wide_network_is_refused_with_its_count():
    text = ""
    for row, column in np.ndindex(30, 30):
        parents = [f"v{row - 1}_{column}"] * (row > 0) + [f"v{row}_{column - 1}"] * (column > 0)
        text += f"variable v{row}_{column} {{ type discrete [2] {{a, b}}; }}"
        text += f"probability (v{row}_{column} | {', '.join(parents)}) {{ default 0.5, 0.5; }}"
    with pytest.raises(pcdist.LimitExceeded, match=r"too wide.* \S*\d\S* table cells"):
        read(text)


@pytest.mark.parametrize("seed", range(25))
def test_networks_with_unrelated_arcs_pair_up_also_once_saved(seed):
    first, second = (random_network(2 * seed + side, zeros=0.15 * (seed % 3)) for side in (0, 1))
    p, q = read_circuit(first.bif()), read_circuit(write_circuit(read_circuit(second.bif())))
    distance = pcdist.l1(p, q)
    assert distance.l1 == pytest.approx(enumerated_l1(first, second), abs=1e-9)
    assert distance.method == "spectrum"


def test_the_common_order_keeps_the_pairing_small():
    p, q = (read_circuit(random_network(seed, 22, zeros=0, most_states=2).bif()) for seed in (2, 3))
    assert len(pair(*comparable(p, q)).p_piece) < len(pair(compact(p), compact(q)).p_piece) / 3


def test_a_state_that_one_network_lacks():
    other = BIF.replace("( x1 ) {\n  table", "( x1 | x2 ) {\n  default").replace("12+", "13+")
    other = other[: other.index("probability ( x2")] + "probability ( x2 ) { table 0.5, 0.5, 0; }"
    by_hand = abs(0.24 - 0.15) + abs(0.045 - 0.15) + 0.015 + 0.35 + abs(0.35 - 0.35) + 0.35
    assert pcdist.l1(read(BIF), read(other)).l1 == pytest.approx(by_hand)


@pytest.mark.parametrize("name", SMALLER)
def test_a_published_network_against_a_noisy_copy(name):
    network = published(path(name))
    noisy = network.noisy(5)
    distance = pcdist.l1(path(name), read_circuit(noisy.bif()), time_limit=60)
    mean, error = (enumerated_l1(network, noisy), 1e-9) if name == "asia" else sampled_l1(network, noisy, 50_000)
    assert distance.upper - distance.lower <= 1e-6
    assert distance.l1 == pytest.approx(mean, abs=4 * error)


@pytest.mark.parametrize("changes", ["added", "removed", "added removed"])
def test_alarm_with_other_arcs(changes):
    other = alarm = published(path("alarm"))
    other = other.with_arc("HISTORY", "PRESS") if "added" in changes else other
    other = (other.without_arc("INTUBATION", "SHUNT") if "removed" in changes else other).noisy(5)
    distance = pcdist.l1(path("alarm"), read_circuit(other.bif()), time_limit=60)
    mean, error = sampled_l1(alarm, other, 100_000)
    assert distance.upper - distance.lower <= 1e-6
    assert distance.l1 == pytest.approx(mean, abs=4 * error)


@pytest.mark.parametrize(
    "name", ["water", *(pytest.param(name, marks=pytest.mark.slow) for name in ("mildew", "andes", "pigs"))]
)
def test_a_wide_published_network_against_a_noisy_copy(name):
    network = published(path(name))
    noisy = network.noisy(5)
    distance = pcdist.l1(path(name), read_circuit(noisy.bif()), tolerance=0.005)
    mean, error = sampled_l1(network, noisy, 50_000)
    assert distance.upper - distance.lower <= 0.005
    assert distance.lower - 4 * error <= mean <= distance.upper + 4 * error


@pytest.mark.slow
def test_water_with_other_arcs():
    water = published(path("water"))
    other = water.with_arc("CKNI_12_00", "C_NI_12_15").noisy(5)
    distance = pcdist.l1(path("water"), read_circuit(other.bif()), tolerance=0.005)
    mean, error = sampled_l1(water, other, 50_000)
    assert distance.upper - distance.lower <= 0.005
    assert distance.lower - 4 * error <= mean <= distance.upper + 4 * error


@pytest.mark.parametrize("seed", range(10))
def test_a_network_with_many_zeros_is_the_product_of_its_tables_and_keeps_its_id(seed):
    network = random_network(seed, 7, zeros=0.6, most_states=4)
    circuit = read_circuit(network.bif())
    cells = np.indices([len(each) for each in network.states.values()]).reshape(7, -1)
    columns = dict(zip(network.states, cells, strict=True))
    rows = [{name: network.states[name][at] for name, at in zip(columns, cell, strict=True)} for cell in cells.T]
    assert np.exp(pcdist.log_likelihood(circuit, rows)) == pytest.approx(network.likelihoods(columns), abs=1e-14)
    assert read_circuit(write_circuit(circuit)).id == circuit.id


def test_only_cells_that_can_occur_count_against_the_limit(monkeypatch):
    monkeypatch.setattr("pcdist.formats.bif.MOST_POSSIBLE_CELLS", 4)
    assert likelihood(read(BIF.replace("0.3, 0.7", "0, 1")), x1="no", x2="12+") == pytest.approx(0.5)
    with pytest.raises(pcdist.LimitExceeded, match=r"too wide.* \d+ table cells that are not 0"):
        read(BIF)


def test_short_blocks_of_frequencies_give_the_same_interval(monkeypatch):
    """The kernel's own source runs here, since compiled code has its limit built in."""
    p, q = (read_circuit(each.bif()) for each in (random_network(4, 9), random_network(4, 9).noisy(1)))
    spectrum, curves = spectrum_of(pair(*comparable(p, q)))
    series = fourier.Series(*(np.array([each]) for each in (len(spectrum.p) - 1, 0, 700, 700, 8.0, 0.0)))
    usual = fourier.partial_sums(spectrum, curves, series)
    monkeypatch.setattr(fourier, "MOST_HELD_VALUES", 1)
    monkeypatch.setattr(fourier, "_sum_series", fourier._sum_series.py_func)
    assert fourier.partial_sums(spectrum, curves, series) == pytest.approx(usual, abs=1e-12)


def test_link_is_refused():
    with pytest.raises(pcdist.LimitExceeded, match=r"need [\d,]{9,} table cells"):
        pcdist.load(path("link"))


@pytest.mark.parametrize(("states", "value"), [("TRUE, FALSE", True), ("1, 0", 1)])
def test_a_state_that_is_spelt_like_a_value_is_found_by_it(states, value):
    network = read(f"variable a {{ type discrete [ 2 ] {{ {states} }}; }} probability ( a ) {{ table 0.2, 0.8; }}")
    assert pcdist.probability(network, {"a": value}) == pytest.approx(0.2)


@pytest.mark.parametrize(
    "states",
    [
        ("high (H)", "low (L)"),
        ("(-0.884, 0.887]", "(-inf, -0.884]"),
        ("[0, 1)", "[1, 2)"),
        ("(1, (2, 3))", "f(x, y)"),
        ("[0-1[", "]1-2]"),
    ],
)
def test_names_keep_their_brackets_as_pgmpy_writes_them(states):
    first, second = states
    declared = "".join(
        f"variable {name} {{\n    type discrete [ 2 ] {{ {first}, {second} }};\n}}\n"
        for name in ("speed (m/s)", "b", "c [N]")
    )
    rows = "".join(
        f"    ( {one}, {other} ) {share}, {1 - share};\n"
        for one, shares in zip(states, ((0.5, 0.25), (0.125, 1)), strict=True)
        for other, share in zip(states, shares, strict=True)
    )
    circuit = read(
        f"network unknown {{\n}}\n{declared}probability ( speed (m/s) ) {{\n    table 0.4, 0.6 ;\n}}\n"
        f"probability ( b | speed (m/s) ) {{\n    ( {first} ) 0.1, 0.9;\n    ({second}) 0.2, 0.8;\n}}\n"
        f"probability ( c [N] | speed (m/s), b ) {{\n{rows}}}\n"
    )
    assert {each.labels for each in circuit.variables} == {tuple(sorted(states))}
    row = {"speed (m/s)": second, "b": first, "c [N]": first}
    assert likelihood(circuit, **row) == pytest.approx(0.6 * 0.2 * 0.125)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("net anonymousBN\n{\n\tnode c\n\t{\n\t\tTYPE = CPT;\n\t};\n};", "DSL.*loadBN"),
        ("BAYES\n2\n2 3 \n2\n1 0   # a\n2 0 1   # b\n\n2\n 0.5 0.5\n", "UAI.*loadBN"),
        ("BAYES\r\n1\r\n2\r\n1\r\n1 0\r\n\r\n2\r\n0.5 0.5\r\n", "UAI.*loadBN"),
        ("MARKOV\n2\n2 2\n1\n2 0 1\n\n4\n1 2 3 4\n", "Markov network"),
    ],
)
def test_other_formats_of_networks_are_named_and_never_read_as_tables(text, words):
    with pytest.raises(pcdist.InvalidFile, match=words):
        read_circuit_or_table(text.encode())
    assert read_circuit_or_table(b"BAYES\n2\n2\n3\n1\n").rows == 4

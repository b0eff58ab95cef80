"""SPFlow's text. tests/peers checks the same against SPFlow itself."""

import pytest
from scipy.stats import norm

import pcdist
from tests.circuit_files import FORMULA, NAMED_NODES, likelihood, read
from tests.shared import shared_path


def test_both_dialects_are_one_circuit():
    circuit = read(FORMULA)
    assert read(NAMED_NODES + "\n# V0;V1").id == circuit.id
    assert likelihood(circuit, V0=1.5, V1=1) == pytest.approx(0.4 * norm.pdf(1.5, 1, 2) * 0.25 + 0.6 * 0.5 * 0.2)
    assert likelihood(circuit, V0=2, V1=0) == pytest.approx(0.4 * norm.pdf(2, 1, 2) * 0.75)


@pytest.mark.parametrize("spelling", ["[0.1 0.2 0.7]", "[np.float64(0.1), np.float64(0.2), np.float64(7e-1)]"])
def test_lists_as_numpy_prints_them(spelling):
    assert read(FORMULA.replace("[0.1, 0.2, 0.7]", spelling)).id == read(FORMULA).id


@pytest.mark.parametrize(("points", "kind"), [(";[0,1]", "integer"), ("", "integer"), (";[0.5,2.]", "continuous")])
def test_a_histogram_of_counts_gives_each_count_the_density_of_its_bin(points, kind):
    circuit = read(f"Histogram(speed (m/s)|[0.,1.,3.];[0.5,0.25]{points})")
    assert circuit.variables == (pcdist.Variable("speed (m/s)", kind),)
    assert [likelihood(circuit, **{"speed (m/s)": at}) for at in range(4)] == pytest.approx([0.5, 0.25, 0.25, 0])
    assert bool(circuit.warnings) == (not points)


def test_a_repeated_node_is_shared_and_a_repeated_name_is_not():
    text = "S SumNode(0.5*A, 0.5*A){ A Bernoulli(V0|p=0.2) A Bernoulli(V0|p=%s) }"
    assert read(text % 0.2).nodes == 2
    assert likelihood(read(text % 0.6), V0=1) == pytest.approx(0.4)


def test_depth_has_no_limit():
    assert likelihood(read("(1.0*(" * 5000 + "Bernoulli(V0|p=0.2)" + "))" * 5000), V0=1) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Bernoulli(", "Poisson(", "line 4: the leaf 'Poisson' is unknown"),
        ("p=0.25", "p=1.25", "line 4: .*from 0 to 1"),
        ("p=0.25", "p=exit", "line 4: 'exit' is no finite number"),
        ("stdev=2.0", "variance=2.0", "line 3: .*`stdev`"),
        ("stdev=2.0", "stdev=0", "line 3.*must be positive"),
        ("[0.5,0.5]", "[0.5]", "line 7: .*one density for each bin"),
        ("[0.5,0.5]", "[0.5,...,0.5]", "line 7: NumPy shortened"),
        ("Bernoulli(V1", "Bernoulli(V0", "line 2.*not decomposable"),
        ("0.6*ProductNode_2", "0.6*ProductNode_1", "line 1: ProductNode_2 is defined inside"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(pcdist.InvalidCircuit, match=message):
        read(NAMED_NODES.replace(old, new))


@pytest.mark.parametrize("text", [FORMULA, NAMED_NODES.rstrip()], ids=["formula", "named nodes"])
def test_no_start_of_a_file_loads(text):
    for end in range(len(text)):
        with pytest.raises(pcdist.InvalidFile):
            read(text[:end])


def test_a_term_without_a_weight():
    with pytest.raises(pcdist.InvalidCircuit, match="no weight"):
        read(FORMULA.replace("0.6*", ""))


@pytest.mark.parametrize(("name", "count"), [("NIPS5", 5), ("NIPS20", 20), ("NLTCS_200", 16), ("PLANTS_4000", 69)])
def test_published_files(name, count):
    circuit = pcdist.load(shared_path(f"public/spflow/{name}.spn.gz"))
    assert [variable.kind for variable in circuit.variables] == ["integer"] * count


@pytest.mark.parametrize("closing", ["", ")"])
def test_a_heap_of_brackets_is_refused_at_its_start(closing):
    with pytest.raises(pcdist.InvalidCircuit, match="more brackets are open"):
        read("(1.0*(Gaussian(V0|mean=0;stdev=1)*" + "(" * 10**6 + closing * 10**6)


def test_wide_bins_are_counted_before_they_are_spelt_out():
    def mixture(count):
        return "(" + " + ".join([f"{1 / count}*(Histogram(V0|[0.,10000.];[0.0001];[0.]))"] * count) + ")"

    assert likelihood(read(mixture(2)), V0=9999) == pytest.approx(1e-4)
    for count, words in ((200, "2,000,000 values"), (2000, "max_nodes")):
        with pytest.raises(pcdist.LimitExceeded, match=words):
            read(mixture(count))

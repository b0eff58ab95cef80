"""Two sides that were saved, or learned, in different ways."""

import pytest

import pcdist
from tests.tables import read

ENGLISH = "x,colour\n" + "5.095,grün\n2.153,rot\n" * 10
GERMAN = ENGLISH.replace(",", ";").replace(".", ",")


@pytest.fixture
def files(tmp_path):
    (tmp_path / "p.csv").write_text(ENGLISH, "utf-8")
    (tmp_path / "q.csv").write_text(GERMAN, "cp1252")
    return tmp_path / "p.csv", tmp_path / "q.csv"


@pytest.mark.parametrize("ask", [pcdist.compare, pcdist.drift])
def test_an_error_suggests_the_option_for_its_side(ask, files):
    with pytest.raises(pcdist.InvalidTable, match=r"q\.csv.*`q_encoding`"):
        ask(*files)
    with pytest.raises(pcdist.InvalidTable, match=r"q\.csv.*`p_decimal`"):
        ask(*files[::-1], p_encoding="cp1252")


@pytest.mark.parametrize("side", ["q_", ""])
def test_the_options_garble_neither_file(files, side):
    options = {f"{side}encoding": "cp1252", f"{side}decimal": ","}
    assert pcdist.compare(*files, learner="jpt", **options).l1 == 0


def test_a_decimal_mark_that_makes_thousands_is_told():
    assert "'5.095' was read as 5095" in read("x\ty\n5.095\t1\n", decimal=",").warnings[0]


def test_the_options_of_a_side_add_to_those_of_both():
    p, q = {"x": [0.5, 1.5], "a": [1, 2], "b": [1, 2]}, read("x,a\n0.5,3\n1.5,4\n,5\n")
    assert pcdist.compare(p, q, learner="jpt", drop=["a"], p_drop=["b"], q_drop_missing=True).l1 == 0


def test_labels_that_share_nothing_are_named():
    p, q = (pcdist.fit({"ok": labels, "g": ["a", "b"]}) for labels in (["yes", "no"], ["ja", "nein"]))
    (warning,) = pcdist.l1(p, q).warnings
    assert "'ok' share nothing: p has 'no', 'yes' and q has 'ja', 'nein'" in warning


@pytest.mark.parametrize(("share", "l1"), [(0.0, 2.0), (0.25, 1.5)])
def test_an_integer_is_a_point_mass_on_the_same_line(share, l1):
    dead = pcdist.fit({"slip": [0, 0]})
    builder = pcdist.CircuitBuilder([pcdist.Variable("slip", "continuous")])
    parts = [builder.uniform("slip", -1, 1), builder.dirac("slip", 0.0)]
    alive = builder.build(builder.sum(parts, [1 - share, share]))
    assert pcdist.l1(alive, dead).l1 == pcdist.l1(dead, alive).l1 == pytest.approx(l1)
    estimate = pcdist.estimate_l1(dead, alive, seed=0)
    assert estimate.lower <= l1 <= estimate.upper
    assert pcdist.explain(alive, dead).variables[0].l1 == pytest.approx(l1)

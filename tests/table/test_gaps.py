"""Missing cells, and what a table knows beyond its cells."""

import math

import numpy as np
import polars as pl
import pytest

import pcdist
from tests.tables import columns, read

GAPS = "x,n,grasp,ok,dead\n0.5,1,top,true,\n,NA,,,\ninf,3,left,false,\n"


def test_no_row_is_lost():
    table = read(GAPS)
    assert columns(table) == {
        "x": [0.5, None, math.inf],
        "n": [1, None, 3],
        "grasp": ["top", None, "left"],
        "ok": [True, None, False],
        "dead": [None] * 3,
    }
    assert [each.kind for each in table.variables[:4]] == ["continuous", "integer", "symbolic", "symbolic"]
    assert pcdist.as_table(columns(table)).id == pcdist.as_table(pl.DataFrame(columns(table))).id == table.id


def test_every_nan_gives_one_id():
    assert len({pcdist.as_table({"x": np.array([0.5, nan])}).id for nan in (np.nan, -np.nan)}) == 1


def test_a_clean_table_has_the_id_that_it_had_in_the_first_release():
    assert read("x,grasp\n0.5,top\n1.5,left\n").id == "736178a0f17c22cc58af39a2f280502e"


@pytest.mark.parametrize(
    "use",
    [
        pcdist.fit,
        lambda table: pcdist.fit(table, "chow_liu"),
        lambda table: pcdist.fit(read("a,b\n0,1\n1,0\n"), validation=table),
        lambda table: pcdist.mean_log_likelihood(pcdist.fit(read("a,b\n0,1\n1,0\n")), table),
        lambda table: pcdist.compare(table, table, learner="jpt"),
    ],
)
def test_whatever_learns_or_scores_refuses_a_gap(use):
    with pytest.raises(pcdist.InvalidTable, match=r"'b', line 3: the value is missing \('NA'\).*`drop_missing`"):
        use(read("a,b\n0,1\n1,NA\n1,0\n"))


def test_an_empty_column_takes_the_other_kind():
    for cells, kind in ((["a", "b"], "symbolic"), ([1, 2], "integer"), ([0.5, 1.5], "continuous")):
        p, q = pcdist.joint_schema([read("x,y\n,1\n,2\n"), pcdist.as_table({"x": cells, "y": [1, 2]})])
        assert p.variables == q.variables and p.variables[0].kind == kind
        assert (columns(p)["x"], columns(q)["x"]) == ([None, None], cells)
    p, q = pcdist.joint_schema([read("day,y\n,1\n,2\n"), read("day,y\n2024-01-31,1\n2024-02-01,2\n")])
    assert list(p.variable_index) == ["y"] and p.left_out == q.left_out == {"day": "dates or times"}


def test_gaps_stay_when_labels_are_renumbered():
    p, _ = pcdist.joint_schema([read("g,n\ntop,1\n,?\nNA,2\n"), read("g,n\nleft,few\ntop,many\n", header=True)])
    assert columns(p) == {"g": ["top", None, None], "n": ["1", None, "2"]}


def test_declared_columns_are_part_of_the_id():
    plain, declared = read("t,x\n1,0.5\n2,0.5\n"), read("t,x\n1,0.5\n2,0.5\n", kinds={"t": "integer"})
    assert (plain.declared, declared.declared, declared.select(["x"]).declared) == (set(), {"t"}, set())
    assert plain.id != declared.id
    assert pcdist.joint_schema([read("T,x\n1,0.5\n"), declared])[1].declared == {"T"}

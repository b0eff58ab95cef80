import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pcdist
from tests.tables import columns, parquet, read

POSITIONS = [[0.7, 0.1], [-1.5, 2.0], [0.25, 1e-5]]
FLAT = {"n": [1, 2, 4], "pos[0]": [0.7, -1.5, 0.25], "pos[1]": [0.1, 2.0, 1e-5]}
FRAME = pl.DataFrame({"n": FLAT["n"], "pos": POSITIONS})


def printed(spell, **options):
    frame = pd.DataFrame({"n": FLAT["n"], "pos": [spell(each) for each in POSITIONS]})
    return frame.to_csv(index=False, **options).encode()


SAME = {
    "Parquet list": parquet(FRAME),
    "Parquet array": parquet(FRAME.cast({"pos": pl.Array(pl.Float64, 2)})),
    "polars": FRAME,
    "pandas lists": pd.DataFrame({"n": FLAT["n"], "pos": POSITIONS}),
    "pandas arrays": pd.DataFrame({"n": FLAT["n"], "pos": list(np.array(POSITIONS))}),
    "dict of lists": {"n": FLAT["n"], "pos": POSITIONS},
    "dict of arrays": {"n": np.array(FLAT["n"]), "pos": np.array(POSITIONS)},
    "rows": FRAME.to_dicts(),
    "structured array": np.array(list(FRAME.iter_rows()), [("n", int), ("pos", float, 2)]),
    "JSON Lines": FRAME.write_ndjson().encode(),
    "list": printed(str),
    "tuple": printed(tuple),
    "NumPy": printed(np.array),
    "NumPy's repr": printed(lambda each: repr(np.array(each))),
    "NumPy's scalars": printed(lambda each: list(np.array(each))),
    "ROS 2": printed(lambda each: f"array('d', {each})"),
    "wrapped": printed(lambda each: f"[{each[0]}\n {each[1]}]"),
    "PostgreSQL": printed(lambda each: f"{{{each[0]},{each[1]}}}"),
    "tabs": printed(str, sep="\t"),
    "semicolons": printed(str, sep=";"),
}


@pytest.mark.parametrize("name", SAME)
def test_each_element_is_a_column(name):
    table = pcdist.as_table(SAME[name])
    assert columns(table) == FLAT and table.id == pcdist.as_table(FLAT).id


@pytest.mark.parametrize("spell", [str, json.dumps])
def test_a_printed_dict_is_a_struct(spell):
    table = read(printed(lambda each: spell({"x": each[0], "y": each[1]})).decode())
    assert columns(table) == {"n": FLAT["n"], "pos.x": FLAT["pos[0]"], "pos.y": FLAT["pos[1]"]}


NESTED = [
    {"pose": {"x": 0.5, "turn": [1, 2]}, "m": [[1.5, 2.5], [3.5, 4.5]], "on": [True, False]},
    {"pose": None, "m": [[5.5, 6.5], [7.5, 8.5]], "on": [False]},
]


@pytest.mark.parametrize(
    "data", [NESTED, parquet(pl.DataFrame(NESTED)), "\n".join(map(json.dumps, NESTED)).encode()], ids=type
)
def test_structs_matrices_and_short_vectors(data):
    assert columns(pcdist.as_table(data)) == {
        "pose.x": [0.5, None],
        "pose.turn[0]": [1, None],
        "pose.turn[1]": [2, None],
        "m[0][0]": [1.5, 5.5],
        "m[0][1]": [2.5, 6.5],
        "m[1][0]": [3.5, 7.5],
        "m[1][1]": [4.5, 8.5],
        "on[0]": [True, False],
        "on[1]": [False, None],
    }


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('m\n"[[1 2]\n [3 4]]"\n', {"m[0][0]": [1], "m[0][1]": [2], "m[1][0]": [3], "m[1][1]": [4]}),
        ("v\n[1 2 3]\n[4 5 6]\n", {"v[0]": [1, 4], "v[1]": [2, 5], "v[2]": [3, 6]}),
        ('n,v\n1,\n2,"[nan, 1.5]"\n4,[]\n', {"n": [1, 2, 4], "v[0]": [None] * 3, "v[1]": [None, 1.5, None]}),
        ("x;v\n0,5;[1.234]\n1,5;[2.500]\n", {"x": [0.5, 1.5], "v[0]": [1.234, 2.5]}),
        ('n,v\n1,"(0, 1]"\n2,[top]\n', {"n": [1, 2], "v": ["(0, 1]", "[top]"]}),
    ],
)
def test_printed_vectors(content, expected):
    assert columns(read(content)) == expected


@pytest.mark.parametrize("cell", ["[0.1 0.2 ... 0.9]", "[0.1 0.2", "broken", "[1.2.3 4]", "[[1 2] [3 4]] 5"])
def test_a_cell_that_is_no_vector_is_named(cell):
    with pytest.raises(pcdist.InvalidTable, match=r"'v', line 4: .* is no vector"):
        read(f"n,v\n1,[1.5 2.5]\n2,[2.5 3.5]\n4,{cell}\n")


def test_options_name_a_vector_or_an_element():
    table = pcdist.as_table(NESTED, drop=["m", "on[1]", "pose.x"], kinds={"pose": "continuous", "on": "integer"})
    kinds = {each.name: each.kind for each in table.variables}
    assert kinds == {"pose.turn[0]": "continuous", "pose.turn[1]": "continuous", "on[0]": "integer"}
    assert table.declared == set(kinds)
    assert list(read("x,x.1\n1,2\n", drop=["x"]).variable_index) == ["x.1"]


def test_pictures_are_left_out():
    table = pcdist.as_table(
        parquet(pl.DataFrame({"x": [0.5], "camera": [{"bytes": b"\x89PNG", "path": "0.png"}]}))
    )
    assert columns(table) == {"x": [0.5]} and table.left_out == {"camera": "binary data"}


def test_a_vector_past_the_limit_on_columns_can_be_dropped():
    frame = pl.DataFrame({"x": [0.5], "depth": [[0.0] * 30_000]})
    with pytest.raises(pcdist.LimitExceeded, match="max_variables"):
        pcdist.as_table(frame)
    assert columns(pcdist.as_table(frame, drop=["depth"])) == {"x": [0.5]}

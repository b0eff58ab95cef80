"""Every type that polars has, files that stand for far more than their size, and last lines that are cut off."""

import json
import os
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import pcdist
from pcdist.errors import InvalidTable, LimitExceeded
from pcdist.formats.limits import Limits
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.parquet_sizes import unpacked_sizes
from pcdist.formats.tables.reading import read_table
from tests.shared import shared_path
from tests.tables import columns, parquet, read

NUMBERS = [pl.Int8, pl.Int128, pl.UInt64, pl.UInt128, pl.Float16, pl.Float32]
READ = [
    *((pl.Series([1, 2]).cast(dtype), [1, 2]) for dtype in NUMBERS),
    (pl.Series([Decimal("1.50"), None]), [1.5, None]),
    (pl.Series([True, False]), [True, False]),
    (pl.Series(["a", "b"], dtype=pl.Categorical), ["a", "b"]),
    (pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])), ["a", "b"]),
    (pl.Series([None, None]), [None, None]),
]
UNREAD = [date(2024, 1, 31), datetime(2024, 1, 31, 1), time(1), timedelta(1), b"\0"]
WRAPPINGS = {
    "": lambda cell: cell,
    "[0]": lambda cell: pl.concat_list(cell),
    "[0][0]": lambda cell: pl.concat_arr(cell).reshape((-1, 1, 1)),
    ".a": lambda cell: pl.struct(a=cell),
    ".k": lambda cell: pl.concat_list(pl.struct(key=pl.lit("k"), value=cell)),
}


def wrapped(series, suffix, extension):
    if extension:
        series = series.ext.to(pl.Extension("acme.inner", series.dtype))
    column = series.to_frame("cell").select(v=WRAPPINGS[suffix](pl.col("cell")))["v"]
    if suffix == ".k":
        column = column.cast(pl.Map(pl.String, series.dtype))
    frame = pl.DataFrame({"x": [0.5, 1.5], "v": column})
    return [pcdist.as_table(frame), pcdist.as_table(parquet(frame))]


@pytest.mark.parametrize("extension", [False, True])
@pytest.mark.parametrize("suffix", WRAPPINGS)
def test_every_type_is_read_or_left_out_with_its_reason(suffix, extension):
    for series, expected in READ:
        for table in wrapped(series, suffix, extension):
            assert columns(table) == {"x": [0.5, 1.5], f"v{suffix}": expected}, series.dtype
    for cell in UNREAD:
        for table in wrapped(pl.Series([cell, cell]), suffix, extension):
            assert list(table.variable_index) == ["x"] and len(table.left_out) == 1, cell


def test_objects_are_left_out():
    table = pcdist.as_table(pl.DataFrame({"x": [1, 2], "v": pl.Series([object(), object()])}))
    assert table.left_out == {"v": "neither numbers nor labels"}


def test_a_time_zone_that_is_only_an_offset():
    table = pcdist.load_table(
        shared_path("faults/offset_0530.parquet"), kinds={"t": "continuous", "tz": "continuous"}
    )
    assert table.rows == 6 and np.isfinite(table.values).all()
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


@pytest.mark.parametrize("name", ["lerobot_matrix", "lerobot_language", "lerobot_side_file"])
def test_datasets_of_lerobot(name):
    assert {"action[1]", "task"} <= pcdist.load_table(shared_path(f"faults/{name}")).variable_index.keys()


def test_long_lists_are_refused_before_they_are_unpacked_unless_they_are_dropped(monkeypatch):
    content = parquet(pl.DataFrame({"x": np.arange(100), "v": np.zeros((100, 5000))}), row_group_size=30)
    assert 4_000_000 <= unpacked_sizes(content)["v"] < 4_100_000
    collected, collect = set(), pl.LazyFrame.collect

    def watched(frame, **options):
        collected.update(frame.collect_schema())
        return collect(frame, **options)

    monkeypatch.setattr(pl.LazyFrame, "collect", watched)
    with pytest.raises(LimitExceeded, match="largest column is 'v'"):
        read_table(content, limits=Limits(max_bytes=10**6))
    assert list(read_table(content, TableOptions(drop=["v"]), Limits(max_bytes=10**6)).variable_index) == ["x"]
    assert "x" in collected and "v" not in collected


@pytest.mark.parametrize(
    "rows",
    [
        [{"a": 1.5, "inner": {f"k{row}": 1}} for row in range(8000)],
        [*[{"v": [[1]]}] * 5000, {"v": [[1] * 15_000]}],
    ],
    ids=["changing keys", "one large vector"],
)
def test_a_table_that_would_be_almost_empty_is_refused(rows):
    for source in (rows, json.dumps(rows).encode(), "\n".join(map(json.dumps, rows)).encode()):
        with pytest.raises(LimitExceeded, match="empty cells for each value"):
            pcdist.as_table(source)


def test_one_long_list_among_short_ones_is_refused():
    with pytest.raises(LimitExceeded, match="empty cells for each value"):
        pcdist.as_table(parquet(pl.DataFrame({"v": [[1]] * 8000 + [[1] * 8000]})))


@pytest.mark.parametrize("end", ["5", "5,6", '5,6,"le'])
def test_a_cut_last_line_alone_is_left_out(end):
    table = read(f'x,y,g\n1,,"top"\n3,4,"left"\n{end}')
    assert columns(table) == {"x": [1, 3], "y": [None, 4], "g": ["top", "left"]}
    assert table.warnings == (f"The last line, 4, is cut off and was left out: {end!r}.",)


def test_a_last_line_that_merely_has_no_line_end_is_a_row():
    assert columns(read('x,g\n1,top\n3,"left"'))["x"] == columns(read('x,g\n1,top\n3,"le\nft"'))["x"] == [1, 3]
    with pytest.raises(InvalidTable, match="Line 3 has 1 cell") as error:
        read("x,y\n1,2\n3\n4,5")
    assert "drop_missing" not in str(error.value)


def test_a_cut_last_line_of_json():
    table = read('{"x": 1}\n{"x": 2}\n{"x": 3, "y')
    assert columns(table) == {"x": [1, 2]} and "last line, 3, is cut off" in table.warnings[0]


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "a picture"),
        (b"\0\0\0\x18ftypmp42", "a video"),
        (b"net asia\n{\n\tnode c\n", "a circuit"),
        (b"BAYES\n2\n2 3\n2\n1 0\n", "a circuit"),
        (b'{"format": "pcdist-circuit", "version": 1}', "a circuit.*`compare`"),
    ],
)
def test_other_files_are_named_for_what_they_are(content, what):
    with pytest.raises(InvalidTable, match=what):
        pcdist.as_table(content)


@pytest.mark.parametrize("end", [bytes(9), b"3,gr" + bytes(9), "3,grü".encode()[:-1]])
def test_what_a_loss_of_power_leaves_at_the_end_is_left_out(end):
    table = pcdist.as_table("x,g\n1,grün\n2,rot\n".encode() + end)
    assert columns(table) == {"x": [1, 2], "g": ["grün", "rot"]} and "line, 4, is cut off" in table.warnings[0]
    assert columns(pcdist.as_table(b'{"x": 1}\n{"x": 2}\n{"x"' + bytes(9))) == {"x": [1, 2]}
    assert columns(pcdist.as_table(b"x,g\n1,th\xe9\n2,caf\xe9", encoding="cp1252"))["g"] == ["thé", "café"]


def test_a_map_with_structs_as_keys_is_a_list_of_pairs():
    pairs = pl.Series([[{"key": {"joint": 1}, "value": 0.5}]])
    frame = pl.DataFrame({"m": pairs.cast(pl.Map(pl.Struct({"joint": pl.Int64}), pl.Float64))})
    assert columns(pcdist.as_table(frame)) == {"m[0].key.joint": [1], "m[0].value": [0.5]}


def test_a_pattern_keeps_a_partition_that_has_one_value(tmp_path):
    (tmp_path / "arm=left").mkdir()
    (tmp_path / "arm=left" / "part.csv").write_text("x\n1\n2\n")
    assert columns(pcdist.load_table(tmp_path / "*" / "*.csv")) == {"x": [1, 2], "arm": ["left", "left"]}

import gzip
import io
import random
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pcdist
from pcdist.formats.limits import Limits
from pcdist.formats.tables import text
from pcdist.formats.tables.reading import read_table
from tests.shared import shared_path
from tests.tables import columns, parquet, read

COLUMNS = {
    "x": [0.25, -1.5, 1234.5, 2.0],
    "tries": [1, 4, 1200, 2],
    "grasp": ["top", "left side", "top", "none"],
    "ok": [True, False, True, True],
}
CLEAN = "x,tries,grasp,ok\n0.25,1,top,true\n-1.5,4,left side,false\n1234.5,1200,top,true\n2.0,2,none,true\n"
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")


def test_the_clean_file():
    table = read(CLEAN)
    assert columns(table) == COLUMNS
    assert [variable.kind for variable in table.variables] == ["continuous", "integer", "symbolic", "symbolic"]
    assert table.warnings == ()


SAME = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace("left side", '"left side"').replace(",", "   "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "thousands spaces": CLEAN.replace("1234", "1\u202f234").replace("1200", "1'200"),
    "byte-order mark": "\ufeff" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n \n,,,\n"),
    "title": "Monday's run, arm 2\n\n" + CLEAN,
    "padded title": "Report,,,\nExported,2024-01-31,,\n" + CLEAN,
    "comments": "# a,b,c,d\n# more\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "padded cells": CLEAN.replace(",", " , "),
    "quotes": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "index": pd.DataFrame(COLUMNS).to_csv(),
    "index saved twice": pd.read_csv(io.StringIO(pd.DataFrame(COLUMNS).to_csv())).to_csv(),
    "booleans": CLEAN.replace("true", "TRUE", 1).replace("false", "False"),
    "minus sign and exponent": CLEAN.replace("-1.5", "−15E-1"),
    "dates": HEADER + ",day\n" + BODY.replace("\n", ",31.01.2024\n"),
    "timestamps": HEADER + ",at\n" + BODY.replace("\n", ",2024-01-31T10:00:00.5Z\n"),
}


@pytest.mark.parametrize("name", SAME)
def test_other_ways_to_save_it_give_the_same_table(name):
    assert read(SAME[name]).id == read(CLEAN).id


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(CLEAN.encode()),
        parquet(pl.DataFrame(COLUMNS)),
        gzip.compress(parquet(pl.DataFrame(COLUMNS), row_group_size=1)),
        parquet(pl.DataFrame(COLUMNS).cast({"grasp": pl.Categorical, "x": pl.Decimal(10, 2), "tries": pl.UInt16})),
        COLUMNS,
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).lazy(),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype({"grasp": "category", "x": object}),
        pd.DataFrame(COLUMNS).assign(at=pd.Timestamp("2024-01-31")),
        pd.DataFrame(COLUMNS).to_dict("records"),
        pd.DataFrame(COLUMNS).to_records(index=False),
    ],
    ids=lambda data: type(data).__name__,
)
def test_other_containers_give_the_same_table(data):
    assert pcdist.as_table(data).id == read(CLEAN).id


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN.replace("-1.5", "broken"), "'x', line 3: 'broken' is not a number"),
        (CLEAN.replace("-1.5", ""), "'x', line 3: the value is missing"),
        ("\nTitle\n" + CLEAN.replace("\n-1.5", "\n\n-inf"), "'x', line 6: the value is infinite"),
        (CLEAN.replace("top", '"t\nop"', 1).replace("1200", "NA"), "'tries', line 5: the value is missing"),
        (CLEAN.replace("left side", "N/A"), "'grasp', line 3: the value is missing"),
        (CLEAN.replace(",false", ""), "Line 3 has 3 cell"),
        (CLEAN.replace("-1.5", "-1,5"), "Line 3 has 5 cell.*decimal comma"),
        (CLEAN.replace("none", '"none'), "opens on line 5 is never closed"),
        (CLEAN.replace("tries", "x"), "2 columns are called 'x'"),
        (CLEAN.replace("tries", ""), "Column 2 has values, but no name"),
        (CLEAN + CLEAN, "header is repeated on line 6"),
        (CLEAN + "1,1,Total,true\n", "Line 6 seems to hold totals"),
        ("a,b\n1,2.5\n2,3.5\n4,1.0\n7,7.0\n", "Line 5 seems to hold totals"),
        (HEADER + "\nm,count,,\n" + BODY, "line 2: 'm' is not a number.*units"),
        ("a;b\n1.234;1\n2.500;2\n", "'a', line 2: the mark in '1.234'.*`decimal`"),
        ('a,b\n"1,234",1\n"2,500",2\n', "'a', line 2: the mark in '1,234'.*`decimal`"),
        ("a;b\n1,5;1\n2.5;2\n3,5;3\n", "'a', line 3: '2.5' is not a number"),
        ("a,b\n12%,1\n15%,2\n", "'a' holds numbers with units"),
        ("x\n1,5\n2,5\n", "decimal commas, set `decimal`"),
        ("name,2019\n1.5,2\n2.5,3\n", "Line 1 may be a header or a row"),
        ("0,1\n0.5,0.25\n0.1,0.2\n", "header that numbers the columns"),
        ("rare,top\nleft,top\nleft,side\n", "Line 1 may be a header or a row"),
        ("1,\n2,3\n4,5\n", "'x2', line 1: the value is missing"),
        ("a,,\nb,2,3\nc,4,5\n", "Line 1"),
        ('{"a": 1, "b": 2}', "JSON"),
        ("k,y\na,2\nb,4\nTotal,6\nCount,2\n", "Line 4 seems to hold totals"),
        ("k,y\na,2\nb,4\nMean,3\n", "Line 4 seems to hold totals"),
        ('"a,b"\n"1,2"\n"3,4"\n', "Every row is one cell"),
        ("x,y\n'1.5,2\n'2.5,4\n", "'x' holds numbers with units or other text"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(content, message):
    with pytest.raises(pcdist.InvalidTable, match=message):
        pcdist.fit(read(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("0,1\n1,1\n", {}, {"x1": [0, 1], "x2": [1, 1]}),
        ("1.5,2", {}, {"x1": [1.5], "x2": [2]}),
        ("top,1.5\nside,2.5\n", {}, {"x1": ["top", "side"], "x2": [1.5, 2.5]}),
        ("a,b\nb,b\na,a\n", {}, {"x1": ["a", "b", "a"], "x2": ["b", "b", "a"]}),
        ("#f00,1\n#0f0,2\n", {}, {"x1": ["#f00", "#0f0"], "x2": [1, 2]}),
        ("1,5;2,5\n3,5;4\n", {}, {"x1": [1.5, 3.5], "x2": [2.5, 4]}),
        ("1,a;b\n2,c;d\n", {}, {"x1": [1, 2], "x2": ["a;b", "c;d"]}),
        ("grasp\ntop left\ntop right\n", {}, {"grasp": ["top left", "top right"]}),
        (",0,1\n0,0.5,3\n1,1.5,4\n", {}, {"0": [0.5, 1.5], "1": [3, 4]}),
        ("Report\nx y\n1 2\n3 4\n", {}, {"x": [1, 3], "y": [2, 4]}),
        ("My long title\nx y\n1 2\n3 4\n", {}, {"x": [1, 3], "y": [2, 4]}),
        ("k,y\npoor,2\ngood,4\naverage,9\n", {}, {"k": ["poor", "good", "average"], "y": [2, 4, 9]}),
        ("PAR1,b\n1,2\n", {}, {"PAR1": [1], "b": [2]}),
        ("a,b\nc,d\n", {"header": False}, {"x1": ["a", "c"], "x2": ["b", "d"]}),
        ("2019,2020\n1,2\n", {"header": True}, {"2019": [1], "2020": [2]}),
        ("x\n1,5\n2,5\n", {"decimal": ","}, {"x": [1.5, 2.5]}),
        ("a;b\n1.234;1\n", {"decimal": ","}, {"a": [1234], "b": [1]}),
        ("a;b\n1.234;1\n", {"decimal": "."}, {"a": [1.234], "b": [1]}),
        ("a\n1,2;3\n", {"separator": "\t"}, {"a": ["1,2;3"]}),
        ("a,b\nm,s\n1,2\n", {"skip_lines": [2]}, {"a": [1], "b": [2]}),
        ("a,b\n1,\n2,x\n", {"drop": ["b"]}, {"a": [1, 2]}),
        ("a,b\n1,u\n,v\ninf,w\n5\n2,u\n", {"drop_missing": True}, {"a": [1, 2], "b": ["u", "u"]}),
        (
            "a,b\n007,NA\n7,EU\n",
            {"kinds": {"a": "symbolic", "b": "symbolic"}},
            {"a": ["007", "7"], "b": ["NA", "EU"]},
        ),
        ("a\n10\n9\n", {"kinds": {"a": "symbolic"}}, {"a": [10, 9]}),
        ("t\n1970-01-02\n1970-01-01 01:00:01+01:00\n", {"kinds": {"t": "continuous"}}, {"t": [86400, 1]}),
    ],
)
def test_headers_and_options(content, options, expected):
    assert columns(read(content, **options)) == expected


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (SAME["dates"], "'day' holds dates or times and was left out"),
        (SAME["title"], "skipped as a title"),
        (CLEAN.replace("none", "Top"), "'Top' and 'top'"),
        (CLEAN.replace("false", "flase"), "mostly true or false, but also 'flase'"),
        ("x\n12 kg\n13 kg\n", "labels, such as '12 kg', and not as numbers"),
        (CLEAN.replace("none", "7"), "also holds numbers such as '7'"),
        ("a\n2.0\n3.0\n", "only whole numbers"),
        ("id\n" + "\n".join(map(str, range(40))), "a value of their own"),
        ("day\n45366\n45367\n", "perhaps dates"),
        ("a\n9007199254740993\n5\n", "past ±2^53"),
    ],
)
def test_what_may_surprise_is_told(content, warning):
    assert warning in " ".join(read(content).warnings)


def test_kinds_are_overridden_or_refused():
    table = read(CLEAN, kinds={"tries": "continuous", "ok": "integer"})
    assert [variable.kind for variable in table.variables] == ["continuous", "continuous", "symbolic", "integer"]
    assert pcdist.as_table(read(CLEAN), kinds={"tries": "continuous", "ok": "integer"}).id == table.id
    with pytest.raises(pcdist.InvalidTable, match=r"cannot be integer: line 2 holds 0\.25"):
        read(CLEAN, kinds={"x": "integer"})
    with pytest.raises(pcdist.InvalidTable, match="no column 'y'"):
        read(CLEAN, kinds={"y": "integer"})


def test_an_encoding_is_asked_for():
    content = "größe\n1.5\n".encode("cp1252")
    with pytest.raises(pcdist.InvalidTable, match="`encoding`"):
        pcdist.as_table(content)
    assert columns(pcdist.as_table(content, encoding="cp1252")) == {"größe": [1.5]}


def test_arrays_have_numbered_columns_and_integers_where_they_can():
    array = np.array([[0.0, 0.5], [1.0, 2.0]])
    for data in (array, pd.DataFrame(array).astype({0: int}), [[0, 0.5], [1, 2.0]]):
        assert pcdist.as_table(data).id == read("0,0.5\n1,2.0\n").id


def test_zeros_and_ones_saved_as_floats_are_integers():
    file = io.BytesIO()
    np.savetxt(file, [[0, 1, 0], [1, 1, 0]])
    assert pcdist.as_table(file.getvalue()).id == read("0,1,0\n1,1,0\n").id


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1.0, 2.0, "oops"]}, "'x', row 3: 'oops' is not a number"),
        (pd.DataFrame({"x": [1.0, np.nan]}), "'x', row 2: the value is missing"),
        (pd.DataFrame({"x": ["a", None]}), "'x', row 2: the value is missing"),
        (pd.DataFrame({"x": pd.array([1, None])}), "'x', row 2: the value is missing"),
        ({"x": [[1], 2]}, "'x' mixes vectors and single values"),
        ({"x": [1, pd.NA]}, "'x', row 2: the value is missing"),
        ({"x": [1], "y": [1, 2]}, "differ in length"),
        ({"x": []}, "no rows"),
        ({"x": pd.Categorical(["a", None])}, "'x', row 2: the value is missing"),
        (np.ma.array([[1.5], [2.5]], mask=[[0], [1]]), "'x1', row 2: the value is missing"),
        ({"x": [object()]}, "'x'"),
        ({"x": [date(2024, 1, 31)]}, "No column is left"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        ([[1, 2], [3]], "'x1'"),
        (5, "not int"),
        ("no such file.csv", "cannot be read"),
    ],
)
def test_bad_objects_are_refused(data, message):
    with pytest.raises(pcdist.InvalidInput, match=message):
        pcdist.fit(data)


def test_lines_are_counted_across_batches(monkeypatch):
    monkeypatch.setattr(text, "BATCH_CHARACTERS", 25)
    content = "a,b\n" + '1,"u\nv"\n2,w\n\n3,w\n4,w\n5,w\n6,w\n' * 5
    assert columns(read(content)) == {"a": [1, 2, 3, 4, 5, 6] * 5, "b": ["u\nv", *"wwwww"] * 5}
    with pytest.raises(pcdist.InvalidTable, match="line 42"):
        read(content + ",w\n").complete()


@pytest.mark.parametrize("last", ["0.5;1.250;top", "NA;1.250;top", ";1.250;top", "1'000.5;1.250;top"])
def test_a_long_file_reads_like_a_short_one(monkeypatch, last):
    content = "x;y;g\n" + "".join(f"{row / 7:.4f};1.{row:03};left\n" for row in range(900)) + last
    short = read(content)
    monkeypatch.setattr(text, "BATCH_CHARACTERS", 1500)
    assert columns(read(content)) == columns(short) and read(content).id == short.id
    with pytest.raises(pcdist.InvalidTable, match="'x', line 903: 'oops'"):
        read(content + "\noops;1.5;top")


def test_names_are_no_patterns():
    cells = {"^a.*$": ["u", "v"], "*": [[1], [2]]}
    for data in (cells, parquet(pl.DataFrame(cells))):
        assert columns(pcdist.as_table(data)) == {"^a.*$": ["u", "v"], "*[0]": [1, 2]}


@pytest.mark.parametrize(
    ("make", "limits"),
    [
        (lambda: gzip.compress(b"1\n" * 10**6), {"max_bytes": 10**5}),
        (lambda: b"1\n" * 100, {"max_rows": 99}),
        (lambda: b"1," * 100, {"max_variables": 50}),
        (lambda: parquet(pl.DataFrame({"x": np.zeros(10**6)})), {"max_bytes": 10**6}),
        (lambda: parquet(pl.DataFrame({"x": ["a" * 10**7]}), statistics=False), {"max_bytes": 10**6}),
        (lambda: parquet(pl.DataFrame({"x": ["a" * 10**4] * 1000}).cast(pl.Categorical)), {"max_bytes": 10**6}),
        (lambda: parquet(pl.DataFrame({"x": [[0] * 10**6]})), {"max_bytes": 10**6}),
    ],
)
def test_a_file_past_a_limit_is_refused(make, limits):
    with pytest.raises(pcdist.LimitExceeded, match=next(iter(limits))):
        read_table(make(), limits=Limits(**limits))


def mutated(data, generator):
    data = bytearray(data)
    for _ in range(generator.randint(1, 4)):
        at = generator.randrange(len(data) + 1)
        new = generator.choice([b"", generator.randbytes(1), *(bytes([byte]) for byte in b',;\t\n\r". #-e09')])
        data[at : at + generator.choice([0, 1, 1, 1, 9])] = new
    return bytes(data)


def test_a_mutated_file_gives_a_table_or_one_of_our_errors():
    generator = random.Random(0)
    samples = [content.encode() for content in SAME.values()] + [parquet(pl.DataFrame(COLUMNS))] * 8
    outcomes = set()
    for _ in range(500):
        try:
            table = pcdist.as_table(
                mutated(generator.choice(samples), generator), drop_missing=generator.random() < 0.3
            )
        except pcdist.PcdistError:
            outcomes.add("refused")
        else:
            assert table.rows
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


def test_a_density_benchmark_keeps_its_first_row():
    path = shared_path("public/density/nltcs.test.data.gz")
    table = pcdist.load_table(path)
    assert table.variables == tuple(pcdist.Variable(f"x{number}", "integer") for number in range(1, 17))
    assert np.array_equal(table.values, np.loadtxt(path, delimiter=","))


def test_a_joint_schema_keeps_every_cell():
    first = read("n,grasp,code\n1,top,1\n2,side,2\n")
    second = read("CODE,Grasp,n\nmany,left,0.5\nfew,top,2\n2,top,3\n")
    p, q = pcdist.joint_schema([first, second])
    assert p.variables == q.variables
    assert p.variables[0].kind == "continuous"
    assert columns(p) == {"n": [1, 2], "grasp": ["top", "side"], "code": ["1", "2"]}
    assert columns(q) == {"n": [0.5, 2, 3], "grasp": ["left", "top", "top"], "code": ["many", "few", "2"]}


def test_tables_without_a_joint_schema():
    with pytest.raises(pcdist.InvalidTable, match="only table 1 has 'a'; only table 2 has 'b'"):
        pcdist.joint_schema([read("a\n1\n"), read("b\n1\n")])
    with pytest.raises(pcdist.InvalidTable, match="numbers in one table, but text"):
        pcdist.joint_schema([read("a\n1.5\n"), read("a\nword\n")])


def test_a_missing_cell_in_the_only_column_is_no_blank_row():
    file = pd.DataFrame({"x": [1.5, None, 2.5]}).to_csv(index=False)
    with pytest.raises(pcdist.InvalidTable, match="'x', line 3: the value is missing"):
        read(file).complete()
    assert columns(read(file, drop_missing=True)) == columns(read('x\n"1.5"\n\n2.5\n')) == {"x": [1.5, 2.5]}
    assert columns(read('x,y\n1,2\n""\n3,4\n')) == {"x": [1, 3], "y": [2, 4]}


@pytest.mark.parametrize("cell", ["-0,7", "1,07"])
def test_one_column_of_decimal_commas_without_a_header(cell):
    file = f"0,5\n{cell}\n2,75\n"
    with pytest.raises(pcdist.InvalidTable, match=r"Line 2 .* decimal comma"):
        read(file)
    assert columns(read(file, decimal=",")) == {"x1": [0.5, float(cell.replace(",", ".")), 2.75]}
    assert columns(read(file, separator=","))["x2"] == [5, 7, 75]


@pytest.mark.parametrize("cell", ["1.0D+00", "np.float64(0.5)", "tensor(1.)", "tensor([-0.5])", "[0.5 m]"])
def test_printed_numbers_do_not_pass_for_labels(cell):
    with pytest.raises(pcdist.InvalidTable, match="'x' holds numbers with"):
        read(f"x,y\n{cell},1\n{cell},2\n")


def test_a_repeated_header_among_labels():
    with pytest.raises(pcdist.InvalidTable, match="repeated on line 4"):
        read("g,h\na,u\nb,h\ng,h\na,v\n", header=True)


def test_a_title_with_as_many_commas_as_the_header():
    with pytest.raises(pcdist.InvalidTable, match=r"line 2.*title above it"):
        read("Robot run, Monday\nx,n\n1.5,1\n2.5,2\n3.5,2\n")


def test_32_bit_floats_meet_their_decimals():
    frame = pl.DataFrame({"x": [0.1, 0.1, 0.1], "y": [0.3, 1 / 3, 2e-9]}).cast(pl.Float32)
    binary, decimal = pcdist.as_table(parquet(frame)), read(frame.write_csv())
    assert columns(decimal)["x"] == [0.1] * 3 != columns(binary)["x"]
    for p, q in ((binary, decimal), (decimal, binary)):
        assert pcdist.compare(p, q).l1 == 0
    assert pcdist.l1(pcdist.fit(binary), pcdist.fit(decimal)).l1 < 1e-6


@pytest.mark.parametrize(("left", "right"), [([0.5, 2.0], [0.1, 0.2]), ([float(np.float32(0.1))], [0.1, 1 / 3])])
def test_other_numbers_keep_their_digits_in_a_joint_schema(left, right):
    tables = pcdist.joint_schema([pcdist.as_table({"x": each}) for each in (left, right)])
    assert [columns(table)["x"] for table in tables] == [left, right]

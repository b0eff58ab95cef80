"""Tables as other programs and other countries save them, and files that only pass for tables."""

import bz2
import io
import json
import lzma
import math
import zipfile
from datetime import datetime

import openpyxl
import pytest

import pcdist
from tests.tables import columns, read

COLUMNS = {"x": [0.25, -1.5, 3.0], "g": ["left", "schräg", "left"]}
CLEAN = "x,g\n0.25,left\n-1.5,schräg\n3.0,left\n"
LINES = '{"x":0.25,"g":"left"}\n{"g":"schr\\u00e4g","x":-1.5}\n\n{"x":3,"g":"left"}\n'
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def archive():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr("log.csv", CLEAN)
    return file.getvalue()


SAME = {
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "JSON Lines": LINES.encode(),
    "JSON Lines with a comment": f"// Monday\n{LINES}".encode(),
    "JSON Lines from PowerShell": LINES.replace("\n", "\r\n").encode("utf-16"),
    "JSON records": json.dumps([json.loads(line) for line in LINES.split()], indent=1).encode("utf-8-sig"),
    "R": '"x" "g"\n"1" 0.25 "left"\n"2" -1.5 "schräg"\n"7" 3 "left"\n'.encode(),
    "R with tabs and no quotes": "x\tg\n1\t0.25\tleft\n2\t-1.5\tschräg\n3\t3\tleft\n".encode(),
    "R's write.csv2": '"";"x";"g"\n"1";0,25;"left"\n"2";-1,5;"schräg"\n"3";3;"left"\n'.encode(),
    "MATLAB": ("% Monday\n% " + CLEAN.replace(",", " ")).encode(),
    "MATLAB with commas": ("% x g\n" + CLEAN[4:]).encode(),
    "MATLAB without a space": ("%" + CLEAN.replace(",", " ")).encode(),
    "gnuplot": ("#\t" + CLEAN.replace(",", "\t")).encode(),
    "JSON Lines that are long": LINES.replace("{", "{" + " " * 300_000, 1).encode(),
    "workbook": workbook(log=ROWS),
    "workbook with a title": workbook(
        note=[["windy"], ["and wet"]], log=[["Monday"], [], *ROWS, [], [None, None]]
    ),
    "workbook with a margin": workbook(log=[[], *([None, *row] for row in ROWS)]),
    "workbook with dates": workbook(log=[["x", "g", "at"], *([*row, datetime(2024, 1, 31)] for row in ROWS[1:])]),
}


@pytest.mark.parametrize("name", SAME)
def test_they_give_the_clean_table(name):
    assert columns(read(CLEAN)) == COLUMNS
    assert pcdist.as_table(SAME[name]).id == read(CLEAN).id


def test_a_workbook_may_hold_numbers_as_text():
    content = workbook(log=[["x", "y"], [0.125, "1,250"], [1.125, "2,500"]])
    assert columns(pcdist.as_table(content, decimal=",")) == {"x": [0.125, 1.125], "y": [1.25, 2.5]}


def test_text_in_a_workbook_does_not_change_its_stored_numbers():
    content = workbook(log=[["x", "y"], [1.234, "1,5"], [2.345, 1.125], [3.456, "2,250"]])
    assert columns(pcdist.as_table(content)) == {"x": [1.234, 2.345, 3.456], "y": [1.5, 1.125, 2.25]}
    with pytest.raises(pcdist.InvalidTable, match=r"'1,250'.*Set `decimal`"):
        pcdist.as_table(workbook(log=[["x", "y"], [0.5, "1,250"], [1.5, "2,500"]]))


def test_a_column_may_be_called_as_a_comment_begins():
    assert columns(pcdist.as_table(workbook(log=[["#", "x"], [1, 0.5], [2, 1.5]]))) == {
        "#": [1, 2],
        "x": [0.5, 1.5],
    }


@pytest.mark.parametrize("header", [None, True])
def test_a_note_beside_the_table_is_named_by_its_line(header):
    rows = [["x", "y"], *([row / 8, row / 4] for row in range(8))]
    rows[6] += [None, "checked"]
    with pytest.raises(pcdist.InvalidTable, match=r"Line 7 .* lack a name"):
        pcdist.as_table(workbook(log=rows), header=header)


def test_a_measurement_may_have_the_name_of_a_version():
    assert read("fw\n" + "".join(f"{row / 8}\n" for row in range(30))).variables[0].kind == "continuous"


def test_a_sheet_is_asked_for():
    content = workbook(Monday=[["a"], [1], [2]], Friday=[*ROWS, ["oops", "left"]])
    with pytest.raises(pcdist.InvalidTable, match=r"'Monday', 'Friday'\. Set `sheet`"):
        pcdist.as_table(content)
    assert columns(pcdist.as_table(content, sheet="monday")) == {"a": [1, 2]}
    with pytest.raises(pcdist.InvalidTable, match="'x', line 5: 'oops'"):
        pcdist.as_table(content, sheet="Friday")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:11\nsize 12345\n", "Git LFS pointer"),
        (archive(), "zip archive"),
        (bz2.compress(b"x\n1\n"), "bzip2"),
        (lzma.compress(b"x\n1\n"), "xz"),
        (workbook(log=ROWS).replace(b"PK\x03\x04", b"PK\x03\x04\0"), "workbook is damaged"),
        (b"network r {\n}\nvariable rain {\n  type discrete [ 2 ] { yes, no };\n}\n", "a circuit"),
        (b"(0.4*(Gaussian(V0|mean=0.0;stdev=1.0)) + 0.6*(Gaussian(V0|mean=1.0;stdev=1.0)))", "a circuit"),
        (b"Notes on the run\n\nThe arm was slow on Monday.\nWe changed the tool at noon.\n", "no table"),
        (b"speed: 3\ngain: 0.5\nrate: 100\n", "no table"),
        (b"[arm]\nspeed = 3\ngain = 0.5\n", "no table"),
        (b"import os\n\ndef main():\n    x = os.getcwd()\n    print(x)\n", "no table"),
        (b"int main() {\n  int x = 1;\n  return x;\n}\n", "no table"),
        (b"# Title\n\n- one thing\n- another\n", "no table"),
        (b"<robot>\n<link/>\n<link/>\n</robot>\n", "no table"),
        (b"header:\n  seq: 1\nx: 0.5\n---\n" * 4, "no table"),
        (b"2024-01-01 10:00:00,123 INFO arm moved\n2024-01-01 10:00:01,456 WARNING arm is hot\n", "no table"),
        (b"x y\n0.5 1.5\n2.5 3.5\n# end\n", "line 4: '#' is not a number"),
        (b"x,g\n-,-\n0.5,top\n1.5,left\n", "Line 2 .* row of units"),
        (b'{"x": 1}\n{"x": 2\n{"x": 3}\n', "Line 2 is no JSON object"),
        (b'// Monday\n[\n{"x": 1, "y": 2},\n{"x": 3, "y": 4}\n]', "JSON below a comment"),
        (b'[{"x": 1}, 2]', "Item 2 of the array is no JSON object"),
        (b'[{"x": 1}, {"x"', "truncated"),
    ],
)
def test_what_is_no_table_is_refused(content, message):
    with pytest.raises(pcdist.InvalidTable, match=message):
        pcdist.as_table(content)


@pytest.mark.parametrize(
    ("true", "false"),
    [("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("Verdadero", "Falso"), ("ИСТИНА", "ЛОЖЬ"), ("SAND", "FALSK")],
)
def test_booleans_in_other_languages(true, false):
    assert read(f"x;ok\n0,5;{true}\n1,5;{false}\n").id == read("x,ok\n0.5,TRUE\n1.5,FALSE\n").id


@pytest.mark.parametrize(
    "cell", ["-nan(ind)", "nan(snan)", ".nan", ".NaN", "1.#QNAN", "-1.#IND00", "#NV", "#WERT!"]
)
def test_other_spellings_of_missing(cell):
    assert columns(read(f"x,y\n0.5,{cell}\n1.5,2.5\n")) == {"x": [0.5, 1.5], "y": [None, 2.5]}


@pytest.mark.parametrize(
    "moment",
    [
        "2024-01-01 10:00:00 CET",
        "2024-01-01 10:00:00 +0100 CET",
        "2024-01-01T10:00:00+01:00[Europe/Berlin]",
        "2024-01-01 10:00:00 America/New_York",
        "01.01.2024 10:00 GMT+1",
        "Mon Jan  1 10:00:00 CET 2024",
        "Mon, 01 Jan 2024 10:00:00 GMT",
        "2024-01-01_10-00-00",
        "20240101T100000Z",
        "1/5/2024, 3:04:05\u202fPM",
        "2024/01/05/10:00:00.123",
        "05/Jan/2024:10:00:00 +0000",
        "2024-Jan-05 10:00:00",
        "5 février 2024",
        "2024年1月5日",
        "0 days 00:00:01.500000",
    ],
)
def test_other_spellings_of_dates(moment):
    assert read(f't,x\n"{moment}",0.5\n"{moment}",1.5\n').left_out == {"t": "dates or times"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n.inf\n-1.#INF\n0.5\n", {"x": [math.inf, -math.inf, 0.5]}),
        ("x,ground\n1,sand\n2,sand\n", {"x": [1, 2], "ground": ["sand", "sand"]}),
        ("%time,id,x\n17,,0.5\n18,,1.5\n", {"%time": [17, 18], "id": [None, None], "x": [0.5, 1.5]}),
        ("2021,2022\n0.5,0.25\n0.75,1.5\n", {"2021": [0.5, 0.75], "2022": [0.25, 1.5]}),
        ("%time,field.header.frame_id\n17,\n18,\n", {"%time": [17, 18]}),
        ("2021,2022,2023\n2005,3,1\n", {"2021": [2005], "2022": [3], "2023": [1]}),
        ("0,5\n" + "0.5,5.5\n" * 6, {"x1": [0] + [0.5] * 6, "x2": [5] + [5.5] * 6}),
        ("x,g\n1,6:00 shift\n2,#HELP!\n", {"x": [1, 2], "g": ["6:00 shift", "#HELP!"]}),
        ("a,b\n5,\n" + ",1\n" * 5 + "5,\n", {"a": [5, *[None] * 5, 5], "b": [None, *[1] * 5, None]}),
        ("2023;2022\n5;7\n6;9\n", {"2023": [5, 6], "2022": [7, 9]}),
        ("2001,2003\n2002,2004\n1999,2010\n", {"x1": [2001, 2002, 1999], "x2": [2003, 2004, 2010]}),
        ("x,fw\n1,1.1\n2,1.10\n", {"x": [1, 2], "fw": ["1.1", "1.10"]}),
        ("x,Firmware_Version\n1,1.10\n", {"x": [1], "Firmware_Version": ["1.10"]}),
        ("x,version\n1,1.2.10\n", {"x": [1], "version": ["1.2.10"]}),
        ("x,conversion\n1,1.10\n", {"x": [1], "conversion": [1.1]}),
        ("code\n01\n1\n001\n", {"code": ["01", "1", "001"]}),
        ("x,g\n1,left\u00a0side\n2,left side\n", {"x": [1, 2], "g": ["left side"] * 2}),
        ("hour\n08\n09\n10\n", {"hour": [8, 9, 10]}),
        ('{"x":NaN,"y":1}\n{"x":0.5}\n', {"x": [None, 0.5], "y": [1, None]}),
    ],
)
def test_right_values(content, expected):
    assert columns(read(content)) == expected


@pytest.mark.parametrize("header", ["400,410,420", "2024-01-01,2024-01-02,2024-01-03", "100.5,200.5,300.5"])
def test_a_first_row_unlike_the_others_is_asked_about(header):
    with pytest.raises(pcdist.InvalidTable, match="Line 1 may be a header or a row"):
        read(header + "\n0.5,0.25,1.5\n0.75,0.5,1.25\n" * 4)


def test_one_number_in_two_spellings_is_named():
    assert "'1.1' and '1.10', which count as one" in read("x,v\n1,1.1\n2,1.10\n").warnings[0]


def test_lines_of_only_separators_among_the_rows_are_named():
    table = read("x,y\n,\n1,2\n,\n\n,\n3,4\n,\n")
    assert table.rows == 2 and "2 line(s) of only separators, such as line 4" in table.warnings[0]


@pytest.mark.parametrize("name", ["release", "sw", "Software", "os_build", "version_no", "firmware id", "arm_fw"])
def test_a_version_that_is_alone_in_its_log_keeps_its_zero(name):
    assert columns(read(f"{name},x\n1.10,1\n1.10,2\n"))[name] == ["1.10", "1.10"]


def test_the_bounds_of_bins_are_labels():
    assert columns(read("co2,x\n<7.5,1\n>=7.5,2\n<7.5,3\n"))["co2"] == ["<7.5", ">=7.5", "<7.5"]

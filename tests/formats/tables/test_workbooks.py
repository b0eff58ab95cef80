"""Workbooks with formulas, in the strict format, and of hostile shapes."""

import io
import zipfile
from datetime import datetime
from pathlib import Path

import pytest

import pcdist
from pcdist.errors import InvalidInput, InvalidTable, LimitExceeded
from tests.formats.tables.test_other_programs import workbook
from tests.tables import columns

FORMULAS = [["x", "y"], [1.5, "=A2*2"], [0, "=A3*2"]]


def rewritten(content, *replacements):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            text = old.read(name).decode().replace("<v></v>", "<v />").replace("<v/>", "<v />")
            for before, after in replacements:
                text = text.replace(before, after)
            new.writestr(name, text)
    return file.getvalue()


@pytest.mark.parametrize("saved", ["<v />", "", "<v>0</v>"], ids=["openpyxl", "no value", "XlsxWriter"])
def test_formulas_that_were_never_calculated_are_refused(saved):
    content = rewritten(workbook(log=FORMULAS), ("<v />", saved))
    with pytest.raises(InvalidTable, match=r"Cell B2 has a formula that was never calculated.*recalculate"):
        pcdist.as_table(content)
    assert columns(pcdist.as_table(content, drop=["y"])) == {"x": [1.5, 0]}


def test_calculated_formulas_are_read_even_if_they_give_zero():
    content = workbook(log=FORMULAS)
    zeros = rewritten(content, ("<v />", "<v>0</v>"), ('fullCalcOnLoad="1"', ""))
    assert columns(pcdist.as_table(zeros))["y"] == [0, 0]
    given = rewritten(content, ("A2*2</f><v />", "A2*2</f><v>3</v>"), ("<v />", "<v>0</v>"))
    assert columns(pcdist.as_table(given))["y"] == [3, 0]


def test_a_formula_in_a_skipped_row_does_not_matter():
    content = workbook(log=[["x"], [1], [2], ["=SUM(A2:A3)"]])
    assert columns(pcdist.as_table(content, skip_lines=[4])) == {"x": [1, 2]}


def test_a_workbook_that_libreoffice_saved():
    table = pcdist.load_table(Path(__file__).parents[2] / "fixtures" / "libreoffice.xlsx")
    assert columns(table) == {
        "x": [1.5, 0, -2.25],
        "twice": [3, 0, -4.5],
        "inverse": [pytest.approx(2 / 3), None, pytest.approx(-4 / 9)],
        "sign": ["größer", None, "less"],
        "positive": [True, False, False],
    }
    assert table.times[1][0] == (datetime(2024, 1, 31, 14, 2, 10) - datetime(1970, 1, 1)).total_seconds()


def test_the_strict_format():
    content = rewritten(
        workbook(log=[["x", "g"], [0.5, "top"], [1.5, "left"]]),
        ("schemas.openxmlformats.org/spreadsheetml/2006/main", "purl.oclc.org/ooxml/spreadsheetml/main"),
        ("schemas.openxmlformats.org/officeDocument/2006/", "purl.oclc.org/ooxml/officeDocument/"),
    )
    assert columns(pcdist.as_table(content)) == {"x": [0.5, 1.5], "g": ["top", "left"]}


def test_a_styled_cell_far_to_the_right_makes_no_columns():
    content = rewritten(workbook(log=[["x"], [1], [2]]), ("</row>", '<c r="XFD1" s="0"/></row>'))
    assert columns(pcdist.as_table(content)) == {"x": [1, 2]}


@pytest.mark.parametrize("place", ["<sheetData>", "<sheets>", "</fonts>"])
def test_deep_nesting_is_refused_in_any_part(place):
    with pytest.raises(LimitExceeded, match="nesting"):
        pcdist.as_table(rewritten(workbook(log=[["x"], [1]]), (place, place + "<a>" * 100_000)))


def test_a_sheet_that_is_too_wide_or_almost_empty_is_refused():
    content = workbook(log=[["x"], *[[1]] * 2000])
    with pytest.raises(LimitExceeded, match="far from the rest"):
        pcdist.as_table(rewritten(content, ('r="A1"', 'r="XFD1"')))
    with pytest.raises(InvalidInput, match="damaged"):
        pcdist.as_table(rewritten(content, ('<row r="1">', '<row r="1">' + "<c><v>1</v></c>" * 20_000)))


def test_what_excel_escapes_in_text():
    content = rewritten(
        workbook(log=[["x", "g"], [1, "ONE"], [2, "TWO"]]), ("ONE", "a_x000D_b"), ("TWO", "_x005F_x0009_")
    )
    assert columns(pcdist.as_table(content))["g"] == ["a b", "_x0009_"]

"""A column of times is left out, but kept for saying when something happened."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import pcdist
from pcdist.formats.tables.writing import write_parquet
from tests.tables import read

OF_DAY = 14 * 3600 + 2 * 60 + 10
MOMENT = datetime(2024, 1, 31, tzinfo=UTC).timestamp() + OF_DAY


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("2024-01-31T14:02:10.5+05:30", MOMENT + 0.5),
        ("2024-01-31 14:02:10Z", MOMENT),
        ("31.01.2024 14:02:10", MOMENT),
        ("01/31/2024 2:02:10 PM", OF_DAY),
        ("14:02:10", OF_DAY),
        (datetime(2024, 1, 31, 14, 2, 10, tzinfo=ZoneInfo("Europe/Berlin")), MOMENT),
        (time(14, 2, 10), OF_DAY),
    ],
)
def test_times_are_those_of_the_wall_clock(cell, seconds):
    name, found = pcdist.as_table({"day": ["2024-01-31"] * 3, "at": [cell, None, cell], "x": [1, 2, 3]}).times
    assert name == "at" and np.array_equal(found, [seconds, np.nan, seconds], equal_nan=True)


def test_times_stay_with_their_rows(tmp_path):
    text = "at,x,y\n00:00:01,1,1\n00:00:02,,1\n00:00:03,3,1\n"
    table = read(text)
    assert table.take(np.array([2, 0])).select(["x"]).times[1].tolist() == [3, 1]
    assert pcdist.as_table(table, drop_missing=True).times[1].tolist() == [1, 3]
    again = pcdist.as_table(write_parquet(table))
    assert (again.id, again.warnings, again.times[1].tolist()) == (table.id, table.warnings, [1, 2, 3])
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(text)
    assert pcdist.load_table(tmp_path).times[1].tolist() == [1, 2, 3] * 2


def test_a_comparison_need_not_repeat_what_it_lists_as_left_out():
    table = read(",at,n\n0,00:00:01,1.0\n1,00:00:02,2.0\n")
    assert len(table.warnings) == 3
    assert table.warnings_besides(table.left_out) == [table.warnings[2]]
    assert table.warnings_besides({*table.left_out, "n"}) == []

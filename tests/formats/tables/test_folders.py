"""Columns that a log keeps in the names of its folders, or in a list of tasks."""

import json

import polars as pl
import pytest

import pcdist
from pcdist.client.sources import table_files
from pcdist.formats.limits import DEFAULT_LIMITS
from pcdist.formats.tables.options import DEFAULT_TABLE_OPTIONS
from pcdist.formats.tables.reading import read_log
from pcdist.formats.tables.writing import as_frame


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(path)


def as_uploaded(source):
    files = [(file.name, file.content) for file in table_files(source, {})]
    return read_log(files, DEFAULT_TABLE_OPTIONS, DEFAULT_LIMITS)


def lerobot(folder, tasks, version):
    numbers = [tasks.index(task) for task in ("pick", "place", "pick")]
    write(folder / "data/chunk-000/file-000.parquet", x=[0.5, 1.5, 2.5], task_index=numbers)
    write(folder / "sarm_progress.parquet", progress=[0.1])
    (folder / "meta").mkdir()
    (folder / "meta/info.json").write_text("{}")
    if version == 3:
        write(folder / "meta/tasks.parquet", task_index=[0, 1], __index_level_0__=tasks)
    else:
        lines = [json.dumps({"task_index": number, "task": task}) for number, task in enumerate(tasks)]
        (folder / "meta/tasks.jsonl").write_text("\n".join(lines) + "\n")
    return folder


@pytest.mark.parametrize("part", ["", "data", "data/*/*.parquet", "data/chunk-000/file-000.parquet"])
def test_tasks_are_read_by_name_however_they_are_numbered(tmp_path, part):
    first = lerobot(tmp_path / "a", ["pick", "place"], 3) / part
    second = lerobot(tmp_path / "b", ["place", "pick"], 2) / part
    table = pcdist.load_table(first)
    assert as_frame(table).to_dict(as_series=False) == {"x": [0.5, 1.5, 2.5], "task": ["pick", "place", "pick"]}
    assert list(table.left_out) == ["task_index"]
    assert table.id == pcdist.load_table(second).id == as_uploaded(second).id
    assert as_frame(pcdist.load_table(tmp_path))["task"].to_list() == ["pick", "place", "pick"] * 2


def test_the_numbers_of_tasks_can_be_asked_for_or_dropped(tmp_path):
    lerobot(tmp_path, ["place", "pick"], 3)
    assert as_frame(pcdist.load_table(tmp_path, kinds={"task_index": "integer"}))["task_index"][0] == 1
    assert list(pcdist.load_table(tmp_path, drop=["task_index"]).variable_index) == ["x"]


def test_partitions_are_columns(tmp_path):
    write(tmp_path / "arm=left%20one/shift=1/0.parquet", x=[0.5])
    write(tmp_path / "arm=left%20one/shift=2/0.parquet", x=[1.5])
    write(tmp_path / "arm=right/shift=__HIVE_DEFAULT_PARTITION__/0.parquet", x=[2.5])
    table = pcdist.load_table(tmp_path)
    assert as_frame(table).rows() == [(0.5, "left one", 1), (1.5, "left one", 2), (2.5, "right", None)]
    assert as_uploaded(tmp_path).id == table.id
    one = tmp_path / "arm=left%20one"
    assert list(pcdist.load_table(one).variable_index) == list(as_uploaded(one).variable_index) == ["x", "shift"]

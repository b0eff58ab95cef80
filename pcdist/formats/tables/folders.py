"""The columns that a log keeps outside its tables: in the names of its folders, or in LeRobot's list of tasks."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

import polars as pl

from pcdist.errors import InvalidTable
from pcdist.formats.contents import decoded
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells
from pcdist.formats.tables.json_lines import json_lines_cells
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.parquet import parquet_cells
from pcdist.formats.tables.paths import TASK_LISTS
from pcdist.formats.tables.recognition import is_parquet

_NUMBER, _NAME = "task_index", "task"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def with_partitions(cells: Cells, file: str) -> Cells:
    """Spark, Arrow and DuckDB write the rows whose `arm` is `left` into a folder arm=left, without that column."""
    folders = {unquote(key): unquote(value) for key, value in re.findall(r"(?:^|/)([^/=]+)=([^/]*)(?=/)", file)}
    added = {name: "" if value == _NO_VALUE else value for name, value in folders.items()}
    added = {name: value for name, value in added.items() if name not in cells.names}
    columns = [pl.repeat(value, cells.rows, eager=True) for value in added.values()]
    return cells._replace(names=[*cells.names, *added], columns=[*cells.columns, *columns])


def dataset_of_tasks(file: str) -> str | None:
    """If the file is a list of tasks, how the names of its dataset's files begin."""
    return next((file.removesuffix(name) for name in TASK_LISTS if f"/{file}".endswith(f"/{name}")), None)


def task_names(content: bytes, limits: Limits) -> dict[int, str]:
    """By their numbers. In format 3 the names are the index of a pandas frame, whose own name varies."""
    if is_parquet(content):
        cells = parquet_cells(content, limits)
    else:
        cells = json_lines_cells(iter(decoded(content).split("\n")), limits)
    columns = dict(zip(cells.names, cells.columns, strict=True))
    names = columns.get(_NAME, next((each for each in cells.columns if each.dtype == pl.String), None))
    if names is None:
        raise InvalidTable("This list of tasks has no names.")
    numbers = columns.get(_NUMBER, pl.int_range(cells.rows, eager=True))
    return {number: str(name) for number, name in zip(numbers, names, strict=True) if isinstance(number, int)}


def with_task_names(
    cells: Cells, file: str, task_lists: Mapping[str, Mapping[int, str]], options: TableOptions
) -> Cells:
    """LeRobot numbers tasks as they first appear, so one number means different tasks in two datasets.

    Whoever names the numbers in `kinds` or `drop` gets what they ask for.
    """
    tasks = next((tasks for dataset, tasks in task_lists.items() if file.startswith(f"{dataset}data/")), None)
    if tasks is None or _NUMBER not in cells.names or _NUMBER in (*options.kinds, *options.drop):
        return cells
    columns = dict(zip(cells.names, cells.columns, strict=True))
    numbers = columns.pop(_NUMBER)
    if not numbers.dtype.is_integer():
        return cells
    names = {number: tasks.get(number, f"task {number}") for number in numbers.drop_nulls().unique()}
    columns.setdefault(_NAME, numbers.replace_strict(names, return_dtype=pl.String).cast(pl.Categorical))
    left_out = cells.typing.left_out | {_NUMBER: f"numbers the tasks, whose names are in {_NAME!r}"}
    typing = cells.typing.model_copy(update={"left_out": left_out})
    return cells._replace(names=list(columns), columns=list(columns.values()), typing=typing)

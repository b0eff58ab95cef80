import gzip

import numpy as np
import polars as pl
import pytest

import pcdist
from tests.shared import shared_path
from tests.tables import columns, parquet


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [folder / name for name in files]


def test_a_folder_a_list_and_a_pattern_are_one_table(tmp_path):
    paths = write(
        tmp_path,
        {
            "run_2.csv": "x,grasp\n1,top\n2,top\n",
            "run_9.csv.gz": gzip.compress(b"Grasp;x\r\nleft;0,5\r\n"),
            "run_10.parquet": parquet(pl.DataFrame({"x": [4.5, 5.5], "grasp": [None, "side"]})),
        },
    )
    write(tmp_path, {"README.md": "# Runs", "notes.txt": "windy", ".hidden.csv": "a\n1\n", "~$lock.xlsx": "x"})
    table = pcdist.load_table(tmp_path)
    assert columns(table) == {"x": [1, 2, 0.5, 4.5, 5.5], "grasp": ["top", "top", "left", None, "side"]}
    assert table.file_starts == (0, 2, 3)
    for same in (paths, list(map(str, paths)), tmp_path / "run_*"):
        assert pcdist.as_table(same).id == table.id
    assert pcdist.as_table(columns(table)).id != table.id
    assert table.take(slice(1, 4)).file_starts == (0, 1, 2) and table.take(np.array([3, 0])).file_starts == ()
    with pytest.raises(pcdist.InvalidTable, match=r"'grasp', run_10\.parquet, row 1: the value is missing"):
        pcdist.fit(tmp_path)


def test_the_layout_of_lerobot(tmp_path):
    episodes = {
        f"data/chunk-00{number}/episode_00000{number}.parquet": parquet(
            pl.DataFrame({"state": [[number, 0.5]]}, strict=False)
        )
        for number in range(3)
    }
    others = {"meta/tasks.jsonl": '{"task": "pick"}\n', "meta/episodes/chunk-000/file-000.parquet": b"PAR1"}
    write(tmp_path, episodes | others | {"meta/info.json": "{}", "videos/chunk-000/top/episode_000000.mp4": b"\0"})
    assert columns(pcdist.load_table(tmp_path)) == {"state[0]": [0, 1, 2], "state[1]": [0.5] * 3}


def test_files_without_rows_or_without_complete_ones(tmp_path):
    write(
        tmp_path,
        {"a.csv": "x,y\n1,2\n", "b.csv": "x,y\n", "c.csv": "", "d.csv": "x,y\n3,\n", "e.csv": "x,y\n4,5\n"},
    )
    table = pcdist.load_table(tmp_path, drop_missing=True)
    assert columns(table) == {"x": [1, 4], "y": [2, 5]} and table.file_starts == (0, 1)
    assert "the first at d.csv, line 2" in table.warnings[0] and "b.csv has no rows." in table.warnings


def test_a_vector_may_be_longer_in_one_file(tmp_path):
    write(tmp_path, {"a.csv": "n,v\n1,[]\n", "b.csv": "n,v\n2,[1 2]\n", "c.csv": "n,v\n3,[3]\n"})
    assert columns(pcdist.load_table(tmp_path)) == {"n": [1, 2, 3], "v[0]": [None, 1, 3], "v[1]": [None, 2, None]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "x\n1\n", "b.csv": "y\n1\n"}, r"only a\.csv has 'x'; only b\.csv has 'y'"),
        ({"a.csv": "x\n1\n", "b/c.csv": "x\n1.5\n2.5\noops\n"}, r"b/c\.csv: Column 'x', line 4"),
        ({"a.csv": "x\n1\n", "b.csv.xz": b"\xfd7zXZ\0"}, r"b\.csv\.xz: .*xz"),
        ({"model.json": "{}"}, "holds no table"),
    ],
)
def test_an_error_names_its_file(tmp_path, files, message):
    write(tmp_path, files)
    with pytest.raises(pcdist.InvalidTable, match=message):
        pcdist.load_table(tmp_path)


def test_a_list_of_words_is_still_a_column():
    assert columns(pcdist.as_table(["top", "left"])) == {"x1": ["top", "left"]}


def test_real_logs_need_no_options():
    g1 = pcdist.load_table(shared_path("public/logs/g1"))
    first = pl.read_parquet(shared_path("public/logs/g1/episode_000000.parquet"))
    assert len(g1.variables) == 26 + 26 + 5 and g1.file_starts[:2] == (0, first.height)
    assert columns(g1)["observation.state[3]"][: first.height] == first["observation.state"].arr.get(3).to_list()
    assert len(pcdist.load_table(shared_path("public/logs/boreal/snow")).file_starts) == 10
    ur3 = pcdist.load_table(shared_path("public/logs/ur3"))
    assert ur3.rows == 7409 and list(ur3.left_out) == ["Timestamp"] and np.isnan(ur3.values).any()


def test_the_file_that_lacks_a_column_is_named(tmp_path):
    for name, text in {"a.csv": "x,y\n1,2\n", "b.csv": "x,y\n3,4\n", "c.csv": "x\n5\n"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(pcdist.InvalidTable, match=r"only a\.csv has 'y', unlike c\.csv"):
        pcdist.load_table(tmp_path)

"""Which runs a folder, a pattern or a path stands for."""

import pytest

from pcdist.errors import InvalidTable
from pcdist.formats.tables.paths import log_files, runs_in

CLOSED = b"\x89MCAP0\r\n"


def runs(root, files, source=""):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(files[name] if isinstance(files, dict) else CLOSED)
    return [run.relative_to(root).as_posix() for run in runs_in(str(root / source))]


def test_each_file_and_subfolder_is_a_run_in_natural_order(tmp_path):
    files = ["n10.csv", "n2.mcap", "n3/a.csv", "n3/b.csv", "n4/metadata.yaml", "n4/n4_0.db3", "n5.ulg"]
    others = ["notes.txt", ".n1.csv", "plots/a.png", "plots/about.txt"]
    assert runs(tmp_path, files + others) == ["n2.mcap", "n3", "n4", "n5.ulg", "n10.csv"]
    assert runs(tmp_path, [], "n[34]*") == ["n3", "n4"]
    assert runs(tmp_path, [], "n10.csv") == ["n10.csv"]


@pytest.mark.parametrize(
    "files",
    [
        ["bag/metadata.yaml", "bag/a_0.mcap", "bag/a_1.mcap"],
        ["bag/bag_0.db3", "bag/bag_1.db3"],
        {"bag/bag_0.mcap": CLOSED, "bag/bag_1.mcap": CLOSED + b"cut off"},
        ["bag/meta/info.json", "bag/data/chunk-000/a.parquet", "bag/progress.parquet"],
    ],
)
def test_a_bag_or_a_dataset_is_one_run(tmp_path, files):
    assert runs(tmp_path, files, "bag") == runs(tmp_path, []) == ["bag"]


def test_whole_recordings_that_are_merely_numbered_are_runs(tmp_path):
    files = ["night/night_0.mcap", "night/night_1.mcap"]
    assert runs(tmp_path, files, "night") == files


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(InvalidTable, match="holds no table"):
        runs(tmp_path, ["a.png"])


def test_no_message_is_read_twice(tmp_path):
    bag = ["bag/metadata.yaml", "bag/a_0.db3", "bag/a_0.db3.zstd", "bag/a_1.db3.zstd", "bag/imu.csv"]
    assert runs(tmp_path, [*bag, "old.bag", "old.orig.bag"]) == ["bag", "old.bag"]
    assert [name for name, _ in log_files(tmp_path / "bag")] == ["a_0.db3", "a_1.db3.zstd"]

"""Recordings at the command line."""

import pytest

import pcdist
from benchmarks.bags import robot, write_mcap, write_ros2
from tests.cli.test_commands import answer, run


def test_inspect_shows_topics_columns_and_what_is_left_out(tmp_path):
    bag = write_ros2(tmp_path / "bag", robot(1))
    lines = [line.split() for line in run("inspect", bag).stdout.splitlines()]
    assert ["/imu", "sensor_msgs/msg/Imu", "200", "200", "Hz"] in lines
    assert ["/imu.orientation_covariance", "a", "covariance"] in lines
    found = answer("inspect", bag, "--topics", "joint*", "--rate", "10")
    assert ([topic["messages"] for topic in found["topics"]], found["rows"], len(found["columns"])) == (
        [100],
        10,
        20,
    )


@pytest.mark.parametrize("name", ["table.parquet", "table.csv", "table.CSV.gz"])
def test_convert_writes_the_table(tmp_path, name):
    bag = write_mcap(tmp_path / "a.mcap", robot(1))
    run("convert", bag, tmp_path / name)
    assert pcdist.load_table(tmp_path / name).id == pcdist.load_table(bag).id


def test_convert_overwrites_no_part_of_a_bag_and_makes_no_circuit(tmp_path):
    bag = write_ros2(tmp_path / "bag", robot(0.1))
    assert "also an input" in run("convert", bag, bag / "bag.db3", "--format", "csv", status=2).stderr
    assert "pcdist learn" in run("convert", bag, tmp_path / "model.json", status=2).stderr

"""Recordings at the command line."""

import json

import pytest

import pcdist
from benchmarks.bags import robot, write_mcap, write_ros2
from tests.cli.test_commands import answer, run
from tests.shared import shared_path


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


@pytest.mark.slow
def test_an_imu_that_slows_down_for_a_minute_is_unusual(tmp_path):
    (tmp_path / "healthy").mkdir()
    for seed in range(6):
        write_mcap(tmp_path / "healthy" / f"night_{seed}.mcap", robot(100, seed))
    tonight = write_mcap(tmp_path / "tonight.mcap", robot(100, 6, slow=(20, 80)))
    result = json.loads(run("check", tonight, tmp_path / "healthy", "--json", status=1).stdout)
    assert (result["verdict"], result["causes"][0]["variables"][0]) == ("unusual", "/imu.rate")


@pytest.mark.slow
def test_two_real_recordings_with_different_topics_are_compared():
    folder = shared_path("public/recordings/mcap_ros2")
    result = answer("compare", folder / "turtlebot3_feb02", folder / "turtlebot3_feb13")
    assert result["p_value"] < 0.01 and any("no topic '/cmd_vel'" in each for each in result["warnings"])

"""From topics to a table."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import pcdist
from benchmarks.bags import IMAGE, IMU, JOINTS, write_mcap
from pcdist.bridge.sides import read_sides
from pcdist.errors import InvalidTable, LimitExceeded
from pcdist.formats.recordings import batches
from pcdist.formats.recordings.angles import euler_angles
from pcdist.formats.tables.options import SideOptions
from tests.recordings import write_raw
from tests.tables import columns

NUMBER, TEXT, ARRAY = (f"std_msgs/msg/{name}" for name in ("Float64", "String", "Float64MultiArray"))


@pytest.fixture(params=["one batch", "many batches"])
def read(request, tmp_path, monkeypatch):
    if request.param == "many batches":
        monkeypatch.setattr(batches, "BATCH_BYTES", 1500)

    def table(messages, **options):
        path = write_mcap(tmp_path / "run.mcap", sorted(messages, key=lambda each: each[1]), chunk_size=500)
        return pcdist.load_table(path, **options)

    return table


def counting(topic, rate, start, end):
    return [(topic, step / rate, NUMBER, {"data": step}) for step in range(start * rate, end * rate)]


def column(table, name):
    return table.values[:, table.variable_index[name]]


def test_rows_tick_at_the_median_rate_and_values_hold(read):
    table = read(counting("/slow", 1, 0, 6) + counting("middle", 10, 0, 6) + counting("/fast", 50, 0, 6))
    found = columns(table)
    assert found["time"] == pytest.approx(np.arange(60) / 10)
    assert found["/slow.data"] == [row // 10 for row in range(60)]
    assert found["/fast.data"] == [5 * row for row in range(60)]
    assert [set(found[f"/{name}.rate"]) for name in ("slow", "middle", "fast")] == [{1}, {10}, {50}]
    assert [(each.name, each.messages, each.rate) for each in table.topics] == [
        ("/fast", 300, 50),
        ("/middle", 60, 10),
        ("/slow", 6, 1),
    ]
    assert table.warnings == ()


def test_rate_and_topics_can_be_chosen(read):
    messages = counting("/arm/left", 10, 0, 2) + counting("/arm/right", 10, 0, 2) + counting("/base", 10, 0, 2)
    table = read(messages, topics=["arm/*t", "/leg"], rate=5)
    assert columns(table)["/arm/left.data"] == list(range(0, 20, 2))
    assert [topic.name for topic in table.topics] == ["/arm/left", "/arm/right"]
    assert table.warnings == (
        "In `topics`, '/leg' matches no topic. The recording has '/arm/left', '/arm/right', '/base'.",
    )
    assert read(messages, topics=["/arm"], rate=5).id == table.id
    with pytest.raises(InvalidTable, match="The others are '/arm/left', '/arm/right', '/base'"):
        read(messages, topics=["/leg"])
    with pytest.raises(LimitExceeded, match="lower `rate`"):
        read(messages, rate=1e9)


def test_a_topic_that_stops_halfway_is_missing_and_has_no_rate(read):
    table = read(counting("/steady", 10, 0, 10) + counting("/dying", 10, 0, 5) + counting("/late", 10, 5, 10))
    time = column(table, "time")
    assert np.isnan(column(table, "/dying.data")).tolist() == (time > 5.25).tolist()
    assert np.isnan(column(table, "/late.data")).tolist() == (time < 4.95).tolist()
    assert set(column(table, "/dying.rate")[time < 4.3]) == set(column(table, "/late.rate")[time > 5.6]) == {10}
    assert set(column(table, "/dying.rate")[time > 5.6]) == set(column(table, "/late.rate")[time < 4.3]) == {0}


def test_a_slower_stretch_shows_in_the_rate_alone(read):
    table = read(counting("/imu", 50, 0, 5) + counting("/imu", 30, 5, 8) + counting("/imu", 50, 8, 12))
    time, rate = column(table, "time"), column(table, "/imu.rate")
    assert set(rate[(time > 5.6) & (time < 7.4)]) == {30}
    assert set(rate[(time < 4.4) | (time > 8.6)]) == {50}
    assert table.rows == 600 and not np.isnan(table.values).any()


@pytest.mark.parametrize("rate", [50, 100, 200])
def test_jitter_neither_repeats_nor_skips_messages_that_come_with_the_ticks(read, rate):
    jitter = np.append(0, np.random.default_rng(0).normal(0, 2e-4, 3 * rate - 1))
    messages = [("/n", step / rate + late, NUMBER, {"data": step}) for step, late in enumerate(jitter)]
    held = column(read(messages, rate=100), "/n.data")[2:]
    assert set(held[2:] - held[:-2]) == {rate / 50}


def test_holding_is_no_evidence(tmp_path):
    """Each side has 30 readings, in 3,000 rows. Taken for 3,000 readings, every pair would differ."""
    p_values = []
    for seed in range(4):
        sides = []
        for side, readings in enumerate(np.random.default_rng(seed).normal(size=(2, 30))):
            messages = [("/slow", second, NUMBER, {"data": each}) for second, each in enumerate(readings)]
            sides.append(write_mcap(tmp_path / f"{side}.mcap", messages))
        p_values.append(pcdist.compare(*sides, rate=100, seed=seed).p_value)
    assert all(p_value is None or p_value > 0.01 for p_value in p_values)


def test_what_is_sent_once_holds_to_the_end(read):
    found = columns(read([*counting("/n", 10, 0, 5), ("/mode", 0, TEXT, {"data": "automatic"})]))
    assert found["/mode.data"] == ["automatic"] * 50


def test_a_clock_that_is_set_makes_no_years_of_rows(read):
    table = read(counting("/n", 10, 0, 2) + counting("/n", 10, 10**8, 10**8 + 2))
    assert columns(table)["time"] == pytest.approx(np.arange(40) / 10)
    assert "clock seems to leap" in table.warnings[0]


def test_joints_are_found_by_name_in_any_order_and_from_two_publishers(read):
    generator, messages = np.random.default_rng(0), []
    for step in range(30):
        names = generator.permutation(["elbow", "wrist", "shoulder"]).tolist()
        positions = [step + len(name) / 10 + (name == "wrist") for name in names]
        messages.append(("/joint_states", step / 10, JOINTS, {"name": names, "position": positions}))
        if step % 2 == 0:
            messages.append(("joint_states", step / 10, JOINTS, {"name": ["finger"], "effort": [-step]}))
    table = read(messages, rate=10)
    found = columns(table)
    assert found["/joint_states.position[elbow]"] == [step + 0.5 for step in range(30)]
    assert found["/joint_states.position[wrist]"] == [step + 1.5 for step in range(30)]
    assert found["/joint_states.effort[finger]"] == [-(step // 2 * 2) for step in range(30)]
    assert len(found) == 6 and table.topics[0].messages == 45
    assert list(table.left_out) == ["/joint_states.header", "/joint_states.velocity"]


def test_joints_without_names_are_numbered(read):
    found = columns(read([("/j", step, JOINTS, {"position": [step, 7]}) for step in range(6)]))
    assert (found["/j.position[0]"], found["/j.position[1]"]) == (list(range(6)), [7] * 6)


def test_transforms_go_by_their_frames_and_diagnostics_by_name(read):
    def transform(parent, child, x):
        return {"header": {"frame_id": parent}, "child_frame_id": child, "transform": {"translation": {"x": x}}}

    messages = []
    for step in range(10):
        both = [transform("/map", "odom", step), transform("odom", "base", -step)][:: (-1) ** step]
        values = [{"key": "Temperature", "value": f"{40 + step}.5 C"}, {"key": "Mode", "value": "on"}]
        status = [{"name": "motor", "level": step % 3, "values": values}, {"name": "lidar"}][:: (-1) ** step]
        messages.append(("/tf", step, "tf2_msgs/msg/TFMessage", {"transforms": both}))
        messages.append(("/diagnostics", step, "diagnostic_msgs/msg/DiagnosticArray", {"status": status}))
    found = columns(read(messages))
    assert found["/tf.transforms[map->odom].transform.translation.x"] == list(range(10))
    assert found["/tf.transforms[odom->base].transform.translation.x"] == list(range(0, -10, -1))
    assert found["/diagnostics.status[motor].level"] == [step % 3 for step in range(10)]
    assert found["/diagnostics.status[motor].values[Temperature].value"] == [40.5 + step for step in range(10)]
    assert found["/diagnostics.status[motor].values[Mode].value"] == ["on"] * 10


def test_a_quaternion_gives_angles_without_jumps(read):
    yaw = np.linspace(0, 14, 50)
    quaternions = Rotation.from_euler("xyz", [(0.1, -0.2, each) for each in yaw]).as_quat()
    quaternions *= np.random.default_rng(0).choice([-1, 1], (50, 1))
    fields = [{"orientation": dict(zip("xyzw", each, strict=True))} for each in quaternions]
    table = read([("/imu", step / 10, IMU, each) for step, each in enumerate(fields)])
    for name, angle in (("roll", 0.1), ("pitch", -0.2), ("yaw", yaw)):
        assert column(table, f"/imu.orientation.{name}") == pytest.approx(angle)
    assert table.left_out["/imu.orientation_covariance"] == "a covariance"
    assert not [name for name in table.variable_index if "covariance" in name or "stamp" in name]


def test_angles_describe_the_rotation_even_of_a_wheel_or_an_upside_down_sensor():
    turn = np.linspace(0, 4 * np.pi, 81)
    wheel = Rotation.from_euler("xyz", [(-np.pi / 2, each, 0) for each in turn])
    assert euler_angles(wheel.as_quat())["pitch"] == pytest.approx(turn)
    for rotations in (wheel, Rotation.from_quat(np.random.default_rng(0).normal(size=(500, 4)))):
        angles = np.column_stack(list(euler_angles(rotations.as_quat()).values()))
        assert (Rotation.from_euler("xyz", angles) * rotations.inv()).magnitude().max() < 1e-6
    for first in (3.13, -3.13):
        shaking = Rotation.from_euler("xyz", [(first, 0, 0), (-first, 0, 0)]).as_quat()
        assert euler_angles(shaking)["roll"] == pytest.approx(np.pi, abs=0.02)
    assert np.isnan(euler_angles(np.zeros((2, 4)))["yaw"]).all()


def test_a_scan_gives_summaries(read):
    ranges = [1, 2, 6, np.inf, np.nan, 0, 99, 3]
    scan = {"range_min": 0.1, "range_max": 10, "ranges": ranges}
    found = columns(read([("/scan", step, "sensor_msgs/msg/LaserScan", scan) for step in range(5)]))
    summaries = {name.removeprefix("/scan.ranges"): cells[0] for name, cells in found.items() if "ranges" in name}
    assert summaries == {".length": 8, ".mean": 3, ".min": 1, ".max": 6, ".invalid_share": 0.5}


def test_only_short_arrays_of_one_length_give_elements(read):
    messages = []
    for step in range(30):
        messages.append(("/even", step, ARRAY, {"data": [step, 1]}))
        messages.append(("/ragged", step, ARRAY, {"data": [step, 1, 2][: 2 + (step == 29)]}))
        messages.append(("/long", step, ARRAY, {"data": [step] * 100}))
        poses = [{"position": {"x": each}} for each in range(step % 3)]
        messages.append(("/seen", step, "geometry_msgs/msg/PoseArray", {"poses": poses}))
    found = columns(read(messages))
    assert [name for name in found if "[" in name] == ["/even.data[0]", "/even.data[1]"]
    assert found["/ragged.data.length"] == [2] * 29 + [3]
    assert found["/long.data.mean"] == found["/even.data[0]"] == list(range(30))
    assert found["/seen.poses.position.x.mean"] == [None, 0, 0.5] * 10


def test_pictures_give_their_rate_and_logs_nothing(read):
    messages = [("/camera", step / 5, IMAGE, {"width": 10, "data": np.zeros(300)}) for step in range(10)]
    messages += [("/rosout", step, "rcl_interfaces/msg/Log", {"msg": "started"}) for step in range(2)]
    table = read(messages)
    assert columns(table) == {"time": pytest.approx(np.arange(10) / 5), "/camera.rate": [5] * 10}
    assert table.left_out == {"/rosout": "log messages"}


def test_a_topic_that_one_recording_lacks_is_silent_there(read):
    both = read(counting("/a", 10, 0, 2) + counting("/b", 10, 0, 2))
    _, one = pcdist.joint_schema([both, read(counting("/a", 10, 0, 2))], ["p", "q"])
    assert (columns(one)["/b.rate"], columns(one)["/b.data"]) == ([0] * 20, [None] * 20)
    assert "no topic '/b', unlike in p" in one.warnings[0]


def test_recordings_that_are_read_together_get_one_rate_of_rows(tmp_path):
    p = write_mcap(tmp_path / "p.mcap", counting("/a", 10, 0, 3) + counting("/b", 30, 0, 3))
    q = write_mcap(tmp_path / "q.mcap", counting("/a", 10, 0, 3))
    alone = [pcdist.load_table(path) for path in (p, q)]
    assert [table.row_rate for table in alone] == [20, 10]
    assert "Read it again with the `rate` 20" in pcdist.joint_schema(alone)[1].warnings[0]
    assert [table.row_rate for table in read_sides(p, q, SideOptions(), {})] == [20, 20]
    assert pcdist.load_table(tmp_path).rows == 60 + 59


def noisy_run(folder, seed, topics=("/force", "/gps"), dead=None):
    """The topic `dead` sends only NaN."""
    generator = np.random.default_rng(seed)
    messages = [
        (topic, step / 10, NUMBER, {"data": np.nan if topic == dead else generator.normal()})
        for step in range(100)
        for topic in topics
    ]
    return write_mcap(folder / f"{seed}.mcap", messages)


def test_a_sensor_that_sends_only_nan_fails_the_check(tmp_path):
    healthy = [noisy_run(tmp_path, seed) for seed in range(4)]
    dead = noisy_run(tmp_path, 4, dead="/gps")
    result = pcdist.check(healthy, dead)
    assert (result.verdict, result.causes[0].variables) == ("unusual", ["/gps.data"])
    # Nor does one such run among the healthy ones end the sensor's check.
    assert "/gps.data" not in pcdist.check([dead, *healthy[1:]], healthy[0]).left_out


def test_a_mistyped_pattern_is_an_error_and_a_silent_topic_a_cause(tmp_path):
    healthy = [noisy_run(tmp_path, seed) for seed in range(4)]
    silent = noisy_run(tmp_path, 4, ["/force"])
    result = pcdist.check(healthy, silent, topics=["/force", "/gps"])
    assert (result.verdict, result.causes[0].variables) == ("unusual", ["/gps.data", "/gps.rate"])
    for judge, first in ((pcdist.check, healthy[1:]), (pcdist.compare, healthy[1]), (pcdist.drift, healthy[1])):
        with pytest.raises(InvalidTable, match=r"'/gsp' matches no topic\. The recording has '/force', '/gps'"):
            judge(first, healthy[0], topics=["/force", "/gsp"])


def test_names_that_are_empty_or_repeated_lose_no_joint_in_silence(read):
    def joints(*names):
        return read([("/arm", second, JOINTS, {"name": names, "position": [1, 2]}) for second in range(3)])

    assert [columns(joints("", ""))[f"/arm.position[{at}]"][0] for at in range(2)] == [1, 2]
    assert joints("a", "a").left_out["/arm.position[a], twice in a message"] == "only the last counts"


def test_json_that_omits_a_list_or_quotes_nan(tmp_path):
    messages = [
        {"name": ["a", "b"], "position": [1, 2], "load": 0.5},
        {"name": ["b", "a"], "position": [2, 1], "effort": [20, 10], "load": "NaN"},
        {"load": "NaN"},
    ]
    found = columns(
        pcdist.load_table(write_raw(tmp_path, [json.dumps(each).encode() for each in messages], "json"))
    )
    assert (found["/raw.position[a]"], found["/raw.effort[a]"]) == ([1, 1, 1], [None, 10, 10])
    assert found["/raw.load"] == [0.5, None, None]

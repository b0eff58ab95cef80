"""Real recordings, against the counts and means that other readers give."""

import json
import re

import numpy as np
import pytest

import pcdist
from pcdist.errors import InvalidTable
from pcdist.formats.recordings.recording import Recording
from pcdist.formats.recordings.signals import signals
from pcdist.formats.recordings.values import Arrays
from tests.shared import ABSENT, SHARED

FOLDER = SHARED / "public" / "recordings"
if not FOLDER.exists():
    pytest.skip(ABSENT, allow_module_level=True)
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
REFUSED = {
    "mcap_other/keelson_2024-05-15.mcap": "line ends were converted",
    "ros1/no-messages.bag": "no messages",
    "wpilog/FRC_20220701_010412.wpilog": "WPILib",
}
CUT = {"mcap_ros2/truncated.mcap": 14, "ros1/unindexed.bag": 14, "mcap_ros2/turtlebot3_feb13_cut.mcap": 2392}
BAGS = [name for name in EXPECTED if name not in REFUSED | CUT and not name.startswith("hdf5")]


def raw_field(values, path):
    """As the decoder gives it, for what the table has only as angles, as summaries or not at all."""
    for part in re.findall(r"\w+", path):
        if isinstance(values, Arrays):
            rows = (values.lengths.cumsum() - values.lengths + int(part))[values.lengths > int(part)]
            values = values.elements
            values = values[rows] if isinstance(values, np.ndarray) else {"level": values["level"][rows]}
        else:
            values = values[part]
    return values


def readings(topic, batches, field):
    if "->" in field:
        frames, _, part = field.partition(".")
        path, _, axis = f".transforms[{frames}].transform.{part}".partition("rotation.")
        if axis:
            pieces = topic.signals[f"{path}rotation", frozenset()]
            return np.concatenate([piece.values[:, "xyzw".index(axis)] for piece in pieces])
        field = path[1:]
    if signal := next((each for each in signals("", [topic], {}) if each.name == f".{field}"), None):
        return signal.values
    return np.concatenate([raw_field(values, field) for values in batches])


@pytest.mark.parametrize("name", BAGS)
def test_counts_and_means(name, monkeypatch):
    kept, keep = {}, Recording.keep

    def spy(recording, topic, times, values):
        own = next(own for own, each in recording.topics.items() if each is topic)
        kept.setdefault(own, (topic, []))[1].append(values)
        keep(recording, topic, times, values)

    monkeypatch.setattr(Recording, "keep", spy)
    table = pcdist.load_table(FOLDER / name)
    expected = {"/" + own.lstrip("/").removesuffix("/0"): each for own, each in EXPECTED[name]["topics"].items()}
    counts = {topic.name: topic.messages for topic in table.topics if topic.messages}
    assert counts == {own: each["count"] for own, each in expected.items()}
    for own, each in expected.items():
        for field, facts in each["means"].items() if own != "/rosout" else ():
            values = readings(*kept[own], field).astype(float)
            values = values[np.isfinite(values)]
            assert (len(values), values.mean()) == pytest.approx((facts["n_finite"], facts["mean"])), (own, field)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("hdf5")])
def test_means_of_hdf5(name):
    table = pcdist.load_table(FOLDER / name)
    for path, each in EXPECTED[name]["topics"].items():
        episode, dataset = re.fullmatch(r"(?:data/demo_(\d+)/)?(.*)", path).groups()
        if dataset.startswith("initial_state"):
            assert dataset in table.left_out
            continue
        rows = table.values[table.values[:, 0] == int(episode)] if episode else table.values
        first = rows[:, table.variable_index[dataset + "[0]" * (len(each["shape"]) - 1)]]
        assert len(first) == each["count"]
        assert [first.mean() for _ in each.get("means", ())] == pytest.approx(
            [own["mean"] for own in each.get("means", {}).values()]
        )


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_give_the_true_reason(name):
    with pytest.raises(InvalidTable, match=REFUSED[name]):
        pcdist.load_table(FOLDER / name)


@pytest.mark.parametrize("name", CUT)
def test_cut_files(name):
    table = pcdist.load_table(FOLDER / name)
    assert sum(topic.messages for topic in table.topics) == CUT[name]
    assert "cut off" in table.warnings[0]

import numpy as np

import pcdist
from pcdist.logs.episodes import DURATION, LENGTH, episode_table
from pcdist.table.bookkeeping import clock_column


def test_an_episode_has_its_length_its_duration_and_its_latest_row():
    table = pcdist.as_table({"time": [0.3, 0.1, 0.2, 7.1, 7.3, np.nan], "x": [1.5, 2, 3, 4, 5, 6]})
    episodes = episode_table(table, np.array([0, 0, 0, 1, 1, 2]), "time")
    assert list(episodes.variable_index) == [LENGTH, DURATION, "x"]
    np.testing.assert_allclose(episodes.values, [[3, 0.2, 1.5], [2, 0.2, 5], [1, np.nan, 6]], rtol=1e-3)
    assert episodes.values[0, 1] == episodes.values[1, 1]
    assert episode_table(table, np.array([0, 1, 0, 1, 1, 1]), None).values[:, [0, 2]].tolist() == [[2, 3], [4, 6]]


def test_a_counter_is_no_clock():
    at = np.arange(200)
    log = {"seq": at, "n": at + 5, "x": np.sin(at)}
    assert clock_column(pcdist.as_table(log)) is None
    assert clock_column(pcdist.as_table(log | {"timestamp": at % 50 / 10})) == "timestamp"

import math

import numpy as np
import pytest
from scipy.signal import lfilter

import pcdist
from pcdist.analysis.drift.drift_result import DriftOptions, DriftResult
from pcdist.analysis.drift.resplits import Drift
from pcdist.analysis.drift.units import autocorrelation_times
from pcdist.computation import Round, Shard
from pcdist.distance.result import Distance
from pcdist.examples import path

QUICK = {"learner": "nyga", "resplits": 4, "significance": 0.2}
"""The tables' own split is the farthest of five by chance once in five times."""
SEEDS = 80


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("PCDIST_THREADS", "1")


def independent(generator, rows=200):
    return {"x": generator.normal(size=rows), "grasp": generator.choice(["top", "left"], rows)}


def trajectory(generator, rows=1500):
    return {"x": lfilter([math.sqrt(1 - 0.9**2)], [1, -0.9], generator.normal(size=rows + 100))[100:]}


def episodes(generator):
    episode = generator.permutation(np.repeat(np.arange(12), 25))
    return {"episode": episode, "x": generator.normal(size=12)[episode] + 0.3 * generator.normal(size=300)}


def alarm_rate(source, seeds=SEEDS, shift=0.0, **options):
    alarms = 0
    for seed in range(seeds):
        generator = np.random.default_rng(seed)
        p, q = source(generator), source(generator)
        alarms += pcdist.drift(p, q | {"x": q["x"] + shift}, seed=seed, **QUICK | options).drifted
    return alarms / seeds


@pytest.mark.parametrize(
    ("source", "options"), [(independent, {}), (trajectory, {}), (episodes, {"group": "episode"})]
)
def test_false_alarms_come_at_the_stated_rate(source, options):
    assert alarm_rate(source, **options) == pytest.approx(0.2, abs=2.5 * math.sqrt(0.2 * 0.8 / SEEDS))


def test_single_rows_of_a_trajectory_would_raise_many_more():
    assert alarm_rate(trajectory, 20, block_length=1) > 0.6


@pytest.mark.parametrize("source", [independent, trajectory])
def test_a_shift_is_found(source):
    assert alarm_rate(source, 10, shift=1.2, learner=None, resplits=19, significance=0.05) >= 0.9


def test_the_defaults_find_the_change_in_the_example_tables():
    assert pcdist.drift(path("robot_before.csv"), path("robot_after.csv"), resplits=19, seed=0).drifted


def test_the_answer_is_the_distance_of_the_two_models_and_its_rank():
    generator = np.random.default_rng(0)
    p, q = independent(generator), independent(generator, 150)
    result = pcdist.drift(p, q, "jpt", resplits=19)
    assert result.distance.l1 == pytest.approx(pcdist.l1(pcdist.fit(p), pcdist.fit(q)).l1, abs=1e-3)
    assert result.p_value == (1 + sum(each.l1 >= result.distance.l1 for each in result.resplits)) / 20
    assert result.noise.lower < result.noise.median < result.noise.upper
    assert (result.resplit_by, result.units, result.warnings) == ("rows", (200, 150), [])
    assert pcdist.drift(p, q, "jpt", resplits=19, seed=result.seed).resplits == result.resplits
    assert DriftResult.model_validate_json(result.model_dump_json()) == result


def test_ties_and_overlapping_intervals_count_against_drift():
    same = {"x": [1, 1, 1]}
    assert pcdist.drift(same, same, resplits=9).p_value == 1
    table = pcdist.as_table(independent(np.random.default_rng(0)))
    observed = Distance(l1=1.0, lower=0.9, upper=1.1, guarantee="bounded", converged=True, method="spectrum")
    resplits = [{"l1": 0.8, "lower": 0.65, "upper": 0.95}] + [{"l1": 0.5, "lower": 0.4, "upper": 0.6}] * 18
    last = Round({"seed": 0, "observed": observed.model_dump(), "resplits": resplits})
    result = Drift(table, table, DriftOptions(resplits=19)).conclude(last, 0)
    assert (result.p_value, result.drifted) == (0.1, False)
    assert "intervals overlap" in result.warnings[0]


def test_autocorrelation_times():
    generator = np.random.default_rng(0)
    slow = trajectory(generator, 40_000)["x"]
    columns = {
        "slow": slow,
        "label": np.where(slow > 0, "up", "down"),
        "spread": np.exp(slow) * generator.normal(size=40_000),
        "interleaved": np.column_stack([slow[:20_000], slow[20_000:]]).ravel(),
        "noise": generator.normal(size=40_000),
        "rare": generator.random(40_000) < 0.001,
    }
    times = autocorrelation_times(pcdist.as_table(columns))
    assert set(times) == {"slow", "label", "spread", "interleaved"}
    assert times["slow"] == pytest.approx((1 + 0.9) / (1 - 0.9), rel=0.25)


@pytest.mark.parametrize(
    ("source", "options", "warning"),
    [
        (trajectory, {}, "Rows look dependent in 'x', as in a trajectory or a sorted file. They were re-split in"),
        (trajectory, {"block_length": 1}, "false alarms may be more frequent"),
        (independent, {"significance": 0.01}, "cannot reach 0.01"),
        (independent, {"block_length": 100}, "With 2 and 2 blocks"),
    ],
)
def test_warnings(source, options, warning):
    generator = np.random.default_rng(0)
    assert warning in " ".join(pcdist.drift(source(generator), source(generator), **QUICK | options).warnings)


def test_a_respelt_label_is_not_taken_for_drift_without_a_warning():
    p, q = {"grasp": ["top", "left"] * 50}, {"grasp": ["Top", "left"] * 50}
    assert "'top' only in p and 'Top' only in q" in " ".join(pcdist.drift(p, q, **QUICK).warnings)


def test_groups_stay_whole_and_out_of_the_models():
    p = {"day": ["2024-01-01", "2024-01-02"] * 3, "x": [1, 2] * 3}
    result = pcdist.drift(p, p, group="day", resplits=30, seed=0)
    assert (result.resplit_by, result.units, result.distance.l1) == ("groups", (2, 2), 0)
    assert {each.l1 for each in result.resplits} == {0, 2}


def test_variables_and_given_narrow_the_test():
    generator = np.random.default_rng(0)
    p, q = independent(generator, 400), independent(generator, 400)
    q["x"] += 3 * (q["grasp"] == "top")
    scopes = [
        {"variables": ["x"]},
        {"variables": ["grasp"]},
        {"given": {"grasp": "top"}},
        {"given": {"grasp": "left"}, "variables": ["x"]},
    ]
    assert [pcdist.drift(p, q, resplits=19, seed=0, **scope).drifted for scope in scopes] == [
        True,
        False,
        True,
        False,
    ]


def test_evidence_must_be_possible_in_the_tables_but_not_in_every_resplit():
    p = {"x": [1, 2, 3], "grasp": ["top", "left", "left"]}
    result = pcdist.drift(p, p, given={"grasp": "top"}, resplits=9, seed=0)
    assert (0, 2) in {(each.lower, each.upper) for each in result.resplits}
    with pytest.raises(pcdist.InvalidQuery, match="impossible"):
        pcdist.drift(p, p | {"grasp": ["left"] * 3}, given={"grasp": "top"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "run"}, "no column 'run'"),
        ({"group": "x", "variables": ["x"]}, "left out of the models"),
        ({"group": "x", "block_length": 5}, "not both"),
        ({"variables": ["y"]}, "no column 'y'"),
        ({"given": {"y": 1}}, "'y'"),
        ({"learner": {"kind": "jpt", "targets": ["y"]}}, "no column 'y'"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(options, message):
    table = pcdist.as_table(independent(np.random.default_rng(0)))
    with pytest.raises(pcdist.InvalidInput, match=message):
        Drift(table, table, DriftOptions.checked(**options))


def plain(state):
    """A checkpoint as it comes back from storage."""
    if isinstance(state, dict):
        return {key: plain(value) for key, value in state.items()}
    if isinstance(state, list | tuple):
        return [plain(value) for value in state]
    assert state is None or isinstance(state, int | float | str | np.ndarray)
    return state.copy() if isinstance(state, np.ndarray) else state


def test_drift_resumes_from_every_checkpoint():
    generator = np.random.default_rng(0)
    p, q = (pcdist.as_table(independent(generator)) for _ in range(2))
    options = DriftOptions(resplits=2, seed=5)
    current, slices = Drift(p, q, options).start(), 0
    while current.shards:
        computation = Drift(p, q, options)
        shards = [shard if shard.finished else computation.advance(shard.state, 0) for shard in current.shards]
        current = Round(plain(current.summary), [Shard(plain(state), finished) for state, finished in shards])
        current = computation.gather(current) if all(shard.finished for shard in shards) else current
        slices += 1
    assert slices > 10
    assert computation.conclude(current, 0).resplits == pcdist.drift(p, q, resplits=2, seed=5).resplits
